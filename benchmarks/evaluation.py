"""Times `synsift evaluate` on its two grid studies, and measures its memory on a large corpus.

    python benchmarks/evaluation.py --md-rs SPAMASSASSIN --ifs BBC_NEWS --large SPAMASSASSIN

`--large` repeats a corpus's mail, each copy with a subject of its own, until there are `--messages`.
Memory is the peak of the summed proportional set sizes of the command and its workers (Linux).
"""

import argparse
import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from synsift.mail.fields import header_start
from synsift.mail.mailboxes import read_messages, write_mbox


def measure(name: str, *arguments: str | Path) -> None:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as output:
        command = [sys.executable, "-m", "synsift.cli", "evaluate", "--json", "--home", home, *arguments]
        before, started, peak = os.times(), time.monotonic(), 0
        process = psutil.Popen(command, stdout=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            time.sleep(0.2)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        seconds, after = time.monotonic() - started, os.times()
        output.seek(0)
        runs = [json.loads(line) for line in output]
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(
        f"{name}: {len(runs)} runs on {runs[0]['messages']:,} messages in {seconds:.1f} s, "
        f"{cpu:.1f} s of CPU, {peak / 2**20:,.0f} MB"
    )


def enlarge(corpus: Path, folder: Path, messages: int) -> None:
    mail = {label: [raw for _, raw in read_messages(corpus.glob(f"**/{label}"))] for label in ("ham", "spam")}
    for label, raws in mail.items():
        count = round(messages * len(raws) / sum(map(len, mail.values())))
        copies = (
            b"Subject: copy %d\n%b"
            % (number, raw[header_start(raw) :].replace(b"\nSubject:", b"\nTopic:", 1))
            for number, raw in zip(range(count), itertools.cycle(raws))
        )
        with (folder / f"{label}.mbox").open("wb") as file:
            write_mbox(file, copies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for option in ("--md-rs", "--ifs", "--large"):
        parser.add_argument(option, type=Path, metavar="CORPUS")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--preset", default="default", help="The pipeline for --large.")
    options = parser.parse_args()
    if options.md_rs:
        measure("MD × RS", options.md_rs, "--study", "md-rs")
    if options.ifs:
        measure("IFS measures", options.ifs, "--study", "ifs")
    if options.large:
        with tempfile.TemporaryDirectory() as folder:
            enlarge(options.large, Path(folder), options.messages)
            measure("Large corpus", folder, "--preset", options.preset)


if __name__ == "__main__":
    main()
