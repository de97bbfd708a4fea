"""Recognising one person's address, however it is written. No file is read here."""

import re
from urllib.parse import quote

from synsift.mail import parse
from synsift.mail.addresses import mailbox_of, spellings, typed_mailbox

_ENCODED = re.compile(r"base64|quoted-printable|=\?|utf-16")


class Person:
    def __init__(self, address: str) -> None:
        self.mailbox = typed_mailbox(address)
        self.spellings = spellings(self.mailbox)
        name, _, domain = self.mailbox.rpartition("@")
        domains = "|".join(map(re.escape, {domain, _unicode_domain(domain)}))
        # The name comes first, since a search for a literal start is many times quicker. What may stand
        # around it keeps ann@example.org apart from jo.ann@example.org and ann@example.org.uk.
        self._patterns = [
            re.compile(
                rf"{written}(?<![\w.+-]{written})(?<!\w'{written})"
                rf"""(?:(?:\+|%2b)[^@\s<>,;"]{{0,200}}?)?"?(?:@|%40)(?:{domains})(?![\w-]|\.\w)"""
            )
            for written in map(re.escape, {name, quote(name).lower()})
        ]

    def is_user(self, address: str) -> bool:
        """Whether a recipient or a login name is theirs."""
        return mailbox_of(address) in self.spellings

    def is_named_in(self, text: str | bytes) -> bool:
        return self._is_in(_lowered(text))

    def is_named_in_mail(self, raw: bytes) -> bool:
        """In any header or text, also where that is encoded."""
        text = _lowered(raw)
        if self._is_in(text):
            return True
        if not _ENCODED.search(text):
            return False
        message = parse(raw)
        return self.is_named_in(message.headers) or self.is_named_in(
            "\n".join([message.text, message.hidden, *message.links])
        )

    def _is_in(self, lowered: str) -> bool:
        return any(pattern.search(lowered) for pattern in self._patterns)


def _lowered(text: str | bytes) -> str:
    return (text if isinstance(text, str) else text.decode(errors="replace")).lower()


def _unicode_domain(domain: str) -> str:
    try:
        return ".".join(
            label[4:].encode().decode("punycode") if label.startswith("xn--") else label
            for label in domain.split(".")
        )
    except UnicodeError:
        return domain
