import os
import signal
import subprocess
import sys

import psutil
import pytest

from synsift.common import parallel
from synsift.common.parallel import parallel_map

ENDLESS = """
import itertools, time
from synsift.common import parallel
parallel.usable_cores = lambda: 2
try:
    for number, _ in enumerate(parallel.parallel_map(time.sleep, itertools.repeat(0.01))):
        if number == 4:
            print(flush=True)
except KeyboardInterrupt:
    pass
"""


def test_results_come_in_order_from_other_processes(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    numbers, processes = zip(*parallel_map(lambda number: (number, os.getpid()), range(50)), strict=True)
    assert numbers == tuple(range(50))
    assert os.getpid() not in processes


def test_little_work_starts_no_process():
    assert list(parallel_map(lambda _: os.getpid(), "ab")) == [os.getpid()] * 2


@pytest.mark.parametrize(
    "end", [lambda pid: os.kill(pid, signal.SIGKILL), lambda pid: os.killpg(pid, signal.SIGINT)]
)
def test_workers_end_quietly_with_their_parent(end):
    parent = subprocess.Popen(
        [sys.executable, "-c", ENDLESS],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        process_group=0,
    )
    parent.stdout.readline()
    assert len(psutil.Process(parent.pid).children()) == 2
    end(parent.pid)
    # The pipes close only once the workers, which share them, have gone too.
    assert parent.communicate(timeout=30) == (b"", b"")
