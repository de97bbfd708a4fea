"""The daemon as other processes see it: whether it runs, starting and stopping it, and its next hop.

Each daemon keeps two files in the home's `run` folder: its state, and a file on which it holds a lock.
The kernel drops that lock however the daemon ends, so a left-over state is never taken for a live one.
"""

import contextlib
import os
import shutil
import signal
import smtplib
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from synsift.errors import SynsiftError
from synsift.files import hand_to_folder_owner, replacing
from synsift.settings import Home, Settings
from synsift.settings.addresses import Address, parse_address
from synsift.settings.serving import MEGABYTE, ProxySettings
from synsift.text import printable

MAX_OWN_LOG = 10 * MEGABYTE
_OWN_LOG = "daemon.log"
_POLL_SECONDS = 0.05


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


@dataclass(frozen=True)
class NextHopProbe:
    reachable: bool
    detail: str
    """The next hop's greeting, or why there was none."""
    extensions: tuple[str, ...] = ()


def daemon_state(home: Home) -> DaemonState | None:
    """The daemon that runs on this home; of several, the first started."""
    return min(running_daemons(home), key=lambda state: state.started, default=None)


def running_daemons(home: Home) -> list[DaemonState]:
    states = []
    for lock in _run_folder(home).glob("*.lock"):
        with contextlib.suppress(FileNotFoundError):
            if _is_held(lock):
                states.append(msgspec.json.decode(lock.with_suffix(".json").read_bytes(), type=DaemonState))
    return states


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
    descriptor, name = tempfile.mkstemp(".lock", "daemon-", folder)
    lock = Path(name)

    def publish(state: DaemonState) -> None:
        with replacing(lock.with_suffix(".json")) as file:
            file.write(msgspec.json.encode(state))

    try:
        hand_to_folder_owner(lock)
        os.lockf(descriptor, os.F_LOCK, 0)  # unlike flock's, this lock does not pass to forked children
        yield publish
    finally:
        lock.with_suffix(".json").unlink(missing_ok=True)
        lock.unlink(missing_ok=True)
        os.close(descriptor)


