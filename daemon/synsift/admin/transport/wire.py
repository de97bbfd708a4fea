"""What the two sides say. It is all data: no frame names code to run, or a file of the client's.

The server begins with a line, `GREETING` and a `Hello` in JSON, whose form no release changes. Then each
frame is a length and MessagePack, and bears its call's number, so that any calls can be under way at once.
The client sends `Ask`, any `Piece`s, `Start`, and `Cancel` once it has the answer or wants none. The
server sends `Step`s and `Value`s, and always an `End`.
"""

import functools
import struct
import threading
import traceback
import typing
import uuid
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import IO, Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from synsift.admin.interface import SUPPLIED, Call, Uploaded
from synsift.common.errors import SynsiftError
from synsift.progress import Cancelled

GREETING = b"synsift admin "
MAX_FRAME_BYTES = 512 * 2**20

_LENGTH = struct.Struct("!I")


class ConnectionFailed(SynsiftError):
    """The other side has gone, or cannot be understood. A call under way may or may not have been made."""


class Fault(SynsiftError):
    """A bug of ours on the other side. `about["trace"]` has its traceback."""


class Hello(Struct):
    version: str
    read_only: bool = False
    shares_files: bool = False
    """It reads the client's files in place."""
    options: list[str] = []
    """Its --home and --set."""


class _Frame(Struct, tag=True, array_like=True):
    number: int


class Ask(_Frame):
    name: str
    arguments: dict[str, Raw]
    places: dict[str, list[bytes]]
    """For each uploaded path, where it lies among the pieces."""
    token: uuid.UUID


class Piece(_Frame):
    """More of a file or, without data, a folder."""

    place: list[bytes]
    data: bytes | None
    modified: float
    problem: str = ""
    """Why it cannot be read, after all."""


class Start(_Frame):
    pass


class Cancel(_Frame):
    pass


class Step(_Frame):
    name: str
    done: int
    total: int


class Value(_Frame):
    value: Raw


class Raised(Struct):
    kind: str
    text: str
    about: dict[str, Any] = {}

    @classmethod
    def of(cls, error: Exception) -> "Raised":
        if isinstance(error, SynsiftError):
            return cls(type(error).__name__, str(error), error.about)
        if isinstance(error, OSError) and error.errno:
            return cls("OSError", error.strerror or "", {"errno": error.errno, "path": error.filename})
        if isinstance(error, Cancelled):
            return cls("Cancelled", "")
        trace = "".join(traceback.format_exception(error))
        return cls("Fault", f"{type(error).__name__}: {error}", {"trace": trace})

    def error(self) -> Exception:
        if self.kind == "OSError":
            return OSError(self.about.get("errno"), self.text, self.about.get("path"))
        if self.kind == "Cancelled":
            return Cancelled()
        error = next((k for k in _family(SynsiftError) if k.__name__ == self.kind), SynsiftError)(self.text)
        error.about = self.about
        return error


class End(_Frame):
    failure: Raw
    """A `Raised` or None."""


ToServer = Ask | Piece | Start | Cancel
ToClient = Step | Value | End


class Channel:
    """Any thread may send, and one receives."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing, self._sending = incoming, outgoing, threading.Lock()

    def send(self, frame: _Frame) -> None:
        """That the other side has gone is noticed by the thread that receives."""
        data = pack(frame)
        if len(data) > MAX_FRAME_BYTES:
            raise SynsiftError(f"That is more than {MAX_FRAME_BYTES >> 20} MB at once. Ask for less.")
        try:
            with self._sending:
                self._outgoing.writelines((_LENGTH.pack(len(data)), memoryview(data)))
                self._outgoing.flush()
        except (OSError, ValueError):
            pass

    def frames(self, kind: Any) -> Iterator[Any]:
        while len(head := self._incoming.read(_LENGTH.size)) == _LENGTH.size:
            (length,) = _LENGTH.unpack(head)
            if length > MAX_FRAME_BYTES:
                raise ConnectionFailed("The other side does not speak Synsift's protocol.")
            if len(data := self._incoming.read(length)) < length:
                return
            yield unpack(data, kind)


class Shape(NamedTuple):
    """What a call's annotations say."""

    arguments: dict[str, Any]
    uploads: dict[str, Uploaded]
    result: Any
    """If it streams, that of one item."""
    streams: bool


@functools.cache
def shape_of(call: Call) -> Shape:
    hints = typing.get_type_hints(call.function, include_extras=True)
    result = hints.pop("return")
    arguments = {name: kind for name, kind in hints.items() if name not in SUPPLIED}
    marks = ((name, mark) for name, kind in arguments.items() for mark in getattr(kind, "__metadata__", ()))
    uploads = {name: mark for name, mark in marks if isinstance(mark, Uploaded)}
    streams = typing.get_origin(result) is Iterator
    return Shape(arguments, uploads, typing.get_args(result)[0] if streams else result, streams)


def pack(value: object, retell: Callable[[str], str] | None = None) -> Raw:
    """`retell` is applied to each text. What UTF-8 cannot hold, as in a broken file name, is escaped."""
    try:
        if retell is None:
            return Raw(msgspec.msgpack.encode(value, enc_hook=_plain))
    except UnicodeEncodeError:
        pass
    tree = msgspec.to_builtins(value, builtin_types=(bytes,), enc_hook=_plain)
    return Raw(msgspec.msgpack.encode(_retold(tree, retell or str)))


def unpack(data: bytes | Raw, kind: Any) -> Any:
    try:
        return _decoder(kind).decode(data)
    except msgspec.DecodeError as error:
        raise ConnectionFailed(f"The other side cannot be understood: {error}.") from error


def encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


@functools.cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_rich)


def _rich(kind: Any, plain: object) -> object:
    maker: Any = typing.get_origin(kind) or kind
    return maker(plain)  # a Path or a Counter


def _plain(value: Any) -> object:
    return str(value) if isinstance(value, PurePath) else value.item()  # or a number of numpy's


def _retold(tree: Any, retell: Callable[[str], str]) -> Any:
    if isinstance(tree, dict):
        return {_retold(key, retell): _retold(value, retell) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [_retold(item, retell) for item in tree]
    return encodable(retell(tree)) if isinstance(tree, str) else tree


def _family(kind: type[SynsiftError]) -> Iterator[type[SynsiftError]]:
    yield kind
    for child in kind.__subclasses__():
        yield from _family(child)
