"""What a header or a trait of structure tells of, in plain words: a topic, and a name within it.

Any sender can write any header, so a name says what the header shows, and never that it is true.
"""

import re
from collections.abc import Callable

from synsift.common.patterns import regex
from synsift.features.domains import domain_of
from synsift.features.naming import header_name
from synsift.features.sender import ADDRESS, WRITTEN_HOST
from synsift.mail.route import Received
from synsift.scoring.evidence import Evidence, quoted, shortened

LONGEST_QUOTE = 600

_SENDER = "The sender, compared with taught mail"
_PROGRAM = "The program that sent it"
_ROUTE = "The servers that it came through"
_LIST = "Signs of list or bulk mail"
_FORMAT = "Its format"
_ATTACHMENTS = "Its attachments"

_CLIENT = regex(r"Received: from (\S+) \[(.+)\]")
_BRACKETED = regex(r"<([^<>]+)>")
_SIGNER = regex(r"(?:^|;)\s*d=([^;\s]+)")


def _address(value: str) -> str:
    found = ADDRESS.search(value.rpartition("<")[2]) or ADDRESS.search(value)
    return shortened(found[0]) if found else quoted(value)


def _recipients(value: str) -> str:
    count = len(ADDRESS.findall(value))
    return f"{_address(value)} among several" if count > 1 else _address(value)


def _at_host(value: str) -> str:
    found = WRITTEN_HOST.search(value)
    return f" at {shortened(domain_of(found[0]).name)}" if found else ""


def _server(value: str) -> str:
    received = Received(value.encode())
    if not (client := _CLIENT.match(received.origin()[1].decode(errors="ignore"))):
        return f"a hop within {shortened(received.site)}" if received.site else "a local hop"
    greeting, address = map(shortened, client.groups())
    return address if greeting == "unknown" or address in greeting else f"{address} calling itself {greeting}"


def _list(value: str) -> str:
    return f"the list {shortened(found[1] if (found := _BRACKETED.search(value)) else value)}"


def _signer(value: str) -> str:
    return f"in the name of {shortened(found[1])}" if (found := _SIGNER.search(value)) else "in no name"


# The first pattern that matches a header's name decides. With no function, the header is only named.
# fmt: off
_HEADERS: list[tuple[str, str, Callable[[str], str] | None]] = [
    ("from",                           _SENDER,    _address),
    ("(x-)?sender",                    _SENDER,    lambda value: f"handed in by {_address(value)}"),
    ("reply-to",                       _SENDER,    lambda _: "its reply address"),
    ("organi[sz]ation",                _SENDER,    lambda value: f"the organisation {quoted(value)}"),
    ("to|cc",                          "Addressed to", _recipients),
    ("received",                       _ROUTE,     _server),
    ("x-(originating|sender)-ip",      _ROUTE,     lambda value: shortened(value.strip("[] "))),
    ("x-received|arc-.*",              _ROUTE,     None),
    ("x-mailer|user-agent|x-mimeole",  _PROGRAM,   quoted),
    ("message-id",                     _PROGRAM,   lambda value: f"its kind of message ID{_at_host(value)}"),
    ("date",                           _PROGRAM,   lambda _: "its way of writing dates"),
    (".*priority|importance",          _PROGRAM,   lambda _: "its mark of priority"),
    ("content-.*|thread-.*",           _PROGRAM,   None),
    ("in-reply-to|references",         "Sent as a reply", lambda value: f"to a message{_at_host(value)}"),
    ("list-id",                        _LIST,      _list),
    ("list-unsubscribe",               _LIST,      lambda value: f"a way to unsubscribe{_at_host(value)}"),
    ("precedence",                     _LIST,      lambda value: f"marked {quoted(value)}"),
    ("errors-to",                      _LIST,      lambda value: f"bounces to {_address(value)}"),
    ("(x-)?(list-|mailing-list|mailman|beenthere|feedback-id).*", _LIST, None),
    (".*dkim-signature",               "Its signatures", _signer),
    (".*",                             "Other headers", None),
]
_TRAITS = {
    "type:text/plain": (_FORMAT, "plain text"),
    "type:text/html":  (_FORMAT, "HTML"),
    "type":            (_FORMAT, "a part of type {}"),
    "html":            (_FORMAT, "<{}> tags"),
    "attachment":      (_ATTACHMENTS, "a file of type {}"),
    "filename":        (_ATTACHMENTS, "“{}” in a name"),
    "unreadable":      (_ATTACHMENTS, "an unreadable {}"),
    "limit":           ("More than is read", "{}"),
    "image-only":      ("", "It is a picture with hardly any text."),
    "no-text":         ("", "It has no text."),
}
# fmt: on


def header_evidence(line: bytes) -> Evidence:
    """As yet without points."""
    if not (name := header_name(line)):
        return Evidence("headers", "It has no headers.", (), 0, "how")
    quote = line[:LONGEST_QUOTE].decode(errors="ignore").strip()
    _, topic, describe = next(row for row in _HEADERS if re.fullmatch(row[0], name.lower()))
    value = quote.partition(":")[2].strip()
    told = ((describe and describe(value)) or name) if value else f"an empty {name}"
    return Evidence("headers", told, (), 0, "who" if topic == _SENDER else "how", quote, topic=topic)


def trait_evidence(trait: str) -> Evidence:
    """As yet without points."""
    kind, _, value = trait.partition(":")
    topic, name = _TRAITS.get(trait) or _TRAITS.get(kind) or ("Irregularities", "")
    return Evidence("structure", shortened(name.format(value) or trait.replace("-", " ")), (), 0, topic=topic)
