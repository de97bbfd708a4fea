"""What is asked of an evaluation. Plain values, which travel as JSON to another process or into a file."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from synsift.common.errors import SettingsError
from synsift.settings import parse_assignments

ProtocolName = Literal["split", "given", "kfold", "loo", "time", "replay", "curve"]

PROTOCOLS: dict[ProtocolName, str] = {
    "split": "stratified split",
    "given": "the corpus's own train and test",
    "kfold": "k-fold cross-validation",
    "loo": "leave-one-out",
    "time": "split by time",
    "replay": "replay in delivery order",
    "curve": "learning curve",
}


class CorpusSource(Struct, frozen=True):
    """Where a corpus is, and what settles any doubt about reading it. With no path, the home's store."""

    path: str = ""
    ham: tuple[str, ...] = ()
    spam: tuple[str, ...] = ()
    ham_labels: tuple[str, ...] = ()
    spam_labels: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    text_column: str = ""
    label_column: str = ""
    encoding: str = "utf-8-sig"

    @property
    def is_store(self) -> bool:
        return not (self.path or self.ham or self.spam)


class Plan(Struct, frozen=True):
    """Which pipelines to try, and how. `None` leaves the choice to the study and the corpus."""

    presets: tuple[str, ...] = ()
    study: str = ""
    changes: dict[str, Any] = {}
    grid: dict[str, tuple[Any, ...]] = {}
    protocol: ProtocolName | None = None
    folds: int = 10
    test_share: float = 0.25
    seed: int = 0
    calibrated: bool | None = None
    feedback_delay: int = 0
    """In a replay, how many more messages arrive before one is taught."""
    feedback_share: float = 1.0
    """In a replay, the share of the messages that are ever taught."""
    rebuild_every: int = 0
    """In a replay, the lessons between rebuilds. At 0, a quarter of those so far."""


class Workers(Struct, frozen=True):
    """Where the work runs: `jobs` local processes (0: one a core), or a Dask scheduler's address.

    The address "local" starts a cluster of `jobs` workers for the occasion.
    """

    jobs: int = 0
    dask: str = ""


def parse_grid(axes: Iterable[str]) -> dict[str, tuple[Any, ...]]:
    """Each axis is written KEY=A,B, and the items of a list are joined by +."""
    grid = {
        key: tuple(value.strip().replace("+", ",") for value in text.split(",") if value.strip())
        for key, text in parse_assignments(axes).items()
    }
    if empty := [key for key, values in grid.items() if not values]:
        raise SettingsError(f"The grid's {empty[0]} has no values. Write KEY=A,B, such as esdrs.md=2,3,4.")
    return grid
