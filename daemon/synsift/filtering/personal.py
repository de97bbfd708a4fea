"""Users' lessons as a judge sees them: the published files, read when needed and followed as they change."""

import functools
import logging
from pathlib import Path
from typing import TypeVar

import msgspec

from synsift.common.files import stamp
from synsift.mail.addresses import spellings
from synsift.store.hashed_tables import hashed
from synsift.store.people import FOLDER_NAME, SITE_FILE, Precedents, Site, Taste, file_of

# How many users' lessons a process keeps ready.
MOST_READY = 256

_Content = TypeVar("_Content", Site, Taste)

log = logging.getLogger(__name__)


class People:
    def __init__(self, models: Path) -> None:
        self.agreed: Precedents | None = None
        self.reported = self.doubted = frozenset[int]()
        self._models = models
        self._site_file = models / FOLDER_NAME / SITE_FILE
        self._stamp: tuple[int, ...] | None = None
        self._readers: dict[int, list[int]] = {}
        self._ready = functools.lru_cache(MOST_READY)(_precedents)

    def refresh(self) -> None:
        if (now := stamp(self._site_file)) != self._stamp:
            self._stamp, site = now, _read(self._site_file, Site) if now else None
            self.agreed = Precedents(site.agreed) if site and site.agreed else None
            site = site or Site({}, None, frozenset(), frozenset())
            self._readers, self.reported, self.doubted = site.readers, site.reported, site.doubted

    def readers_of(self, mailbox: str) -> list[Precedents | None]:
        """The lessons of each teacher who gets the mail for that address."""
        if not (self._readers and mailbox):
            return []
        teachers = next(filter(None, (self._readers.get(hashed(name)) for name in spellings(mailbox))), [])
        return [self._ready(path, stamp(path)) for path in (file_of(self._models, one) for one in teachers)]


def _precedents(path: Path, as_of: tuple[int, ...] | None) -> Precedents | None:
    taste = _read(path, Taste) if as_of else None
    return Precedents(taste) if taste else None


def _read(path: Path, kind: type[_Content]) -> _Content | None:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError) as error:
        log.error("%s cannot be used: %s. `synsift train` mends it.", path, error)
        return None
