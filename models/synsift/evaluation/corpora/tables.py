"""CSV and TSV files as people save them: any usual delimiter, titles, empty rows, stray quotes.

A row that cannot be used is named, with its line, among the unreadable.
"""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from synsift.common.errors import InputError
from synsift.evaluation.corpora.columns import Columns, find_columns
from synsift.evaluation.corpora.corpus import Document, is_mail
from synsift.evaluation.corpora.labels import chosen, folded, listed, settle, side_of_value
from synsift.evaluation.corpora.layouts import Placed
from synsift.evaluation.plans import CorpusSource
from synsift.evaluation.results import HAM, SPAM, Skipped

MAX_TABLE_BYTES = 2**30
_DELIMITERS = "\t;,|"
_SAMPLE_LINES = 3000
_STRAY_SHARE = 0.05
_EXCEL_DELIMITER = re.compile(r'"?sep=(.)"?[,;\t]*\s*')


@dataclass(frozen=True, slots=True)
class _Record:
    source: str
    label: str
    heading: str
    text: str
    time: float | None
    is_test: bool | None


class Headings(NamedTuple):
    names: tuple[str, ...]
    """Each column's heading or, without one, its first cell."""
    label: int | None = None
    text: int | None = None
    """None where there is a doubt."""


def headings_of(file: Placed, source: CorpusSource) -> Headings:
    rows = [row for _, row in _numbered_rows(file, source)[0]]
    try:
        columns = find_columns(rows, file.entry.source, source)
    except InputError:
        width = Counter(map(len, rows)).most_common(1)[0][0]
        return Headings(tuple(next(row for row in rows if len(row) >= width)))
    names = itertools.zip_longest(columns.headings, rows[columns.first_row], fillvalue="")
    return Headings(tuple(a or b for a, b in names)[: len(columns.headings)], columns.label, columns.text)


def read_tables(
    files: Sequence[Placed], source: CorpusSource, unreadable: list[Skipped], columns_read: list[str]
) -> list[Document]:
    records = [record for file in files for record in _records(file, source, unreadable, columns_read)]
    labels = Counter((record.label, record.heading) for record in records)
    wanted = chosen({label: side_of_value(label, heading, source) for label, heading in labels}, source)
    classes = _classes(Counter({key: count for key, count in labels.items() if key[0] in wanted}), source)
    documents = []
    for record in records:
        if label := classes.get((record.label, record.heading)):
            documents.append(Document(record.source, label, record.text, record.time, record.is_test))
        elif record.label in wanted:
            reason = f"label {record.label[:40]!r} is neither ham nor spam (see --ham-label and --spam-label)"
            unreadable.append(Skipped(record.source, reason))
    return documents


def _classes(labels: Counter[tuple[str, str]], source: CorpusSource) -> dict[tuple[str, str], str | None]:
    sides = {(label, heading): side_of_value(label, heading, source) for label, heading in labels}
    if not (source.ham_labels or source.spam_labels):
        strays = [count for key, count in labels.items() if sides[key] is None]
        are_few = sum(strays) <= max(1, _STRAY_SHARE * labels.total()) or set(strays) == {1}
        if {HAM, SPAM} <= set(sides.values()) and are_few:
            return sides
        names = sorted({label for label, _ in labels})
        if len(names) == 2 and not (source.classes or {HAM, SPAM} & set(names)):
            raise InputError(
                f"{source.path}: the labels {listed(names)} do not say which is spam. "
                f"Say so, as in --spam-label={names[1]}."
            )
    settled = settle({label: side for (label, _), side in sides.items()}, source)
    return {key: settled[key[0]] for key in sides}


def _records(
    file: Placed, source: CorpusSource, unreadable: list[Skipped], columns_read: list[str]
) -> Iterator[_Record]:
    name = file.entry.source
    numbered, delimiter = _numbered_rows(file, source)
    columns = find_columns([row for _, row in numbered], name, source)
    columns_read.append(str(columns))
    heading = columns.headings[columns.label]
    for line, cells in numbered[columns.first_row :]:
        row = _fitted(cells, columns, delimiter)
        if list(map(folded, row)) == list(map(folded, columns.headings)):
            continue
        label, text = folded(row[columns.label]), row[columns.text]
        if columns.subject is not None:
            text = f"{row[columns.subject]}\n{text}".strip()
        if label and text:
            time = None if columns.time is None else _time(row[columns.time])
            yield _Record(f"{name}:{line}", label, heading, text, time, file.is_test)
        else:
            unreadable.append(Skipped(f"{name}:{line}", "no text" if label else "no label"))


def _numbered_rows(file: Placed, source: CorpusSource) -> tuple[list[tuple[int, list[str]]], str]:
    lines = io.StringIO(_text_of(file, source.encoding), newline="").readlines()
    delimiter = _delimiter(lines)
    numbered = list(_rows(lines, delimiter))
    if len(numbered) < 2:
        raise InputError(
            f"{file.entry.source} has no rows to evaluate. "
            "Name a table with a column of labels and one of text."
        )
    return numbered, delimiter


def _text_of(file: Placed, encoding: str) -> str:
    name = file.entry.source
    if file.entry.path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{name} is larger than 1 GB. Split it into several tables in one folder.")
    if file.entry.path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{name} is a spreadsheet. Save it as CSV (UTF-8), and name that.")
    if file.entry.path.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".7z", ".rar"):
        raise InputError(f"{name} is packed, but not as tar or zip. Unpack it, and name what it holds.")
    content = file.entry.path.read_bytes()
    if is_mail(content):
        raise InputError(
            f"{name} is mail, which carries no labels. Give it with its opposite, as --ham PATH --spam PATH."
        )
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try cp1252, cp1254 or utf-16.") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


def _delimiter(lines: list[str]) -> str:
    """The one under which most lines belong to rows of one width, since commas also occur in text."""

    def regularity(delimiter: str) -> float:
        sample = lines[:_SAMPLE_LINES]
        widths = Counter(len(row) for _, row in _rows(sample, delimiter))
        return max((count for width, count in widths.items() if width > 1), default=0) / (widths.total() or 1)

    if lines and (declared := _EXCEL_DELIMITER.fullmatch(lines[0])):
        return declared[1]
    return max(_DELIMITERS, key=regularity)


def _rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, without empty cells at their ends, each with its line's number."""
    csv.field_size_limit(MAX_TABLE_BYTES)
    start = 0
    while start < len(lines):
        rest = (lines[i] for i in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            row, span = next(reader), reader.line_num
        except csv.Error:
            row, span = [], 0
        # A quote that is only text, as TSV allows, must not swallow the rows after it.
        spanned = lines[start : start + span]
        if not span or (span > 1 and delimiter == "\t" and all("\t" in line for line in spanned)):
            row, span = lines[start].split(delimiter), 1
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield start + 1, cells
        start += span


def _fitted(row: list[str], columns: Columns, delimiter: str) -> list[str]:
    """The row at the table's width. Cells too many are pieces of a text that lacked its quotes."""
    extra = len(row) - len(columns.headings)
    if extra <= 0:
        return row + [""] * -extra
    end = columns.text + extra + 1
    return [*row[: columns.text], f"{delimiter} ".join(row[columns.text : end]), *row[end:]]


def _time(cell: str) -> float | None:
    """Only ISO 8601 counts: 01/02/2024 could be either of two days."""
    try:
        time = datetime.fromisoformat(cell)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
