"""What a corpus would be read as, found without parsing its messages."""

import contextlib
from collections import Counter
from typing import NamedTuple

from synsift.common.errors import InputError
from synsift.evaluation.corpora.corpus import heading_of
from synsift.evaluation.corpora.loading import absolute, opened
from synsift.evaluation.corpora.tables import Headings, headings_of
from synsift.evaluation.plans import CorpusSource
from synsift.progress import Progress, silent


class Preview(NamedTuple):
    layout: str = ""
    classes: tuple[tuple[str, int, str], ...] = ()
    """Each one's name, size and first title, which is a stranger's text."""
    left_out: int = 0
    columns: Headings | None = None
    """Of a table, or of the first of several."""
    problem: str = ""
    """The doubt that would stop an evaluation."""


def preview(source: CorpusSource, progress: Progress = silent) -> Preview:
    columns = None
    sizes: Counter[str] = Counter()
    titles: dict[str, str] = {}
    try:
        with opened(source := absolute(source), progress) as found:
            if found.layout.name == "table":
                with contextlib.suppress(InputError):  # Reading it, next, names the cause.
                    columns = headings_of(found.layout.files[0], source)
            for number, document in enumerate(found.documents(found.layout.files)):
                if number % 200 == 0:
                    progress("Counting messages", number, 0)
                sizes[document.label] += 1
                if document.label not in titles:
                    titles[document.label] = heading_of(document.message())[0]
    except InputError as error:
        return Preview(columns=columns, problem=str(error))
    classes = tuple((name, sizes[name], titles[name]) for name in sorted(sizes))
    problem = "It needs two classes or more: ham and spam, or a folder for each." * (len(classes) < 2)
    left_out = len(found.unreadable) + len(found.passed_over)
    return Preview(found.layout.name, classes, left_out, columns, problem)
