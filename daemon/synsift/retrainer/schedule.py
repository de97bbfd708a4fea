"""When to start a rebuild, given when teaching happened. No clock is read here."""

from dataclasses import dataclass

from synsift.settings.retrain import RetrainSettings

FIRST_RETRY_SECONDS = 15
LAST_RETRY_SECONDS = 3600
MOST_PATIENCE = 50


def patience_for(changes: int, stored: int) -> float:
    """How many times a rebuild's processor time a few new labels can wait for the next.

    They count at once through the corrections, and the larger the store, the less they alter its model.
    """
    return min(stored / 1000, MOST_PATIENCE) if changes < stored / 100 else 0


@dataclass
class Schedule:
    _state: object = None
    _first_change: float = 0.0
    _last_change: float = 0.0
    _rest_until: float = 0.0
    _retry_seconds: float = 0.0
    _finished: float = 0.0
    _cost: float = 0.0

    def ready(
        self, now: float, state: object, settings: RetrainSettings, urgent: bool = False, patience: float = 0
    ) -> bool:
        """`state` is None while no rebuild is due, and otherwise differs after each further change."""
        if state != self._state:
            if self._state is None:
                self._first_change = now
            self._state, self._last_change = state, now
        quiet = now - self._last_change >= settings.quiet_seconds
        overdue = now - self._first_change >= settings.max_wait_seconds
        rested = now - self._finished >= patience * self._cost * settings.rest_factor
        return (urgent or (state is not None and (quiet or overdue) and rested)) and now >= self._rest_until

    def finished(
        self,
        now: float,
        seconds: float,
        settings: RetrainSettings,
        failed: bool = False,
        cpu_seconds: float = 0,
    ) -> None:
        """One that keeps failing, on a full disk say, is tried less and less often."""
        retry = min(max(2 * self._retry_seconds, FIRST_RETRY_SECONDS), LAST_RETRY_SECONDS)
        self._state, self._retry_seconds = None, retry if failed else 0.0
        self._finished, self._cost = now, 0.0 if failed else cpu_seconds
        self._rest_until = now + max(seconds * settings.rest_factor, self._retry_seconds)
