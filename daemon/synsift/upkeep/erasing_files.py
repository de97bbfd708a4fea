"""A person's traces in the home's plain files: dropped mail, saved runs and logs.

No link is followed, so nothing outside the home is changed.
"""

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from synsift.common.files import replacing
from synsift.mail.identity import identity
from synsift.mail.mailboxes import RawMessage, messages_in, write_mbox
from synsift.mail.unwrapping import unwrapped
from synsift.server.state import OWN_LOG
from synsift.settings import Home, Settings
from synsift.upkeep.backup import DATABASE_SUFFIXES, PIECE_BYTES, is_backup
from synsift.upkeep.person import Person

_ERASED_LINE = b'{"event": "note", "text": "erased"}'
_LONGEST_ADDRESS = 600
# In JSON, an address that starts a line would seem to start with an "n".
_ESCAPED_CONTROL = re.compile(rb"\\(?:[\\bfnrt]|u00[01].)")


def files_under(folder: Path) -> Iterator[Path]:
    if not folder.is_symlink():
        for parent, _, names in os.walk(folder):
            paths = (Path(parent, name) for name in sorted(names))
            yield from (path for path in paths if path.is_file() and not path.is_symlink())


def dropped_mail(home: Home, person: Person, erased: Collection[bytes]) -> dict[Path, list[bytes]]:
    """The files in the home's `ham` and `spam` that hold their mail, with its identities."""
    found = {}
    for path in (*files_under(home.ham), *files_under(home.spam)):
        theirs = [one for one in _messages(path) if _is_theirs(one, person, erased)]
        if theirs:
            found[path] = [identity(one.raw) for one in unwrapped(theirs, True)]
    return found


def erase_dropped(path: Path, person: Person, erased: Collection[bytes]) -> None:
    """An mbox keeps its other messages."""
    with replacing(path) as file:
        kept = write_mbox(file, (one.raw for one in _messages(path) if not _is_theirs(one, person, erased)))
    if not kept:
        path.unlink()


def _messages(path: Path) -> Iterator[RawMessage]:
    return messages_in(path, lambda *_: None)


def _is_theirs(message: RawMessage, person: Person, erased: Collection[bytes]) -> bool:
    inner = unwrapped([message], True)
    return person.is_named_in_mail(message.raw) or any(
        identity(one.raw) in erased for one in (message, *inner)
    )


def saved_runs(
    home: Home, person: Person, erased: Collection[bytes], headings: Collection[tuple[str, str]]
) -> list[Path]:
    """Those that name them, or list one of their messages: by identity, or by title and sender."""
    sources = {f"store:{name.hex()}" for name in erased}
    found = []
    for path in files_under(home.path / "evaluations"):
        text = path.read_bytes()
        try:
            items = json.loads(text.splitlines()[1])["items"]
            is_listed = any(item[0] in sources or tuple(item[3:5]) in headings for item in items)
        except (ValueError, LookupError, TypeError):
            is_listed = False
        if is_listed or person.is_named_in(_ESCAPED_CONTROL.sub(b" ", text)):
            found.append(path)
    return found


def logs(home: Home, settings: Settings) -> list[Path]:
    """Those in the home, with their rotated copies."""
    named = [home.path / OWN_LOG, *([Path(settings.log.file)] if settings.log.file else [])]
    starts = tuple(os.path.realpath(path) for path in named)
    return [path for path in files_under(home.path.resolve()) if str(path).startswith(starts)]


def log_lines(path: Path, person: Person) -> list[tuple[int, int]]:
    """Where each line that names them starts, and its length."""
    found, start = [], 0
    with path.open("rb") as file:
        for line in file:
            if person.is_named_in(line) or (b"\\u" in line and person.is_named_in(_unescaped(line))):
                found.append((start, len(line.rstrip(b"\n"))))
            start += len(line)
    return found


def erase_log_lines(path: Path, person: Person) -> None:
    """In place, since the daemon may be appending."""
    with path.open("r+b") as file:
        for start, length in log_lines(path, person):
            os.pwrite(
                file.fileno(), (_ERASED_LINE if length >= len(_ERASED_LINE) else b"").ljust(length), start
            )
        os.fsync(file.fileno())


def _unescaped(line: bytes) -> str:
    with contextlib.suppress(ValueError):
        return json.dumps(json.loads(line), ensure_ascii=False)
    return ""


def may_hold(path: Path, person: Person) -> bool:
    """For any other file. The databases are not opened, since closing one would drop this process's locks."""
    if path.name.endswith(DATABASE_SUFFIXES):
        return False
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        if is_backup(path) or person.is_named_in(str(path.name)):
            return True
        tail = b""
        while piece := file.read(PIECE_BYTES):
            if person.is_named_in(tail + piece):
                return True
            tail = piece[-_LONGEST_ADDRESS:]
    return False
