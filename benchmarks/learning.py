"""Time the commands that teach and report, and a correction's way to a live verdict, at several store sizes.

    python benchmarks/learning.py CORPUS [--sizes 100 10000 100000] [--preset NAME] [--live]

CORPUS holds train/ and test/, each with ham/ and spam/. The store is filled with distinct mixtures of train/,
and the history with as many entries. Live verdicts are read from `synsift serve` over SMTP. With --live, the
daemon gets a lesson a minute from one rebuild to the next, which takes a quarter of an hour at 50,000.
"""

import argparse
import contextlib
import itertools
import smtplib
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from aiosmtpd.controller import Controller
from mixing import mixed

from synsift.admin.daemon import start_daemon, stop_daemon
from synsift.learning.teaching import record
from synsift.mail.fields import header_start
from synsift.mail.headers import our_verdict
from synsift.mail.mailboxes import RawMessage, read_messages, write_mbox
from synsift.mail.verdict import Verdict
from synsift.settings import Home, Settings
from synsift.store.history import HistoryEntry, open_history
from synsift.store.messages import open_store
from synsift.store.versions import Versions

SYNSIFT = [sys.executable, "-m", "synsift.cli"]
# A child's peak memory starts from its parent's, so a small process stands between.
TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""
CORRECTIONS = 5
PATIENCE_SECONDS = 60


def renamed(raw, name):
    """Another message with the same content."""
    return b"Message-ID: <%s@example.org>\n%s" % (
        name.encode(),
        raw[header_start(raw) :].replace(b"essage-I", b"essage-X"),
    )


def repeated(raws, count):
    return (renamed(raw, str(n)) for n, raw in enumerate(itertools.islice(itertools.cycle(raws), count)))


def run(home, *words):
    """Wall seconds, CPU seconds and the largest process's peak megabytes."""
    command = [sys.executable, "-c", TIMER, *SYNSIFT, *map(str, words), f"--home={home.path}"]
    return [float(figure) for figure in subprocess.check_output(command).split()]


def show(name, *runs):
    wall, cpu, memory = map(statistics.median, zip(*runs, strict=True))
    print(f"  {name:<34}{wall:8.2f} s wall {cpu:8.2f} s CPU {memory:7.0f} MB", flush=True)


def fill_history(home, raws, count):
    entries = (
        HistoryEntry(
            time.time(), f"role{n}@example.org", ["user@example.org"], f"Q{n}", f"Note {n}",
            Verdict("ham" if n % 20 else "unsure", 1, 5), raw,
        )
        for n, raw in enumerate(repeated(raws, count))
    )  # fmt: skip
    with open_history(home.path, create=True) as history:
        while batch := list(itertools.islice(entries, 1000)):
            history.add(batch, Settings().history)


class NextHop:
    verdict = None

    async def handle_DATA(self, server, session, envelope):
        self.verdict = our_verdict(envelope.original_content)
        return "250 OK"


