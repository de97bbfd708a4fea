"""One account, read through IMAPClient. A connection that drops is made again, and the work goes on.

Folders are opened with EXAMINE and bodies fetched with PEEK, so no flag changes (RFC 3501, 6.3.2 and 6.4.5).
Whatever goes wrong is raised as an `ImapError`.
"""

import contextlib
import ipaddress
import logging
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from imapclient import IMAPClient, exceptions

from synsift.mail.imap.folders import Folder, folders_from
from synsift.mail.imap.logins import ImapError, LoginError, Logins
from synsift.mail.imap.urls import Url

TIMEOUT_SECONDS = 30
POLL_SECONDS = 2.0
_TICK_SECONDS = 0.25
_PAUSES = (0, 1, 3)
"""Before each attempt to get back a connection that was lost."""
# imaplib reads no line of over a megabyte, and servers may take no command of over 8,192 bytes.
_SEARCHED_AT_ONCE = 50_000
_FETCHED_AT_ONCE = 500
_MOST_FAILURES = 10
"""With more messages in a row that it cannot send, the server is at fault, or has a quota."""
_DROPPED = (exceptions.IMAPClientAbortError, OSError)

_Result = TypeVar("_Result")

# At the debug level it would log everything that is sent and received.
logging.getLogger("imapclient").setLevel(logging.ERROR)


class Refused(ImapError):
    """The server is there, but fails at this one request."""


class Renumbered(ImapError):
    """The folder's UIDVALIDITY has changed, so its UIDs mean nothing any more."""


class State(NamedTuple):
    """It changes whenever a folder gains or loses a message."""

    validity: int
    next_uid: int
    messages: int


class Listed(NamedTuple):
    uid: int
    size: int
    received: float
    is_deleted: bool


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


