"""The paths that only a large corpus takes give the results of those that a small one takes."""

import numpy as np
import pytest
from scipy import sparse

from support.corpus import labelled_texts, write_table
from synsift.evaluation import featurising
from synsift.evaluation.corpora import load_corpus, shelf
from synsift.evaluation.plans import Plan, Workers
from synsift.evaluation.running import evaluate
from synsift.methods.classifiers import svm
from synsift.methods.stages import blocks


def test_blocks_batches_and_a_matrix_on_disk_change_nothing(tmp_path, monkeypatch):
    path = write_table(
        tmp_path / "sample.csv", [*labelled_texts(), ("ham", "?"), ("spam", "long " + "x y" * 300)]
    )
    plan = Plan(changes={"selection.method": "fuzzy", "selection.share": 0.9}, calibrated=False)
    _, whole = evaluate(load_corpus(path), plan, workers=Workers(1))
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 2000)
    monkeypatch.setattr(shelf, "BATCH", 50)
    monkeypatch.setattr(featurising, "MOST_VALUES_IN_MEMORY", 0)
    assert evaluate(load_corpus(path), plan, workers=Workers(1))[1] == whole


@pytest.mark.parametrize("overwrite", [False, True])
def test_blocks_cover_empty_rows_and_rows_longer_than_a_block(monkeypatch, overwrite):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 3)
    dense = np.arange(1.0, 71).reshape(7, 10) * (
        np.arange(10) < np.array([[0], [10], [0], [1], [2], [9], [0]])
    )
    X = sparse.csr_array(dense)
    assert (blocks.in_blocks(lambda rows: rows[:, 1::2], X, overwrite).toarray() == dense[:, 1::2]).all()
    assert overwrite or (X.toarray() == dense).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_svm_on_a_working_set_is_the_one_on_all_rows(monkeypatch, classes):
    X = sparse.random_array((300, 80), density=0.1, format="csr", dtype=np.float32, rng=0)
    y = (X @ np.random.default_rng(0).normal(size=(80, classes))).argmax(axis=1)
    expected = svm.LinearSVM(C=3, random_state=0).fit(X, y).decision_function(X)
    monkeypatch.setattr(svm, "MOST_VALUES_AT_ONCE", X.nnz // 4)
    assert svm.LinearSVM(C=3, random_state=0).fit(X, y).decision_function(X) == pytest.approx(
        expected, abs=0.03
    )
