"""What each view, e-SDRS and the two-sided fit add to the default model, as a table of 1−ROCA%.

    python benchmarks/ablation.py CORPUS... [--draws 10]

CORPUS holds train/ and test/, each with ham/ and spam/. Each variant is trained on all of train/, and on
seeded draws of 25 ham and 25 spam from it, whose mean is given. "No headers" leaves the header views and
identity out; the subject still counts as text. Passages and hidden text are not read.
"""

import argparse
from pathlib import Path

import numpy as np

from synsift.features import Extractor
from synsift.features import views as table
from synsift.features.identity_table import table_in
from synsift.mail import parse
from synsift.mail.mailboxes import read_messages
from synsift.scoring.prior import Prior
from synsift.settings import PipelineSettings, settings_from
from synsift.training import fit_pipeline
from synsift.training.figures import roc_error
from synsift.training.sides import margins_given

VIEWS = [*(view.name for view in table.VIEWS), "identity"]
HEADER_VIEWS = [view.name for view in table.VIEWS if view.side == "headers"] + ["identity"]
FEW = 25
UNREDUCED = {"reduction.method": "none"}
VARIANTS = {
    "Default": (VIEWS, {}),
    "Synsets without e-SDRS": (VIEWS, UNREDUCED),
    "One classifier for both sides": (VIEWS, {"classifier.two_sided": False}),
    **{f"Without `{view}`": (set(VIEWS) - {view}, {}) for view in VIEWS},
    "`concepts` alone": ({"concepts"}, {}),
    "`concepts` alone, without e-SDRS": ({"concepts"}, UNREDUCED),
    "`words` alone": ({"words"}, {}),
}


def load(folder):
    ham, spam = ([parse(one.raw) for one in read_messages([folder / label])] for label in ("ham", "spam"))
    return Extractor(PipelineSettings()).count(ham + spam).matrix(), np.arange(len(ham + spam)) >= len(ham)


def limited_to(views, X):
    X = X.copy()
    X.data *= np.repeat([view in views for view in VIEWS], np.diff([*table.VIEW_EDGES, table.WIDTH]))[
        X.indices
    ]
    X.eliminate_zeros()
    return X


def figures(train, test, views, changes, draws):
    """With few messages, and with all."""
    (X, y), (unseen, truth) = ((limited_to(views, X), y) for X, y in (train, test))
    settings = settings_from(changes).pipeline

    def error(rows):
        fitted = fit_pipeline(X[rows], y[rows], settings)
        standing = Prior.taught(table_in(X[rows]), y[rows]).standing(table_in(unseen))
        margins, _ = margins_given(standing, fitted["classify"], fitted[:-1].transform(unseen))
        return roc_error(truth, margins + standing.margins)

    def draw(seed):
        random = np.random.default_rng(seed)
        return np.concatenate([random.choice(np.flatnonzero(y == label), FEW, False) for label in (0, 1)])

    return f"{np.mean([error(draw(seed)) for seed in range(draws)]):.2f}", f"{error(np.arange(len(y))):.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", metavar="CORPUS", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=10)
    options = parser.parse_args()
    for corpus in options.corpora:
        train, test = load(corpus / "train"), load(corpus / "test")
        print(f"\n| {corpus.name} | 25 + 25 | All | No headers, 25 + 25 | No headers, all |")
        print("|---|--:|--:|--:|--:|")
        for name, (views, changes) in VARIANTS.items():
            headless = set(views) - set(HEADER_VIEWS)
            cells = [*figures(train, test, views, changes, options.draws)]
            is_about_headers = (
                0 < len(set(views) & set(HEADER_VIEWS)) < len(HEADER_VIEWS)
                or "classifier.two_sided" in changes
            )
            if headless == set(views):
                cells = ["", "", *cells]
            else:
                cells += (
                    ["", ""] if is_about_headers else figures(train, test, headless, changes, options.draws)
                )
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
