"""Send mail through the proxy while everything around it goes wrong.

    sudo python benchmarks/soak.py CORPUS [--messages 100000] [--connections 50] [--minutes 30]

Workers are killed, the next hop restarts, models are swapped, the disk fills and the settings file flaps.
The home lies on a small tmpfs, and mounting that needs root.

CORPUS holds train/ and test/, each with ham/ and spam/. A client sends a deferred message again, as a
mail server would. The run fails unless every message that got 250 is at the receiver, scored and with
its body unchanged, every label is still stored, and memory stays flat. From the second quarter on, one
worker is never replaced, so that a leak would show.
"""

import argparse
import asyncio
import collections
import contextlib
import itertools
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import uvloop
from loopback import SYNSIFT, Receiver, body_sum, port_of, send, serving, trained_home, unseen_mail, usage

from synsift.server.state import daemon_state
from synsift.store.messages import open_store
from synsift.store.versions import Versions

TROUBLES = 100
DISK_MB = 400
SETTINGS = "[store]\nmax_messages = 200000\n"
FAULT_SECONDS = 1.2  # longer than the daemon waits for a file to stand still
ALLOWED_GROWTH = 1.15


def stored_labels(home):
    with open_store(home.path) as store:
        return sum(store.counts().values())


@contextlib.contextmanager
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "tmpfs", folder], check=True)
        try:
            yield folder
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


class Soak:
    def __init__(self, home, receiver, state, wires, messages):
        self.home, self.receiver, self.state, self.wires = home, receiver, state, wires
        self.messages, self.waiting = messages, itertools.count()
        self.accepted, self.counts, self.memory = [], collections.Counter(), []
        self.labels = stored_labels(home)

    async def client(self):
        """Until the last trouble is over, so that mail meets every one."""
        while self.counts["flap_settings"] < TROUBLES // 5 or len(self.accepted) < self.messages:
            number = next(self.waiting)
            wire = self.wires[number % len(self.wires)]
            while not await send(port_of(self.state.listen[0]), b"%d@example.org" % number, wire):
                self.counts["deferred"] += 1
                await asyncio.sleep(0.1)
            self.accepted.append(number)

    async def make_trouble(self):
        troubles = itertools.cycle(
            [self.kill_worker, self.restart_next_hop, self.swap_model, self.fill_disk, self.flap_settings]
        )
        for step, trouble in zip(range(1, TROUBLES + 1), troubles, strict=False):
            while len(self.accepted) < self.messages * step / (TROUBLES + 1):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            if step <= TROUBLES // 4:
                survivor = psutil.Process(daemon_state(self.home).workers[0])
            self.memory.append((usage(self.state)[1], survivor.memory_full_info().uss / 2**20))
            await trouble()
            self.counts[trouble.__name__] += 1

    async def kill_worker(self):
        for worker in daemon_state(self.home).workers[1:2]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)

    async def restart_next_hop(self):
        self.receiver.stop()
        await asyncio.sleep(0.2)
        await self.receiver.start()

    async def swap_model(self):
        Versions(self.home.models).activate(1 + self.counts["swap_model"] % 2)

    async def fill_disk(self):
        filler = self.home.path.parent / "filler"
        with filler.open("wb") as file:
            until = time.monotonic() + FAULT_SECONDS
            while time.monotonic() < until:  # again and again, since history makes room
                if free := shutil.disk_usage(filler).free:
                    with contextlib.suppress(OSError):
                        os.posix_fallocate(file.fileno(), filler.stat().st_size, free)
                await asyncio.sleep(0.02)
        filler.unlink()

    async def flap_settings(self):
        """Missing, cut inside a key, and cut inside a number, which is valid and so brings new workers."""
        cuts = [None, SETTINGS[:12]] + [SETTINGS[:-4]] * (len(self.memory) < TROUBLES // 5)
        self.home.settings_file.unlink()
        if text := cuts[self.counts["flap_settings"] % len(cuts)]:
            self.home.settings_file.write_text(text)
        await asyncio.sleep(FAULT_SECONDS)
        self.home.settings_file.write_text(SETTINGS)
        await asyncio.sleep(FAULT_SECONDS)

    def report(self):
        sums = [body_sum(wire) for wire in self.wires]
        notes = [self.receiver.received.get(b"%d@example.org" % number) for number in self.accepted]
        found = [(number, *note) for number, note in zip(self.accepted, notes, strict=True) if note]
        quarter = len(self.memory) // 4
        second, last = (
            [round(statistics.median(column)) for column in zip(*samples, strict=True)]
            for samples in (self.memory[quarter : 2 * quarter], self.memory[-quarter:])
        )
        return {
            "accepted": len(self.accepted),
            "lost": len(self.accepted) - len(found),
            "changed": sum(checksum != sums[number % len(sums)] for number, checksum, _ in found),
            "unscored": sum(reason != "model" for *_, reason in found),
            "labels_lost": self.labels - stored_labels(self.home),
            "duplicates": self.receiver.duplicates,
            **self.counts,
            "memory_mb_second_and_last_quarter": [second[0], last[0]],
            "oldest_worker_private_mb": [second[1], last[1]],
        }


async def run(home, options):
    receiver = await Receiver().start()
    with serving(home, receiver, proxy_workers=str(max(2, os.cpu_count())), retrain_enabled="false") as state:
        soak, started = (
            Soak(home, receiver, state, unseen_mail(options.corpus), options.messages),
            time.time(),
        )
        async with asyncio.timeout(60 * options.minutes):
            await asyncio.gather(soak.make_trouble(), *(soak.client() for _ in range(options.connections)))
        return soak.report() | {"seconds": round(time.time() - started)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--messages", type=int, default=100_000, help="at least")
    parser.add_argument("--connections", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=30, help="give up after this long")
    options = parser.parse_args()
    with small_disk() as disk, trained_home(options.corpus, under=disk) as home:
        home.settings_file.write_text(SETTINGS)
        second_model = [*SYNSIFT, "train", f"--home={home.path}", "--set=seed=1"]
        subprocess.run(second_model, stdout=subprocess.DEVNULL, check=True)
        report = uvloop.run(run(home, options))
    print(json.dumps(report))
    earlier, later = report["memory_mb_second_and_last_quarter"]
    if (
        any(report[harm] for harm in ("lost", "changed", "unscored", "labels_lost"))
        or later > ALLOWED_GROWTH * earlier
    ):
        sys.exit("The soak failed.")


if __name__ == "__main__":
    main()
