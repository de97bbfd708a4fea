"""From the names of a corpus's files to each file's label and side of the split.

Only a TREC index is opened here. A file that gets no label is named among those passed over.
"""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from synsift.common.errors import InputError
from synsift.evaluation.corpora.files import Entry, natural
from synsift.evaluation.corpora.labels import chosen, is_inbox, listed, settle, side_of
from synsift.evaluation.plans import CorpusSource
from synsift.evaluation.results import HAM, SPAM, Skipped
from synsift.mail.mailboxes import is_mail_file_name

_TABLE = re.compile(r"\.(csv|tsv|tab)$|^SMSSpamCollection(\.txt)?$", re.IGNORECASE)
_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|copying|citation)([._-].*)?|cmds|summary\.txt|~\$.*", re.IGNORECASE
)
_HIDDEN_FOLDERS = {"__MACOSX", ".git", ".svn", ".hg", ".ipynb_checkpoints", ".notmuch"}
_TRAINING_PARTS = ("train", "training", "validation", "valid", "val", "dev")
_SIDES = dict.fromkeys(_TRAINING_PARTS, False) | {"test": True, "testing": True}
_INDEX_LINE = re.compile(r"(ham|spam)\s+(\S.*)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Placed:
    entry: Entry
    label: str = ""
    """Empty for a table, whose rows carry their own."""
    is_test: bool | None = None
    below: tuple[str, ...] | None = None
    """The names that lead to it from the mailbox that gave it its label, if one did."""


@dataclass(frozen=True)
class Layout:
    name: str
    files: list[Placed]
    is_in_delivery_order: bool = False
    accounted_for: tuple[Entry, ...] = ()
    """Not to be read, and no surprise: an index, or the files of classes that were not asked for."""


def recognise(entries: list[Entry], source: CorpusSource, unreadable: list[Skipped]) -> Layout:
    if index := _trec_index(entries):
        return labelled(_trec(index, entries, unreadable), source)
    files = _split_sides(_below_common_folder(without_paperwork(entries)))
    if len(files) == 1 or _are_tables(files):
        return Layout("table", [file for file in files if len(files) == 1 or _is_table(file)])
    names = [file.entry.parts[-1] for file in files]
    if any(name.startswith("spmsg") for name in names) and all("msg" in name for name in names):
        return labelled(_lingspam(files), source)
    return _folders(files, source)


def labelled(layout: Layout, source: CorpusSource) -> Layout:
    """A layout whose files are ham and spam already, cut to the classes that were asked for."""
    wanted = chosen({HAM: HAM, SPAM: SPAM}, source)
    return replace(layout, files=[file for file in layout.files if file.label in wanted])


def without_paperwork(entries: list[Entry]) -> list[Entry]:
    """Without read-me files, mail servers' indexes, and what is still being delivered to a Maildir."""
    maildirs = {entry.parts[:-2] for entry in entries if entry.parts[-2:-1] in (("cur",), ("new",))}
    return [
        entry
        for entry in entries
        if is_mail_file_name(entry.parts[-1])
        and not _PAPERWORK.fullmatch(entry.parts[-1])
        and _HIDDEN_FOLDERS.isdisjoint(entry.parts)
        and not (entry.parts[-2:-1] == ("tmp",) and entry.parts[:-2] in maildirs)
    ]


def _below_common_folder(entries: list[Entry]) -> list[Entry]:
    folders = [entry.parts[:-1] for entry in entries]
    first, last = min(folders, default=()), max(folders, default=())
    depth = next((i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))
    return [replace(entry, parts=entry.parts[depth:]) for entry in entries] if depth else entries


def _split_sides(entries: list[Entry]) -> list[Placed]:
    """If there are both train and test, note each file's side and take that folder out of its name."""
    files = []
    for entry in entries:
        named = entry.parts if _TABLE.search(entry.parts[-1]) else entry.parts[:-1]
        for depth, part in enumerate(named):
            if sides := [_SIDES[word] for word in re.findall("[a-z]+", part.lower()) if word in _SIDES]:
                parts = entry.parts[:-1][:depth] + entry.parts[:-1][depth + 1 :] + entry.parts[-1:]
                files.append(Placed(replace(entry, parts=parts), is_test=sides[-1]))
                break
        else:
            files.append(Placed(entry))
    # One corpus with a split, beside others without, is not a split corpus.
    sides_found = Counter(file.is_test for file in files if len(file.entry.parts) > 1 or _is_table(file))
    return files if sides_found.keys() == {False, True} else [Placed(entry) for entry in entries]


def _is_table(file: Placed) -> bool:
    return bool(_TABLE.search(file.entry.parts[-1]))


def _are_tables(files: list[Placed]) -> bool:
    return any(map(_is_table, files)) and all(_is_table(f) or len(f.entry.parts) == 1 for f in files)


def _trec_index(entries: list[Entry]) -> Entry | None:
    indexes = [entry for entry in entries if entry.parts[-1] in ("index", "index.txt")]
    # The published corpora hold several; "full" lists each message once, with immediate feedback.
    for index in sorted(indexes, key=lambda entry: (entry.parts[-2:-1] != ("full",), len(entry.parts))):
        with index.path.open(encoding="utf-8-sig", errors="replace") as file:
            if _INDEX_LINE.match(file.read(4096).lstrip()):
                return index
    return None


def _trec(index: Entry, entries: list[Entry], unreadable: list[Skipped]) -> Layout:
    by_source = {posixpath.normpath(entry.source): entry for entry in entries}
    files = []
    for number, line in enumerate(index.path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if found := _INDEX_LINE.fullmatch(line.strip()):
            source = posixpath.normpath(posixpath.join(posixpath.dirname(index.source), found[2]))
            # An index on disk may be named alone, and then its messages lie outside the listing.
            on_disk = Entry((found[2],), source, index.path.parent / found[2])
            if entry := by_source.get(source, on_disk if str(index.path) == index.source else None):
                files.append(Placed(entry, found[1].lower()))
            else:
                unreadable.append(Skipped(source, "in the index, but not in what was named of the archive"))
        elif line.strip():
            unreadable.append(Skipped(f"{index.source}:{number}", "neither `ham PATH` nor `spam PATH`"))
    return Layout("TREC index", files, is_in_delivery_order=True, accounted_for=(index,))


def _lingspam(files: list[Placed]) -> Layout:
    # It is published four times over, each preprocessed in another way.
    bare = [file for file in files if "bare" in file.entry.parts]
    return Layout(
        "Ling-Spam",
        [replace(f, label=SPAM if f.entry.parts[-1].startswith("spmsg") else HAM) for f in bare or files],
    )


def _folders(files: list[Placed], source: CorpusSource) -> Layout:
    names = _label_names(files, source)
    if any(len(file.entry.parts) > 1 for file in files):
        # Beside folders, a loose file is a class only if its name says which.
        names = [
            name if len(file.entry.parts) > 1 or side_of(name, source) else ""
            for file, name in zip(files, names, strict=True)
        ]
    sides = chosen({name: side_of(name, source) for name in names if name}, source)
    unasked = tuple(f.entry for f, name in zip(files, names, strict=True) if name and name not in sides)
    is_account = {HAM, SPAM} <= set(sides.values()) and any(map(is_inbox, sides))
    is_directed = source.ham_labels or source.spam_labels or source.classes
    classes = sides if is_account and not is_directed else settle(sides, source)
    placed = [
        replace(file, label=label, below=_below(name, file.entry.parts))
        for file, name in zip(files, names, strict=True)
        if (label := classes.get(name))
    ]
    if set(classes.values()) - {None} == {HAM, SPAM}:
        # Such corpora number their files across both classes.
        placed.sort(key=lambda file: natural(file.entry.parts[-1:]))
        return Layout("ham and spam", placed, accounted_for=unasked)
    if {f.label for f in placed if _is_table(f)} - {f.label for f in placed if not _is_table(f)}:
        raise InputError(
            f"{source.path} holds several corpora: {listed(sides)}. "
            f"Name one, as in {posixpath.dirname(next(filter(_is_table, placed)).entry.source)}."
        )
    return Layout("folder per class", placed, accounted_for=unasked)


def _below(name: str, parts: tuple[str, ...]) -> tuple[str, ...]:
    return parts[parts.index(name) + 1 :] if name in parts else ()


def _label_names(files: list[Placed], source: CorpusSource) -> list[str]:
    """For each file, the name that labels it.

    That is the nearest folder that says ham or spam; or the file's own name, if most files' names say so;
    or else its topmost folder.
    """
    tops = [_top_name(file) for file in files]
    folders = [
        next((name for name in reversed(file.entry.parts[:-1]) if side_of(name, source)), top)
        for file, top in zip(files, tops, strict=True)
    ]
    if {side_of(name, source) for name in folders} >= {HAM, SPAM}:
        return folders
    stems = [PurePosixPath(file.entry.parts[-1]).stem for file in files]
    sides = Counter(side_of(stem, source) for stem in stems)
    if sides[HAM] and sides[SPAM] and 2 * sides[None] < len(files):
        return [stem if side_of(stem, source) else "" for stem in stems]
    return tops


def _top_name(file: Placed) -> str:
    first, *rest = file.entry.parts
    if not rest:
        return PurePosixPath(first).stem
    return "inbox" if first in ("cur", "new") and len(rest) == 1 else first
