"""Users' lessons as a judge sees them: the published files, read when needed and followed as they change."""

import contextlib
import functools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from synsift.common.files import stamp
from synsift.mail.addresses import spellings
from synsift.store.hashed_tables import hashed
from synsift.store.people import FOLDER_NAME, SITE_FILE, Precedents, Site, Taste, file_of

# How many users' lessons a process keeps ready.
MOST_READY = 256

log = logging.getLogger(__name__)


class Reader(NamedTuple):
    lessons: Precedents | None
    alias: int
    """The hash of the address, unless it is their own."""


class People:
    def __init__(self, models: Path) -> None:
        self.agreed: Precedents | None = None
        self.reported = self.doubted = self.own_aliases = frozenset[int]()
        self._models = models
        self._site_file = models / FOLDER_NAME / SITE_FILE
        self._stamp: tuple[int, ...] | None = None
        self._readers: dict[int, list[int]] = {}
        self._ready = functools.lru_cache(MOST_READY)(_precedents)

    def refresh(self) -> None:
        if (now := stamp(self._site_file)) != self._stamp:
            self._stamp, site, self.agreed = now, Site(), None
            if now:
                with _despite_damage(self._site_file):
                    site = msgspec.msgpack.decode(self._site_file.read_bytes(), type=Site)
                    self.agreed = Precedents(site.agreed) if site.agreed else None
            self._readers, self.reported, self.doubted = site.readers, site.reported, site.doubted
            self.own_aliases = site.own_aliases

    def readers_of(self, mailbox: str) -> list[Reader]:
        """Its owner, by address and by login. If they never taught, each teacher who gets its mail."""
        names = map(hashed, spellings(mailbox)) if self._readers and mailbox else ()
        known = [name for name in names if name in self._readers]
        teachers = {name: 0 for name in known if name in self._readers[name]}
        if known and not teachers:
            teachers = dict.fromkeys(self._readers[known[0]], known[0])
        paths = ((file_of(self._models, teacher), alias) for teacher, alias in teachers.items())
        return [Reader(self._ready(path, stamp(path)), alias) for path, alias in paths]


def _precedents(path: Path, as_of: tuple[int, ...] | None) -> Precedents | None:
    if as_of:
        with _despite_damage(path):
            return Precedents(msgspec.msgpack.decode(path.read_bytes(), type=Taste))
    return None


@contextlib.contextmanager
def _despite_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        log.error("%s cannot be used: %s. `synsift train` mends it.", path, error)
