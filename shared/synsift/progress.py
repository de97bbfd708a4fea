"""How long work reports to whoever waits for it."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the step's name, the units done and the units in all (0 if unknown).

It may raise `Cancelled` to stop the work.
"""


class Cancelled(Exception):
    """The user asked for the work to stop."""


def silent(step: str, done: int, total: int) -> None:
    """The `Progress` of work that nobody watches."""
