"""The table of views. A new view is an entry here, and its name among the choices of `features.views`.

Each view has a range of feature keys. A concept's key is its synset number. Other features are hashed into
their view's range, so no vocabulary is kept, and a message's keys do not depend on what has been learned.
The identity view is no bag of features, and has a table of its own after these: see `identity_table`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

from synsift.features.identity_table import TABLE_WIDTH
from synsift.features.sources import Sources, Strip
from synsift.lexicon import SYNSETS
from synsift.settings.features import ViewName

Side = Literal["content", "headers"]
Kind = Literal["concepts", "words", "headers", "links", "structure", "identity"]


@dataclass(frozen=True, eq=False)
class View:
    name: ViewName
    size: int
    """How many keys it has: a power of two, if they are hashed."""
    side: Side
    source: Callable[[Sources], Strip]
    kind: Kind
    """The kind of evidence that it gives in an explanation."""
    label: str = "{text}"
    """The name of one feature."""
    ngram_bytes: int = 0
    """At 0, its features are words."""
    length: float = 1.0
    """What its features are scaled to, together."""


# The lengths were chosen by validation. Links and traits are few, and shapes are easily shared by chance.
# fmt: off
VIEWS = (
    View("concepts", SYNSETS, "content", Sources.concept_words, "concepts", length=0.95),
    View("words", 2**20, "content", Sources.words, "words", length=0.95),
    View("text_ngrams", 2**18, "content", Sources.opening, "words", label="text “{text}”", ngram_bytes=4,
         length=1.2),
    View("text_shapes", 2**16, "content", Sources.opening_shapes, "structure", "text shape “{text}”",
         ngram_bytes=6, length=0.5),
    View("links", 2**16, "content", Sources.links, "links", "link {text}", length=0.5),
    View("structure", 2**15, "content", Sources.traits, "structure", length=0.5),
    View("headers", 2**18, "headers", Sources.header_words, "headers", "{header}: {text}"),
    View("header_ngrams", 2**18, "headers", Sources.header_bytes, "headers", "header “{text}”",
         ngram_bytes=5),
    View("header_shapes", 2**18, "headers", Sources.header_shapes, "headers", "header shape “{text}”",
         ngram_bytes=6, length=0.7),
)
# fmt: on
VIEW_EDGES = (0, *accumulate(view.size for view in VIEWS))
VIEW_RANGES = {view.name: range(*edges) for view, edges in zip(VIEWS, pairwise(VIEW_EDGES), strict=True)}
IS_CONTENT = np.array([view.side == "content" for view in VIEWS])
WIDTH = VIEW_EDGES[-1] + TABLE_WIDTH


def view_numbers(keys: Any) -> Any:
    """The place in `VIEWS` of each key's view."""
    return np.searchsorted(VIEW_EDGES, keys, "right") - 1
