"""Starting and stopping a home's daemon."""

import os
import signal
import subprocess
import sys
import time

from synsift.admin.interface import Overrides, call
from synsift.common.errors import SynsiftError
from synsift.common.files import hand_to_folder_owner
from synsift.server.state import OWN_LOG, DaemonState, daemon_state, running_daemons
from synsift.settings import Home

_POLL_SECONDS = 0.05


@call("writes")
def start_daemon(home: Home, overrides: Overrides = None, timeout: float = 60) -> DaemonState:
    """Start a daemon that outlives the caller and logs to `daemon.log` in the home. Wait until it serves."""
    command = [sys.executable, "-P", "-m", "synsift.cli", "serve", f"--home={home.path}"]
    command += [f"--set={key}={value}" for key, value in (overrides or {}).items()]
    log_file = home.path / OWN_LOG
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


@call("writes")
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
