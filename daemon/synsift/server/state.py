"""Whether a daemon runs on a home, as other processes see it.

Each daemon keeps two files in the home's `run` folder: its state, and a file on which it holds a lock.
The kernel drops that lock however the daemon ends, so a left-over state is never taken for a live one.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from synsift.common.errors import SettingsError
from synsift.common.files import hand_to_folder_owner, replacing
from synsift.settings import Home, Settings, load_settings
from synsift.settings.proxy import MEGABYTE
from synsift.store.locks import create_private

MAX_OWN_LOG = 10 * MEGABYTE
OWN_LOG = "daemon.log"
DEFERRAL = "The next hop deferred a message: "
"""How that complaint starts. Such mail is not in the history, since it comes again."""


@dataclass(frozen=True)
class LoggedError:
    time: float
    text: str


@dataclass(frozen=True)
class DaemonState:
    """Addresses are the ones bound, so a port given as 0 shows its real number."""

    pid: int
    started: float
    listen: tuple[str, ...]
    relay: str
    protocol: str
    spamd: tuple[str, ...]
    metrics: tuple[str, ...]
    workers: tuple[int, ...]
    errors: tuple[LoggedError, ...]
    milter: tuple[str, ...] = ()


def daemon_state(home: Home) -> DaemonState | None:
    """The daemon that runs on this home; of several, the first started."""
    return min(running_daemons(home), key=lambda state: state.started, default=None)


def running_daemons(home: Home) -> list[DaemonState]:
    states = []
    for lock in _run_folder(home).glob("*.lock"):
        with contextlib.suppress(FileNotFoundError):
            if _is_held(lock):
                text = lock.with_suffix(".json").read_bytes()
                states.append(msgspec.json.decode(text, type=DaemonState) if text else _presumed(home, lock))
    return states


def _presumed(home: Home, lock: Path) -> DaemonState:
    """Of a daemon that had no room to write its state."""
    try:
        settings = load_settings(home)
    except SettingsError:
        settings = Settings()
    proxy, started = settings.proxy, lock.stat().st_mtime
    error = LoggedError(started, f"The disk of {home.path} is full. Addresses are as in the settings.")
    pid = int(lock.name.split("-")[1])
    spamd, milter = settings.spamd.listen, settings.milter.listen
    return DaemonState(
        pid, started, proxy.listen, proxy.relay, proxy.protocol, spamd, (), (), (error,), milter
    )


@contextlib.contextmanager
def publishing_state(home: Home) -> Iterator[Callable[[DaemonState], None]]:
    """For the daemon itself: yield the function that makes its state known while the block runs."""
    folder = _run_folder(home)
    folder.mkdir(mode=0o700, exist_ok=True)
    hand_to_folder_owner(folder)
    for left_over in folder.glob("*.json"):
        with contextlib.suppress(FileNotFoundError):
            if not _is_held(left_over.with_suffix(".lock")):
                left_over.unlink()
                left_over.with_suffix(".lock").unlink()
    descriptor, name = tempfile.mkstemp(".lock", f"daemon-{os.getpid()}-", folder)
    lock = Path(name)

    def publish(state: DaemonState) -> None:
        try:
            with replacing(lock.with_suffix(".json")) as file:
                file.write(msgspec.json.encode(state))
        except OSError:
            create_private(lock.with_suffix(".json"))  # an empty file needs no room
            raise

    try:
        hand_to_folder_owner(lock)
        os.lockf(descriptor, os.F_LOCK, 0)  # unlike flock's, this lock does not pass to forked children
        yield publish
    finally:
        lock.with_suffix(".json").unlink(missing_ok=True)
        lock.unlink(missing_ok=True)
        os.close(descriptor)


def trim_own_log(home: Home) -> None:
    """For a daemon that `start_daemon` started: move a full log's lines to `daemon.log.1`.

    The file is copied and emptied, not renamed, because it is the standard error of all the processes.
    """
    log_file, ours = home.path / OWN_LOG, os.fstat(2)
    with contextlib.suppress(OSError):
        if ours.st_size > MAX_OWN_LOG and os.path.samestat(ours, log_file.lstat()):
            with log_file.open("rb") as lines, replacing(log_file.with_suffix(".log.1")) as older:
                try:
                    shutil.copyfileobj(lines, older)
                finally:
                    os.ftruncate(2, 0)  # on a full disk above all


def _run_folder(home: Home) -> Path:
    return home.path / "run"


def _is_held(lock: Path) -> bool:
    with lock.open("rb") as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return True
    return False
