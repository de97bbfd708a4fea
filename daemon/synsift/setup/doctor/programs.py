"""Running the mail servers' own tools."""

import os
import shutil
import subprocess
from typing import Any

from synsift.common.errors import SynsiftError

_SECONDS = 20


def installed(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin")


def run(name: str, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    command = [installed(name) or name, *map(str, arguments)]
    options.setdefault("input", "")
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_SECONDS, **options
        )
    except subprocess.TimeoutExpired:
        raise SynsiftError(f"`{' '.join(command)}` did not end within {_SECONDS} s.") from None


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    first = done.stderr.strip().partition("\n")[0][:300]
    return first.rstrip(".") or f"exit status {done.returncode}"
