"""What a From field says by itself: its name and address, and the facts of identity that they show."""

import functools
from collections.abc import Iterable

from synsift.common.patterns import regex
from synsift.features.domains import domain_of, passes_for_name, squashed, unaccented

_MOST_NAME_WORDS = 12
_QUOTED = regex(r'"(?:[^"\\]|\\.)*+"|\([^()]*+\)')
ADDRESS = regex(r"(?<![^\s<>,;:\"(])'?+([^\s<>,;:@\"(]++)@([^\s<>,;:@\"'()?]*+)")
WRITTEN_HOST = regex(r"(?i)(?<![\w.-])(?:[a-z\d-]++\.)+[a-z]{2,}+(?![\w.-]*+@)")
_WORD = regex(r"[^\W_]+")
_SERIAL_NUMBER = regex(r"(?:\D*+\d){4}")
_ONE_SOUND = regex(r"sch|[cgpst]h|ck|ng|tz")
_UNPRONOUNCEABLE = regex(r"[b-df-hj-np-tv-xz]{6}|\d[a-z]+\d")


class Sender:
    """Shared by all messages with this field, so nothing in it may be changed."""

    def __init__(self, field: str) -> None:
        self.name, self.mailbox, host, is_one = _author(field)
        self.address = f"{self.mailbox}@{host}" if host else ""
        self.domain = domain_of(host)
        # Nobody speaks for a free provider by having a mailbox there.
        self.has_own_domain = self.domain.exists and not self.domain.is_free
        self.facts: dict[str, str] = {} if is_one else {"from-garbled": ""}
        self._words = _WORD.findall(unaccented(self.name))[:_MOST_NAME_WORDS]
        self._joined = "".join(self._words)
        self._check_address()
        self._check_name()

    def is_named(self, label: str) -> bool:
        """Whether the label of a domain holds the name, a word of it, or its (longer) words' initials."""
        words = self._words
        if len(label) < 2 or not words:
            return False
        return (
            label in words
            or (len(label) > 3 and label in self._joined)
            or any(
                word in label if len(word) > 3 else len(word) == 3 and label.startswith(word)
                for word in words
            )
            or label in (_initials(words), _initials(word for word in words if len(word) > 3))
        )

    def _check_address(self) -> None:
        if not self.domain.exists:
            self.facts["from-nowhere"] = ""
        elif self.has_own_domain and _UNPRONOUNCEABLE.search(_ONE_SOUND.sub("k", self.domain.label)):
            self.facts["domain-random"] = ""
        if _SERIAL_NUMBER.match(self.mailbox):
            self.facts["mailbox-numbered"] = ""

    def _check_name(self) -> None:
        label = self.domain.label
        if not self._words:
            self.facts["name-none"] = ""
        elif self.has_own_domain and label not in self._joined and self._is_imitated_by(label):
            self.facts["look-alike"] = self.name
        elif self.has_own_domain and self.is_named(label):
            self.facts["name-in-domain"] = ""
        elif self.is_named(squashed(self.mailbox)):
            self.facts["name-in-mailbox"] = ""
        elif self._joined.isascii():  # a name in another script cannot be compared
            self.facts["name-unrelated"] = ""
        if self.name.lower() == self.mailbox:  # as in wei.li, where the surname is a country's domain too
            return
        for claimed in map(domain_of, WRITTEN_HOST.findall(self.name)):
            if claimed.exists and len(claimed.label) > 2 and claimed.label != label:
                self.facts["name-claims-domain"] = claimed.name

    def _is_imitated_by(self, label: str) -> bool:
        return any(passes_for_name(label, word) for word in (*self._words, self._joined))


sender_of = functools.lru_cache(maxsize=2**10)(Sender)


def _initials(words: Iterable[str]) -> str:
    return "".join(word[0] for word in words)


def _author(field: str) -> tuple[str, str, str, bool]:
    """The name, mailbox and host, and whether From is one mailbox (RFC 5322 3.4)."""
    if "<" not in field:  # web archives escape the brackets
        field = field.replace("&lt;", "<").replace("&gt;", ">")
    bare = _QUOTED.sub(" ", field) if '"' in field or "(" in field else field
    # The address in angle brackets is the one that replies go to, whatever the name holds.
    before, bracket, within = bare.rpartition("<")
    found = ADDRESS.search(within) or ADDRESS.search(bare)
    mailbox, host = (found[1].lower(), found[2].lower()) if found else ("", "")
    name = field.rpartition("<")[0] if bracket else field.replace(found[0], "") if found else field
    name = name.strip(" \"'()")
    is_one = (
        "," not in within and not ("<" in before and "@" in before) and not before.rstrip(" _").endswith(",")
    )
    return "" if name.lower() == f"{mailbox}@{host}" else name, mailbox, host, is_one
