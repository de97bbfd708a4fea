"""Regular expressions that are compiled when they are first used.

Reading mail takes over a hundred, of which one message needs a third. Compiling them all would be an
eighth of what `synsift filter` costs.
"""

import re
from typing import Any, AnyStr, cast

_METHODS = ("match", "fullmatch", "search", "findall", "finditer", "split", "sub", "subn")

_waiting: "set[_Waiting]" = set()


class _Compiled:
    """Its methods are the pattern's own, so it is as fast."""


class _Waiting:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags
        _waiting.add(self)

    def __getattr__(self, name: str) -> Any:
        _compile(self)
        return getattr(self, name)


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """For a module's constants. It has `pattern` and the methods, but the functions of `re` refuse it."""
    return cast("re.Pattern[AnyStr]", _Waiting(pattern, flags))


def compile_all() -> None:
    """Before forking, so that the children share the work."""
    for waiting in list(_waiting):
        _compile(waiting)


def _compile(waiting: Any) -> None:
    compiled = re.compile(waiting.pattern, waiting._flags)
    for name in _METHODS:
        setattr(waiting, name, getattr(compiled, name))
    waiting.__class__ = _Compiled
    _waiting.discard(waiting)
