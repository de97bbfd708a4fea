"""The metrics that are read from the home rather than counted by the workers. None names a person."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from synsift.common.errors import SynsiftError
from synsift.common.wording import DAY
from synsift.settings import Home
from synsift.store.versions import RebuildOutcome, Versions
from synsift.upkeep.report import LiveReport, live_report

WINDOW_SECONDS = 7 * DAY
# The report is made anew at most so often that it takes this share of a core.
BUSY_SHARE = 0.002

log = logging.getLogger(__name__)


class HomeReadings(Collector):
    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._report: LiveReport | None = None
        self._stale_at = 0.0
        self._trouble = ""

    def collect(self) -> Iterator[Metric]:
        yield from self._models()
        if report := self._recent_report():
            total, rates = report.total, report.rates
            reported = {"rescue": total.rescues, "miss": total.misses}
            yield _by_kind("week_reports", "Verdicts of the last 7 days that people disputed.", reported)
            for name, text, values in (
                (
                    "live_error_ratio",
                    "The model's errors of those days, as reported.",
                    [r.live for r in rates],
                ),
                ("promised_error_ratio", "Its errors in cross-validation.", [r.promised for r in rates]),
                ("worse_than_promised", "1 if chance does not explain the gap.", [r.is_worse for r in rates]),
            ):
                yield _by_kind(name, text, {rate.kind: one for rate, one in zip(rates, values, strict=True)})

    def _models(self) -> Iterator[Metric]:
        versions = Versions(self._home.models)
        try:
            active, last, is_pinned = (
                versions.get(versions.active_number()),
                versions.last_rebuild(),
                versions.pinned,
            )
        except OSError:  # The judge reports a models folder that cannot be read.
            return
        if active:
            age = time.time() - active.created
            yield GaugeMetricFamily("synsift_model_age_seconds", "Since the active model was built.", age)
        yield GaugeMetricFamily("synsift_model_pinned", "1 while a rollback is in force.", is_pinned)
        ended = last and last.outcome
        if last and active and last.version == active.number:  # by hand, although it was refused
            ended = "activated"
        family = GaugeMetricFamily(
            "synsift_last_rebuild", "1 for how the last one ended.", labels=["outcome"]
        )
        for outcome in get_args(RebuildOutcome):
            family.add_metric([outcome], outcome == ended)
        yield family

    def _recent_report(self) -> LiveReport | None:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                started = time.thread_time()
                try:
                    self._report = live_report(self._home, time.time() - WINDOW_SECONDS, by_recipient=False)
                    self._trouble = ""
                except (SynsiftError, OSError) as error:
                    if str(error) != self._trouble:
                        log.warning("The metrics lack live errors: %s", error)
                    self._report, self._trouble = None, str(error)
                self._stale_at = time.monotonic() + (time.thread_time() - started) / BUSY_SHARE
            return self._report


def _by_kind(name: str, text: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(f"synsift_{name}", text, labels=["kind"])
    for kind, value in values.items():
        if value is not None:
            family.add_metric([kind], value)
    return family
