"""Erasing one person from a home, while the filter goes on.

What is erased is first noted in the store, in the transaction that removes it. Everything after that can be
repeated, so an erasure that was interrupted is finished by running it again.
"""

import contextlib
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from synsift.common.swapping import ASIDE_PREFIX
from synsift.evaluation.corpora.corpus import heading_of
from synsift.learning.build import rebuilding
from synsift.learning.folders import reconcile, stamp_of
from synsift.learning.roots import watched_roots
from synsift.learning.teaching import Report, settle
from synsift.mail import parse
from synsift.mail.addresses import ANY_DOMAIN
from synsift.progress import Progress, silent
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings
from synsift.store import feature_cache, ham_survey, history, messages, senders
from synsift.store.erased import erased_marks, note_erased
from synsift.store.history_recorder import FLUSH_SECONDS
from synsift.store.locks import locked
from synsift.store.messages import Store, open_store
from synsift.store.seen_files import SeenFiles
from synsift.store.versions import Versions
from synsift.upkeep import erasing_databases as databases
from synsift.upkeep import erasing_files as files
from synsift.upkeep.erasing_models import is_known_to_a_model, replace_versions, tainted_versions
from synsift.upkeep.person import Person
from synsift.upkeep.restore import STAGING

_ALIAS = "Mail also reached them as {}. If that address was theirs alone, erase it too."


@dataclass(frozen=True)
class Erasure:
    """What an erasure will remove, or has removed."""

    address: str
    messages: int
    """In the store, with everyone's lessons on them."""
    messages_shared: int
    """Of those, how many the history shows that others received."""
    lessons: int
    """That the person gave."""
    ties: int
    """List entries and records of correspondence."""
    entries: int
    """Of the history, with their messages."""
    entries_shared: int
    """These stay for other recipients, without the address or a message that names it."""
    dropped: int
    """Messages in the home's `ham` and `spam`."""
    saved_runs: int
    log_lines: int
    models: list[int]
    old_homes: list[str]
    """What restores have set aside. It goes whole."""
    active: int | None
    """The active model: before, in a plan, and otherwise after."""
    notes: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        counts = (self.messages, self.lessons, self.ties, self.entries, self.entries_shared, self.dropped)
        return not (any(counts) or self.saved_runs or self.log_lines or self.models or self.old_homes)


class _Traces:
    def __init__(
        self, home: Home, settings: Settings, person: Person, store: Store, progress: Progress
    ) -> None:
        with history.open_history(home.path) as scans:
            self.scanned = databases.find_in_history(scans, person, progress)
        self.taught = databases.find_in_store(store, person, self.scanned, progress)
        progress("Searching the home's files", 0, 0)
        erased = self.taught.messages | erased_marks(store)
        self.dropped = files.dropped_mail(home, person, erased)
        self.taught.messages.update(*self.dropped.values())
        self.taught.stored.update(
            name for names in self.dropped.values() for name in names if store.has(name)
        )
        self.erased = erased | self.taught.messages
        self.scanned.entries += [n for n, name in self.scanned.unaddressed.items() if name in self.erased]
        raws = map(store.raw, self.taught.stored if (home.path / "evaluations").is_dir() else ())
        self.runs = files.saved_runs(
            home, person, self.erased, {heading_of(parse(raw or b"")) for raw in raws}
        )
        self.logs = {path: len(files.log_lines(path, person)) for path in files.logs(home, settings)}
        self.old_homes = [*home.path.glob(f"{ASIDE_PREFIX}*"), *home.path.glob(STAGING)]
        has_taught = self.taught.stored or self.taught.lessons
        is_learned = has_taught or (store.revision().latest and is_known_to_a_model(home, person.mailbox))
        stored = _stored(store) if is_learned else None
        self.models = tainted_versions(home, self.erased, self.taught.labels, stored)

    def summary(self, home: Home, person: Person, notes: list[str]) -> Erasure:
        return Erasure(
            address=person.mailbox,
            messages=len(self.taught.stored),
            messages_shared=len(self.taught.stored & self.scanned.received_by_others),
            lessons=self.taught.lessons,
            ties=self.taught.ties,
            entries=len(self.scanned.entries),
            entries_shared=len({*self.scanned.shared, *self.scanned.copies}),
            dropped=sum(map(len, self.dropped.values())),
            saved_runs=len(self.runs),
            log_lines=sum(self.logs.values()),
            models=self.models,
            old_homes=[path.name for path in self.old_homes],
            active=Versions(home.models).active_number(),
            notes=[*notes, *map(_ALIAS.format, self.taught.aliases)],
        )


