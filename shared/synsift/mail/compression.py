"""Unpacking a file a piece at a time, in each way that Dovecot or an archiver compresses mail."""

import functools
import importlib
import io
import re
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from synsift.common.errors import InputError

PIECE_BYTES = 64 * 1024

_DOVECOT_LZ4 = b"Dovecot-LZ4\r*\x9b\xc5"
_LARGEST_LZ4_CHUNK = 1024 * 1024
_SIGNATURE = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ)|(?P<lzma>\]\0\0)"
    rb"|(?P<zstd>\(\xb5/\xfd)|(?P<LZ4>\x04\"M\x18|" + re.escape(_DOVECOT_LZ4) + rb")"
)
# Imported when needed, since a mail program waits while `learn` starts.
_MODULES = {
    "gzip": "gzip",
    "bzip2": "bz2",
    "xz": "lzma",
    "lzma": "lzma",
    "zstd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    "LZ4": "lz4.frame",
}


def method_of(start: bytes) -> str:
    """The compression whose signature a file starts with, if any."""
    return (found.lastgroup or "") if (found := _SIGNATURE.match(start)) else ""


def inflated_start(start: bytes) -> bytes:
    """Dovecot's "deflate" has no signature, so only what comes out of it can tell."""
    try:
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(start, 4096)
    except zlib.error:
        return b""


def unpacked(method: str, pieces: Iterator[bytes]) -> Iterator[bytes]:
    stream = io.BufferedReader(_Joined(pieces))
    if method == "deflate":
        output = _inflated(pieces)
    elif stream.peek().startswith(_DOVECOT_LZ4):
        output = _dovecot_lz4(stream)
    else:
        output = iter(
            functools.partial(importlib.import_module(_MODULES[method]).open(stream).read, PIECE_BYTES), b""
        )
    try:
        yield from output
    except Exception as error:  # each library has errors of its own
        if isinstance(error, OSError) and error.errno:
            raise
        raise InputError(f"its {method} data is damaged or cut short. Restore the file") from error


class _Joined(io.RawIOBase):
    """Pieces as a file, for standard input cannot be wound back to its signature."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (size := self._piece.readinto(buffer)):
            self._piece = io.BytesIO(next(self._pieces, b""))
        return size or self._piece.readinto(buffer)


def _inflated(pieces: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    for piece in pieces:
        while output := inflater.decompress(piece, PIECE_BYTES):
            yield output
            piece = inflater.unconsumed_tail


def _dovecot_lz4(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """The signature, the most bytes that a chunk unpacks to, and then each chunk after its length."""
    import lz4.block

    stream.read(len(_DOVECOT_LZ4))
    most = min(int.from_bytes(stream.read(4)), _LARGEST_LZ4_CHUNK)
    while length := stream.read(4):
        size = int.from_bytes(length)
        if size > 2 * _LARGEST_LZ4_CHUNK or len(chunk := stream.read(size)) < size:
            raise EOFError
        yield lz4.block.decompress(chunk, most)
