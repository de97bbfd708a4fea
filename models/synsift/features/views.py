"""The space of feature keys: one range for each view.

A concept's key is its synset number. Other features are hashed into their view's range, so no
vocabulary is kept, and a message's keys do not depend on what has been learned.
"""

from bisect import bisect_right
from itertools import accumulate, pairwise

from synsift.lexicon import SYNSETS
from synsift.settings.features import View

_SIZES: dict[View, int] = {
    "concepts": SYNSETS,
    "words": 2**20,
    "text_ngrams": 2**18,
    "text_shapes": 2**16,
    "links": 2**16,
    "structure": 2**15,
    "headers": 2**18,
    "header_ngrams": 2**18,
    "header_shapes": 2**18,
}
NGRAM_BYTES: dict[View, int] = {"text_ngrams": 4, "text_shapes": 6, "header_ngrams": 5, "header_shapes": 6}
VIEWS = tuple(_SIZES)
VIEW_EDGES = (0, *accumulate(_SIZES.values()))
VIEW_RANGES = {view: range(*edges) for view, edges in zip(VIEWS, pairwise(VIEW_EDGES), strict=True)}
WIDTH = VIEW_EDGES[-1]
FIRST_HEADER_KEY = VIEW_RANGES["headers"].start


def view_of(key: int) -> View:
    return VIEWS[bisect_right(VIEW_EDGES, key) - 1]
