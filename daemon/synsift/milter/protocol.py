"""Milter packets, versions 2 to 6, without I/O. Sendmail's mfdef.h has the numbers.

A packet is a 32-bit length, a command byte and data, in which strings end with a zero byte. Bytes that
are no such thing raise `Malformed`. What a sender chose, such as a greeting, may hold anything.
"""

import functools
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from synsift.mail.headers import Add, Edit, Remove

VERSION = 6
MAX_PACKET = 2 << 20

OPTIONS, MACROS, CONNECT, HELO, MAIL, RECIPIENT, DATA, HEADER, HEADERS_END, BODY, END = b"ODCHMRTLNBE"
UNKNOWN, ABORT, QUIT, NEXT_CLIENT = b"UAQK"
INSERT, CHANGE, GO_ON, REPLY = b"imcy"

NUMBER = struct.Struct("!I")
THREE_NUMBERS = struct.Struct("!III")
_START = struct.Struct("!IB")

_EDIT_HEADERS, _CHOOSE_MACROS = 0x01 | 0x10, 0x100
_KEEP_SPACE = 1 << 20
_NO_REPLY = {
    HEADER: 1 << 7,
    CONNECT: 1 << 12,
    HELO: 1 << 13,
    MAIL: 1 << 14,
    RECIPIENT: 1 << 15,
    DATA: 1 << 16,
    UNKNOWN: 1 << 17,
    HEADERS_END: 1 << 18,
    BODY: 1 << 19,
}
_NOT_SENT = 1 << 6 | 1 << 8 | 1 << 9  # HEADERS_END, UNKNOWN and DATA
_WANTED = sum(_NO_REPLY.values()) | _NOT_SENT | _KEEP_SPACE
# For CONNECT, MAIL and END, so that a site's own choice of macros cannot hide a login.
# Sendmail gives the queue ID, i, with MAIL, and Postfix with END.
_MACRO_LISTS = b"".join(
    NUMBER.pack(stage) + names + b"\0"
    for stage, names in ((0, b"j {daemon_name}"), (2, b"i {auth_authen}"), (5, b"i"))
)


class Malformed(Exception):
    """The peer does not speak this protocol, and nothing more can be said to it."""


class Terms(NamedTuple):
    reply: bytes
    answered: frozenset[int]
    """The commands before END for which the mail server awaits a reply."""
    space: bytes
    """After a header's colon: one space if it is part of the value, none if the mail server supplies it."""


def packet(command: int, data: bytes = b"") -> bytes:
    return _START.pack(len(data) + 1, command) + data


def packets_in(data: bytes) -> tuple[list[tuple[int, bytes]], bytes]:
    """Each whole packet's command and data, and what is left."""
    found, at, size, start_at = [], 0, len(data), _START.unpack_from
    while at + 5 <= size:
        length, command = start_at(data, at)
        if not 0 < length <= MAX_PACKET:
            raise Malformed("it sent something that is no milter packet")
        if (end := at + 4 + length) > size:
            break
        found.append((command, data[at + 5 : end]))
        at = end
    return found, data[at:]


@functools.lru_cache(8)
def terms_for(offer: bytes) -> Terms:
    if len(offer) != THREE_NUMBERS.size:
        raise Malformed("its options are out of form")
    version, actions, flags = THREE_NUMBERS.unpack(offer)
    if version < 2 or actions & _EDIT_HEADERS != _EDIT_HEADERS:
        raise Malformed("it does not let a milter add and delete headers")
    actions, flags = actions & (_EDIT_HEADERS | _CHOOSE_MACROS), flags & _WANTED
    if version < VERSION:
        actions = _EDIT_HEADERS
    numbers = THREE_NUMBERS.pack(min(version, VERSION), actions, flags)
    return Terms(
        packet(OPTIONS, numbers + _MACRO_LISTS * bool(actions & _CHOOSE_MACROS)),
        frozenset(command for command, flag in _NO_REPLY.items() if not flags & flag),
        b" " * bool(flags & _KEEP_SPACE),
    )


def client_in(data: bytes) -> tuple[bytes, bytes, int]:
    """The name, IP address and port in CONNECT. The address is empty if the mail server has none."""
    name, _, rest = data.partition(b"\0")
    if not rest.startswith((b"4", b"6")):
        return name, b"", 0
    return name, rest[3:].rstrip(b"\0").lower().removeprefix(b"ipv6:"), int.from_bytes(rest[1:3])


def address_in(data: bytes) -> str:
    """Of MAIL or RECIPIENT."""
    return data[:500].partition(b"\0")[0].removeprefix(b"<").removesuffix(b">").decode(errors="replace")


def macros_in(data: bytes) -> dict[bytes, bytes]:
    """By their names without braces."""
    strings = data.split(b"\0")
    return {name.strip(b"{}"): value for name, value in zip(strings[::2], strings[1::2], strict=False)}


def field_in(data: bytes, space: bytes) -> bytes:
    """Of HEADER: the field as the message has it, but folded with line feeds alone and with no line end."""
    return data[:-1].replace(b"\0", b":" if space else b": ", 1)


def edit_packets(fields: list[bytes], edits: Iterable[Edit], space: bytes) -> bytes:
    """Additions come last, so that they shift no field's number and are not deleted."""
    changes: list[bytes] = []
    additions: list[bytes] = []
    for edit in edits:
        if isinstance(edit, Add):
            value = space + edit.value.replace(b"\r\n", b"\n")
            additions.append(_header_packet(INSERT, len(additions), edit.name, value))
        elif isinstance(edit, Remove):
            # From the last: Postfix renumbers after each deletion, and Sendmail does not.
            count = sum(1 for _ in _named(fields, edit.name))
            changes += [_header_packet(CHANGE, number, edit.name, b"") for number in range(count, 0, -1)]
        elif subject := next(_named(fields, b"subject"), None):
            name, _, value = subject.partition(b":")
            changes.append(_header_packet(CHANGE, 1, name, space + edit.text + value.lstrip(b" \t")))
    return b"".join(changes + additions)


def refusal_packet(smtp_reply: bytes) -> bytes:
    return packet(REPLY, smtp_reply.replace(b"%", b"%%") + b"\0")


def _named(fields: list[bytes], name: bytes) -> Iterator[bytes]:
    size = len(name)
    return (
        field
        for field in fields
        if field[:size].lower() == name and field[size:].lstrip(b" \t").startswith(b":")
    )


def _header_packet(command: int, number: int, name: bytes, value: bytes) -> bytes:
    return packet(command, b"%s%s\0%s\0" % (NUMBER.pack(number), name, value.replace(b"\0", b" ")))
