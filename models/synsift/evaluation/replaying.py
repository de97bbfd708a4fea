"""A replay through the filter's own code: its trainer, its model file, and its rule for corrections.

What is taught does not depend on the verdicts, so the models are built side by side. The corrections then
follow in order.
"""

import contextlib
import tempfile
import time
from collections import deque
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.evaluation.corpora import Corpus
from synsift.evaluation.featurising import take
from synsift.evaluation.fitting import Fit, searched_in
from synsift.evaluation.plans import Plan
from synsift.evaluation.pool import Pool
from synsift.evaluation.splits import Fold, gets_feedback
from synsift.evaluation.tallying import FoldFits
from synsift.evaluation.variants import Variant
from synsift.filtering import rules
from synsift.lexicon.languages import Languages
from synsift.mail import Message
from synsift.mail.envelope import Envelope
from synsift.mail.marks import Marks
from synsift.mail.proof import Proof
from synsift.mail.verdict import Label, Verdict, label_for
from synsift.methods.ifs.classifier import IFSClassifier
from synsift.readiness import missing_for_training
from synsift.scoring import Model
from synsift.settings import PipelineSettings
from synsift.settings.store import StoreSettings
from synsift.settings.verdict import VerdictSettings
from synsift.store import ham_survey
from synsift.store.corrections import Corrections
from synsift.store.fingerprints import files
from synsift.training import feature_counts, train_model


def replay(
    corpus: Corpus, X: Any, plan: Plan, variant: Variant, folds: list[Fold], pool: Pool
) -> Generator[FoldFits, None, None]:
    def arguments() -> Iterator[tuple[Any, ...]]:
        for fold in folds:
            arriving = corpus.messages.in_order(fold.test.tolist())
            taught = corpus.labels[fold.train] == 1, corpus.groups[fold.train]
            yield X, fold, *taught, arriving, variant.pipeline, corpus.marks, corpus.languages

    users = _Users(corpus, plan, variant.threshold)
    with contextlib.closing(pool.map(_served, arguments())) as results:
        for fold, (fit, points) in zip(folds, results, strict=True):
            scores, is_spam = users.meet(fold, points), corpus.labels[fold.test] == 1
            was_right, is_right = (
                (each >= variant.threshold) == is_spam
                for each in (scores if points is None else points, scores)
            )
            overruled = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
            yield FoldFits(fold, fit, judged=scores, overruled=overruled)


def _served(
    X: Any,
    fold: Fold,
    is_spam: NDArray[np.bool_],
    groups: NDArray[np.intp],
    arriving: list[Message],
    pipeline: PipelineSettings,
    marks: Marks,
    languages: Languages,
) -> tuple[Fit, NDArray[np.float64] | None]:
    """One model's time in service, and its points. With too little mail there is none, and all is ham."""
    nothing = np.zeros(0)
    if missing_for_training(*np.bincount(is_spam, minlength=2).tolist()):
        return Fit(np.zeros(len(arriving), np.intp), nothing, None, nothing, (0, 0), 0, 0), None
    start = time.process_time()
    trained = train_model(take(X, fold.train), is_spam, pipeline, groups=groups, marks=marks)
    with tempfile.TemporaryDirectory(prefix="synsift-") as folder:
        trained.save(path := Path(folder, "model"), languages)
        built = time.process_time()
        points = Model.load(path).points(arriving)
    seconds = built - start, time.process_time() - built
    classifier, values = trained.fitted[-1], trained.fitted[:-1].transform(take(X, fold.test))
    is_matcher = isinstance(classifier, IFSClassifier)
    return Fit(
        np.asarray(classifier.predict(values), np.intp),
        nothing,
        None,
        classifier.confidence(values) if is_matcher else nothing,
        feature_counts(trained.fitted),
        *seconds,
        searched_in(classifier) if is_matcher and pipeline.ifs.search else None,
    ), points


class _Users:
    """They see each verdict, and a lesson of theirs that goes against one is a correction."""

    def __init__(self, corpus: Corpus, plan: Plan, threshold: float) -> None:
        self._corpus, self._delay, self._is_taught = corpus, plan.feedback_delay, gets_feedback(corpus, plan)
        self._scale = VerdictSettings(threshold, min(threshold, VerdictSettings().unsure))
        self._arrived = 0
        self._waiting: deque[tuple[Message, Label, int]] = deque()
        self._made: deque[tuple[Message, Label, int]] = deque(maxlen=StoreSettings().near_copies)
        self._newest_ham: deque[Message] = deque(maxlen=ham_survey.SAMPLE)
        self._ham_files: set[int] = set()
        self._surveyed = np.zeros(0, np.intp)

    def meet(self, fold: Fold, points: NDArray[np.float64] | None) -> NDArray[np.float64]:
        """The scores of the mail that arrives while one model serves."""
        if points is None:
            self._arrived += len(fold.test)
            return np.zeros(len(fold.test))
        table, scores = self._published(fold), []
        messages = self._corpus.messages.in_order(fold.test.tolist())
        for row, message, by_model in zip(fold.test.tolist(), messages, points.tolist(), strict=True):
            while self._waiting and self._waiting[0][2] + self._delay <= self._arrived:
                self._made.append(self._waiting.popleft())
                table.add(*self._made[-1])
            verdict = self._verdict(table, message, by_model)
            scores.append(verdict.score)
            self._arrived += 1
            truth: Label = "spam" if self._corpus.labels[row] else "ham"
            if self._is_taught[row] and (verdict.label == "spam") != (truth == "spam"):
                self._waiting.append((message, truth, self._arrived))
        return np.array(scores)

    def _verdict(self, table: Corrections, message: Message, points: float) -> Verdict:
        threshold, unsure = self._scale.threshold, self._scale.unsure
        by_model = Verdict(label_for(points, threshold, unsure), points, threshold, "model", "")
        case = rules.Case(
            b"", message, Envelope(), False, by_model, self._scale, Proof(b"", False, (), (), 0)
        )
        return rules.gtube(case).verdict or rules.corrected(table, case).verdict or by_model

    def _published(self, fold: Fold) -> Corrections:
        """The table as a rebuild leaves it: newest first, and knowing what the taught ham has in common."""
        corpus = self._corpus
        ham = fold.train[corpus.labels[fold.train] == 0]
        new, self._surveyed = np.setdiff1d(ham, self._surveyed), ham
        for message in corpus.messages.in_order(new[np.argsort(corpus.times[new], kind="stable")].tolist()):
            self._newest_ham.append(message)
            self._ham_files.update(*files(message))
        stock_text = msgspec.msgpack.encode(ham_survey.stock_text(self._newest_ham))
        table = Corrections((), stock_text, self._ham_files)
        for correction in reversed(self._made):
            table.add(*correction)
        return table
