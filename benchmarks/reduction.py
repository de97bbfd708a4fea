"""What e-SDRS costs where it shows most: in the default pipeline, on concepts alone.

    python benchmarks/reduction.py CORPUS... [--validate]

CORPUS holds train/ and test/, each with ham/ and spam/. For seeded draws of 25 + 25 and for all the mail,
a row gives 1−ROCA% without e-SDRS. Then come the default's e-SDRS and the paper's: the ratio of their error
to that, and the share of the concept features that they remove. --validate leaves test/ unread and
cross-validates within train/, which is the way to choose anything.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.model_selection import RepeatedKFold

from synsift.features import Extractor
from synsift.mail import parse
from synsift.mail.mailboxes import read_messages
from synsift.methods.classifiers import margins
from synsift.settings import settings_from
from synsift.settings.presets import PAPERS_ESDRS
from synsift.training import fit_pipeline
from synsift.training.figures import roc_error

FEW, DRAWS = 25, 15
PIPELINES = [
    settings_from({"features.views": ["concepts"]} | changes).pipeline
    for changes in ({"reduction.method": "none"}, {}, PAPERS_ESDRS | {"esdrs.unseen": "ancestor"})
]


def load(folder):
    ham, spam = ([parse(one.raw) for one in read_messages([folder / label])] for label in ("ham", "spam"))
    return Extractor(PIPELINES[0]).count(ham + spam).matrix(), np.arange(len(ham + spam)) >= len(ham)


def drawn(X, y, seed):
    random = np.random.default_rng(seed)
    rows = np.concatenate([random.choice(np.flatnonzero(y == label), FEW, False) for label in (0, 1)])
    return X[rows], y[rows]


def measured(pipeline, train, test):
    fitted = fit_pipeline(*train, pipeline)
    return roc_error(test[1], margins(fitted, test[0])), fitted["represent"].n_concepts_


def cells(splits):
    plain, *reduced = (np.mean([measured(one, *split) for split in splits], axis=0) for one in PIPELINES)
    return [f"{plain[0]:.3g}", *(f"{error:.2f} ({1 - kept:.0%})" for error, kept in reduced / plain)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", metavar="CORPUS", type=Path, nargs="+")
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()
    print("| Corpus | Unreduced, 25 + 25 | Default | The paper's | Unreduced, all | Default | The paper's |")
    print(f"|---{'|--:' * 6}|")
    for corpus in options.corpora:
        X, y = load(corpus / "train")
        if options.validate:
            folds = RepeatedKFold(n_splits=3, n_repeats=5, random_state=0).split(y)
            whole = [((X[train], y[train]), (X[held], y[held])) for train, held in folds]
        else:
            whole = [((X, y), load(corpus / "test"))]
        few = [(drawn(*train, seed), test) for seed, (train, test) in enumerate((whole * DRAWS)[:DRAWS])]
        print(f"| {corpus.name} | {' | '.join(cells(few) + cells(whole))} |", flush=True)


if __name__ == "__main__":
    main()
