"""`/metrics` for Prometheus and `/health`, in a process of their own so that a scrape delays no mail."""

import http.server
import itertools
import json
import socket
import threading
from collections.abc import Iterator
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from synsift.filtering.judge import Judge
from synsift.server.access import allowed_clients, client_name
from synsift.server.counters import OUTCOMES, SECONDS_BUCKETS, VERDICTS, Counters
from synsift.server.failures import Failure
from synsift.server.greeting import probe_next_hop
from synsift.settings import Home, Settings
from synsift.upkeep.metrics import HomeReadings

_CLIENT_SECONDS = 5
_MAX_CLIENTS = 16


class _Readings(Collector):
    def __init__(self, home: Home, settings: Settings, counters: Counters) -> None:
        self._settings = settings
        self._total = counters.total
        self._judge = Judge(home, settings)

    def collect(self) -> Iterator[Metric]:
        for name, text, label, keys in (
            ("verdicts", "Messages judged.", "verdict", {key: key for key in VERDICTS}),
            ("messages", "Messages received whole, by the reply.", "outcome", {key: key for key in OUTCOMES}),
            (
                "failures",
                "Replies of the filter's own.",
                "failure",
                {key.name.lower(): key for key in Failure},
            ),
        ):
            family = CounterMetricFamily(f"synsift_{name}", text, labels=[label])
            for value, key in keys.items():
                family.add_metric([value], self._total(key))
            yield family
        counts = itertools.accumulate(map(self._total, SECONDS_BUCKETS))
        yield HistogramMetricFamily(
            "synsift_message_seconds",
            "From a message's last byte to its reply, with the next hop's time.",
            list(zip(map(floatToGoString, SECONDS_BUCKETS), counts, strict=True)),
            self._total("seconds"),
        )
        yield GaugeMetricFamily(
            "synsift_connections", "Open connections of clients.", self._total("connections")
        )
        yield GaugeMetricFamily("synsift_workers", "Workers that take connections.", self._total("workers"))
        yield CounterMetricFamily("synsift_restarts", "Processes that died.", self._total("restarts"))
        self._judge.refresh()
        yield GaugeMetricFamily(
            "synsift_model_usable", "1 if a model is in use.", self._judge.model is not None
        )

    def health(self) -> dict[str, Any]:
        """Healthy means that mail moves. It does without a model too, so that is only reported."""
        self._judge.refresh()
        probe = probe_next_hop(self._settings) if self._settings.proxy.listen else None
        workers = int(self._total("workers"))
        needs_workers = self._settings.mail_addresses
        return {
            "healthy": (workers > 0 or not needs_workers) and (probe is None or probe.reachable),
            "workers": workers,
            "next_hop": probe and probe.detail,
            "model": self._judge.model_name or None,
            "model_problem": self._judge.problem or None,
        }


def run_monitor(home: Home, settings: Settings, listener: socket.socket, counters: Counters) -> None:
    readings, registry = _Readings(home, settings, counters), CollectorRegistry()
    registry.register(readings)
    registry.register(HomeReadings(home))
    allowed, places = allowed_clients(settings.proxy), threading.Semaphore(_MAX_CLIENTS)

    class Handler(http.server.BaseHTTPRequestHandler):
        timeout = _CLIENT_SECONDS

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self.reply(200, CONTENT_TYPE_LATEST, generate_latest(registry))
            elif path == "/health":
                health = readings.health()
                self.reply(200 if health["healthy"] else 503, "application/json", json.dumps(health).encode())
            else:
                self.reply(404, "text/plain", b"There are /metrics and /health.\n")

        def reply(self, status: int, kind: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    def answer(connection: socket.socket, peer: Any) -> None:
        try:
            with connection:
                # The whole machine may look, also where the list names only the mail servers.
                if (client := client_name(peer)) in ("127.0.0.1", "::1") or allowed.has(client):
                    Handler(connection, peer, None)  # type: ignore[arg-type]
        except OSError:
            pass
        finally:
            places.release()

    while places.acquire():
        threading.Thread(target=answer, args=listener.accept(), daemon=True).start()
