"""The one way to tell that `synsift.toml` has changed."""

from synsift.settings.home import Home

STILL_SECONDS = 0.5


class SettingsChanges:
    """An editor may be half way through saving, so a file counts once it has content and has stood still."""

    def __init__(self, home: Home) -> None:
        self._file = home.settings_file
        self._read = self._seen = self._stamp()
        self._still_since = 0.0

    def is_due(self, now: float) -> bool:
        """Whether to read the file again. `now` is from a monotonic clock."""
        if (stamp := self._stamp()) != self._seen:
            self._seen, self._still_since = stamp, now
        return now - self._still_since >= STILL_SECONDS and stamp not in (self._read, None)

    def note_reading(self) -> None:
        """Call this just before reading the file."""
        self._read = self._stamp()

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            status = self._file.stat()
        except OSError:
            return None
        return (status.st_ino, status.st_size, status.st_ctime_ns) if status.st_size else None
