"""What the doctor shows a running daemon. It goes the way of real mail and lessons, and leaves no trace."""

import secrets
from pathlib import Path

import msgspec

from synsift.common.files import replacing
from synsift.settings import Home
from synsift.store.messages import open_store

RECIPIENT = "doctor@synsift.invalid"
MESSAGE = b"Subject: A note\r\n\r\nA few words to be scored.\r\n"
# Blank, so that a daemon of an earlier release, reached by mistake, refuses to learn it.
LESSON = b" \t \t \t \t\n"


class Rehearsal(msgspec.Struct):
    action: str
    teacher: str
    token: str = msgspec.field(default_factory=secrets.token_hex)


def rehearse_lesson(home: Home, action: str, teacher: str) -> None:
    """Go as far as the store's write lock, and leave word in this home that the lesson came here."""
    with open_store(home.path, create=True) as store, store.writing(), replacing(_word(home)) as file:
        file.write(msgspec.json.encode(Rehearsal(action, teacher)))


def last_rehearsal(home: Home) -> Rehearsal | None:
    try:
        return msgspec.json.decode(_word(home).read_bytes(), type=Rehearsal)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _word(home: Home) -> Path:
    return home.path / "run" / "rehearsal"
