"""When to start a rebuild, given when teaching happened. No clock is read here."""

from dataclasses import dataclass

from synsift.settings.retrain import RetrainSettings

FIRST_RETRY_SECONDS = 15
LAST_RETRY_SECONDS = 3600


@dataclass
class Schedule:
    _state: object = None
    _first_change: float = 0.0
    _last_change: float = 0.0
    _rest_until: float = 0.0
    _retry_seconds: float = 0.0

    def ready(self, now: float, state: object, settings: RetrainSettings, urgent: bool = False) -> bool:
        """`state` is None while no rebuild is due, and otherwise differs after each further change."""
        if state != self._state:
            if self._state is None:
                self._first_change = now
            self._state, self._last_change = state, now
        quiet = now - self._last_change >= settings.quiet_seconds
        overdue = now - self._first_change >= settings.max_wait_seconds
        return (urgent or (state is not None and (quiet or overdue))) and now >= self._rest_until

    def finished(self, now: float, seconds: float, settings: RetrainSettings, failed: bool = False) -> None:
        """One that keeps failing, on a full disk say, is tried less and less often."""
        retry = min(max(2 * self._retry_seconds, FIRST_RETRY_SECONDS), LAST_RETRY_SECONDS)
        self._state, self._retry_seconds = None, retry if failed else 0.0
        self._rest_until = now + max(seconds * settings.rest_factor, self._retry_seconds)
