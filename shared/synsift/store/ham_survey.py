"""The files and senders of stored ham, and the text that unrelated ham shares: logos, banners, disclaimers.

A rebuild brings the survey up to date, and the corrections table takes from it what it needs. It holds
hashes only, and can be made again from the store.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from synsift.common.files import replacing
from synsift.common.patterns import regex
from synsift.mail import Message, parse
from synsift.mail.fields import header_end
from synsift.store.fingerprints import Words, address_hash, files, runs, subject_of, words_of
from synsift.store.likeness import STOCK_RUN

if TYPE_CHECKING:
    from synsift.store.messages import Store

FILE_NAME = "ham-survey"
# Text is looked for at both ends of this many of the newest messages.
SAMPLE = 200
END_CHARACTERS = 700
# It is stock text once it has come under this many subjects.
UNRELATED = 3
MOST_RUNS = 4000

_MAY_CARRY_FILES = regex(rb"ase64|ASE64|ttachment")


class Survey(msgspec.Struct):
    text: msgspec.Raw
    """A list of runs of words."""
    carriers: msgspec.Raw
    """For each file and sender, the identities of the messages that carry it. It grows with the store."""
    surveyed: bytes
    """The identities of all that were looked at, end to end."""

    def carriers_by_file(self) -> dict[int, list[bytes]]:
        return msgspec.msgpack.decode(self.carriers, type=dict[int, list[bytes]])


def load(models: Path) -> Survey | None:
    try:
        return msgspec.msgpack.decode((models / FILE_NAME).read_bytes(), type=Survey)
    except (OSError, ValueError):
        return None


def update(store: "Store", models: Path) -> None:
    ham = sorted((one for one in store.listing()[1] if one.label == "ham"), key=lambda one: -one.lesson)
    stored = {one.identity for one in ham}
    carriers: dict[int, list[bytes]] = defaultdict(list)
    surveyed: set[bytes] = set()
    if before := load(models):
        surveyed = {before.surveyed[at : at + 16] for at in range(0, len(before.surveyed), 16)}
        if surveyed == stored:
            return
        for file, names in before.carriers_by_file().items():
            if kept := [name for name in names if name in stored]:
                carriers[file] = kept
    for name in stored - surveyed:
        raw = store.raw(name) or b""
        message = parse(raw if _MAY_CARRY_FILES.search(raw) else raw[: header_end(raw, 0, len(raw))[1]])
        for file in frozenset.union(*files(message), [address_hash(message)]):
            carriers[file].append(name)
    text = stock_text(parse(store.raw(one.identity) or b"") for one in ham[:SAMPLE])
    packed_text, packed_carriers = (msgspec.Raw(msgspec.msgpack.encode(part)) for part in (text, carriers))
    survey = Survey(packed_text, packed_carriers, b"".join(sorted(stored)))
    with replacing(models / FILE_NAME) as written:
        written.write(msgspec.msgpack.encode(survey))


def stock_text(messages: Iterable[Message]) -> list[Words]:
    """The runs of words that messages on different subjects share, the most usual first."""
    subjects: dict[Words, set[Words]] = defaultdict(set)
    for message in messages:
        subject = subject_of(message)[-3:]  # its end is the same throughout a thread
        for end in {message.text[:END_CHARACTERS], message.text[-END_CHARACTERS:]}:
            for run in runs(words_of(end), STOCK_RUN):
                subjects[run].add(subject)
    shared = sorted((-len(under), run) for run, under in subjects.items() if len(under) >= UNRELATED)
    return [run for _, run in shared[:MOST_RUNS]]
