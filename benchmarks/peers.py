"""Synsift beside bogofilter, rspamd and SpamAssassin, on one corpus in one run.

    sudo python benchmarks/peers.py CORPUS... [--filters synsift bogofilter rspamd spamassassin]

CORPUS holds train/ and test/, each with ham/ and spam/ and a file for each message. It needs Debian's
bogofilter, rspamd, redis-server, spamassassin, spamd and iproute2, and runs in a network namespace of
its own that has only loopback. It prints a JSON line for each filter, then Synsift's ratios to the peers.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from contenders import CONTENDERS

from synsift.training.figures import missed_at_ham_rate, roc_error

# Our figure, the peer, and its figure.
RATIOS = {
    "proxy CPU / rspamd's scan": ("proxy_cpu_ms", "rspamd", "server_cpu_ms"),
    "milter CPU / rspamd's scan": ("milter_cpu_ms", "rspamd", "server_cpu_ms"),
    "spamd CPU / rspamd's scan": ("server_cpu_ms", "rspamd", "server_cpu_ms"),
    "memory / rspamd's": ("memory_mb", "rspamd", "memory_mb"),
    "training CPU / rspamd's": ("train_cpu_seconds", "rspamd", "train_cpu_seconds"),
    "classify rate / bogofilter's": ("batch_per_second", "bogofilter", "batch_per_second"),
    "classify CPU / bogofilter's": ("batch_cpu_ms", "bogofilter", "batch_cpu_ms"),
    "1-ROCA / bogofilter's": ("1-roca%", "bogofilter", "1-roca%"),
}


def measure(name, corpus):
    files = sorted((corpus / "test").glob("*/*"), key=lambda file: file.name)
    is_spam = np.array([file.parent.name == "spam" for file in files])
    with tempfile.TemporaryDirectory() as folder:
        scores, threshold, costs = CONTENDERS[name](corpus, files, Path(folder))
    flagged = np.array(scores) >= threshold
    return {
        "ham_flagged": int((flagged & ~is_spam).sum()),
        "spam_missed": int((~flagged & is_spam).sum()),
        "1-roca%": round(roc_error(is_spam, scores), 4),
        "missed_at_0.1%": missed_at_ham_rate(is_spam, scores),
        **{key: round(value, 3) for key, value in costs.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", metavar="CORPUS", type=Path, nargs="+")
    parser.add_argument("--filters", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        sys.exit(subprocess.call(["unshare", "--net", sys.executable, *sys.argv, "--isolated"]))
    if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]:
        sys.exit("The peers would reach the network from here. Leave out --isolated.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for corpus in options.corpora:
        results = {}
        for name in options.filters:
            results[name] = measure(name, corpus.resolve())
            print(json.dumps({"corpus": corpus.name, "filter": name} | results[name]), flush=True)
        ratios = {
            title: round(results["synsift"][ours] / results[peer][theirs], 3)
            for title, (ours, peer, theirs) in RATIOS.items()
            if {"synsift", peer} <= results.keys() and results[peer][theirs]
        }
        print(json.dumps({"corpus": corpus.name, "ratios": ratios}), flush=True)


if __name__ == "__main__":
    main()