class Connection:
    """It connects when it is first used, and again after `close`."""

    def __init__(self, url: Url, logins: Logins) -> None:
        self._url, self._logins = url, logins
        self._client: Any = None
        self._opened: tuple[str, int] | None = None
        self._failures = 0

    def close(self) -> None:
        if self._client:
            with contextlib.suppress(exceptions.IMAPClientError, OSError):
                self._client.logout()
        self._drop()

    def folders(self) -> list[Folder]:
        def listed() -> list[Folder]:
            spaces = self._client.namespace()[1:] if self._client.has_capability("NAMESPACE") else ()
            return folders_from(
                (
                    (map(_text, flags), _text(separator or ""), _text(name))
                    for flags, separator, name in self._client.list_folders()
                ),
                [_text(prefix) for space in spaces for prefix, _ in space or () if prefix],
            )

        return self._do(listed)

    def state(self, folder: Folder) -> State:
        return self._do(lambda: self._open(folder))

    def uids(self, folder: Folder, state: State, criterion: str = "ALL") -> list[int]:
        def search() -> list[int]:
            self._stay_in(folder, state)
            found, end = set[int](), "*"
            # Downwards, since a message's position falls when another is expunged.
            for start in reversed(range(1, state.messages + 1, _SEARCHED_AT_ONCE)):
                found.update(self._client.search(f"{start}:{end} {criterion}"))
                end = str(start)
            return sorted(found)

        return self._do(search)

    def details(self, folder: Folder, state: State, uids: Sequence[int]) -> Iterator[Listed]:
        for uid, data in self._fetch(folder, state, uids, ["FLAGS", "RFC822.SIZE", "INTERNALDATE"]):
            received = data.get(b"INTERNALDATE")
            is_deleted = any(_text(flag).lower() == "\\deleted" for flag in data.get(b"FLAGS", ()))
            yield Listed(
                uid, data.get(b"RFC822.SIZE", 0), received.timestamp() if received else 0, is_deleted
            )

    def contents(
        self, folder: Folder, state: State, uids: Sequence[int], section: str = ""
    ) -> Iterator[tuple[int, bytes | None]]:
        """None for a message that the server cannot read. One that has gone meanwhile is left out."""
        for uid, data in self._fetch(folder, state, uids, [f"BODY.PEEK[{section}]"]):
            if not data:
                yield uid, None
            elif raw := data.get(f"BODY[{section}]".encode()):
                yield uid, raw

    def wait(self, folder: Folder, state: State, seconds: float, is_over: Callable[[], bool]) -> None:
        """Until the folder may no longer be in that state, `is_over`, or the time has passed."""
        deadline = time.monotonic() + seconds

        def waited(most: float, tick: Callable[[float], bool | None]) -> bool:
            end = min(deadline, time.monotonic() + most)
            while time.monotonic() < end:
                if is_over() or tick(_TICK_SECONDS):
                    return True
            return end == deadline

        def has_news(seconds: float) -> bool:
            started = time.monotonic()  # At the end of the stream, the library returns nothing at once.
            return bool(self._client.idle_check(seconds)) or time.monotonic() - started < seconds / 2

        def watch() -> None:
            # The library overlooks news that comes with IDLE's own reply, so the first round is short.
            most = POLL_SECONDS
            while self._open(folder) == state:
                if self._client.has_capability("IDLE"):
                    self._client.idle()
                    is_done, most = waited(most, has_news), seconds
                    self._client.idle_done()
                else:
                    is_done = waited(POLL_SECONDS, time.sleep)
                if is_done:
                    return

        self._do(watch)

    def _fetch(
        self, folder: Folder, state: State, uids: Sequence[int], items: list[str]
    ) -> Iterator[tuple[int, dict[bytes, Any]]]:
        """A request that fails is halved, so that one damaged message does not cost the others."""

        def fetch() -> dict[int, dict[bytes, Any]]:
            self._stay_in(folder, state)
            return dict(self._client.fetch(uids, items))

        if len(uids) <= _FETCHED_AT_ONCE:
            try:
                found = self._do(fetch) if uids else {}
            except Refused:
                self._do(lambda: self._stay_in(folder, state))  # raises if the whole folder is at fault
                self._failures += len(uids) == 1
                if self._failures > _MOST_FAILURES:
                    self._failures = 0
                    raise
                if len(uids) == 1:
                    yield uids[0], {}
                    return
            else:
                self._failures = 0
                yield from found.items()
                return
        yield from self._fetch(folder, state, uids[: len(uids) // 2], items)
        yield from self._fetch(folder, state, uids[len(uids) // 2 :], items)

    def _open(self, folder: Folder) -> State:
        self._opened = None
        said = self._client.select_folder(folder.name, readonly=True)
        state = State(*(said.get(key, 0) for key in (b"UIDVALIDITY", b"UIDNEXT", b"EXISTS")))
        self._opened = folder.name, state.validity
        return state

    def _stay_in(self, folder: Folder, state: State) -> None:
        if self._opened != (folder.name, state.validity) and self._open(folder).validity != state.validity:
            raise Renumbered(f"{self._url.host} keeps renumbering the messages.")

    def _do(self, work: Callable[[], _Result]) -> _Result:
        if not self._client:
            self._connect()
        try:
            try:
                return work()
            except _DROPPED:
                self._reconnect()
                return work()
        except (exceptions.IMAPClientError, OSError, UnicodeError) as error:
            if isinstance(error, _DROPPED):
                self._drop()
            raise Refused(f"{self._url.host} failed: {_words(error)}.") from None

    def _reconnect(self) -> None:
        for pause in _PAUSES:
            self._drop()
            time.sleep(pause)
            try:
                return self._connect()
            except ImapError as error:
                if isinstance(error, LoginError) or pause == _PAUSES[-1]:
                    raise
        return None

    def _drop(self) -> None:
        if self._client:
            with contextlib.suppress(OSError):
                self._client.shutdown()
        self._client = self._opened = None

    def _connect(self) -> None:
        url = self._url
        try:
            trust = self._trust() if url.is_tls else None
            self._client = IMAPClient(
                url.host, url.port, ssl=url.is_tls, ssl_context=trust, timeout=TIMEOUT_SECONDS
            )
            self._client.folder_encode = self._client.normalise_times = False
            self._secure()
            self._log_in()
        except BaseException as error:
            self._drop()
            if isinstance(error, ssl.SSLCertVerificationError):
                raise ImapError(
                    f"The certificate of {url.host} is not trusted: {error.verify_message.rstrip('.')}. "
                    "Use a name that it bears. If it is your own, put it or its authority's in "
                    f"{self._logins.authority}."
                ) from None
            if isinstance(error, exceptions.IMAPClientError | OSError | UnicodeError):
                raise ImapError(
                    f"Cannot reach {url.host} on port {url.port}: {_words(error)}. "
                    "imaps:// is usually on port 993, and imap:// on 143."
                ) from None
            raise

    def _secure(self) -> None:
        client = self._client
        is_local = is_loopback(client.socket().getpeername()[0])
        if self._url.is_tls or (is_local and not client.has_capability("LOGINDISABLED")):
            return
        if not client.has_capability("STARTTLS"):
            raise ImapError(f"{self._url.host} offers no STARTTLS, so no password was sent. Try imaps://.")
        client.starttls(self._trust())

    def _trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if (authority := self._logins.authority).exists():
            try:
                context.load_verify_locations(authority)
            except OSError as error:
                raise ImapError(f"Cannot read a PEM certificate from {authority}: {_words(error)}.") from None
        return context

    def _log_in(self) -> None:
        client, url = self._client, self._url
        password = self._logins.password(url.account)
        if not password.isprintable():
            raise LoginError(f"The password of {url.account} holds a control character.")
        has_plain = client.has_capability("AUTH=PLAIN")
        if not (has_plain or (url.user + password).isascii()):  # The library's error would quote the letter.
            raise LoginError(f"{url.host} takes only a name and a password in ASCII.")
        try:
            (client.plain_login if has_plain else client.login)(url.user, password)
        except exceptions.LoginError as error:
            said = "no reason that can be shown" if password and password in str(error) else _words(error)
            if isinstance(error.__context__, _DROPPED) or "[UNAVAILABLE]" in said:  # RFC 5530, 3
                raise ImapError(f"{url.host} takes no login just now: {said}.") from None
            raise LoginError(
                f"{url.host} refused the password of {url.user}: {said}. It may want an app password.",
            ) from None


def _text(said: object) -> str:
    return said.decode(errors="replace") if isinstance(said, bytes) else str(said)


def _words(error: BaseException) -> str:
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__)[:200].rstrip(". ")
