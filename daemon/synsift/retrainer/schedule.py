"""When to start a rebuild, given when teaching happened. No clock is read here."""

from dataclasses import dataclass

from synsift.settings.retrain import RetrainSettings


@dataclass
class Schedule:
    _state: object = None
    _first_change: float = 0.0
    _last_change: float = 0.0
    _rest_until: float = 0.0

    def ready(self, now: float, state: object, settings: RetrainSettings) -> bool:
        """`state` is None while no rebuild is due, and otherwise differs after each further change."""
        if state != self._state:
            if self._state is None:
                self._first_change = now
            self._state, self._last_change = state, now
        quiet = now - self._last_change >= settings.quiet_seconds
        overdue = now - self._first_change >= settings.max_wait_seconds
        return state is not None and (quiet or overdue) and now >= self._rest_until

    def finished(self, now: float, seconds: float, settings: RetrainSettings) -> None:
        self._state = None
        self._rest_until = now + seconds * settings.rest_factor