def plan_erasure(home: Home, settings: Settings, address: str, progress: Progress = silent) -> Erasure:
    person = Person(address)
    with open_store(home.path) as store:
        traces = _Traces(home, settings, person, store, progress)
    return traces.summary(home, person, list(_notes(home, settings, person)))


def erase(home: Home, settings: Settings, address: str, progress: Progress = silent) -> Erasure:
    person, versions = Person(address), Versions(home.models)
    if daemon_state(home):
        time.sleep(2 * FLUSH_SECONDS)  # for the entries of mail that has just passed
    with contextlib.ExitStack() as stack:
        if not home.models.is_symlink() or _is_taught(home):  # Else the models are a trainer's.
            stack.enter_context(locked(versions.train_lock))  # An automatic rebuild gives way to this.
            progress = stack.enter_context(rebuilding(versions, progress))
        traces = _erase_mail(home, settings, person, progress)
        _erase_derived(home, traces, progress)
    notes = list(_notes(home, settings, person))
    notes += [
        f"{path} may still hold the address, and was left as it is."
        for path in files.files_under(home.path)
        if path != home.settings_file and files.may_hold(path, person)
    ]
    if traces.models and versions.active_number() is None:
        notes.append("No model could be kept, so mail passes unscanned. `synsift status` says what to do.")
    return traces.summary(home, person, notes)


def _erase_mail(home: Home, settings: Settings, person: Person, progress: Progress) -> _Traces:
    # An mbox that is rewritten below must have been read to its end.
    reconcile(
        home, settings, [root for root in watched_roots(home, settings) if root.is_own], settle_seconds=0
    )
    with locked(home.path / ".folders.lock"), open_store(home.path, create=True) as store:
        traces = _Traces(home, settings, person, store, progress)
        progress("Erasing", 0, 0)
        for path in traces.runs:  # first, since some are known only by the stored messages
            path.unlink(missing_ok=True)
        with store.writing():
            note_erased(store, person.mailbox, traces.taught.messages, time.time())
            databases.erase_from_store(store, person, traces.taught)
        senders.publish(store, home.models, settings.lists)
        for path in traces.dropped:
            files.erase_dropped(path, person, traces.erased)
            if path.exists():  # What is left of an mbox was not dropped there anew.
                with store.writing():
                    SeenFiles(store, home.path).restamp(str(path), stamp_of(path.stat()))
        if store.revision().latest:  # Else the models may be a trainer's.
            ham_survey.update(store, home.models)
            settle(store, home, settings, Report())
        databases.scrub(store.db, home.path / messages.FILE_NAME)
    if (home.path / history.FILE_NAME).exists():
        with history.open_history(home.path, create=True) as scans:
            databases.erase_from_history(scans, person, traces.scanned)
            databases.scrub(scans.db, home.path / history.FILE_NAME)
    for path in traces.logs:
        files.erase_log_lines(path, person)
    for path in traces.old_homes:
        shutil.rmtree(path)
    return traces


def _erase_derived(home: Home, traces: _Traces, progress: Progress) -> None:
    if not _is_taught(home):
        return
    with open_store(home.path) as store:
        stored = _stored(store)
    if (home.path / feature_cache.FILE_NAME).exists():
        with feature_cache.open_cache(home.path, "") as cache:
            cache.keep_messages(stored)
            databases.scrub(cache.db, home.path / feature_cache.FILE_NAME)
    replace_versions(home, traces.models, progress)


def _stored(store: Store) -> set[bytes]:
    return {identity for (identity,) in store.db.execute("SELECT identity FROM messages")}


def _is_taught(home: Home) -> bool:
    with open_store(home.path) as store:
        return bool(store.revision().latest)


def _notes(home: Home, settings: Settings, person: Person) -> Iterator[str]:
    if person.mailbox.endswith(f"@{ANY_DOMAIN}"):
        yield "A login name finds their lessons but little of their mail. Erase their full address as well."
    if files.may_hold(home.settings_file, person):
        yield f"{home.settings_file} names the address. Take it out there, with any watched folder of theirs."
    if settings.log.file and not Path(settings.log.file).resolve().is_relative_to(home.path.resolve()):
        yield f"The log, {settings.log.file}, is outside the home and is not changed."
