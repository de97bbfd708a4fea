"""The answers to changes, kept until their caller has them, so that one sent again is not made twice."""

import contextlib
import os
import time
import uuid
from collections.abc import Callable, Iterator

from synsift.common.files import hand_to_folder_owner, replacing
from synsift.settings import Home
from synsift.store.locks import locked

KEPT_SECONDS = 24 * 3600


class Receipt:
    """It never keeps a change from being made: on a full disk, that may be the one that frees room."""

    def __init__(self, home: Home, token: uuid.UUID) -> None:
        self._answer = home.path / "run" / f"receipt-{token.hex}"
        self._turn = self._answer.with_suffix(".turn")

    @contextlib.contextmanager
    def held(self, while_waiting: Callable[[], object]) -> Iterator[bytes | None]:
        """Gives the earlier answer, if any. The lost connection's server may still be at work on it."""
        with contextlib.ExitStack() as stack:
            answer = None
            with contextlib.suppress(OSError):
                self._answer.parent.mkdir(mode=0o700, exist_ok=True)
                hand_to_folder_owner(self._answer.parent)
                stack.enter_context(locked(self._turn, while_waiting))
                answer = self._answer.read_bytes()
            yield answer

    def keep(self, answer: bytes) -> None:
        with contextlib.suppress(OSError), replacing(self._answer) as file:
            file.write(answer)

    def discard(self) -> None:
        for path in (self._answer, self._turn):
            with contextlib.suppress(OSError):
                path.unlink()


def discard_receipts(home: Home, older_than: float = KEPT_SECONDS) -> None:
    """They may quote senders and subjects."""
    for path in home.path.glob("run/receipt-*"):
        with contextlib.suppress(OSError):
            if os.lstat(path).st_mtime <= time.time() - older_than:
                path.unlink()
