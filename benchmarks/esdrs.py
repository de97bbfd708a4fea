"""CPU time of fitting e-SDRS, alone and among the default model's other columns.

python benchmarks/esdrs.py --ham PATH --spam PATH [--copies 25]
"""

import argparse
import time

import numpy as np
from scipy import sparse

from synsift.esdrs import ESDRS
from synsift.features import Extractor
from synsift.lexicon import SYNSETS, load_lexicon
from synsift.mail import parse
from synsift.mail.mailboxes import read_messages
from synsift.settings import PipelineSettings

RUNS = 5


def report(title, X, is_spam, md=3):
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        reducer = ESDRS(load_lexicon().parents, md).fit(X, is_spam)
        times.append(time.process_time() - start)
    seen = len(np.unique(X.indices[X.indices < SYNSETS]))
    print(
        f"{title}, MD {md}: {X.shape[0]:,} messages, {X.nnz:,} values, {seen:,} synsets to "
        f"{len(reducer.group_roots_):,} groups in {min(times):.3f} s (best of {RUNS})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ham", action="append", required=True)
    parser.add_argument("--spam", action="append", required=True)
    parser.add_argument("--copies", type=int, default=25, help="repeats of the corpus in the large run")
    arguments = parser.parse_args()
    ham, spam = ([parse(m.raw) for m in read_messages(paths)] for paths in (arguments.ham, arguments.spam))
    X = Extractor(PipelineSettings()).count(ham + spam).matrix()
    is_spam = np.repeat([False, True], [len(ham), len(spam)])
    synsets = X[:, :SYNSETS]
    report("All views", X, is_spam)
    for md in (2, 3, 4, 8):
        report("Synsets", synsets, is_spam, md)
    report("Repeated", sparse.vstack([synsets] * arguments.copies), np.tile(is_spam, arguments.copies))