def start_daemon(home: Home, overrides: Mapping[str, str] | None = None, timeout: float = 60) -> DaemonState:
    """Start a daemon that outlives the caller and logs to `daemon.log` in the home. Wait until it serves."""
    command = [sys.executable, "-P", "-m", "synsift.cli", "serve", f"--home={home.path}"]
    command += [f"--set={key}={value}" for key, value in (overrides or {}).items()]
    log_file = home.path / _OWN_LOG
    with open(log_file, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
        hand_to_folder_owner(log_file)
        start = log.tell()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        deadline = time.monotonic() + timeout
        while process.poll() is None:
            for state in running_daemons(home):
                if state.pid == process.pid:
                    return state
            if time.monotonic() > deadline:
                process.kill()
                process.wait()
                raise SynsiftError(f"The daemon did not start within {timeout:g} s. See {log_file}.")
            time.sleep(_POLL_SECONDS)
        log.seek(start)
        said = log.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("Error: ")
    raise SynsiftError(f"The daemon did not start. {said}")


def trim_own_log(home: Home) -> None:
    """For a daemon that `start_daemon` started: move a full log's lines to `daemon.log.1`.

    The file is copied and emptied, not renamed, because it is the standard error of all the processes.
    """
    log_file, ours = home.path / _OWN_LOG, os.fstat(2)
    with contextlib.suppress(OSError):
        if ours.st_size > MAX_OWN_LOG and os.path.samestat(ours, log_file.lstat()):
            with log_file.open("rb") as lines, replacing(log_file.with_suffix(".log.1")) as older:
                try:
                    shutil.copyfileobj(lines, older)
                finally:
                    os.ftruncate(2, 0)  # on a full disk above all


def stop_daemon(home: Home, timeout: float = 60) -> bool:
    """Ask the home's daemon to finish its mail and end, and wait for that. False if none was running."""
    if (state := daemon_state(home)) is None:
        return False
    try:
        os.kill(state.pid, signal.SIGTERM)
    except (PermissionError, ProcessLookupError) as error:
        raise SynsiftError(
            f"Cannot signal the daemon (process {state.pid}): {error.strerror}. "
            "Stop it where it was started, for instance with `sudo systemctl stop synsift`."
        ) from error
    deadline = time.monotonic() + timeout
    while any(running.pid == state.pid for running in running_daemons(home)):
        if time.monotonic() > deadline:
            raise SynsiftError(
                f"The daemon (process {state.pid}) is still finishing mail. Try again shortly."
            )
        time.sleep(_POLL_SECONDS)
    return True


def probe_next_hop(settings: Settings, timeout: float = 5) -> NextHopProbe:
    """Greet the next hop as the proxy would, STARTTLS included, and send no mail."""
    proxy = settings.proxy
    try:
        with _greeted(parse_address(proxy.relay), proxy.protocol, timeout) as (client, greeting):
            if context := relay_tls_context(proxy):
                client._host = relay_tls_name(proxy)  # type: ignore[attr-defined]
                client.starttls(context=context)
                client.ehlo_or_helo_if_needed()
            return NextHopProbe(True, greeting, tuple(name.upper() for name in client.esmtp_features))
    except (OSError, SynsiftError) as error:
        return NextHopProbe(False, _described(error))


def send_test_message(
    address: str,
    raw: bytes,
    sender: str = "sender@example.org",
    recipient: str = "recipient@example.org",
    protocol: str = "smtp",
    timeout: float = 60,
) -> str:
    """Send one message to a proxy, which passes it to its next hop. Return the reply to its last line."""
    try:
        with _greeted(parse_address(address), protocol, timeout) as (client, _):
            code, text = client.mail(sender)
            if code == 250:
                code, text = client.rcpt(recipient)
            if code in (250, 251):
                code, text = client.data(b"".join(line + b"\r\n" for line in raw.splitlines()))
            if code != 250:
                raise smtplib.SMTPResponseException(code, text)
            return _reply_text(code, text)
    except OSError as error:
        raise SynsiftError(f"{address} did not take the message: {_described(error)}") from error


def relay_tls_context(proxy: ProxySettings) -> ssl.SSLContext | None:
    if not proxy.relay_tls:
        return None
    try:
        return ssl.create_default_context(cafile=proxy.relay_tls_ca or None)
    except OSError as error:
        raise SynsiftError(
            f"Cannot use proxy.relay_tls_ca, {proxy.relay_tls_ca}: {error.strerror}. Name a PEM file."
        ) from error


def relay_tls_name(proxy: ProxySettings) -> str:
    return proxy.relay_tls_name or parse_address(proxy.relay).host


def own_hostname(proxy: ProxySettings) -> str:
    return proxy.hostname or socket.gethostname()


@contextlib.contextmanager
def _greeted(address: Address, protocol: str, timeout: float) -> Iterator[tuple[smtplib.SMTP, str]]:
    # Of the standard clients only LMTP's knows Unix sockets, and it differs in nothing else but its verb.
    client = smtplib.LMTP(local_hostname=socket.gethostname(), timeout=timeout)
    client.ehlo_msg = "lhlo" if protocol == "lmtp" else "ehlo"
    with contextlib.closing(client):
        code, text = client.connect(address.path or address.host, address.port)
        if code != 220:
            raise smtplib.SMTPConnectError(code, text)
        client.ehlo_or_helo_if_needed()
        yield client, _reply_text(code, text)
        with contextlib.suppress(OSError):
            client.quit()


def _reply_text(code: int, text: bytes | str) -> str:
    return printable(f"{code} {text if isinstance(text, str) else text.decode(errors='replace')}")


def _described(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPResponseException):
        return _reply_text(error.smtp_code, error.smtp_error)
    return printable(getattr(error, "strerror", None) or str(error))


def _run_folder(home: Home) -> Path:
    return home.path / "run"


def _is_held(lock: Path) -> bool:
    with lock.open("rb") as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return True
    return False
