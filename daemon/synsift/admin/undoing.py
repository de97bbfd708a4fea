"""Taking a change back. A call that changes lessons, settings, lists or the model says how."""

from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from synsift.admin.interface import call
from synsift.learning import teaching
from synsift.settings import Home, Settings
from synsift.store.list_entries import ListEntry

_Value = TypeVar("_Value")


class Chosen(NamedTuple):
    number: int
    pinned: bool


class Relisting(NamedTuple):
    remove: list[ListEntry]
    add: list[ListEntry]


@dataclass(frozen=True)
class Reversal:
    """Of one of four kinds. It is false if nothing was changed."""

    lessons: list[int] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """What the file had, by dotted key. None where it had nothing."""
    model: Chosen | None = None
    lists: Relisting | None = None

    def __bool__(self) -> bool:
        return bool(self.lessons or self.settings or self.model or self.lists)


@dataclass(frozen=True)
class Done(Generic[_Value]):
    value: _Value
    reversal: Reversal


def lessons_of(report: teaching.Report) -> Reversal:
    return Reversal([one.lesson for one in report.taught if one.lesson])


@call("writes")
def undo(home: Home, settings: Settings, reversal: Reversal) -> Reversal:
    """Undoing the result is redoing."""
    from synsift.admin import lists, models
    from synsift.admin.settings import change_settings

    if chosen := reversal.model:
        before = models.chosen(home)
        if chosen.pinned or not models.release(home):
            models.roll_back(home, chosen.number)
        return Reversal(model=before)
    if reversal.lists:
        return lists.relist(home, reversal.lists).reversal
    if reversal.settings:
        return change_settings(home, reversal.settings).reversal
    return Reversal(teaching.undo(home, settings, reversal.lessons))
