"""Keeping the milter's secret from a help desk, wherever in an answer it stands."""

import contextlib

from msgspec import Raw

from synsift.admin.site import Site
from synsift.common.errors import SettingsError
from synsift.settings.loading import saved_values

_KEY = "milter.border"
# What is shorter is refused as a secret, and might match the frames' own bytes.
_SHORTEST = 16


class Masking:
    """A mask has its secret's length and form, so that the answer can still be read, as settings too."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._secrets: frozenset[bytes] = frozenset()
        self._note_secrets()

    def __call__(self, packed: Raw) -> Raw:
        self._note_secrets()
        data = bytes(packed)
        for secret in sorted(self._secrets, key=len, reverse=True):
            data = data.replace(secret, b"hidden".ljust(len(secret), b"X"))
        return Raw(data)

    def _note_secrets(self) -> None:
        """Earlier ones are kept, since a call may remember the file as it was before it broke."""
        found = [self._site.overrides.get(_KEY)]
        with contextlib.suppress(SettingsError, OSError):
            found.append(saved_values(self._site.home).get(_KEY))
        self._secrets |= {one.encode() for one in found if isinstance(one, str) and len(one) >= _SHORTEST}
