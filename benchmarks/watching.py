"""What a change in a large watched folder costs the retrainer, in CPU time and bytes read.

    python benchmarks/watching.py CORPUS [--files 100000] [--megabytes 200] [--copies 1000 4000]

CORPUS holds train/ham. The Maildir is an inbox of mail that the filter has passed. Rebuilds are off.
"""

import argparse
import contextlib
import io
import statistics
import tempfile
import threading
import time
from pathlib import Path

from mixing import mixed

from synsift.learning.folders import reconcile
from synsift.mail.headers import tag
from synsift.mail.mailboxes import read_messages, write_mbox
from synsift.mail.verdict import Verdict
from synsift.retrainer.loop import Retrainer
from synsift.settings import Home, load_settings

REPEATS = 7
PAUSE_SECONDS = 2


def cost(action):
    """CPU milliseconds and kilobytes read, of this whole process."""

    def spent():
        return time.process_time() * 1000, int(Path("/proc/self/io").read_text().split()[1]) / 1000

    before = spent()
    action()
    return [after - earlier for after, earlier in zip(spent(), before, strict=True)]


def show(name, cpu, read):
    print(f"{name:<52}{cpu:9.1f} ms {read:10,.0f} KB read", flush=True)


@contextlib.contextmanager
def watching(scratch, path):
    """Yields a function that shows the median cost of a change, less that of as long a time of rest."""
    home = Home.open(scratch / f"home-{path.name}")
    changes = {"watch.ham": [str(path)], "watch.rescan_seconds": 86400, "retrain.enabled": False}
    settings = load_settings(home, changes)
    show(f"{path.name}: the first look", *cost(lambda: reconcile(home, settings, settle_seconds=0)))
    show("  a rescan", *cost(lambda: reconcile(home, settings)))
    retrainer = Retrainer(home, settings)
    (thread := threading.Thread(target=retrainer.run)).start()

    def measure(name, change):
        runs = [cost(lambda n=n: (change(n), time.sleep(PAUSE_SECONDS))) for n in range(REPEATS)]
        show(f"  {name}", *(statistics.median(run[n] for run in runs) - rest[n] for n in (0, 1)))

    try:
        while (rest := cost(lambda: time.sleep(PAUSE_SECONDS)))[0] > 20:
            pass
        show(f"  {PAUSE_SECONDS} s of rest", *rest)
        yield measure
    finally:
        retrainer.stop()
        thread.join()
    show("  the next rescan", *cost(lambda: reconcile(home, settings)))


def passed(raw):
    return tag(raw, Verdict("ham", 0, 5))


def maildir(scratch, raws, files):
    box = scratch / "Maildir"
    for part in ("cur", "new", "tmp"):
        (box / part).mkdir(parents=True)
    for number, raw in enumerate(mixed(raws, files)):
        (box / f"cur/{number}.old:2,S").write_bytes(passed(raw))
    new = list(mixed(raws, 2 * REPEATS, seed=1))

    def deliver(name, raw):
        (box / "tmp" / name).write_bytes(raw)
        (box / "tmp" / name).rename(box / "new" / name)

    with watching(scratch, box) as measure:
        measure("a delivery", lambda n: deliver(f"{n}.a", passed(new.pop())))
        measure("one that teaches", lambda n: deliver(f"{n}.b", new.pop()))
        measure("marking one read", lambda n: (box / f"new/{n}.a").rename(box / f"cur/{n}.a:2,S"))
        measure("deleting one", lambda n: (box / f"cur/{n}.a:2,S").unlink())


def mbox(scratch, raws, megabytes):
    box, messages = scratch / "mbox", map(passed, mixed(raws, 10**9))

    def append(_):
        write_mbox(entry := io.BytesIO(), [next(messages)])
        with box.open("ab") as file:
            file.write(entry.getvalue())

    with box.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            write_mbox(file, [next(messages)])
    with watching(scratch, box) as measure:
        measure("an append", append)


def copies(scratch, raw, count):
    home = Home.open(scratch / f"home-{count}")
    for number in range(count):
        (home.spam / f"{number}.eml").write_bytes(raw)
    settings = load_settings(home)
    show(f"{count:,} copies in the home's spam/", *cost(lambda: reconcile(home, settings, settle_seconds=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--copies", type=int, nargs="*", default=[1000, 4000])
    arguments = parser.parse_args()
    ham = [raw for _, raw in read_messages([arguments.corpus / "train/ham"])]
    with tempfile.TemporaryDirectory() as folder:
        for number in arguments.copies:
            copies(Path(folder), ham[0], number)
        mbox(Path(folder), ham, arguments.megabytes)
        maildir(Path(folder), ham, arguments.files)
