"""DKIM keys from the DNS: the only look-up that judging makes. A key that cannot be had in time is left out.

A mail server sends us only a few messages at once, so each that waits holds up others. Hence few look-ups
run at a time, and a domain that has not answered is left alone for a while.
"""

import asyncio
import logging
import time
from collections.abc import Sequence

from synsift.mail.proof import Keys
from synsift.settings.lists import NO_NAME_SERVER, ListSettings, parse_name_server

LIMIT_SECONDS = 2.0
MOST_AT_ONCE = 4
KEPT_SECONDS = (60, 3600)
"""The least and the most, whatever the record says. A failure is kept for the least."""
MOST_KEPT = 2000

log = logging.getLogger(__name__)


class KeyLookup:
    def __init__(self, settings: ListSettings) -> None:
        self._server = settings.name_server_in_use
        self._kept: dict[str, tuple[float, bytes | None]] = {}
        """Until when, and what: by a key's name, or by a domain that did not answer."""
        self._running: dict[str, asyncio.Task[None]] = {}

    async def fetch(self, names: Sequence[str]) -> Keys:
        if self._server == NO_NAME_SERVER:
            return {}
        for name in names:
            is_known = name in self._running or self._is_kept(name) or self._is_kept(_domain_of(name))
            if not is_known and len(self._running) < MOST_AT_ONCE:
                self._running[name] = asyncio.create_task(self._look_up(name))
        if awaited := [self._running[name] for name in names if name in self._running]:
            await asyncio.wait(awaited)
        return {name: key for name in names if self._is_kept(name) and (key := self._kept[name][1])}

    def fetch_now(self, names: Sequence[str]) -> Keys:
        """For a process that has no other mail to attend to."""
        return asyncio.run(self.fetch(names))

    async def _look_up(self, name: str) -> None:
        import dns.asyncresolver
        import dns.exception
        import dns.resolver

        try:
            resolver = dns.asyncresolver.Resolver(configure=not self._server)
            if self._server:
                host, resolver.port, _ = parse_name_server(self._server)
                resolver.nameservers = [host]
            resolver.timeout = LIMIT_SECONDS / 2  # leaves time to ask again, or another server
            resolver.use_edns(0)  # a key of 2,048 bits may not fit in 512 bytes
            async with asyncio.timeout(LIMIT_SECONDS):
                answer = await resolver.resolve(f"{name}.", "TXT")
            self._keep(name, b"".join(answer[0].strings), answer.expiration - time.time())
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
            self._keep(name)
        except (dns.exception.DNSException, OSError) as error:
            log.warning("The key %s could not be looked up (%s)", name, type(error).__name__)
            self._keep(_domain_of(name))
        finally:
            del self._running[name]

    def _is_kept(self, name: str) -> bool:
        return name in self._kept and self._kept[name][0] > time.monotonic()

    def _keep(self, name: str, key: bytes | None = None, seconds: float = 0) -> None:
        self._kept.pop(name, None)
        if len(self._kept) >= MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        self._kept[name] = time.monotonic() + min(max(seconds, KEPT_SECONDS[0]), KEPT_SECONDS[1]), key


def _domain_of(name: str) -> str:
    return name.rpartition("._domainkey.")[2]
