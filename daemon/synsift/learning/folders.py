"""Learning from watched folders, by comparing what lies in them with a list of seen files in the store.

A message teaches when it appears under a label where it was not before, or is dropped into one of the
home's own folders again. Renaming it, rereading it and deleting it teach nothing. Files are only ever read.
"""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypeVar

from synsift.common.errors import InputError
from synsift.learning.folder_reader import File, Pass, open_reader
from synsift.learning.roots import Root, watched_roots
from synsift.mail.imap.urls import is_imap
from synsift.mail.intake import PICKED_OUT, Account, Mailbox
from synsift.mail.mailboxes import would_list
from synsift.settings import Home, Settings
from synsift.store.messages import Store, open_store
from synsift.store.seen_files import SeenFiles

# A file written more recently than this may not be whole yet.
SETTLE_SECONDS = 0.4
FILES_A_PASS = 1000
# A folder of no more files is listed whenever it changes.
FEW_FILES = 200

_Fresh = TypeVar("_Fresh")

Hints = Mapping[Root, set[str] | None]
"""For each root in which something has happened, the files that it happened to, if they are known."""


def read_every_root(home: Home, settings: Settings) -> Pass:
    """All that is new, now, on disk and on servers."""
    found = reconcile(home, settings, settle_seconds=0)
    for root in watched_roots(home, settings):
        if is_imap(root.path):
            from synsift.learning.imap_folders import catch_up

            catch_up(home, settings, root, found)
    return found


def reconcile(
    home: Home,
    settings: Settings,
    only: Collection[Root] | None = None,
    most_files: int | None = None,
    settle_seconds: float = SETTLE_SECONDS,
    hints: Hints | None = None,
) -> Pass:
    """Learn what is new in the watched folders on disk, or in `only` those, or about `most_files` of it.

    With `hints` the look is a quick one, and a later one without finds whatever it has missed.
    """
    found, every = Pass(), watched_roots(home, settings)
    covered = [str(home.path), *(root.path for root in every)]
    with open_reader(home, settings, found) as reader:
        store, seen = reader.store, reader.seen
        newest_lesson = store.newest_lesson()
        fresh: list[File] = []
        gone: dict[Root, set[str]] = {}
        renamed: dict[Root, set[str]] = {}
        for root in every if only is None else only:
            if is_imap(root.path):
                continue
            if (named := hints and hints.get(root)) and seen.has_more_than(root.path, root.label, FEW_FILES):
                known = seen.stamps(root.path, root.label, named)
                files = _mail_files(root, covered, found.account, named)
                changed = list(_changed_files(root, files, known, found, settle_seconds))
                stamps = {file.stamp for file in changed}
                renamed[root] = {path for path, stamp in known.items() if stamp in stamps}
                # What has left must teach again if it comes back: to the home's own folders, or from the
                # other label, to which it was copied first. Only a listing shows that it has left.
                left = known.keys() - renamed[root]
                if not any(root.is_own or seen.is_contradicted(root.path, root.label, one) for one in left):
                    fresh += changed
                    continue
            known = seen.stamps(root.path, root.label)
            troubles = len(found.unreadable)
            fresh += _changed_files(
                root, _mail_files(root, covered, found.account), known, found, settle_seconds
            )
            if len(found.unreadable) == troubles:
                gone[root] = set(known)
        now, later = this_pass(sorted(fresh), most_files)
        found.unfinished.update(file.root for file in later)
        mailboxes = {root: _mailbox(root, found.account) for root in {file.root for file in now}}
        reader.presumes = hints is not None
        reader.read_all(now, mailboxes, len(fresh) <= PICKED_OUT)
        _drop_gone(store, seen, gone, covered, found)
        for root in renamed.keys() - found.unfinished:
            with store.writing():
                # Unless it was renamed once more, and could not be read.
                stamps = set(
                    seen.stamps(root.path, root.label, [f.path for f in now if f.root == root]).values()
                )
                before = seen.stamps(root.path, root.label, renamed[root])
                seen.drop(root.path, root.label, [path for path in before if before[path] in stamps])
        for root in gone.keys() - found.unfinished:
            if seen.looked_after(root.path, root.label) != newest_lesson:
                seen.note_look(root.path, root.label, newest_lesson)
    return found


def unread_files(home: Home, settings: Settings) -> list[File]:
    """What `reconcile` would read now."""
    found, every = Pass(), watched_roots(home, settings)
    covered, fresh = [str(home.path), *(root.path for root in every)], list[File]()
    with open_store(home.path) as store:
        for root in (root for root in every if not is_imap(root.path)):
            known = SeenFiles(store, home.path).stamps(root.path, root.label)
            fresh += _changed_files(root, _mail_files(root, covered, found.account), known, found, 0)
    return fresh


def this_pass(fresh: list[_Fresh], most: int | None) -> tuple[list[_Fresh], list[_Fresh]]:
    """Of what is new, oldest first, that to read now and the rest.

    The newest few are read, so that a correction never waits behind a backlog, and then the oldest, so that
    lessons follow the order of the mail.
    """
    if most is None or len(fresh) <= most:
        return fresh, []
    # Each pass lists everything again, so their number must not grow with the backlog.
    most = max(most, len(fresh) // 20)
    newest = min(PICKED_OUT, (most + 1) // 2)
    return fresh[: most - newest] + fresh[-newest:], fresh[most - newest : -newest]


def _mailbox(root: Root, account: Account) -> Mailbox:
    return Mailbox(root.path, root.label, account, holds_picked=root.is_own, is_users=bool(root.site))


def _mail_files(
    root: Root, covered: Iterable[str], account: Account, among: set[str] | None = None
) -> list[str]:
    """The root's files that may teach, less those in the `covered` folders inside it."""
    mailbox = _mailbox(root, account)
    try:
        if among is None:
            files = mailbox.files()
        else:
            files = [file for file in among if os.path.isfile(file) and would_list(root.path, file)]  # noqa: PTH113 (never raises)
    except (InputError, OSError) as error:
        account.note_unreadable(root.path, getattr(error, "strerror", None) or "it does not exist")
        return []
    inner = tuple(f"{other}/" for other in covered if other.startswith(f"{root.path}/"))
    return [file for file in files if not ((inner and f"{file}/".startswith(inner)) or mailbox.skips(file))]


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


def _changed_files(
    root: Root, files: list[str], known: dict[str, str], found: Pass, settle_seconds: float
) -> Iterator[File]:
    """Those not in `known` as they are now. What remains in `known` afterwards is gone."""
    for path in files:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
        except FileNotFoundError:
            found.unfinished.add(root)
            continue
        except OSError as error:
            found.account.note_unreadable(path, error.strerror or str(error))
            continue
        stamp = stamp_of(status)
        if known.pop(path, None) == stamp:
            continue
        # A Maildir's files are whole before they get their names.
        in_maildir = path.rpartition("/")[0].endswith(("/new", "/cur"))
        if not in_maildir and abs(time.time() - status.st_mtime) < settle_seconds:
            found.unfinished.add(root)
        else:
            yield File(status.st_ctime, root, path, stamp)


def _drop_gone(
    store: Store, seen: SeenFiles, gone: dict[Root, set[str]], covered: list[str], found: Pass
) -> None:
    for root, paths in gone.items():
        if not paths or root in found.unfinished:
            continue
        # A file renamed during the listing can be missed under both names, and would then seem new.
        if not seen.stamps(root.path, root.label).keys() >= set(_mail_files(root, covered, Account())):
            found.unfinished.add(root)
            continue
        with store.writing():
            seen.drop(root.path, root.label, paths)