@contextlib.contextmanager
def serving(home):
    """Yields the daemon's process, and a function from a message to its live verdict."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    next_hop = NextHop()
    server = Controller(next_hop, "127.0.0.1", port)
    server.start()
    state = start_daemon(home, {"proxy.listen": "127.0.0.1:0", "proxy.relay": f"127.0.0.1:{port}"})

    def verdict(raw):
        with smtplib.SMTP(state.listen[0], local_hostname="client.example.org") as client:
            client.sendmail("sender@example.org", "user@example.org", b"\r\n".join(raw.splitlines()))
        return next_hop.verdict

    try:
        yield psutil.Process(state.pid), verdict
    finally:
        stop_daemon(home)
        server.stop()


def time_corrections(home, ham):
    def by_learn(raw):
        subprocess.run(
            [*SYNSIFT, "learn", "--spam", f"--home={home.path}"], input=raw, capture_output=True, check=True
        )

    def by_folder(raw):
        (home.spam / f"{time.time_ns()}.eml").write_bytes(raw)

    with serving(home) as (_, verdict):
        fitting = (raw for raw in ham if max(map(len, raw.splitlines())) < 900 and verdict(raw) == "ham")
        for way in (by_learn, by_folder):
            seconds = []
            for raw in itertools.islice(fitting, CORRECTIONS):
                start = time.perf_counter()
                way(raw)
                while (
                    verdict(renamed(raw, "copy")) != "spam" and time.perf_counter() - start < PATIENCE_SECONDS
                ):
                    time.sleep(0.05)
                seconds.append(time.perf_counter() - start)
            name = f"near copy flips, {way.__name__}"
            print(
                f"  {name:<34}{statistics.median(seconds):8.2f} s wall, at worst {max(seconds):.2f} s",
                flush=True,
            )


def time_live(home, ham, scratch):
    """With the table of corrections full, and a history for the sender of every stored message."""
    lessons = (raw for raw in mixed(ham, 10**6, seed=2) if max(map(len, raw.splitlines())) < 900)
    with open_store(home.path) as store, store.writing():
        for raw in itertools.islice(lessons, Settings().store.near_copies):
            record(store, RawMessage("", raw), "ham", "learn", picked=True)
        store.db.execute("UPDATE senders SET sender = id / 3, is_verified = 1")
    run(home, "train")
    versions, learning = Versions(home.models), []
    with serving(home) as (daemon, verdict):

        def spent():
            family = [one.cpu_times() for one in (daemon, *daemon.children(recursive=True))]
            return sum(sum(times[:4]) for times in family)

        time.sleep(30)
        minutes, daemon_seconds = 1, 0
        start, before, first = time.monotonic(), spent(), versions.active_number()
        for minute in itertools.count(1):
            (scratch / "lesson.eml").write_bytes(raw := next(lessons))
            learning.append(run(home, "learn", "--ham", scratch / "lesson.eml"))
            verdict(raw)
            time.sleep((start - time.monotonic()) % 60)
            # The minute in which a second rebuild starts belongs to the next cycle.
            if versions.active_number() + bool(versions.running_step()) > first + 1:
                break
            minutes, daemon_seconds = minute, spent() - before
            print(f"  minute {minute}: the daemon has spent {daemon_seconds:.1f} s", file=sys.stderr)
    seconds = daemon_seconds + sum(cpu for _, cpu, _ in learning[:minutes])
    show("learn, on a live site", *learning)
    print(
        f"  a lesson a minute, for {minutes} min: {seconds:.1f} s CPU, {seconds / minutes / 60:.1%} of a core"
    )


def measure(train, ham, size, preset, live, scratch):
    print(f"{size:,} messages")
    home = Home.open(scratch / "home")
    for label, raws in train.items():
        with (scratch / label).open("wb") as file:
            write_mbox(
                file, mixed(raws, round(size * len(raws) / sum(map(len, train.values()))), label == "spam")
            )
    show(
        "train", run(home, "train", "--ham", scratch / "ham", "--spam", scratch / "spam", "--preset", preset)
    )
    show("train, features cached", run(home, "train"))
    if live:
        time_live(home, ham, scratch)
        return
    fill_history(home, ham, size)
    files = [scratch / f"{number}.eml" for number in range(CORRECTIONS)]
    for file, raw in zip(files, ham[::-1], strict=False):
        file.write_bytes(raw)
    for action in ("--ham", "--forget"):
        show(f"learn {action}", *(run(home, "learn", action, file) for file in files))
    for words in ("status", "history", "history absent", "history --ham 1", "review", "models"):
        show(words, *(run(home, *words.split()) for _ in range(3)))
    show("models rollback", run(home, "models", "rollback"))
    show("models release", run(home, "models", "release"))
    show("export", run(home, "export", scratch / "export"))
    time_corrections(home, ham)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument("--preset", default="default")
    parser.add_argument("--live", action="store_true")
    arguments = parser.parse_args()

    def read(*parts):
        return [raw for _, raw in read_messages([arguments.corpus.joinpath(*parts)])]

    training_set, test_ham = {label: read("train", label) for label in ("ham", "spam")}, read("test", "ham")
    for messages in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(training_set, test_ham, messages, arguments.preset, arguments.live, Path(folder))
