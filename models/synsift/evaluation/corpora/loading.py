"""Reading the corpus at a path. What cannot be read is named in the result; only a doubt stops the work."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from synsift.common.errors import InputError
from synsift.evaluation.corpora.corpus import Corpus, Document, assemble, is_mail
from synsift.evaluation.corpora.fetched import fetched
from synsift.evaluation.corpora.files import Entry, listing
from synsift.evaluation.corpora.layouts import Layout, Placed, labelled, recognise, without_paperwork
from synsift.evaluation.corpora.tables import read_tables
from synsift.evaluation.plans import CorpusSource
from synsift.evaluation.results import HAM, SPAM, Skipped
from synsift.mail import Message
from synsift.mail.filing import later_label
from synsift.mail.identity import identity
from synsift.mail.imap.logins import Logins
from synsift.mail.imap.urls import is_imap, parse_url
from synsift.mail.intake import why_not_entry
from synsift.mail.mailboxes import RawMessage, entries_in
from synsift.mail.unwrapping import unwrapped
from synsift.mail.verdict import Label
from synsift.progress import Progress, silent

_ENRON_NAME = re.compile(r"\d+\.(\d{4}-\d\d-\d\d)\.")


def load_corpus(
    source: CorpusSource | str | Path, progress: Progress = silent, logins: Logins | None = None
) -> Corpus:
    source = absolute(source if isinstance(source, CorpusSource) else CorpusSource(str(source)))
    with opened(source, progress, logins) as found:
        return assemble(
            found.documents(found.layout.files),
            name=Path(source.path).name or " and ".join(Path(p).name for p in (*source.ham, *source.spam)),
            source=source,
            layout=found.layout.name,
            progress=progress,
            expected=len(found.layout.files),
            unreadable=found.unreadable,
            passed_over=found.passed_over,
            columns=found.columns,
        )


def find_message(source: CorpusSource, wanted: str) -> Message:
    """Read one message again, by the source that the corpus gave it."""
    if Path(wanted).is_file():
        documents = _documents_in(Placed(Entry((), wanted, Path(wanted))), [], [])
        return _message_named(wanted, documents)
    with opened(source, silent) as found:
        files = [file for file in found.layout.files if wanted.startswith(file.entry.source)]
        return _message_named(wanted, found.documents(files))


def _message_named(wanted: str, documents: Iterable[Document]) -> Message:
    for document in documents:
        if document.source == wanted:
            return document.message()
    raise InputError(f"{wanted} is no longer in the corpus. Run the evaluation again.")


def absolute(source: CorpusSource) -> CorpusSource:
    def resolved(path: str) -> str:
        return str(parse_url(path) if is_imap(path) else Path(path).expanduser().resolve())

    if source.path and (source.ham or source.spam):
        raise InputError("Give either a corpus, or --ham and --spam, but not both.")
    ham, spam = tuple(map(resolved, source.ham)), tuple(map(resolved, source.spam))
    return replace(source, path=source.path and resolved(source.path), ham=ham, spam=spam)


@dataclass(frozen=True)
class _Found:
    source: CorpusSource
    layout: Layout
    unreadable: list[Skipped]
    passed_over: list[str]
    columns: list[str] = field(default_factory=list)

    def documents(self, files: list[Placed]) -> Iterator[Document]:
        if self.layout.name == "table":
            yield from read_tables(self.layout.files, self.source, self.unreadable, self.columns)
            return
        twice = _under_both_labels(files) if self.source.ham else set()
        for position, file in enumerate(files):
            time = position if self.layout.is_in_delivery_order else _date_in_name(file.entry.path.name)
            for document in _documents_in(file, self.unreadable, self.passed_over, time):
                raw = document.content
                if (
                    twice
                    and isinstance(raw, bytes)
                    and identity(raw) in twice
                    and later_label(raw) != file.label
                ):
                    self.passed_over.append(document.source)
                else:
                    yield document


def _under_both_labels(files: list[Placed]) -> set[bytes]:
    names: dict[str, set[bytes]] = {HAM: set(), SPAM: set()}
    for file in files:
        contents = (document.content for document in _documents_in(file, [], []))
        names[file.label].update(identity(raw) for raw in contents if isinstance(raw, bytes))
    return names[HAM] & names[SPAM]


@contextlib.contextmanager
def opened(source: CorpusSource, progress: Progress, logins: Logins | None = None) -> Iterator[_Found]:
    unreadable: list[Skipped] = []
    with contextlib.ExitStack() as stack:
        entries: list[Entry] = []
        if source.path:
            entries = stack.enter_context(
                fetched(source.path, None, (), logins, unreadable, progress)
                if is_imap(source.path)
                else listing(Path(source.path), unreadable, progress)
            )
            layout = recognise(entries, source, unreadable)
        else:
            files: list[Placed] = []
            for label, path in [(HAM, path) for path in source.ham] + [(SPAM, path) for path in source.spam]:
                others = source.spam if label == HAM else source.ham
                if is_imap(path):
                    side: Label = "ham" if label == HAM else "spam"
                    found = stack.enter_context(fetched(path, side, others, logins, unreadable, progress))
                    files += (Placed(entry, label) for entry in found)
                    continue
                entries += (found := stack.enter_context(listing(Path(path), unreadable, progress)))
                inner = tuple(f"{other}/" for other in others if other.startswith(f"{path}/"))
                files += (
                    Placed(entry, label, below=entry.parts if entry.source != path else ())
                    for entry in without_paperwork(found)
                    if not (f"{entry.source}/".startswith(inner) or _is_hidden(entry))
                )
            layout = labelled(Layout("ham and spam", files), source)
        used = {entry.source for entry in (*(file.entry for file in layout.files), *layout.accounted_for)}
        yield _Found(source, layout, unreadable, [e.source for e in entries if e.source not in used])


def _is_hidden(entry: Entry) -> bool:
    """Whether it lies in a dotted folder that is no Maildir."""
    return entry.parts[-2:-1] not in (("cur",), ("new",)) and any(p.startswith(".") for p in entry.parts)


def _documents_in(
    file: Placed, unreadable: list[Skipped], passed_over: list[str], time: float | None = None
) -> Iterator[Document]:
    entry, reported = file.entry, len(unreadable)
    is_empty = True
    for found in entries_in(entry.path, lambda _, why: unreadable.append(Skipped(entry.source, why))):
        is_empty = False
        source, raw = entry.source + found.source.removeprefix(found.file), found.raw
        is_filed = file.below is not None and file.label in (HAM, SPAM)
        if is_filed and why_not_entry("ham" if file.label == HAM else "spam", file.below or (), found):
            passed_over.append(source)
        elif is_mail(raw):
            for name, original in unwrapped([RawMessage(source, raw)], file.label == SPAM):
                yield Document(name, file.label, original, time, file.is_test)
        elif b"\0" in raw[:512]:
            unreadable.append(Skipped(source, "neither mail nor UTF-8 text"))
        else:
            text = raw.decode(errors="replace").removeprefix("Subject:").strip()
            yield Document(source, file.label, text, time, file.is_test)
    if is_empty and len(unreadable) == reported:
        unreadable.append(Skipped(entry.source, "empty"))


def _date_in_name(name: str) -> float | None:
    """Enron-Spam keeps the day in the name alone, as in 0001.1999-12-10.farmer.ham.txt."""
    if found := _ENRON_NAME.match(name):
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(found[1]).replace(tzinfo=UTC).timestamp()
    return None
