"""What the user did, in order, for undo and redo. There is no I/O here.

A deed takes its place when the user acts, not when the work ends, so that a slow drop stays before a later
setting. One that is still under way is undone once it has ended.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from synsift.admin.undoing import Reversal


@dataclass(eq=False)
class Deed:
    name: str
    """What follows "Undid", such as "the change of verdict.threshold"."""
    reversal: Reversal | None = None
    """None while it is being done, undone or redone."""


class Deeds:
    """`reverse(deed, reversal, is_undo)` is to start the work, and to call `end` or `put_back` afterwards."""

    def __init__(self, reverse: Callable[[Deed, Reversal, bool], None]) -> None:
        self.done: list[Deed] = []
        self.undone: list[Deed] = []
        self._reverse = reverse
        self._asked: deque[tuple[Deed, bool]] = deque()
        self._reversing: Deed | None = None

    def begin(self, name: str) -> Deed:
        self.undone.clear()
        self.done.append(Deed(name))
        return self.done[-1]

    def end(self, deed: Deed, reversal: Reversal) -> None:
        """A deed that changed nothing is forgotten."""
        deed.reversal = reversal
        if not reversal:
            self.done, self.undone = ([d for d in each if d is not deed] for each in (self.done, self.undone))
            self._asked = deque(asked for asked in self._asked if asked[0] is not deed)
        if deed is self._reversing:
            self._reversing = None
        self._proceed()

    def turn(self, is_undo: bool, deed: Deed | None = None) -> Deed | None:
        """Undo or redo that deed, or the last. Returns it, if there was one."""
        if deed := self._move(is_undo, deed):
            self._asked.append((deed, is_undo))
            self._proceed()
        return deed

    def put_back(self, deed: Deed, reversal: Reversal, is_undo: bool) -> None:
        """Reversing it has failed, so what was asked after it is not done either."""
        while self._asked:
            later, was_undo = self._asked.pop()
            self._move(not was_undo, later)
        self._move(not is_undo, deed)
        self.end(deed, reversal)

    def _move(self, is_undo: bool, deed: Deed | None) -> Deed | None:
        source, target = (self.done, self.undone) if is_undo else (self.undone, self.done)
        deed = deed or next(reversed(source), None)
        if deed is None or deed not in source:
            return None
        source.remove(deed)
        target.append(deed)
        return deed

    def _proceed(self) -> None:
        if self._asked and not self._reversing and (reversal := self._asked[0][0].reversal):
            deed, is_undo = self._asked.popleft()
            self._reversing, deed.reversal = deed, None
            self._reverse(deed, reversal, is_undo)
