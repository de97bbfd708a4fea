"""The files that a message carries. None is decoded until its content is asked about."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class File:
    """An attached or embedded file. Its digest and size do not depend on its name, type or encoding."""

    kind: str  # the media type that the sender declared
    content: Callable[[], bytes] = field(repr=False, compare=False)

    @property
    def digest(self) -> bytes:
        return self._measured[0]

    @property
    def size(self) -> int:
        return self._measured[1]

    @functools.cached_property
    def _measured(self) -> tuple[bytes, int]:
        data = self.content()
        return hashlib.sha256(data).digest()[:16], len(data)
