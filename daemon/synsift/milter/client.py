"""The mail server's side, to see that our milter answers or to show it a test message."""

import contextlib
import re
import socket
from collections.abc import Iterator
from typing import NamedTuple

from synsift.common.errors import SynsiftError
from synsift.mail.fields import header_end
from synsift.milter import protocol
from synsift.milter.protocol import packet
from synsift.settings.addresses import parse_address

OFFER = packet(protocol.OPTIONS, protocol.THREE_NUMBERS.pack(protocol.VERSION, 0x1FF, 0x1FFFFF))
_CHUNK = 65535
_SOMEONE = "recipient@example.org"


class Answer(NamedTuple):
    added: dict[str, str]
    """The headers that the milter would put on top."""
    refusal: str = ""


def probe_milter(
    address: str, raw: bytes | None = None, timeout: float = 5, recipient: str = _SOMEONE
) -> Answer:
    """Agree on options and, with `raw`, show that message.

    Raises `SynsiftError` if no milter answers there.
    """
    where = parse_address(address)
    try:
        with (
            socket.socket(socket.AF_UNIX) if where.path else socket.create_connection(where[:2], timeout)
        ) as connection:
            if where.path:
                connection.settimeout(timeout)
                connection.connect(where.path)
            replies = _replies(connection)
            connection.sendall(OFFER)
            if next(replies)[0] != protocol.OPTIONS:
                raise protocol.Malformed("it did not answer with its options")
            if raw is not None:
                connection.sendall(message_packets(raw, recipient))
            answer = Answer({}) if raw is None else _answer(replies)
            with contextlib.suppress(OSError):
                connection.sendall(packet(protocol.QUIT))
            return answer
    except (OSError, protocol.Malformed) as error:
        cause = getattr(error, "strerror", None) or error
        raise SynsiftError(f"No milter answers on {address}: {cause}.") from error


def message_packets(raw: bytes, recipient: str = _SOMEONE) -> bytes:
    """From CONNECT to END, for a message from a stranger."""
    end, start = header_end(raw, 0, len(raw))
    fields = re.findall(rb"(?m)^([^:\s]+):(.*(?:\n[ \t].*)*)", raw[:end].replace(b"\r\n", b"\n"))
    return b"".join(
        [
            packet(protocol.CONNECT, b"client.example.org\x004\x04\x00192.0.2.1\0"),
            packet(protocol.HELO, b"client.example.org\0"),
            packet(protocol.MAIL, b"<sender@example.org>\0"),
            packet(protocol.RECIPIENT, b"<%s>\0" % recipient.encode()),
            *(packet(protocol.HEADER, b"%s\0%s\0" % field) for field in fields),
            *(packet(protocol.BODY, raw[at : at + _CHUNK]) for at in range(start, len(raw), _CHUNK)),
            packet(protocol.END),
        ]
    )


def _replies(connection: socket.socket) -> Iterator[tuple[int, bytes]]:
    rest = b""
    while data := connection.recv(_CHUNK):
        packets, rest = protocol.packets_in(rest + data)
        yield from packets
    raise ConnectionError("it hung up; see proxy.allowed_clients and the log")


def _answer(replies: Iterator[tuple[int, bytes]]) -> Answer:
    added = {}
    while (reply := next(replies))[0] in (protocol.INSERT, protocol.CHANGE):
        if reply[0] == protocol.INSERT:
            name, _, value = reply[1][4:-1].decode(errors="replace").partition("\0")
            added[name] = value.strip()
    return Answer(added, reply[1].rstrip(b"\0").decode(errors="replace"))
