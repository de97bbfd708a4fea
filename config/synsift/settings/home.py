"""The folder that holds one filter's settings, database, models and teaching folders."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from synsift.common.errors import NoAccess, SynsiftError
from synsift.common.files import hand_to_folder_owner
from synsift.common.swapping import finish_swap

SYSTEM_HOME = Path("/var/lib/synsift")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def open(cls, path: Path | None = None) -> Self:
        """The named home, else `SYNSIFT_HOME`, the system's or the user's, with what it lacks created."""
        home = cls((path or _default_path()).expanduser().absolute())
        if home.path.is_dir() and not os.access(home.path, os.R_OK | os.X_OK):
            raise NoAccess(
                f"You have no access to {home.path}. Run this as its owner (sudo -u {home.path.owner()} "
                "synsift ...), ask the administrator to let you teach through the spamd socket, "
                "or name a home of your own with --home.",
                path=str(home.path),
            )
        finish_swap(home.path)  # of a restore that was killed
        try:
            for folder in (home.path, home.models, home.ham, home.spam):
                if not folder.is_dir():
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    if folder != home.path:
                        hand_to_folder_owner(folder)
        except OSError as error:
            raise SynsiftError(
                f"Cannot create {error.filename}: {error.strerror}. Name another home with --home."
            ) from error
        return home

    @property
    def settings_file(self) -> Path:
        return self.path / "synsift.toml"

    @property
    def models(self) -> Path:
        return self.path / "models"

    @property
    def ham(self) -> Path:
        return self.path / "ham"

    @property
    def spam(self) -> Path:
        return self.path / "spam"


def _default_path() -> Path:
    if named := os.environ.get("SYNSIFT_HOME"):
        return Path(named)
    if SYSTEM_HOME.exists():
        return SYSTEM_HOME
    import platformdirs

    return platformdirs.user_data_path("synsift", appauthor=False)
