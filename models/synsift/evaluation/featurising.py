"""A corpus as one matrix of counts, from which each fold takes its rows."""

import time
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from msgspec.structs import replace
from scipy import sparse

from synsift.common.errors import InputError
from synsift.evaluation.corpora import Corpus
from synsift.evaluation.corpora.shelf import unpacked
from synsift.evaluation.pool import Pool
from synsift.evaluation.splits import Rows
from synsift.features import WIDTH, Counts, Extractor
from synsift.features.views import VIEWS
from synsift.lexicon.languages import Languages
from synsift.mail.marks import Marks
from synsift.progress import Progress
from synsift.settings import PipelineSettings

MOST_VALUES_IN_MEMORY = 40_000_000


def featurise(
    corpus: Corpus, pipeline: PipelineSettings, pool: Pool, progress: Progress
) -> tuple[Any, float]:
    """The matrix, in two bytes a count to save memory, and the processor time that it took."""
    batches = corpus.messages.batches()
    pipeline = pipeline if corpus.has_headers else _without_headers(pipeline)
    parts, seconds = [], 0.0
    for part, spent in pool.map(
        _count, ((pipeline, corpus.marks, corpus.languages, batch) for batch in batches)
    ):
        parts.append(part)
        seconds += spent
        progress("Finding features", len(parts), len(batches))
    counts = Counts.join(parts)
    indptr = counts.indptr.astype(sparse.get_index_dtype(maxval=len(counts.keys)))
    return sparse.csr_array((counts.counts, counts.keys, indptr), shape=(len(counts), WIDTH)), seconds


def set_aside(X: Any, folder: Path) -> Any:
    """A large matrix goes to a file, so that only the rows in use take memory. `take` reads either."""
    if X.nnz <= MOST_VALUES_IN_MEMORY:
        return X
    joblib.dump(X, path := folder / "counts")
    return path


def take(X: Any, rows: Rows) -> sparse.csr_array:
    """A copy of these rows, in the type that pipelines take."""
    taken = (joblib.load(X, mmap_mode="r") if isinstance(X, Path) else X)[rows]
    taken.data = taken.data.astype(np.float32)
    return taken


def _without_headers(pipeline: PipelineSettings) -> PipelineSettings:
    """Even empty headers have an opening, and on that alone they would get half of a classifier's say."""
    of_headers = {view.name for view in VIEWS if view.side == "headers"}
    views = tuple(name for name in pipeline.features.views if name not in of_headers)
    if not views:
        raise InputError("This corpus is plain text, and features.views names only views of headers.")
    return replace(pipeline, features=replace(pipeline.features, views=views))


def _count(
    pipeline: PipelineSettings, marks: Marks, languages: Languages, batch: bytes
) -> tuple[Counts, float]:
    start = time.process_time()
    return Extractor(pipeline, marks=marks, languages=languages).count(
        unpacked(batch)
    ), time.process_time() - start
