"""Named calls, and the `Admin` that makes them. To add one, write a function in a module of this package:

    @call("reads")
    def entries(home: Home, query: Query, limit: int) -> list[Entry]: ...

    admin.call(entries, Query("invoice"), 20)

The side that has the home fills in the parameters named in `SUPPLIED`. `home` comes first, and then
`settings` if it is wanted. The other arguments and the result are whatever msgspec can carry. A call that
returns an `Iterator` sends its items as they come. A file of the caller's is named only by an `Uploaded`
argument, and a file for the caller is returned as bytes.
"""

import abc
import inspect
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Concatenate, Generic, Literal, NamedTuple, ParamSpec, TypeVar, overload

from synsift.progress import Progress, silent
from synsift.settings import Home, Settings

SUPPLIED = ("home", "settings", "overrides", "progress", "scratch")

Access = Literal["reads", "exports", "writes"]

_P = ParamSpec("_P")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Uploaded(NamedTuple):
    """Annotates an argument that names files of the caller's. A home on another machine is sent copies.

    An IMAP PATH among them is left as it is, and read from the home's machine.
    """

    renamed: Callable[[Any, Callable[[str], str]], Any]
    """Gives the argument with a function applied to each of its paths."""


Paths = Annotated[Sequence[str], Uploaded(lambda paths, rename: list(map(rename, paths)))]


class Call(NamedTuple):
    name: str
    function: Callable[..., Any]
    access: Access
    apart: bool

    @property
    def writes(self) -> bool:
        return self.access == "writes"

    @property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)


CALLS: dict[str, Call] = {}
"""Those of the modules that have been imported."""


def call(access: Access, apart: bool = False) -> Callable[[_Function], _Function]:
    """Make a function a call. One that hands out mail wholesale, or secrets, "exports".

    A help desk may make every call that "reads", with any arguments, so none of those names a server's file.

    Long work, and any that forks, is done `apart`: a server gives it a process of low priority that can be
    ended. Uploads go when their call ends.
    """

    def register(function: _Function) -> _Function:
        name = _name_of(function)
        CALLS[name] = Call(name, function, access, apart)
        return function

    return register


def _name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__.rpartition('.')[2]}.{function.__name__}"


@dataclass(frozen=True)
class Request(Generic[_Result]):
    """A call with its caller's arguments."""

    call: Call
    arguments: dict[str, Any]
    token: uuid.UUID = field(default_factory=uuid.uuid4, compare=False)
    """By it a server knows a change that is sent again, because the answer was lost."""


@overload
def request(
    function: Callable[Concatenate[Home, Settings, _P], _Result], *given: _P.args, **named: _P.kwargs
) -> Request[_Result]: ...
@overload
def request(
    function: Callable[Concatenate[Home, _P], _Result], *given: _P.args, **named: _P.kwargs
) -> Request[_Result]: ...
def request(function: Callable[..., _Result], *given: Any, **named: Any) -> Request[_Result]:
    found = CALLS[_name_of(function)]
    names = [name for name in found.parameters if name not in SUPPLIED]
    return Request(found, dict(zip(names[: len(given)], given, strict=True)) | named)


class Admin(abc.ABC):
    """A home, wherever it is. Any thread may make calls, which raise the same errors here and there."""

    overrides: dict[str, Any]
    """The settings that were given with --set."""
    host = ""
    """The other machine that has the home, as the user named it."""

    @property
    def read_only(self) -> bool:
        return False

    @abc.abstractmethod
    def run(self, request: Request[_Result], progress: Progress = silent) -> _Result:
        """`progress` cancels the call by raising `Cancelled`."""

    @overload
    def call(
        self,
        function: Callable[Concatenate[Home, Settings, _P], _Result],
        *given: _P.args,
        **named: _P.kwargs,
    ) -> _Result: ...
    @overload
    def call(
        self, function: Callable[Concatenate[Home, _P], _Result], *given: _P.args, **named: _P.kwargs
    ) -> _Result: ...
    def call(self, function: Callable[..., _Result], *given: Any, **named: Any) -> _Result:
        progress = named.pop("progress", silent)
        return self.run(request(function, *given, **named), progress)


Overrides = Mapping[str, Any] | None
