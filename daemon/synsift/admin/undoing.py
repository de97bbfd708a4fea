"""Taking a change back. A call that changes lessons, settings or the active model says how."""

from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from synsift.admin.interface import call
from synsift.learning import teaching
from synsift.settings import Home, Settings

_Value = TypeVar("_Value")


class Chosen(NamedTuple):
    number: int
    pinned: bool


@dataclass(frozen=True)
class Reversal:
    """Of one of three kinds. It is false if nothing was changed."""

    lessons: list[int] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """What the file had, by dotted key. None where it had nothing."""
    model: Chosen | None = None

    def __bool__(self) -> bool:
        return bool(self.lessons or self.settings or self.model)


@dataclass(frozen=True)
class Done(Generic[_Value]):
    value: _Value
    reversal: Reversal


def lessons_of(report: teaching.Report) -> Reversal:
    return Reversal([one.lesson for one in report.taught if one.lesson])


@call("writes")
def undo(home: Home, settings: Settings, reversal: Reversal) -> Reversal:
    """Undoing the result is redoing."""
    from synsift.admin import models
    from synsift.admin.settings import change_settings

    if chosen := reversal.model:
        before = models.chosen(home)
        if chosen.pinned or not models.release(home):
            models.roll_back(home, chosen.number)
        return Reversal(model=before)
    if reversal.settings:
        return change_settings(home, reversal.settings).reversal
    return Reversal(teaching.undo(home, settings, reversal.lessons))
