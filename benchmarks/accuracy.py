"""The default model's accuracy, plain and under camouflage: the worst of several seeds, as a table.

    python benchmarks/accuracy.py CORPUS... [--seeds 5] [--camouflage 500] [--validate]

CORPUS holds train/ and test/, each with ham/ and spam/. A seed draws the folds that place the threshold.
Camouflage is put on a sample of all the test spam, caught or not, in the forms of disguises.py.
With --validate, the last quarter of train/ stands in for test/.
"""

import argparse
from pathlib import Path

import numpy as np
from disguises import CAMOUFLAGE, can_write, load, long_enough, mixed, rng, served

from synsift.mail import parse
from synsift.mail.verdict import SPAM_POINTS
from synsift.training.figures import roc_error


def span(counts):
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"


def row(corpus, options):
    training, testing = load(corpus, options.validate)
    unseen = [parse(raw) for raw in testing["ham"] + testing["spam"]]
    truth = np.arange(len(unseen)) >= len(testing["ham"])
    models = served(training, options.seeds)
    points = np.array([model.points(unseen) for model in models])
    wrong = (points >= SPAM_POINTS) != truth
    cells = [
        corpus.name,
        f"{max(roc_error(truth, each) for each in points):.3g}",
        *(f"{span(wrong[:, members].sum(axis=1))} of {members.sum():,}" for members in (~truth, truth)),
    ]
    if options.camouflage:
        rng.seed(0)
        writable = list(filter(can_write, testing["spam"]))
        spam = rng.sample(writable, min(options.camouflage, len(writable)))
        ham = long_enough(training["ham"])
        for disguise in CAMOUFLAGE.values():
            disguised = [parse(raw) for raw in mixed(spam, disguise, ham)]
            cells.append(f"{min(np.mean(model.points(disguised) >= SPAM_POINTS) for model in models):.1%}")
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", metavar="CORPUS", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--camouflage", type=int, default=500, help="spam to disguise; 0 for none")
    parser.add_argument("--validate", action="store_true", help="leave test/ alone")
    options = parser.parse_args()
    headings = ["Corpus", "1−ROCA%", "Ham flagged", "Spam missed"]
    headings += [f"Caught with {name}" for name in CAMOUFLAGE if options.camouflage]
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for corpus in options.corpora:
        print(f"| {' | '.join(row(corpus, options))} |", flush=True)


if __name__ == "__main__":
    main()
