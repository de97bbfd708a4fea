"""A message opened for a person to read: its verdict, its evidence, and where in the text that lies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from synsift.admin.drops import checked_folder
from synsift.admin.history import scanned_message
from synsift.admin.interface import call
from synsift.admin.judging import kept_judge
from synsift.admin.similar import Similar as Similar
from synsift.admin.similar import similar_lessons
from synsift.admin.stored import stored_messages
from synsift.common.errors import InputError
from synsift.mail.verdict import Verdict
from synsift.scoring import Account
from synsift.scoring import Evidence as Evidence
from synsift.scoring.account import Line as Line
from synsift.settings import Home, Settings

MARKED_REASONS = 25
LONGEST_PHRASE = 3

_WORD = re.compile(r"(?:[^\W_]|\$)+")


class Mark(NamedTuple):
    """`text[start:end]` is behind the evidence of that index."""

    start: int
    end: int
    evidence: int


@dataclass(frozen=True)
class OpenedMessage:
    """Sender, subject, text and links are a stranger's text."""

    sender: str
    subject: str
    text: str
    links: Sequence[str] = ()
    verdict: Verdict | None = None
    """What the filter says of it now."""
    note: str = ""
    account: Account | None = None
    similar: Sequence[Similar] = ()
    subject_marks: Sequence[Mark] = ()
    text_marks: Sequence[Mark] = ()


@call("reads")
def read_scanned(home: Home, settings: Settings, scan_id: int) -> OpenedMessage:
    return _read(home, settings, scanned_message(home, settings, scan_id))


@call("reads")
def read_stored(home: Home, settings: Settings, identity: bytes) -> OpenedMessage:
    for message in stored_messages(home, [identity]):
        return _read(home, settings, message.raw)
    raise InputError("That message is no longer in the store.")


@call("reads")
def read_checked(
    home: Home, settings: Settings, identity: bytes, scratch: Path | None = None
) -> OpenedMessage:
    """One of those that the last `check_drop` listed."""
    try:
        return _read(home, settings, (checked_folder(scratch) / identity.hex()).read_bytes())
    except FileNotFoundError:
        raise InputError("That message is no longer at hand. Drop it again.") from None


@call("reads")
def read_evaluated(home: Home, evaluation_id: str, source: str) -> OpenedMessage:
    """A corpus's message, without evidence: the model that judged it is gone."""
    from synsift.admin.evaluations import load_evaluation, read_message

    message = read_message(home, load_evaluation(home, evaluation_id), source)
    return OpenedMessage(message.sender, message.subject, message.text, message.links)


def find_marks(text: str, evidence: Sequence[Evidence]) -> list[Mark]:
    """Where the strongest words and phrases are, in order. The longest phrase wins, then the strongest."""
    owners: dict[tuple[str, ...], int] = {}
    of_text = [index for index, item in enumerate(evidence) if item.is_wording]
    for index in of_text[:MARKED_REASONS]:
        for phrase in evidence[index].words:
            owners.setdefault(tuple(_WORD.findall(phrase.lower())), index)
    found = list(_WORD.finditer(text))
    words = [match[0].lower() for match in found]
    marks, at = [], 0
    while at < len(words):
        for length in range(min(LONGEST_PHRASE, len(words) - at), 0, -1):
            if (owner := owners.get(tuple(words[at : at + length]))) is not None:
                marks.append(Mark(found[at].start(), found[at + length - 1].end(), owner))
                break
        at += length
    return marks


def _read(home: Home, settings: Settings, raw: bytes) -> OpenedMessage:
    with kept_judge(home, settings) as judge:
        verdict, message, account, note = judge.explain(raw)
        similar = similar_lessons(home, judge, message)
    evidence = account.evidence if account else ()
    marks = find_marks(message.subject, evidence), find_marks(message.text, evidence)
    return OpenedMessage(
        message.sender, message.subject, message.text, message.links, verdict, note, account, similar, *marks
    )
