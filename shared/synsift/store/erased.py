"""What has been erased, as hashes, so that no watched folder teaches it again.

That is each erased message, and any other that has an erased address in its header and is dated before the
erasure. Later mail is new: the address may be someone else's by then.
"""

import email.utils
import hashlib
import math
import re
from collections.abc import Iterable, Iterator

from synsift.mail.addresses import mailbox_of
from synsift.mail.fields import MAX_HEADER_BYTES, header_end, header_start, read_fields
from synsift.mail.letters import Letter
from synsift.store.messages import Store

_ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]++@[\w.-]++")


def note_erased(store: Store, mailbox: str, identities: Iterable[bytes], now: float) -> None:
    """Needs the store's `writing()` block."""
    store.db.executemany(
        "REPLACE INTO erased VALUES (?, ?)", ((m, now) for m in (_mark(mailbox), *identities))
    )


def erased_marks(store: Store) -> set[bytes]:
    """The identities of all erased messages are among them."""
    return {mark for (mark,) in store.db.execute("SELECT mark FROM erased")}


def is_erased(store: Store, identity: bytes, raw: bytes) -> bool:
    if not store.db.execute("SELECT 1 FROM erased LIMIT 1").fetchone():
        return False
    if _erased_at(store, identity) is not None:
        return True
    start = header_start(raw)
    end, _ = header_end(raw, start, min(len(raw), start + MAX_HEADER_BYTES))
    named = {
        mailbox_of(found.lstrip("'")) for found in _ADDRESS.findall(raw[start:end].decode(errors="replace"))
    }
    times = [when for mailbox in named if (when := _erased_at(store, _mark(mailbox))) is not None]
    return bool(times) and _written(read_fields(raw, start, end).values.get(b"date", b"")) <= max(times)


def unerased(store: Store, letters: Iterable[Letter], owner: str) -> Iterator[Letter]:
    """Sent mail from `owner`'s folder, without the people who have been erased since it was written."""
    for letter in letters:

        def stays(mailbox: str, written: float = letter.time) -> bool:
            return written > user_erased_at(store, mailbox)

        if all(map(stays, (owner, letter.user, letter.author))):
            yield letter._replace(addressees=tuple(filter(stays, letter.addressees)))


def user_erased_at(store: Store, mailbox: str) -> float:
    """Nothing that they were sent before then is to be learned again, whatever its header says."""
    return _erased_at(store, _mark(mailbox)) or -math.inf


def _written(date: bytes) -> float:
    try:
        return email.utils.parsedate_to_datetime(date.decode(errors="replace")).timestamp()
    except (ValueError, OverflowError):
        return 0


def _erased_at(store: Store, mark: bytes) -> float | None:
    row = store.db.execute("SELECT time FROM erased WHERE mark = ?", (mark,)).fetchone()
    return None if row is None else float(row[0])


def _mark(mailbox: str) -> bytes:
    return hashlib.sha256(b"erased\0" + mailbox.encode()).digest()[:16]
