"""The daemon's log: one line for each message and each event, as text or JSON.

A line is written whole, by one system call, so the lines of several processes never mix. No value can
end its line, forge a field or reach a terminal as a control code. A log that cannot be written stops no mail.
"""

import contextlib
import json
import logging
import os
import re
import select
import stat
import time
import traceback
from collections.abc import Mapping

from synsift.common.errors import SynsiftError
from synsift.common.text import printable
from synsift.settings.log import LogSettings

_PATIENCE_SECONDS = 0.5
_MAX_VALUE = 300
_MAX_EVENT = 3000  # with its prefix, still within what a pipe takes in one piece
_NEEDS_QUOTES = re.compile(r"[^!#-<>-\[\]-~]")


class Log(logging.Handler):
    """Also takes the records of the `logging` module, once installed."""

    def __init__(self, settings: LogSettings, problems: int) -> None:
        """Warnings and errors also go to the pipe `problems`, one a line, for the daemon's state."""
        super().__init__(settings.level.upper())
        self._as_json = settings.format == "json"
        self._problems = problems
        self._second, self._stamp = 0, ""
        try:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            self._file = os.fdopen(
                os.open(settings.file, flags, 0o600) if settings.file else os.dup(2), "wb", 0
            )
        except OSError as error:
            raise SynsiftError(f"Cannot write to log.file, {settings.file}: {error.strerror}.") from error
        self._dropped = 0
        self._can_fill = not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)

    def install(self) -> None:
        """Become the process's only log, and close the one before."""
        logging.basicConfig(handlers=[self], force=True)
        logging.getLogger("synsift").setLevel(logging.INFO)
        logging.captureWarnings(True)

    def close(self) -> None:
        self._file.close()
        super().close()

    def message(self, fields: Mapping[str, str | float]) -> None:
        if self.level > logging.INFO:
            return
        if self._as_json:
            cut = {
                name: value[:_MAX_VALUE] if isinstance(value, str) else value
                for name, value in fields.items()
            }
            self._write(json.dumps({"time": self._now(), "level": "info", "event": "message", **cut}))
        else:
            pairs = [
                f"{name}={_quoted(value) if isinstance(value, str) else value}"
                for name, value in fields.items()
            ]
            self._write(f"{self._now()} info message {' '.join(pairs)}")

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.exc_info and (error := record.exc_info[1]):
            places = traceback.extract_tb(error.__traceback__)[-6:]
            trail = " > ".join(f"{place.filename.rpartition('/')[2]}:{place.lineno}" for place in places)
            text += f" ({type(error).__name__}: {str(error)[:_MAX_VALUE]}, at {trail})"
        text, level = printable(text[:_MAX_EVENT]), record.levelname.lower()
        if self._as_json:
            self._write(json.dumps({"time": self._now(), "level": level, "event": "note", "text": text}))
        else:
            self._write(f"{self._now()} {level} {text}")
        if record.levelno >= logging.WARNING:
            with contextlib.suppress(OSError):
                os.write(self._problems, text[:1000].encode() + b"\n")

    def _now(self) -> str:
        if (second := int(time.time())) != self._second:
            self._second, self._stamp = second, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))
        return self._stamp

    def _write(self, line: str) -> None:
        """A pipe that nobody reads is waited for once, and then loses its lines."""
        try:
            patience = 0 if self._dropped else _PATIENCE_SECONDS
            if self._can_fill and not select.select([], [self._file], [], patience)[1]:
                raise BlockingIOError
            self._file.write(f"{line}\n".encode())
        except OSError:
            self._dropped += 1
        else:
            if dropped := self._dropped:
                self._dropped = 0
                logging.getLogger(__name__).warning("%d lines could not be written to the log", dropped)


def _quoted(value: str) -> str:
    value = value[:_MAX_VALUE]
    if value and not _NEEDS_QUOTES.search(value):
        return value
    return '"' + printable(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
