"""The processes and sockets that serve under one version of the settings."""

import signal
import socket
import tempfile
from collections.abc import Callable

from synsift.common.cores import usable_cores
from synsift.common.errors import SynsiftError
from synsift.mail.documents import pdf  # noqa: F401 (before forking, or each child would load 7 MB of its own)
from synsift.server.counters import Counters
from synsift.server.log import Log
from synsift.server.pipe_server import run_pipe_server
from synsift.server.scanner_process import run_scanner
from synsift.server.scanning import SCANNERS
from synsift.server.tls import relay_tls_context, server_tls_context
from synsift.settings import Home, Settings
from synsift.supervisor.children import Child, unblock
from synsift.supervisor.listeners import Listeners, bound_address, open_listeners
from synsift.supervisor.worker import RETIRE, run_worker

_MOST_WORKERS_BY_DEFAULT = 8


class Generation:
    """Making one starts nothing, and raises `SynsiftError` if anything that the settings name is wrong."""

    def __init__(
        self, home: Home, settings: Settings, counters: Counters, problems: int, existing: Listeners
    ) -> None:
        self._home = home
        self._counters = counters
        self.settings = settings
        server_tls_context(settings.proxy)
        relay_tls_context(settings.proxy)
        _check_spool_folder(settings.proxy.spool_folder)
        self.lines = Log(settings.log, problems)
        try:
            self.listeners = open_listeners(settings, existing)
        except Exception:
            self.lines.close()
            raise
        self._jobs_in, self._jobs_out = socket.socketpair()
        self._jobs_in.setblocking(False)
        takes_mail = settings.mail_addresses
        # The scanners and the mail server need cores too, and fewer workers gather larger batches.
        count = settings.proxy.workers or min((usable_cores() + 1) // 2, _MOST_WORKERS_BY_DEFAULT)
        self.workers = [Child("worker", self._work) for _ in range(count) if takes_mail]
        self._scanners = [Child("scanner", self._scan) for _ in range(SCANNERS) if takes_mail]
        self._others = [Child("monitor", self._monitor)] if settings.metrics.listen else []
        self._others.append(Child("pipe server", self._serve_pipes))
        self.children = self.workers + self._scanners + self._others

    def addresses(self, service: str) -> tuple[str, ...]:
        return tuple(
            str(bound_address(sock)) for (name, _), sock in self.listeners.items() if name == service
        )

    def dismiss(self, gently: bool) -> None:
        """The scanners need no signal: they end when the last worker has closed the queue."""
        for worker in self.workers:
            worker.signal(RETIRE if gently else signal.SIGTERM)
        for child in self._others:
            child.signal(signal.SIGTERM)
        self._jobs_in.close()
        self._jobs_out.close()

    def _keep_only(self, wanted: Callable[[str], bool]) -> Listeners:
        """In a child: a socket that it holds but does not serve would leave clients waiting after a stop."""
        for (service, _), listener in self.listeners.items():
            if not wanted(service):
                listener.close()
        return {key: listener for key, listener in self.listeners.items() if wanted(key[0])}

    def forget(self) -> None:
        """In a child that needs none of its sockets."""
        self._keep_only(lambda service: False)
        self._jobs_in.close()
        self._jobs_out.close()

    def _work(self, child: Child) -> None:
        self._jobs_out.close()
        self._counters.use_row(child.row)
        listeners = self._keep_only(lambda service: service != "metrics")
        run_worker(self._home, self.settings, listeners, self._jobs_in, self._counters, self.lines)

    def _scan(self, child: Child) -> None:
        self._jobs_in.close()
        self._keep_only(lambda service: False)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to all, and the workers still drain
        unblock()
        run_scanner(self._home, self.settings, self._jobs_out)

    def _serve_pipes(self, child: Child) -> None:
        self.forget()
        unblock()
        run_pipe_server(self._home)

    def _monitor(self, child: Child) -> None:
        from synsift.supervisor.monitor import run_monitor

        self._jobs_in.close()
        self._jobs_out.close()
        [listener] = self._keep_only(lambda service: service == "metrics").values()
        unblock()
        run_monitor(self._home, self.settings, listener, self._counters)


def _check_spool_folder(folder: str) -> None:
    try:
        if folder:
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SynsiftError(f"Cannot write to proxy.spool_folder, {folder}: {error.strerror}.") from error
