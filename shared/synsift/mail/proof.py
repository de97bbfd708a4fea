"""Whether a message is from the domain that its From names: by the site's verifier, or else by DKIM."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from synsift.mail.addresses import ascii_domain, mailbox_of, vouches_for
from synsift.mail.authentication import Origin, Result

if TYPE_CHECKING:
    from synsift.mail.signatures import Signature

Keys = Mapping[str, bytes]
"""DKIM records by their names in the DNS. One that could not be had is left out."""


class Proof:
    """Nothing is read until it is asked for.

    `verified` are the results that no sender can have written. If `servers` are named, theirs count instead.
    """

    def __init__(
        self, raw: bytes, arriving: bool, verified: Sequence[Result], servers: Collection[str], hops: int
    ) -> None:
        self._raw, self._arriving, self._verified = raw, arriving, verified
        self._servers, self._hops = servers, hops
        self.was_wanted = False
        """Whether anyone has been told that the sender is unproved."""
        self.is_signed = False
        """Whether a signature is taken to hold."""
        self._fault = "its signature was not checked"

    def __call__(self) -> bool:
        is_proved = self.is_signed or self.is_verified
        self.was_wanted |= not is_proved
        return is_proved

    @cached_property
    def origin(self) -> Origin:
        return Origin(self._raw, self._arriving)

    @cached_property
    def author(self) -> str:
        """As `mailbox_of` spells it. Empty unless From names exactly one."""
        return mailbox_of(self.origin.authors[0]) if self.origin.has_one_author else ""

    @cached_property
    def is_verified(self) -> bool:
        if not self._results or any(result[:2] == ("dmarc", "fail") for result in self._results):
            return False
        passed = (ascii_domain(result.domain) for result in self._results if result.outcome == "pass")
        return bool(self.author) and any(vouches_for(voucher, self._domain) for voucher in passed)

    @cached_property
    def signatures(self) -> "list[Signature]":
        """Those that are worth checking. There are none where a verifier has done so."""
        if not self.author or self._has_verifier:
            return []
        from synsift.mail.signatures import signatures_for

        return signatures_for(self._raw, self._domain)

    def check(self, keys: Keys) -> None:
        from synsift.mail.signatures import holds

        known = [signature for signature in self.signatures if signature.key_name in keys]
        self.is_signed = any(holds(self._raw, one, keys[one.key_name]) for one in known)
        self._fault = "its signature does not hold" if known else "no key for its signature was obtained"

    @property
    def doubt(self) -> str:
        """Why the sender is unproved, in words that follow "because"."""
        if not self.author:
            return "the message does not name exactly one sender"
        if self._has_verifier:
            return f"your server did not verify {self._domain}"
        fault = self._fault if self.signatures else "it has no usable DKIM signature of that domain"
        return f"no server of yours verified {self._domain}, and {fault}"

    @property
    def _domain(self) -> str:
        return ascii_domain(self.origin.authors[0].rpartition("@")[2])

    @property
    def _has_verifier(self) -> bool:
        return any(result.method == "dkim" or result[:2] == ("dmarc", "fail") for result in self._results)

    @cached_property
    def _results(self) -> Sequence[Result]:
        if not self._servers:
            return self._verified
        return self.origin.results({name.strip().lower() for name in self._servers}, self._hops)
