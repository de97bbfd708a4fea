"""A message's form on the wire (RFC 5321 4.5.2), in pieces that may be cut anywhere.

Only CRLF ends a line there. A bare CR or LF becomes CRLF before anything else reads the message, and
dots are doubled anew on the way out, so no next hop can find an end where we saw none.
"""

from collections.abc import Iterable, Iterator

import numpy as np

END_OF_DATA = b"\r\n.\r\n"

# From this size on, numpy looks at pairs of bytes several times faster than `bytes` does.
_WORTH_NUMPY = 8192
_CR, _LF, _DOT = b"\r\n."


class Decoder:
    """Takes the bytes from the CRLF that ends the DATA command up to the final dot, without that dot."""

    __slots__ = ("_held", "_skip")

    def __init__(self) -> None:
        self._held = b""
        self._skip = 2  # the command's own CRLF

    def feed(self, wire: bytes, last: bool) -> bytes:
        wire, self._held = self._held + wire, b""
        if not last and wire.endswith((b"\r", b"\r\n")):
            cut = wire.rindex(b"\r")  # what this line end means depends on the bytes after it
            wire, self._held = wire[:cut], wire[cut:]
        plain = _with_line_dots(wire, b"\r\n.", b"\r\n")
        if _has_bare_line_end(plain):
            plain = plain.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")
        if plain and self._skip:
            plain, self._skip = plain[self._skip :], 0
        return plain


def stuffed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The chunks of a decoded message, with each dot that starts a line doubled."""
    at_line_start = True
    for chunk in chunks:
        if chunk:
            wire = _with_line_dots(chunk, b"\n.", b"\n..")
            yield b"." + wire if at_line_start and chunk.startswith(b".") else wire
            at_line_start = chunk.endswith(b"\n")


def _with_line_dots(data: bytes, old: bytes, new: bytes) -> bytes:
    """`replace`, for an `old` that ends in a line feed and a dot."""
    if len(data) >= _WORTH_NUMPY:
        codes = np.frombuffer(data, np.uint8)
        if not ((codes[:-1] == _LF) & (codes[1:] == _DOT)).any():
            return data
    return data.replace(old, new)


def _has_bare_line_end(data: bytes) -> bool:
    if len(data) < _WORTH_NUMPY:
        return not data.count(b"\r\n") == data.count(b"\r") == data.count(b"\n")
    codes = np.frombuffer(data, np.uint8)
    return data[0] == _LF or data[-1] == _CR or bool(((codes[:-1] == _CR) != (codes[1:] == _LF)).any())
