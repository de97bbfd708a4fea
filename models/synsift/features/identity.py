"""Whether a message's name, addresses, links, text and proofs agree about who sent it.

That is what parts a parcel notice from its imitation, and no bag of words can see it. The facts that can be
found, with their sentences and weights, are in `facts.py`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from synsift.common.patterns import regex
from synsift.features.domains import Domain, domain_of, passes_for
from synsift.features.facts import FACTS
from synsift.features.sender import ADDRESS, WRITTEN_HOST, Sender, sender_of
from synsift.mail import Message

_LONGEST_FIELD = 500
_LONGEST_SHOWN = 80
_MOST_LINKS = 40
_MOST_DOMAINS_COMPARED = 6
_TOP_CHARACTERS, _BOTTOM_CHARACTERS = 1000, 2000
_FIELD = regex(rb"\n(reply-to|list-unsubscribe|list-post|list-id|to) ?:([^\n]{0,%d})" % _LONGEST_FIELD)
_HOST = regex(r"(?i)(?:(?:https?|ftp):[/\\]*+(?:[^/\\?#\s]*@)?|(?=www\.))([^/\\?#:\s>]++)")
_SHOWN_LINK = regex(r"(?i)(?:https?://)?((?:[a-z\d-]++\.)+[a-z]{2,}+)(?:[/?#]\S*)?")
_SPELT_LINK = regex(rb"://\S+")
_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


class Identity(NamedTuple):
    name: str
    address: str
    own_domain: str
    """The registered domain of the address, unless anyone can have a mailbox there."""
    facts: dict[str, str]
    """Each fact that holds, with the other domain or name that it concerns, if any."""

    def sentence(self, fact: str) -> str:
        domain = self.own_domain or self.address.rpartition("@")[2]
        address = self.address[-_LONGEST_SHOWN:] or "missing"
        parts = {"name": f"“{self.name[:_LONGEST_SHOWN]}”", "address": address}
        return FACTS[fact].sentence.format(
            **parts, domain=domain, other=self.facts[fact][: 2 * _LONGEST_SHOWN]
        )


def identify(message: Message) -> Identity:
    if not message.sender:  # it claims nothing
        return Identity("", "", "", {})
    sender = sender_of(message.sender[:_LONGEST_FIELD])
    speaker = _Speaker(message, sender)
    speaker.check_proofs()
    speaker.check_text()
    speaker.check_links()
    speaker.check_replies()
    own_domain = sender.domain.name if sender.has_own_domain else ""
    return Identity(sender.name, sender.address, own_domain, speaker.facts)


class _Speaker:
    """Gathers the facts. Each check may use those of the checks above it."""

    def __init__(self, message: Message, sender: Sender) -> None:
        self.facts = dict(sender.facts)
        self._message, self._sender = message, sender
        self._domain, self._has_own_domain = sender.domain, sender.has_own_domain
        self._fields: dict[bytes, bytes] = dict(_FIELD.findall(b"\n" + message.headers.lower()))

    def check_proofs(self) -> None:
        if not (results := self._message.verified):
            return
        passed = [domain_of(result.domain) for result in results if result.outcome == "pass"]
        failed = [result.method for result in results if result.outcome in ("fail", "softfail")]
        if "dmarc" in failed:
            self.facts["disowned"] = ""
        elif self._has_own_domain and self._domain in passed:
            self.facts["proved"] = ""
            if _is_government(self._domain):
                self.facts["proved-government"] = ""
        elif not passed:
            self.facts["proof-failed" if failed else "unproved"] = " and ".join(dict.fromkeys(failed)).upper()

    def check_text(self) -> None:
        label, subject, text = self._domain.label.encode(), self._message.subject, self._message.text
        if self._has_own_domain and len(label) > 2:
            # An organisation names itself at the top, and signs at the bottom.
            ends = f"{subject} {text[:_TOP_CHARACTERS]}{text[_TOP_CHARACTERS:][-_BOTTOM_CHARACTERS:]} "
            # A link that is spelt out earns its credit as a link.
            letters = _SPELT_LINK.sub(b" ", ends.encode(errors="ignore").lower())
            if len(label) > 5:
                is_named = label in letters.translate(None, b" -.'")
            else:
                is_named = b" %s " % label in b" " + letters.translate(_LETTERS)
            if is_named:
                self.facts["text-names-domain"] = ""
        if "@" in subject and (reader := ADDRESS.search(self._field(b"to"))) and reader[0] in subject.lower():
            self.facts["subject-has-address"] = reader[0]

    def check_links(self) -> None:
        links, anchors = self._message.links[:_MOST_LINKS], self._message.anchors[:_MOST_LINKS]
        if not links:
            return
        everything = _domains(links)
        followed = _domains([anchor.link for anchor in anchors]) or everything
        if any(map(self._is_own, followed)):
            self.facts["links-own"] = ""
        elif followed:
            if self._has_own_domain and not any(map(self._is_own, everything)):
                self._note("links-elsewhere", followed)
            if "name-in-domain" in self.facts and "proved" not in self.facts:
                self.facts["name-unbacked"] = ""
        self._note("link-numeric", (domain for domain in everything if domain.is_number))
        for domain in [domain for domain in everything if not self._is_own(domain)][:_MOST_DOMAINS_COMPARED]:
            self._compare(domain)
            if (
                domain not in followed
                and "name-in-domain" not in self.facts
                and self._sender.is_named(domain.label)
            ):
                self.facts["name-in-picture"] = domain.name
        for link, text in anchors:
            if "." in text and (shown := _SHOWN_LINK.fullmatch(text)) and (host := _HOST.match(link)):
                self._check_shown_link(domain_of(shown[1]), domain_of(host[1]))

    def check_replies(self) -> None:
        if reply := ADDRESS.search(self._field(b"reply-to")):
            domain = domain_of(reply[2])
            if self._is_own(domain):
                self.facts["reply-own"] = ""
            elif domain.is_free and (reply[1], domain) != (self._sender.mailbox, self._domain):
                self.facts["reply-free"] = reply[0]
            elif domain != self._domain and not (b"list-post" in self._fields or b"list-id" in self._fields):
                self.facts["reply-elsewhere"] = domain.name
                self._compare(domain)
        if any(map(self._is_own, map(domain_of, WRITTEN_HOST.findall(self._field(b"list-unsubscribe"))))):
            self.facts["unsubscribe-own"] = ""

    def _check_shown_link(self, claimed: Domain, real: Domain) -> None:
        if claimed.exists and claimed.label != real.label and not self._is_own(real):
            fact = "link-poses-as-own" if self._is_own(claimed) else "link-misleading"
            # Mailing services count the clicks on a sender's own address in this way.
            if fact == "link-misleading" or "proved" not in self.facts:
                self.facts.setdefault(fact, f"{claimed.name}, but leads to {real.name}")

    def _compare(self, domain: Domain) -> None:
        if passes_for(self._domain.label, domain.label):
            self.facts["look-alike"] = domain.name

    def _field(self, name: bytes) -> str:
        return self._fields.get(name, b"").decode(errors="replace")

    def _is_own(self, domain: Domain) -> bool:
        """Organisations keep one label under several suffixes, but so can whoever forges their address."""
        is_twin = domain.label == self._domain.label and "proved" in self.facts
        return self._has_own_domain and (domain == self._domain or is_twin)

    def _note(self, fact: str, domains: Iterable[Domain]) -> None:
        if first := next(iter(domains), None):
            self.facts[fact] = first.name


def _is_government(domain: Domain) -> bool:
    """Under .gov or .mil, or their like in a country's own domain, as .gov.uk is."""
    suffix = domain.name.split(".")[1:]
    return suffix[:1] in (["gov"], ["mil"]) and all(len(country) == 2 for country in suffix[1:])


def _domains(links: Iterable[str]) -> list[Domain]:
    hosts = dict.fromkeys([host[1] for host in map(_HOST.match, links) if host])
    return list(dict.fromkeys(map(domain_of, hosts)))
