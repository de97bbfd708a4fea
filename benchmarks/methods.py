"""CPU time of the papers' methods: coevolution, e-SDRS, and each preset's scoring.

python benchmarks/methods.py --ham PATH --spam PATH [--classifiers]
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import get_args

import numpy as np
from scipy import sparse

from synsift.esdrs import build_reducer
from synsift.features import Extractor
from synsift.mail import parse
from synsift.mail.mailboxes import read_messages
from synsift.methods.weighting.clusterer import TermClusterer
from synsift.scoring import Model
from synsift.settings import settings_from
from synsift.settings.classifier import ClassifierKind
from synsift.settings.coevolution import CoevolutionSettings
from synsift.settings.presets import PRESETS
from synsift.training import train_model

SCORED = 500


def timed(work, runs=1):
    """The result, and the least CPU time of some runs."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return result, min(times)


def coevolution(classes, documents=5000, terms=50_000, words=300):
    """On Zipf-distributed words with no class signal, so that local search never ends early."""
    random = np.random.default_rng(0)
    odds = 1 / np.arange(10, terms + 10)
    columns = random.choice(terms, documents * words, p=odds / odds.sum())
    X = sparse.csr_array((np.ones(len(columns), np.float32), (np.arange(len(columns)) // words, columns)))
    clusterer = TermClusterer(CoevolutionSettings(clusters=100), "tfidf1")
    _, seconds = timed(lambda: clusterer.fit(X, np.arange(documents) % classes))
    print(
        f"Coevolution, {X.shape[0]:,} x {X.shape[1]:,}, {classes} classes, "
        f"{len(clusterer.owners_)} clusters: {seconds:.1f} s"
    )


def esdrs(messages, is_spam):
    pipeline = settings_from({}).pipeline
    X = Extractor(pipeline).count(messages).matrix()
    _, seconds = timed(lambda: build_reducer(pipeline).fit(X, is_spam), 3)
    print(f"e-SDRS, {len(messages):,} messages: {seconds:.2f} s")


def serving(name, values, messages, is_spam, raws):
    pipeline = settings_from(values).pipeline
    X = Extractor(pipeline).count(messages).matrix()
    trained, training = timed(lambda: train_model(X, is_spam, pipeline))
    with tempfile.TemporaryDirectory() as folder:
        trained.save(path := Path(folder, "model"))
        model = Model.load(path)
    _, batch = timed(lambda: model.points([parse(raw) for raw in raws]), 3)
    _, single = timed(lambda: [model.points([parse(raw)]) for raw in raws], 3)
    _, explaining = timed(lambda: model.explain(messages[-1]), 2)
    print(
        f"{name:15}{training:9.1f}{trained.info.figures['roc_error']:10.4f}"
        f"{1000 * batch / len(raws):10.3f}{1000 * single / len(raws):11.3f}{1000 * explaining:12.0f}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ham", action="append", required=True)
    parser.add_argument("--spam", action="append", required=True)
    parser.add_argument("--classifiers", action="store_true", help="also time every classifier (minutes)")
    arguments = parser.parse_args()
    ham, spam = ([m.raw for m in read_messages(paths)] for paths in (arguments.ham, arguments.spam))
    raws, is_spam = ham + spam, np.repeat([False, True], [len(ham), len(spam)])
    messages = [parse(raw) for raw in raws]
    for classes in (2, 5):
        coevolution(classes)
    esdrs(messages, is_spam)
    pipelines = {name: {"preset": name} for name in PRESETS}
    if arguments.classifiers:
        pipelines |= {f"+{kind}": {"classifier.kind": kind} for kind in get_args(ClassifierKind)}
    print("Scoring includes parsing. 1-ROCA% is cross-validated.")
    print(f"{'':15}{'Train, s':>9}{'1-ROCA%':>10}{'Batch, ms':>10}{'Singly, ms':>11}{'Explain, ms':>12}")
    for name, values in pipelines.items():
        serving(name, values, messages, is_spam, raws[:: max(len(raws) // SCORED, 1)])
