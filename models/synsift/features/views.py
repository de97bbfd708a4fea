"""The space of feature keys: one range for each view.

A concept's key is its synset number. Other features are hashed into their view's range, so no
vocabulary is kept, and a message's keys do not depend on what has been learned.
"""

import itertools

import numpy as np

from synsift.lexicon import SYNSETS
from synsift.settings.features import View

_SIZES: dict[View, int] = {
    "concepts": SYNSETS,
    "words": 2**20,
    "headers": 2**19,
    "links": 2**17,
    "structure": 2**15,
    "text_ngrams": 2**19,
    "header_ngrams": 2**19,
}
VIEW_EDGES = np.array([0, *itertools.accumulate(_SIZES.values())])
VIEW_RANGES = {
    view: range(*edges) for view, edges in zip(_SIZES, itertools.pairwise(VIEW_EDGES), strict=True)
}
WIDTH = int(VIEW_EDGES[-1])
