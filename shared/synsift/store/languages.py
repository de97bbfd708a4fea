"""The home's compiled languages, a file each, and WordNet's definitions beside them."""

import contextlib
import zlib
from collections.abc import Iterable
from pathlib import Path

from synsift.common.files import hand_to_folder_owner, replacing

_SUFFIX = ".dictionary"

Checksums = dict[str, int]
"""By code. They tell whether a model was built with the languages that there are now."""


class LanguageFiles:
    def __init__(self, home: Path) -> None:
        self.folder = home / "languages"
        self.definitions = self.folder / "definitions"

    def file(self, code: str) -> Path:
        return self.folder / f"{code}{_SUFFIX}"

    def read(self) -> list[tuple[str, bytes]]:
        found = []
        for path in sorted(self.folder.glob(f"[a-z][a-z][a-z]{_SUFFIX}")):
            with contextlib.suppress(FileNotFoundError):  # removed meanwhile
                found.append((path.stem, path.read_bytes()))
        return found

    def checksums(self) -> Checksums:
        return checksums_of(self.read())

    def write(self, path: Path, packed: bytes) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        hand_to_folder_owner(self.folder)
        with replacing(path) as file:
            file.write(packed)


def checksums_of(languages: Iterable[tuple[str, bytes]]) -> Checksums:
    return {code: zlib.crc32(packed) for code, packed in languages}
