"""What is known of a message apart from its bytes: who handed it over, and for whom."""

from collections.abc import Mapping

import msgspec

from synsift.common.patterns import regex
from synsift.mail.fields import header_start

_DELIVERY_LINE = regex(
    rb"(?i)(return-path|delivered-to|x-original-to|envelope-to|x-envelope-from|x-envelope-to):([^\n]*+)\n"
)
# spamass-milter names the first recipient above its Received line, and the others below.
_BETWEEN_RECIPIENTS = regex(rb"Received:[^\n]*+\n(?:[ \t][^\n]*+\n)*+(?=X-Envelope-To:)")
_SENDER_LINES = (b"return-path", b"x-envelope-from")
_ADDRESS = regex(rb"(?:^|,)[ \t]*+<?([^\s<>,]{0,500})")


class Envelope(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Each front end fills in what it knows. Every field is valid Unicode, so it can be stored."""

    client: str = ""
    """The address of the host that brought the message to the site."""
    helo: str = ""
    sender: str | None = None
    """Empty for a bounce, whose sender is <>, and None if unknown."""
    recipients: tuple[str, ...] = ()
    user: str = ""
    """Whom the mail server authenticated as the submitter."""

    def to(self, recipient: str) -> "Envelope":
        """For that recipient alone, if one is named."""
        named = recipient.encode(errors="replace").decode()
        return msgspec.structs.replace(self, recipients=(named,)) if named else self

    def packed(self) -> bytes:
        """Compact JSON of what is known, for a database or a pipe. A field added later reads as unknown."""
        return msgspec.json.encode(self)

    @classmethod
    def unpacked(cls, packed: bytes | str | None) -> "Envelope":
        """Nothing stored is an envelope of which nothing is known."""
        return msgspec.json.decode(packed or b"{}", type=cls)


def recorded_envelope(raw: bytes) -> Envelope:
    """What delivery noted at the very top of a message, above the Received line that a sender cannot pass."""
    if not (lines := _delivery_lines(raw)):
        return Envelope()
    senders = (address for name, address in lines if name in _SENDER_LINES)
    named = [(name, address) for name, address in lines if address and name not in _SENDER_LINES]
    # Exim and spamass-milter show a scanner everyone whom the one copy will serve.
    is_shared = named and named[0][0] == b"x-envelope-to"
    recipients = tuple(address for _, address in named[: None if is_shared else 1])
    return Envelope(sender=next(senders, None), recipients=recipients)


def delivery_addresses(raw: bytes) -> list[str]:
    """The recipients noted there: the mailbox, and the address to which the message was sent."""
    return [address for name, address in _delivery_lines(raw) if address and name not in _SENDER_LINES]


def _delivery_lines(raw: bytes) -> list[tuple[bytes, str]]:
    lines, at = [], header_start(raw)
    while line := _DELIVERY_LINE.match(raw, at):
        lines += [(line[1].lower(), one.decode(errors="replace")) for one in _ADDRESS.findall(line[2])]
        between = line[1] == b"X-Envelope-To" and _BETWEEN_RECIPIENTS.match(raw, line.end())
        at = (between or line).end()
    return lines


def piped_envelope(raw: bytes, environment: Mapping[bytes, bytes]) -> Envelope:
    """With what a mail server exports to a delivery command, under the names of Postfix's local(8)."""
    told = {name: value.decode(errors="replace") for name, value in environment.items()}
    recorded = recorded_envelope(raw)
    return Envelope(
        client=told.get(b"CLIENT_ADDRESS", ""),
        helo=told.get(b"CLIENT_HELO", ""),
        sender=told.get(b"SENDER", recorded.sender),
        recipients=(told[b"RECIPIENT"],) if told.get(b"RECIPIENT") else recorded.recipients,
        user=told.get(b"SASL_USERNAME", ""),
    )
