"""Keeping an eye on a home for a window that stays open, and standing in for a daemon that is not there."""

import dataclasses
import functools
import subprocess
import time
from dataclasses import dataclass, field

from synsift.admin.interface import Overrides, call
from synsift.admin.settings import Saved
from synsift.admin.status import Status, read_status
from synsift.common.errors import SettingsError
from synsift.learning.trigger import start_rebuild, why_due
from synsift.server.greeting import NextHopProbe
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings, settings_from
from synsift.settings.loading import saved_values
from synsift.store.versions import Versions

PROBE_SECONDS = 30
PROBE_AGAIN_SECONDS = 5


@dataclass(frozen=True)
class Look:
    status: Status
    saved: Saved
    settings_problem: str
    """Why the file cannot be used. `saved` is then the last that could."""


@dataclass
class _Memory:
    saved: Saved = field(default_factory=dict)
    probe: NextHopProbe | None = None
    probed: object = None
    probe_expires: float = 0
    rebuilds: list[subprocess.Popen[bytes]] = field(default_factory=list)

    def rebuilds_running(self) -> int:
        self.rebuilds[:] = [process for process in self.rebuilds if process.poll() is None]
        return len(self.rebuilds)


@functools.cache
def _memory(home: Home) -> _Memory:
    return _Memory()


@call("reads")
def look(home: Home, overrides: Overrides = None) -> Look:
    """Cheap enough for every second: the next hop is greeted only now and then."""
    memory, problem = _memory(home), ""
    try:
        saved = saved_values(home)
        settings, memory.saved = settings_from(saved | dict(overrides or {})), saved
    except SettingsError as error:
        settings, problem = settings_from(memory.saved | dict(overrides or {})), str(error)
    daemon = daemon_state(home)
    route = daemon and (daemon.pid, daemon.relay, daemon.protocol), settings.proxy
    probes = route != memory.probed or time.monotonic() > memory.probe_expires
    status = read_status(home, settings, probes)
    if probes:
        memory.probe, memory.probed = status.next_hop_probe, route
        pause = PROBE_SECONDS if memory.probe and memory.probe.reachable else PROBE_AGAIN_SECONDS
        memory.probe_expires = time.monotonic() + pause
    problems = [p for p in status.problems if not (p.kind == "due" and memory.rebuilds_running())]
    status = dataclasses.replace(status, next_hop_probe=memory.probe, problems=problems)
    return Look(status, memory.saved, problem)


def rebuild_if_unattended(home: Home, settings: Settings) -> None:
    """A server does this after each change. One rebuild may wait behind another, and sees all changes."""
    memory = _memory(home)
    is_unattended = settings.retrain.enabled and not (daemon_state(home) or Versions(home.models).pinned)
    if is_unattended and memory.rebuilds_running() < 2 and why_due(home, settings):
        memory.rebuilds.append(start_rebuild(home, settings, subprocess.DEVNULL))
