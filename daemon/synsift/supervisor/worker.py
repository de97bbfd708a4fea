"""A worker process: one event loop that serves the connections of the proxy, the milter and spamd.

SIGTERM drains it: it takes no new connection, and gives messages under way some time to finish.
`RETIRE` is gentler, for a change of settings: open connections are served until their clients leave.
"""

import asyncio
import signal
import socket
from collections.abc import Callable

import uvloop

from synsift.milter.session import Milter
from synsift.proxy.session import Proxy
from synsift.server.context import WorkerContext
from synsift.server.counters import Counters
from synsift.server.failures import Failed, Failure
from synsift.server.log import Log
from synsift.server.scanning import Scanner
from synsift.settings import Home, Settings
from synsift.spamd.server import Spamd
from synsift.supervisor.children import unblock
from synsift.supervisor.listeners import BACKLOG, Listeners

RETIRE = signal.SIGUSR1
_TICK_SECONDS = 0.25
_RETIRING_SECONDS = 600
_PARTING_SECONDS = 0.02


def run_worker(
    home: Home, settings: Settings, listeners: Listeners, queue: socket.socket, counters: Counters, lines: Log
) -> None:
    async def main() -> None:
        context = WorkerContext(home, settings, Scanner(home, settings, queue), counters, lines)
        try:
            await _Worker(context).serve(listeners)
        finally:
            context.close()

    # Not `asyncio.run`: when time is up the process ends, and nothing is gained by cancelling its tasks.
    uvloop.new_event_loop().run_until_complete(main())


class _Worker:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._proxy = Proxy(context)
        self._loop = asyncio.get_running_loop()
        self._servers: list[asyncio.Server] = []
        self._retired = asyncio.Event()
        self._drain_at = self._end_at = float("inf")

    async def serve(self, listeners: Listeners) -> None:
        factories: dict[str, Callable[[], asyncio.Protocol]] = {
            "proxy": self._proxy,
            "milter": Milter(self._context),
            "spamd": Spamd(self._context),
        }
        for (service, address), listener in listeners.items():
            if address.path:
                start = self._loop.create_unix_server(
                    factories[service],
                    sock=listener,
                    backlog=BACKLOG,
                    cleanup_socket=False,  # type: ignore[call-arg]
                )
            else:
                start = self._loop.create_server(factories[service], sock=listener, backlog=BACKLOG)
            self._servers.append(await start)
        self._loop.add_signal_handler(signal.SIGTERM, self._drain)
        self._loop.add_signal_handler(RETIRE, self._retire)
        unblock()
        self._tick()
        await self._retired.wait()
        while self._loop.time() < self._end_at:
            await asyncio.sleep(_PARTING_SECONDS)  # first, so that a client accepted just now is counted
            if not self._context.connections:
                break
            if self._loop.time() > self._drain_at:
                # Nobody waits for this process, and a message cut off after its final dot may come twice.
                self._drain(self._context.settings.proxy.confirm_seconds)
        for connection in list(self._context.connections):
            connection.dismiss(Failed(Failure.SHUTTING_DOWN))
        self._proxy.pool.close()
        await asyncio.sleep(_PARTING_SECONDS)

    def _tick(self) -> None:
        self._loop.call_later(_TICK_SECONDS, self._tick)
        self._context.tick(_TICK_SECONDS)
        self._proxy.pool.tick(_TICK_SECONDS)

    def _retire(self) -> None:
        self._retired.set()
        self._drain_at = min(self._drain_at, self._loop.time() + _RETIRING_SECONDS)
        while self._servers:
            self._servers.pop().close()

    def _drain(self, spare_seconds: float = 0) -> None:
        self._retire()
        self._context.is_draining = True
        seconds = self._context.settings.proxy.drain_seconds + spare_seconds
        self._end_at = min(self._end_at, self._loop.time() + seconds)
