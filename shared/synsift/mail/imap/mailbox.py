"""One IMAP PATH, read under the rules of `filing`. Every message is passed on or counted, as on disk."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from synsift.mail.batching import BATCH_BYTES, BATCH_MESSAGES
from synsift.mail.filing import Reason, why_not_message
from synsift.mail.imap.connection import Connection, Listed, Refused, Renumbered, State
from synsift.mail.imap.folders import Chosen, Folder, choose, hiding
from synsift.mail.imap.logins import ImapError, Logins
from synsift.mail.imap.urls import is_imap, message_url, parse_url
from synsift.mail.letters import Letter, filed_letter
from synsift.mail.mailboxes import MAX_MESSAGE_BYTES, RawMessage
from synsift.mail.verdict import Label

if TYPE_CHECKING:
    from synsift.mail.intake import Account

_RENUMBERINGS = 3


class Fetched(NamedTuple):
    listed: Listed
    source: str
    raw: bytes | None
    """None if it is left out."""


class ImapMailbox:
    """With no `label`, every message is taken. `others` were given under the other label."""

    def __init__(
        self,
        path: str,
        label: Label | None,
        account: "Account",
        logins: Logins,
        others: Iterable[object] = (),
    ) -> None:
        self.url, self.account = parse_url(path), account
        self._label, self._others = label, [parse_url(str(other)) for other in others if is_imap(other)]
        self.connection = Connection(self.url, logins)
        self.letters: list[Letter] = []
        """What has been read in its Sent folders, if it was given as ham."""
        self._folders: list[Folder] = []
        self._plan: list[tuple[Chosen, State, list[Listed]]] = []

    def chosen(self) -> list[Chosen]:
        self._folders = self.connection.folders()
        return choose(self._folders, self.url, self._label, self._others)

    def reads(self, chosen: Chosen) -> bool:
        return not chosen.why_not or (chosen.why_not, self._label) == ("sent", "ham")

    def source_of(self, folder: Folder) -> str:
        return str(self.url._replace(levels=folder.levels, validity=0, uid=0))

    def survey(self) -> None:
        """List what there is to read. Raises if the account, or what was named in it, cannot be had."""
        with contextlib.closing(self.connection):
            for chosen in self.chosen():
                try:
                    self._plan.append((chosen, *self._listing(chosen)))
                except Refused as error:
                    if not chosen.why_not:
                        self.note(self.source_of(chosen.folder), error)

    def size(self) -> int:
        return sum(one.size for chosen, _, listed in self._plan if not chosen.why_not for one in listed)

    def __iter__(self) -> Iterator[RawMessage]:
        return (RawMessage(source, raw) for _, (_, source, raw) in self.placed() if raw)

    def placed(self) -> Iterator[tuple[Chosen, Fetched]]:
        """What the `survey` found. A folder that fails is noted, and the next is tried."""
        with contextlib.closing(self.connection):
            for chosen, state, listed in self._plan:
                try:
                    for fetched in self._resuming(chosen, state, listed):
                        yield chosen, fetched
                except ImapError as error:
                    self.note(self.source_of(chosen.folder), error)

    def fetch(self, chosen: Chosen, state: State, listed: Sequence[Listed]) -> Iterator[Fetched]:
        """Those that could not be read are noted in the account, and those that have gone are passed over."""
        folder, hidden = self.source_of(chosen.folder), self._hidden_in(chosen)
        section = "HEADER" if chosen.why_not else ""
        for run in runs(listed):
            wanted = {}
            for one in run:
                source = message_url(folder, state.validity, one.uid)
                is_deleted = one.is_deleted and self._label and not self.url.uid
                if is_deleted or _likeness(one) in hidden:
                    self.account.count(folder, "deleted" if is_deleted else "elsewhere")
                    yield Fetched(one, source, None)
                elif one.size > MAX_MESSAGE_BYTES:
                    self.account.note_unreadable(source, f"it is over {MAX_MESSAGE_BYTES >> 20} MB")
                else:
                    wanted[one.uid] = one, source
            for uid, raw in self.connection.contents(chosen.folder, state, list(wanted), section):
                if raw is None:
                    self.account.note_unreadable(wanted[uid][1], "the server fails to send it")
                    continue
                self.account.count(folder, reason := self._why_not(chosen, raw))
                if (self._label, chosen.folder.role) == ("ham", "sent") and (letter := filed_letter(raw)):
                    self.letters.append(letter)
                yield Fetched(*wanted[uid], None if reason else raw)

    def note(self, source: str, error: Exception) -> None:
        self.account.note_unreadable(source, str(error).rstrip("."))

    def _why_not(self, chosen: Chosen, raw: bytes) -> Reason | None:
        if chosen.why_not or not self._label or self.url.uid:
            return chosen.why_not
        return why_not_message(self._label, chosen.place, raw)

    def _listing(self, chosen: Chosen) -> tuple[State, list[Listed]]:
        folder, url = chosen.folder, self.url
        state = self.connection.state(folder)
        if not self.reads(chosen):
            if state.messages:
                self.account.count(self.source_of(folder), chosen.why_not, messages=state.messages)
            return state, []
        uids = [url.uid] if url.uid else self.connection.uids(folder, state)
        listed = list(self.connection.details(folder, state, uids))
        if url.uid and not (listed and url.validity in (0, state.validity)):
            raise ImapError(f"{url} is no longer there.")
        return state, listed

    def _resuming(self, chosen: Chosen, state: State, listed: list[Listed]) -> Iterator[Fetched]:
        done: set[tuple[int, float]] = set()
        for _ in range(_RENUMBERINGS):
            unread = {one.uid: one for one in listed}
            with contextlib.suppress(Renumbered):
                for fetched in self.fetch(chosen, state, listed):
                    done.add(_likeness(unread.pop(fetched.listed.uid)))
                    yield fetched
                return
            done.difference_update(map(_likeness, unread.values()))  # better twice than never
            state, listed = self._listing(chosen)
            listed = [one for one in listed if _likeness(one) not in done]
        yield from self.fetch(chosen, state, listed)

    def _hidden_in(self, chosen: Chosen) -> set[tuple[int, float]]:
        hidden: set[tuple[int, float]] = set()
        if chosen.folder.is_view and self.reads(chosen) and not self.url.uid:
            for folder in hiding(self._folders, chosen, self._label):
                state = self.connection.state(folder)
                uids = self.connection.uids(folder, state)
                hidden.update(map(_likeness, self.connection.details(folder, state, uids)))
        return hidden


def _likeness(listed: Listed) -> tuple[int, float]:
    """What a message has in every folder that shows it, and under every UID."""
    return listed.size, listed.received


def runs(listed: Sequence[Listed]) -> Iterator[list[Listed]]:
    """Each small enough to hold in memory."""
    run: list[Listed] = []
    held = 0
    for one in listed:
        if run and (len(run) >= BATCH_MESSAGES or held + one.size > BATCH_BYTES):
            yield run
            run, held = [], 0
        run.append(one)
        held += one.size
    if run:
        yield run
