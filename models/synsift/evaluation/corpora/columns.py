"""Which row of a table is its header, and which columns hold the label, the text and the time.

A heading decides where there is one that we know; otherwise the cells do. A close call is an error
that names the columns and the option.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from synsift.common.errors import InputError
from synsift.evaluation.corpora.labels import folded, listed, side_of_value
from synsift.evaluation.plans import CorpusSource

Row = Sequence[str]

_LABEL = re.compile(r"labels?|class(ification)?|category|target|(is)?(spam|ham|junk)|spamham|hamspam|topic")
_TEXT = re.compile(r"(e?mail|message|sms|comment)?(text|body|content)|messages?|msg|sms|comment|article")
_SUBJECT = re.compile(r"subject|title")
_TIME = re.compile(r"date(time)?|time(stamp)?|received")
_TITLE_ROWS = 30
_MOST_CLASSES = 200


@dataclass(frozen=True)
class Columns:
    headings: Row
    """Empty texts if the table has no header."""
    first_row: int
    label: int
    text: int
    subject: int | None
    time: int | None

    def __str__(self) -> str:
        def named(column: int) -> str:
            return f"column {column + 1}" + f" ({self.headings[column][:30]})" * bool(self.headings[column])

        roles = {"subjects": self.subject, "text": self.text, "labels": self.label, "times": self.time}
        return ", ".join(f"{role} from {named(at)}" for role, at in roles.items() if at is not None)


def find_columns(rows: Sequence[Row], name: str, source: CorpusSource) -> Columns:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    top = rows[:_TITLE_ROWS]
    header = max(range(len(top)), key=lambda i: _known_headings(top[i], source) * (len(top[i]) > 1))
    if _known_headings(top[header], source) < 2:
        # Titles and remarks above a table fill fewer of their cells than its rows do.
        filled = Counter(sum(map(bool, row)) for row in rows).most_common(1)[0][0]
        header = next((i for i, row in enumerate(top) if sum(map(bool, row)) >= filled), 0)
    width = max(width, len(rows[header]))
    if width < 2 or len(rows) - header < 2:
        raise InputError(
            f"{name} has no labels: it is not a table with a column of labels and one of text. "
            "Name a folder that holds ham and spam, or give mailboxes as --ham PATH --spam PATH."
        )
    headings = [*rows[header], *[""] * width][:width]
    cells = [[row[i] for row in rows[header + 1 :] if i < len(row) <= width] for i in range(width)]
    table = _Table(name, headings, cells, source)
    label = table.chosen(source.label_column, "--label-column")
    label = table.label_column() if label is None else label
    if _is_data(headings, label, cells[label], source):
        table = _Table(name, [""] * width, cells, source)
        header -= 1
    text = table.chosen(source.text_column, "--text-column")
    text = table.text_column(label) if text is None else text
    subject, time = (
        next((i for i in table.headed(pattern) if i not in (label, text)), None)
        for pattern in (_SUBJECT, _TIME)
    )
    return Columns(table.headings, header + 1, label, text, None if source.text_column else subject, time)


def _letters(heading: str) -> str:
    return re.sub("[^a-z]", "", heading.lower())


def _known_headings(row: Row, source: CorpusSource) -> int:
    named = {folded(source.text_column), folded(source.label_column)} - {""}
    patterns = (_LABEL, _TEXT, _SUBJECT, _TIME)
    return sum(any(p.fullmatch(_letters(cell)) for cell in row) for p in patterns) + sum(
        folded(cell) in named for cell in row
    )


def _is_data(row: Row, label: int, labels: Row, source: CorpusSource) -> bool:
    """Whether the first row is a message: a heading does not recur among the labels."""
    return _known_headings(row, source) < 2 and folded(row[label]) in set(map(folded, labels))


@dataclass(frozen=True)
class _Table:
    name: str
    headings: Row
    cells: Sequence[Row]
    source: CorpusSource

    def chosen(self, wanted: str, option: str) -> int | None:
        """The column that the user named, by heading or by number from 1."""
        if not wanted:
            return None
        headings = [folded(heading) for heading in self.headings]
        if folded(wanted) in headings:
            return headings.index(folded(wanted))
        if wanted.isdecimal() and 1 <= int(wanted) <= len(headings):
            return int(wanted) - 1
        raise InputError(
            f"{self.name} has no column {wanted!r}. Give {option} a number from 1 to {len(headings)}"
            + (f", or one of {listed(self.headings)}." if any(headings) else ".")
        )

    def headed(self, pattern: re.Pattern[str]) -> list[int]:
        return [i for i, heading in enumerate(self.headings) if pattern.fullmatch(_letters(heading))]

    def label_column(self) -> int:
        values = [[folded(cell) for cell in column] for column in self.cells]
        kinds = [Counter(filter(None, column)) for column in values]
        repeated = [
            i for i, k in enumerate(kinds) if 0 < len(k) <= min(_MOST_CLASSES, max(2, len(values[i]) // 2))
        ]
        sided = [i for i in repeated if self._share_with_a_side(kinds[i], len(values[i])) > 0.8]
        worded = [i for i in sided if any(len(value) > 2 and value.isalpha() for value in kinds[i])]
        headed = self.headed(_LABEL)
        headed = [i for i in headed if i in repeated] or headed
        varied = [i for i in repeated if len(kinds[i]) > 1 and kinds[i].total() > len(values[i]) / 2]
        # Some tables carry the label twice, as a word and as a number, which is no ambiguity.
        distinct: list[int] = []
        for i in sorted(headed or worded or sided or varied, key=lambda i: i not in worded):
            pairs = (set(zip(values[i], values[j], strict=False)) for j in distinct)
            if not any(len(p) == len({a for a, _ in p}) == len({b for _, b in p}) for p in pairs):
                distinct.append(i)
        return self._only(distinct, "labels", "--label-column")

    def text_column(self, label: int) -> int:
        spoken_for = {label, *self.headed(_TIME)}
        candidates = [i for i in self.headed(_TEXT) if i != label]
        if not candidates:
            others = [i for i in range(len(self.cells)) if i not in spoken_for]
            others = [i for i in others if i not in self.headed(_SUBJECT)] or others
            words = {
                i: sum(len(cell.split()) for cell in self.cells[i] if not cell.isdigit()) for i in others
            }
            candidates = [i for i in others if 3 * words[i] > max(words.values())]
        return self._only(candidates, "text", "--text-column")

    def _share_with_a_side(self, kinds: Counter[str], rows: int) -> float:
        return sum(count for value, count in kinds.items() if side_of_value(value, "", self.source)) / rows

    def _only(self, candidates: list[int], content: str, option: str) -> int:
        if len(candidates) == 1:
            return candidates[0]
        names = ", ".join(
            f"{i + 1} ({(self.headings[i] or ''.join(self.cells[i][:1]))[:30]!r})"
            for i in (candidates or range(len(self.cells)))[:12]
        )
        doubt = "could be in any of the columns" if candidates else "cannot be told among the columns"
        raise InputError(f"{self.name}: the {content} {doubt} {names}. Choose with {option} NAME or NUMBER.")
