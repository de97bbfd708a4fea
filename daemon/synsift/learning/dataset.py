"""The stored messages as a matrix of counted features, for training and for evaluation."""

import contextlib
import functools
import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from synsift.common.errors import SynsiftError
from synsift.features import Counts, Extractor
from synsift.features.shelved import ShelvedCounts
from synsift.learning.featuriser import featurise
from synsift.lexicon.languages import Language, Languages
from synsift.mail import parse
from synsift.mail.marks import NO_MARKS, Marks
from synsift.mail.survey import survey
from synsift.mail.verdict import Label
from synsift.progress import Progress, silent
from synsift.scoring.model import Model
from synsift.scoring.resemblance import SKETCHES, Sketches, sketches_of
from synsift.settings import Home, PipelineSettings
from synsift.store import feature_cache
from synsift.store.database import DamagedError
from synsift.store.feature_cache import open_cache
from synsift.store.languages import LanguageFiles
from synsift.store.lessons import LABELS
from synsift.store.messages import Revision, Store, Stored, open_store
from synsift.store.versions import Versions

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_ROWS = 4096

Listing = tuple[Revision, list[Stored]]


@dataclass(frozen=True)
class Dataset:
    """Row `i` is `messages[i]`. The order is that of their identities."""

    revision: Revision
    messages: list[Stored]
    counts: ShelvedCounts
    marks: Marks
    """What the messages were read without."""
    languages: Languages
    sketches: Sketches

    @functools.cached_property
    def matrix(self) -> "csr_array":
        return self.counts.matrix()

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """None where every message counts in full."""
        weights = np.array([message.weight for message in self.messages])
        return weights if (weights < 1).any() else None

    @property
    def is_spam(self) -> NDArray[np.bool_]:
        return np.array([message.label == "spam" for message in self.messages], bool)


def load_dataset(
    home: Home,
    pipeline: PipelineSettings,
    progress: Progress = silent,
    only: Mapping[bytes, Label] | None = None,
    listing: Listing | None = None,
) -> Dataset:
    """Every stored message, with features from the cache where it has them.

    With `only`, just those messages, under those labels. `listing` is the store's, if the caller has it.
    """
    try:
        return _load(home, pipeline, progress, only, listing)
    except DamagedError:
        (home.path / feature_cache.FILE_NAME).unlink(missing_ok=True)
        return _load(home, pipeline, progress, only, listing)


def languages_of(home: Home) -> Languages:
    return tuple(map(Language._make, LanguageFiles(home.path).read()))


def tidy_cache(
    home: Home,
    pipeline: PipelineSettings,
    messages: list[Stored],
    marks: Marks = NO_MARKS,
    languages: Languages = (),
) -> None:
    """Leave in the cache only what the next rebuild can use."""
    if (home.path / feature_cache.FILE_NAME).exists():
        with open_cache(home.path, Extractor(pipeline, marks=marks, languages=languages).signature) as cache:
            cache.keep_only((message.identity, message.size) for message in messages)


def _load(
    home: Home,
    pipeline: PipelineSettings,
    progress: Progress,
    only: Mapping[bytes, Label] | None,
    listing: Listing | None,
) -> Dataset:
    with open_store(home.path) as store, contextlib.ExitStack() as stack:
        revision, listed = listing or store.listing()
        if only is not None:
            listed = [one._replace(label=only[one.identity]) for one in listed if one.identity in only]
        marks = _marks_of(store, listed, _last_marks(home))
        languages = languages_of(home)
        extractor = Extractor(pipeline, marks=marks, languages=languages)
        cache = stack.enter_context(open_cache(home.path, extractor.signature))
        held = cache.held()
        missing, done = [one.identity for one in listed if (one.identity, one.size) not in held], 0
        for made in featurise(store, cache, extractor, missing):
            progress("Reading features", done := done + len(made), len(missing))
            # scikit-learn takes a second to load, which the workers can use.
            importlib.import_module("synsift.training")
        shelf, messages, sketches = ShelvedCounts(home.path), [], [np.empty(0, SKETCHES)]
        for start in range(0, len(listed), BLOCK_ROWS):
            progress("Loading features", start, len(listed))
            chunk = listed[start : start + BLOCK_ROWS]
            cached = cache.get((one.identity, one.size) for one in chunk)
            rows = {one.identity: row for one, row in zip(chunk, cached, strict=True) if row is not None}
            # Another process may have tidied the cache meanwhile.
            lost = [one.identity for one in chunk if one.identity not in rows]
            for made in featurise(store, cache, extractor, lost):
                rows |= {identity: row for (identity, _), row in made.items()}
            chunk = [one for one in chunk if one.identity in rows]
            if chunk:
                shelf.add(block := Counts.from_packed([rows[one.identity] for one in chunk]))
                taught = [(one.identity, one.lesson) for one in chunk]
                sketches.append(sketches_of(taught, block.indptr, block.keys, pipeline))
            messages += chunk
    return Dataset(revision, messages, shelf, marks, languages, np.concatenate(sketches))


def _last_marks(home: Home) -> Marks:
    versions = Versions(home.models)
    for number in versions.numbers()[:1]:
        with contextlib.suppress(OSError, SynsiftError):
            return Model.load(versions.model_file(number)).info.marks
    return NO_MARKS


def _marks_of(store: Store, listed: list[Stored], known: Marks) -> Marks:
    taught = sorted(listed, key=lambda one: one.lesson)
    ham, spam = ([one.identity for one in taught if one.label == label] for label in LABELS)
    return survey(
        ham, spam, lambda names: [parse(store.raw(name) or b"") for name in names], rank=bytes, known=known
    )
