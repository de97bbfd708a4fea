"""A store too large for memory gives the model that it would have given in memory."""

import numpy as np
import pytest

from support.teaching import sample
from synsift.features import Counts, Extractor, shelved
from synsift.lexicon import SYNSETS
from synsift.mail import parse
from synsift.settings import settings_from
from synsift.training import streaming, train_model

IS_SPAM = np.arange(90) % 3 == 0
IS_SPAM[[4, 9]] ^= True
MESSAGES = [parse(sample("ham" if n % 3 else "spam", n)) for n in range(89)] + [parse(b"")]


def shelve(pipeline, folder):
    shelf, extractor = shelved.ShelvedCounts(folder), Extractor(pipeline)
    blocks = [extractor.count(MESSAGES[start:end]) for start, end in ((0, 40), (40, 89), (89, 90))]
    for block in blocks:
        shelf.add(block)
    return shelf, Counts.join(blocks).matrix()


def test_a_shelf_on_disk_gives_back_what_it_was_given_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(shelved, "MOST_BYTES_IN_MEMORY", 1000)
    shelf, X = shelve(settings_from({}).pipeline, tmp_path)
    assert (shelf.matrix() != X).nnz == (shelf.matrix(SYNSETS) != X[:, :SYNSETS]).nnz == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"reduction.method": "level", "features.min_documents": 1},
        {"reduction.method": "none"},
        {"features.views": ["words"]},
        {"features.views": ["headers", "links"]},
        {"features.views": ["identity"]},
        {"weighting.frequency": "count"},
    ],
)
def test_streaming_changes_no_score(tmp_path, monkeypatch, changes):
    monkeypatch.setattr(streaming, "MOST_VALUES_IN_MEMORY", 0)
    pipeline, weights = settings_from(changes).pipeline, np.where(np.arange(90) % 7, 1, 0.5)
    shelf, X = shelve(pipeline, tmp_path)
    streamed, whole = (train_model(counts, IS_SPAM, pipeline, weights=weights) for counts in (shelf, X))
    assert streamed.info.features_after == whole.info.features_after
    assert streamed.cross_validated == pytest.approx(whole.cross_validated, abs=0.01)
    assert streamed.points(X) == pytest.approx(whole.points(X), abs=0.01)


def test_the_default_pipeline_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_VALUES_IN_MEMORY", 0)
    pipeline = settings_from({}).pipeline
    assert isinstance(
        streaming.matrix_and_table(shelve(pipeline, tmp_path)[0], IS_SPAM, pipeline)[0], streaming.Streamed
    )
