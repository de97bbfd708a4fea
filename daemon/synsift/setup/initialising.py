"""Setting a home up for chosen mail servers. No file that exists is ever changed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synsift.common.errors import SynsiftError
from synsift.common.files import hand_to_folder_owner, replacing
from synsift.server.state import daemon_state
from synsift.settings import Home, load_settings
from synsift.settings.catalogue import flatten
from synsift.settings.describing import commented_file
from synsift.setup.snippets import SERVERS, TEACHING_SCRIPT, Snippet, snippet

_NOTE = "run/teaching-script"


@dataclass(frozen=True)
class Setup:
    settings_file: Path
    wrote_settings: bool
    changes: dict[str, Any]
    """What the new file sets or, if there was a file already, what it still lacks."""
    snippets: list[Snippet]
    written: list[Path]
    kept: list[Path]
    """Files of the snippets that were already there, with other contents."""


def initialise(
    home: Home, servers: Sequence[str], overrides: Mapping[str, Any], folder: Path | None = None
) -> Setup:
    """Write `synsift.toml` unless there is one, and with `folder` the snippets' files too."""
    chosen = [SERVERS[name] for name in dict.fromkeys(servers)]
    if sum(server.is_for_postfix for server in chosen) > 1:
        raise SynsiftError("Choose one placement for Postfix: each would scan the same mail.")
    is_new = not os.path.lexists(home.settings_file)
    changes, snippets = dict(overrides), []
    for name in dict.fromkeys(servers):
        snippets.append(snippet(name, home, load_settings(home, changes), folder))
        changes |= snippets[-1].needs
    needs_no_proxy = any(s.scans for s in chosen) and not any(s.uses_proxy for s in chosen)
    # A pipe filter replaces no listener, so a running daemon keeps its proxy.
    if is_new and needs_no_proxy and (changes.get("spamd.listen") or not daemon_state(home)):
        changes.setdefault("proxy.listen", ())
    wanted, saved = flatten(load_settings(home, changes)), flatten(load_settings(home))
    changes = {key: wanted[key] for key in changes if is_new or wanted[key] != saved[key]}
    written, kept = _write_files(snippets, folder) if folder else ([], [])
    for path in written:
        if path.name == TEACHING_SCRIPT:
            _note_teaching_script(home, path)
    if is_new:
        with replacing(home.settings_file) as file:
            file.write(commented_file(changes).encode())
    return Setup(home.settings_file, is_new, changes, snippets, written, kept)


def noted_teaching_script(home: Home) -> Path | None:
    """Where one was last written, so that the doctor finds it even if Dovecot does not."""
    note = home.path / _NOTE
    return Path(os.fsdecode(note.read_bytes())) if note.exists() else None


def _note_teaching_script(home: Home, script: Path) -> None:
    note = home.path / _NOTE
    note.parent.mkdir(mode=0o700, exist_ok=True)
    hand_to_folder_owner(note.parent)
    with replacing(note) as file:
        file.write(os.fsencode(script.absolute()))


def _write_files(snippets: list[Snippet], folder: Path) -> tuple[list[Path], list[Path]]:
    """Mail servers read these as other users, and they hold no secret, so the umask does not apply."""
    written, kept = [], []
    if not folder.is_dir():
        folder.mkdir(parents=True)
        folder.chmod(0o755)
    for name, text in (file for each in snippets for file in each.files):
        path = folder / name
        try:
            with path.open("x", encoding="utf-8") as file:
                os.fchmod(file.fileno(), 0o755 if text.startswith("#!") else 0o644)
                file.write(text)
            written.append(path)
        except FileExistsError:
            if not path.is_file() or path.read_bytes() != text.encode():
                kept.append(path)
    return written, kept
