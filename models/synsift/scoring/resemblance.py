"""Which taught messages a message resembles, by a sketch of each that is made with the model.

A sketch is a one-permutation MinHash: the keys are cut into ranges, and it notes the message's first key
in each. Two messages agree in a range about as often as they share a feature. An agreement counts by how
rare it is among the taught mail, so that "the" and the site's own headers make nothing alike.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.common.files import replacing
from synsift.features.views import VIEW_RANGES, VIEWS
from synsift.settings import PipelineSettings

_RANGES = 192
SKETCHES = np.dtype([("identity", "V16"), ("lesson", "<i8"), ("firsts", "u1", _RANGES)])
Sketches = NDArray[Any]


def sketches_of(
    taught: Sequence[tuple[bytes, int]], indptr: NDArray[Any], keys: NDArray[Any], pipeline: PipelineSettings
) -> Sketches:
    """From each message's identity and lesson, and rows of keys in ascending order."""
    sketches, bounds = np.zeros(len(taught), SKETCHES), _bounds(pipeline).astype(keys.dtype)
    sketches[["identity", "lesson"]] = list(taught)
    found = np.full((len(taught), _RANGES), -1, keys.dtype)
    for firsts, (start, end) in zip(found, pairwise(indptr.tolist()), strict=True):
        if start < end:
            row = keys[start:end]
            row.take(row.searchsorted(bounds[0]), out=firsts, mode="clip")
    # A byte of the key tells it from most others, and 0 stands for none.
    sketches["firsts"] = (found % 255 + 1) * ((found >= bounds[0]) & (found < bounds[1]))
    return sketches


def likenesses(sketch: Sketches, others: Sketches) -> NDArray[np.float64]:
    """For each of the others, from 0 to 1. `sketch` is of one message."""
    own = sketch["firsts"][0]
    agree = (others["firsts"] == own) & (own > 0)
    rarities = np.log((len(others) + 2) / (agree.sum(axis=0) + 1)) * (own > 0)
    return np.asarray(np.einsum("ij,j->i", agree, rarities / (rarities.sum() or 1)))


def save_sketches(path: Path, sketches: Sketches) -> None:
    with replacing(path) as file:
        np.save(file, sketches)


def load_sketches(path: Path) -> Sketches:
    """None at all if the file is gone or damaged: they only ever advise."""
    try:
        return np.asarray(np.load(path), SKETCHES)
    except (OSError, ValueError, EOFError):
        return np.empty(0, SKETCHES)


def _bounds(pipeline: PipelineSettings) -> NDArray[np.int64]:
    """Where the ranges start and end. Views of whole words are preferred, and larger ones get more."""
    in_use = [view for view in VIEWS if view.name in pipeline.features.views]
    views = [view for view in in_use if not view.ngram_bytes and view.kind != "structure"] or in_use
    shares = np.sqrt([view.size for view in views])
    bounds, first = np.zeros((2, _RANGES), np.int64), 0
    for view, count in zip(views, (_RANGES * shares / shares.sum()).astype(int).tolist(), strict=True):
        edges = np.linspace(VIEW_RANGES[view.name].start, VIEW_RANGES[view.name].stop, count + 1)
        bounds[:, first : first + count] = edges[:-1], edges[1:]
        first += count
    return bounds
