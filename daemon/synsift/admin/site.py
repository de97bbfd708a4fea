"""The `Admin` of a home on this machine. Its calls are made in this process, and read files in place."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from synsift.admin.interface import SUPPLIED, Admin, Request
from synsift.progress import Progress, silent
from synsift.settings import Home, Settings, load_settings

_Result = TypeVar("_Result")


@dataclass
class Site(Admin):
    home_path: Path | None
    overrides: dict[str, Any] = field(default_factory=dict)
    scratch: Path | None = None
    """A private folder that lasts as long as a server's connection."""

    @functools.cached_property
    def home(self) -> Home:
        return Home.open(self.home_path)

    @property
    def settings(self) -> Settings:
        return load_settings(self.home, self.overrides)

    def run(self, request: Request[_Result], progress: Progress = silent) -> _Result:
        wanted = [name for name in request.call.parameters if name in SUPPLIED]
        supplied = {name: progress if name == "progress" else getattr(self, name) for name in wanted}
        result: _Result = request.call.function(**request.arguments, **supplied)
        return result
