"""The stored messages by identity: reading, judging, labelling and exporting them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from synsift.common.errors import InputError
from synsift.common.files import replacing
from synsift.learning.folders import watched_roots
from synsift.mail.batching import batches
from synsift.mail.mailboxes import RawMessage, write_mbox
from synsift.mail.verdict import Verdict
from synsift.progress import Progress, silent
from synsift.settings import Home, Settings
from synsift.store.messages import LABELS, Label, open_store


def stored_messages(home: Home, identities: Iterable[bytes]) -> Iterator[RawMessage]:
    """Those that are still stored, ready for `learn`. A source is the identity in hexadecimal."""
    with open_store(home.path) as store:
        for identity in identities:
            if (raw := store.raw(identity)) is not None:
                yield RawMessage(identity.hex(), raw)


def find_stored(home: Home, prefix: str) -> bytes:
    """The one identity that starts with these hexadecimal digits."""
    with open_store(home.path) as store:
        found = store.starting_with(prefix.lower())
    if len(found) != 1:
        problem = "Several stored messages have" if found else "No stored message has"
        raise InputError(f"{problem} an identity that starts with {prefix}. `synsift review` lists them.")
    return found[0]


def verdicts_now(home: Home, settings: Settings, identities: Iterable[bytes]) -> dict[bytes, Verdict]:
    """What the filter says of stored messages at present, for instance once a rebuild has ended."""
    from synsift.filtering.judge import Judge

    judge, verdicts = Judge(home, settings), {}
    for batch in batches(stored_messages(home, identities)):
        for message, judged in zip(batch, judge.judge([message.raw for message in batch]), strict=True):
            verdicts[bytes.fromhex(message.source)] = judged.verdict
    return verdicts


def export_label(home: Home, label: Label, file: IO[bytes], progress: Progress = silent) -> int:
    """Write one class as an mbox, in the order it was taught. Returns how many messages."""
    with open_store(home.path) as store:
        total = store.counts()[label]

        def raws() -> Iterator[bytes]:
            for done, raw in enumerate(store.raws(label)):
                if done % 500 == 0:
                    progress(f"Writing {label}", done, total)
                yield raw

        return write_mbox(file, raws())


def export(
    home: Home, settings: Settings, folder: Path, overwrite: bool = False, progress: Progress = silent
) -> dict[Path, int]:
    """Write `ham.mbox` and `spam.mbox`, owner-only. Returns how many messages each holds."""
    files = {label: folder / f"{label}.mbox" for label in LABELS}
    for root in watched_roots(home, settings):
        if folder.resolve().is_relative_to(Path(root.path).resolve()):
            raise InputError(f"All mail in {root.path} is learned as {root.label}. Export to another folder.")
    if not overwrite and (taken := [path for path in files.values() if path.exists()]):
        raise InputError(f"{taken[0]} exists. Name another folder, or give --force to replace it.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    written = {}
    for label, path in files.items():
        with replacing(path) as file:
            written[path] = export_label(home, label, file, progress)
    return written
