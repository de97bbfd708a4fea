"""Mail that one of the site's people wrote: to whom, under which Message-ID, and what replies to it."""

import time
from collections import defaultdict
from typing import NamedTuple

from synsift.common.patterns import regex
from synsift.mail.addresses import mailbox_of
from synsift.mail.authentication import addresses_in
from synsift.mail.envelope import Envelope, recorded_envelope
from synsift.mail.fields import MAX_HEADER_BYTES, header_end, header_start, unfolded_lines

MOST_ADDRESSEES = 50
"""With more it is a mailing, and no correspondence."""
_MOST_REFERENCES = 20
_MESSAGE_ID = regex(rb"<[^\s<>]{3,250}>")
# RFC 3834 5, and what programs write that predate it. Whoever provokes such a message is not known for it.
_AUTOMATIC = {
    b"auto-submitted": regex(rb"(?!no\b)"),
    b"precedence": regex(rb"bulk|junk|list|auto"),
    b"content-type": regex(rb"multipart/report"),
    **dict.fromkeys((b"x-autoreply", b"x-autorespond", b"list-id", b"list-unsubscribe"), regex(b"")),
    # A redirected message has a stranger's From and Message-ID.
    **dict.fromkeys((b"resent-from", b"x-sieve-redirected-from"), regex(b"")),
}


class Letter(NamedTuple):
    """Addresses are as `mailbox_of` spells them."""

    user: str
    """The login or the folder's owner. Empty if only From says who wrote it."""
    author: str
    addressees: tuple[str, ...]
    message_id: bytes
    time: float


def filed_letter(raw: bytes) -> Letter | None:
    """Of a message in a Sent folder. One that was delivered there, as to user+Sent, may be anyone's."""
    import email.utils

    fields = _fields(raw)
    if fields[b"x-synsift-verdict"] or recorded_envelope(raw).recipients:
        return None
    addressees = [one for name in (b"to", b"cc", b"bcc") for one in _addresses(fields, name)]
    try:
        written = email.utils.parsedate_to_datetime(fields[b"date"][0][:100].decode()).timestamp()
    except (IndexError, ValueError, OverflowError):
        written = time.time()
    return _letter(fields, "", addressees, min(written, time.time()))


def submitted_letter(raw: bytes, envelope: Envelope) -> Letter | None:
    """Of a message, or its header block, that an authenticated user is sending. A bounce is none."""
    if not envelope.user or envelope.sender == "":
        return None
    return _letter(_fields(raw), mailbox_of(envelope.user), list(envelope.recipients), time.time())


def replied_to(raw: bytes) -> list[bytes]:
    """The Message-IDs that it names as its parent and its nearest ancestors."""
    fields = _fields(raw)
    named = b" ".join(fields[b"references"] + fields[b"in-reply-to"])
    return _MESSAGE_ID.findall(named)[-_MOST_REFERENCES:]


def _letter(fields: dict[bytes, list[bytes]], user: str, addressees: list[str], when: float) -> Letter | None:
    if any(sign.match(value.lower()) for name, sign in _AUTOMATIC.items() for value in fields[name]):
        return None
    authors = _addresses(fields, b"from")
    if len(authors) != 1:
        return None
    author = mailbox_of(authors[0])
    # Spam often claims to be from its recipient.
    others = sorted(set(map(mailbox_of, addressees)) - {author, user, ""})
    if not 0 < len(others) <= MOST_ADDRESSEES:
        return None
    found = _MESSAGE_ID.search(b" ".join(fields[b"message-id"]))
    return Letter(user, author, tuple(others), found[0] if found else b"", when)


def _addresses(fields: dict[bytes, list[bytes]], name: bytes) -> list[str]:
    return [address for value in fields[name][:MOST_ADDRESSEES] for address in addresses_in(value)]


def _fields(raw: bytes) -> dict[bytes, list[bytes]]:
    start = header_start(raw)
    end, _ = header_end(raw, start, min(len(raw), start + MAX_HEADER_BYTES))
    fields = defaultdict(list)
    for line in unfolded_lines(raw[start:end]):
        name, _, value = line.partition(b":")
        fields[name.rstrip().lower()].append(value.strip())
    return fields
