"""A corpus in memory: each message parsed once, with its class, its time and its duplicates."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace
from numpy.typing import NDArray

from synsift.common.errors import InputError
from synsift.evaluation.corpora.labels import listed
from synsift.evaluation.corpora.shelf import Shelf
from synsift.evaluation.plans import CorpusSource
from synsift.evaluation.results import CorpusInfo, Item, Skipped
from synsift.lexicon.languages import Languages
from synsift.mail import Message, parse
from synsift.mail.marks import NO_MARKS, Marks
from synsift.mail.receipt import receipt_time
from synsift.mail.survey import survey
from synsift.progress import Progress

_TITLE_LENGTH = 100
# An article may open with "Review: ...", and Ling-Spam's and Enron-Spam's texts open with a subject alone.
_MAIL_START = re.compile(rb"(From |[!-9;-~]+:)[^\n]*\n([ \t][^\n]*\n)*[!-9;-~]+:")
_MAIL_FIELD = re.compile(rb"(?im)^(from|to|received|date|message-id|content-type|return-path):")


@dataclass(frozen=True, slots=True)
class Document:
    source: str
    label: str
    content: bytes | str
    """Mail as bytes, or plain text."""
    time: float | None = None
    """When it arrived, if that is known from outside the mail itself."""
    is_test: bool | None = None

    def message(self) -> Message:
        return parse(self.content) if isinstance(self.content, bytes) else Message.from_text(self.content)


@dataclass(frozen=True)
class Corpus:
    info: CorpusInfo
    items: list[Item]
    messages: Shelf
    labels: NDArray[np.intp]
    """Indexes into `info.classes`, so that in a spam corpus 1 is spam."""
    groups: NDArray[np.intp]
    """Messages with the same text share a number."""
    times: NDArray[np.float64]
    """NaN where unknown."""
    is_test: NDArray[np.bool_] | None
    """The corpus's own split, if it has one."""
    has_headers: bool
    """False if all of it is plain text."""
    marks: Marks = NO_MARKS
    """What its messages are to be read without."""
    languages: Languages = ()
    """Those that they are to be read in, beside English."""


def is_mail(content: bytes) -> bool:
    return bool(_MAIL_START.match(content) and _MAIL_FIELD.search(content, 0, 65536))


def heading_of(message: Message) -> tuple[str, str]:
    """The title and sender that it is listed under."""
    title = " ".join((message.subject or message.text)[: 3 * _TITLE_LENGTH].split())
    return _encodable(title[:_TITLE_LENGTH]), _encodable(message.sender[:_TITLE_LENGTH])


def assemble(
    documents: Iterable[Document],
    *,
    name: str,
    source: CorpusSource,
    layout: str,
    progress: Progress,
    expected: int = 0,
    unreadable: Iterable[Skipped] = (),
    passed_over: Iterable[str] = (),
    columns: Iterable[str] = (),
) -> Corpus:
    """The last three are read last, so that reading `documents` may add to them."""
    messages = Shelf()
    items: list[Item] = []
    names, times, sides = [], [], []
    group_of: dict[bytes, int] = {}
    fingerprint = hashlib.blake2b(digest_size=8)
    has_headers = False
    for document in documents:
        if len(items) % 200 == 0:
            progress("Reading messages", len(items), expected if expected > len(items) else 0)
        messages.add(message := document.message())
        has_headers |= bool(message.headers)
        key = _text_key(message)
        fingerprint.update(key + f"{document.label}\0".encode(errors="replace") + message.headers)
        group = group_of.setdefault(key, len(group_of))
        items.append(Item(_encodable(document.source), 0, group, *heading_of(message)))
        names.append(_encodable(document.label))
        raw = document.content
        times.append(receipt_time(raw) if document.time is None and isinstance(raw, bytes) else document.time)
        sides.append(document.is_test)
    skipped = tuple(Skipped(_encodable(s.source), _encodable(s.reason)) for s in unreadable)
    classes = sorted(set(names))
    index = {label: i for i, label in enumerate(classes)}
    labels = np.array([index[label] for label in names], np.intp)
    sizes = tuple(np.bincount(labels).tolist())
    _require_classes(name, classes, sizes, skipped)
    info = CorpusInfo(
        _encodable(name), _encodable_source(source), layout, fingerprint.hexdigest(), tuple(classes), sizes,
        len(items) - len(group_of), skipped, tuple(map(_encodable, passed_over)),
        tuple(dict.fromkeys(map(_encodable, columns))),
    )  # fmt: skip
    items = [replace(item, label=index[label]) for item, label in zip(items, names, strict=True)]
    groups = np.array([item.group for item in items])
    is_test = np.array(sides, bool) if {True, False} <= set(sides) else None
    marks = _marks_of(messages, labels, is_test) if info.is_spam_corpus else NO_MARKS
    return Corpus(info, items, messages, labels, groups, np.array(times, float), is_test, has_headers, marks)


def _marks_of(messages: Shelf, labels: NDArray[np.intp], is_test: NDArray[np.bool_] | None) -> Marks:
    """As `train` would find them. A corpus's own test set has no say."""
    taught = labels if is_test is None else np.where(is_test, -1, labels)
    ham, spam = (np.flatnonzero(taught == label).tolist() for label in (0, 1))
    return survey(ham, spam, messages.pick, rank=lambda row: zlib.crc32(b"%d" % row).to_bytes(4))


def _require_classes(
    name: str, classes: list[str], sizes: tuple[int, ...], skipped: tuple[Skipped, ...]
) -> None:
    if len(classes) >= 2 and 2 * sizes.count(1) <= len(sizes):
        return
    if len(classes) >= 2:
        problem = "has no labels, or only one message for each"
    else:
        problem = f"has only the class {listed(classes)}" if classes else "has no labelled messages"
    cause = (
        f" {len(skipped):,} unreadable, such as {skipped[0].source}: {skipped[0].reason}." if skipped else ""
    )
    raise InputError(
        f"{name} {problem}.{cause} Evaluation needs ham and spam, or a folder for each class. "
        "Name the folder that holds them, or give them as --ham PATH --spam PATH."
    )


def _text_key(message: Message) -> bytes:
    """Copies of a message differ in headers, letter case and spacing. One without text has only headers."""
    words = f"{message.subject} {message.text}".lower().split()
    content = " ".join(words).encode(errors="replace") or message.headers
    return hashlib.blake2b(content, digest_size=16).digest()


def _encodable(text: str) -> str:
    """A file's name need not be UTF-8, but JSON must be."""
    return text.encode(errors="replace").decode()


def _encodable_source(source: CorpusSource) -> CorpusSource:
    fields: list[Any] = [
        _encodable(f) if isinstance(f, str) else tuple(map(_encodable, f)) for f in astuple(source)
    ]
    return CorpusSource(*fields)
