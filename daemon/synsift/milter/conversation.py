"""What one connection from a mail server says, as whole messages. It has no socket and no clock.

One connection is one SMTP session, with any number of messages. Nothing is answered before a message's
end unless the mail server insists, so whatever goes wrong with a message is kept until then.
"""

from collections import deque
from collections.abc import Callable

import msgspec

from synsift.mail.envelope import Envelope
from synsift.mail.verdict import Verdict
from synsift.milter import protocol
from synsift.milter.arrival import MAX_HEADER, Arrival, Client, header_block, received_field
from synsift.milter.protocol import Malformed, Terms
from synsift.server.access import Clients
from synsift.server.failures import Failed, Failure
from synsift.server.spool import Spool
from synsift.settings import Settings

GO_ON = protocol.packet(protocol.GO_ON)
# What master.cf's own examples call the submission services.
SUBMISSION = b"ORIGINATING"
_MACRO_STAGES = (b"C", b"M", b"E")
_WITHOUT_MEANING = (protocol.DATA, protocol.HEADERS_END, protocol.UNKNOWN)


class Conversation:
    def __init__(self, settings: Settings, own_networks: Clients, new_spool: Callable[[], Spool]) -> None:
        self._settings = settings
        self._own_networks = own_networks
        self._new_spool = new_spool
        self._packets: deque[tuple[int, bytes]] = deque()
        self._rest = b""
        self._client = Client()
        self._macros: dict[bytes, bytes] = {}
        self._terms: Terms | None = None
        self.arrival: Arrival | None = None
        self.is_whole = False
        """Whether `arrival` awaits its reply. Nothing more is read until `forget_message`."""
        self.is_over = False

    @property
    def is_at_rest(self) -> bool:
        """Whether silence may be the SMTP client's doing, and not the mail server's."""
        return self._terms is not None and not self._rest

    def receive(self, data: bytes) -> bytes:
        """The replies that are due at once. Raises `Malformed`."""
        packets, self._rest = protocol.packets_in(self._rest + data)
        waiting, replies = self._packets, []
        waiting.extend(packets)
        while waiting and not (self.is_whole or self.is_over):
            command, data = waiting.popleft()
            if command == protocol.MACROS:
                if (stage := data[:1]) in _MACRO_STAGES:
                    self._macros[stage] = data[1:]
            elif command == protocol.OPTIONS:
                self._terms = protocol.terms_for(data)
                replies.append(self._terms.reply)
            elif terms := self._terms:
                self._follow(command, data, terms)
                if command in terms.answered:
                    replies.append(GO_ON)
            else:
                raise Malformed("it did not begin with its options")
        return b"".join(replies)

    def acceptance(self, verdict: Verdict | None) -> bytes:
        assert self.arrival
        assert self._terms
        edits = self.arrival.edits(verdict, self._settings.proxy.subject_tag)
        return protocol.edit_packets(self.arrival.fields, edits, self._terms.space) + GO_ON

    def forget_message(self) -> None:
        if self.arrival:
            self.arrival.spool.close()
        self.arrival, self.is_whole = None, False
        self._macros.pop(b"E", None)

    def _follow(self, command: int, data: bytes, terms: Terms) -> None:
        arrival = self.arrival
        if command == protocol.HEADER and arrival and not arrival.spool.size:
            arrival.header_size += len(data) + 2
            if arrival.header_size <= MAX_HEADER:
                arrival.fields.append(protocol.field_in(data, terms.space))
        elif command in (protocol.BODY, protocol.END) and arrival:
            if not arrival.spool.size:
                self._end_header(arrival)
            if arrival.is_own:
                arrival.spool.skip(len(data))
            else:
                arrival.spool.write(data)
            if command == protocol.END:
                self._end(arrival)
        elif command == protocol.RECIPIENT and arrival:
            if len(arrival.recipients) < self._settings.proxy.max_recipients:
                arrival.recipients.append(protocol.address_in(data))
            else:
                arrival.failed = Failed(Failure.TOO_MANY_RECIPIENTS, "see proxy.max_recipients")
        elif command == protocol.MAIL:
            self.forget_message()
            self._begin(protocol.address_in(data))
        elif command == protocol.CONNECT:
            self._client = Client(*protocol.client_in(data))
        elif command == protocol.HELO:
            self._client = self._client._replace(helo=data.partition(b"\0")[0])
        elif command == protocol.ABORT:
            self.forget_message()
        elif command == protocol.NEXT_CLIENT:
            self.forget_message()
            self._client, self._macros = Client(), {}
        elif command == protocol.QUIT:
            self.is_over = True
        elif command not in _WITHOUT_MEANING:
            raise Malformed(f"its command {bytes([command])!r} is unknown or out of order")

    def _begin(self, sender: str) -> None:
        client = self._client
        # Taken out, so that a login can never pass to a later message.
        macros = protocol.macros_in(self._macros.pop(b"M", b""))
        login = macros.get(b"auth_authen", b"")
        envelope = Envelope(_text(client.address), _text(client.helo), sender, (), _text(login))
        is_own = (
            bool(login)
            or client.is_sendmail_command
            or self._macro(b"C", b"daemon_name") == SUBMISSION
            or self._own_networks.has(envelope.client)
        )
        self.arrival = Arrival(envelope, is_own, self._new_spool())
        self.arrival.queue_id = _text(macros.get(b"i", b""))

    def _end_header(self, arrival: Arrival) -> None:
        arrival.refuse_unless_editable()
        received = received_field(self._client, self._macro(b"C", b"j"))
        arrival.spool.write(header_block(arrival.fields, received, self._settings.milter.border))

    def _end(self, arrival: Arrival) -> None:
        arrival.envelope = msgspec.structs.replace(arrival.envelope, recipients=tuple(arrival.recipients))
        arrival.queue_id = _text(self._macro(b"E", b"i")) or arrival.queue_id
        arrival.failed = arrival.failed or arrival.spool.failed
        self.is_whole = True

    def _macro(self, stage: bytes, name: bytes) -> bytes:
        return protocol.macros_in(self._macros.get(stage, b"")).get(name, b"")


def _text(value: bytes) -> str:
    return value[:255].decode(errors="replace")
