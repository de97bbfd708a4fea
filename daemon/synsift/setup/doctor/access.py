"""Whether the daemon's user, taken to be the home's owner, can reach what it needs, and nobody else can."""

import contextlib
import os
import pwd
import re
import shlex
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from synsift.common.errors import InputError
from synsift.common.wording import counted
from synsift.learning.folders import unread_files
from synsift.learning.imap_folders import describe
from synsift.learning.roots import Root, mailboxes_of, watched_roots
from synsift.learning.trigger import retrainer_runs
from synsift.mail.imap.urls import is_imap
from synsift.mail.mailboxes import list_files
from synsift.retrainer.imap_watches import troubles
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings
from synsift.setup.doctor.findings import Finding, fault, ok, warning

LEAST_FREE_BYTES = 200 << 20
# A draft or a journal may go between two steps of one look, and a journal may be back at once.
_LOOKS = 3
_START_SECONDS = 10
_READING_SECONDS = 600


def permissions(home: Home) -> Iterator[Finding]:
    status, quoted = home.path.stat(), shlex.quote(str(home.path))
    owner, findings = owner_name(home), []
    if status.st_mode & stat.S_IRWXO:
        findings.append(
            fault(f"Other users can enter {home.path}, which holds mail. Run `chmod o= {quoted}`.")
        )
    paths = [home.path, *home.path.iterdir(), *home.models.glob("*"), *home.path.glob("run/*")]
    needed = {path: _needed(path, home) for path in paths if path.exists()}
    barred = list(needed)
    for _ in range(_LOOKS):
        with as_owner(home):
            barred = [path for path in barred if not can(path, needed[path])]
        barred = [path for path in barred if path.exists()]
    if barred:
        others = f" and {len(barred) - 1} more" if len(barred) > 1 else ""
        findings.append(
            fault(
                f"The user {owner} cannot use {barred[0]}{others}. "
                f"Run `chown -R {owner} {quoted} && chmod -R u+rwX {quoted}`."
            )
        )
    if (free := shutil.disk_usage(home.path).free) < LEAST_FREE_BYTES:
        findings.append(
            warning(f"Only {free >> 20} MB are free in {home.path}. Make room for models and mail.")
        )
    yield from findings or [ok(f"{home.path} belongs to {owner}, and is closed to other users.")]


def watcher(home: Home, settings: Settings) -> Iterator[Finding]:
    if not (daemon := daemon_state(home)):
        if not all(root.is_own for root in watched_roots(home, settings)):
            yield warning("With no daemon, the watched folders teach only when `synsift train` runs.")
    elif not retrainer_runs(home) and time.time() - daemon.started > _START_SECONDS:
        yield fault("The daemon has no retrainer, so no folder teaches and no model is built. Read its log.")
    elif (due := time.time() - _READING_SECONDS - settings.watch.rescan_seconds) > served_since(home) and (
        late := [file.path for file in unread_files(home, settings) if file.changed < due]
    ):
        yield fault(
            f"The daemon has not read {counted(len(late), 'watched file')} in time, such as {late[0]}. "
            "Unless it is working through a very large folder, read its log and restart it."
        )


def served_since(home: Home) -> float:
    """Since when the daemon has run with the present settings."""
    daemon, file = daemon_state(home), home.settings_file
    return max(daemon.started if daemon else time.time(), file.stat().st_mtime if file.exists() else 0)


def watched_folders(home: Home, settings: Settings) -> Iterator[Finding]:
    roots = watched_roots(home, settings)
    yield from _folders(home, [root for root in roots if not (root.site or is_imap(root.path))])


def watches_in_force(home: Home, settings: Settings) -> Iterator[Finding]:
    """Quick enough for a monitor. The daemon may fail at an account to which the doctor can log in."""
    yield from (_watched_site(home, site) for site in settings.watch.sites)
    for url, why in troubles(home).items() if daemon_state(home) else ():
        if any(root.path == url for root in watched_roots(home, settings)):
            yield fault(f"The daemon learns nothing from {url}. {why}")


def watched_sites_and_accounts(home: Home, settings: Settings) -> Iterator[Finding]:
    """This lists every user's mail, and logs in to each account."""
    roots = watched_roots(home, settings)
    yield from _folders(home, [root for root in roots if root.site])
    yield from (_watched_account(home, root) for root in roots if is_imap(root.path))


def _folders(home: Home, roots: list[Root]) -> Iterator[Finding]:
    owner = owner_name(home)
    for root in roots:
        with as_owner(home):
            files, barred = _files_in(root)
        if _is_missing(root.path):
            yield fault(f"{root.path} does not exist. Create it, or take it out of watch.{root.label}.")
        elif _is_missing(_as_the_daemon_sees(home, root.path)):
            yield fault(f"The daemon's unit hides {root.path} from it. Move it, or name it in BindPaths.")
        elif barred:
            quoted = shlex.quote(root.path)
            yield fault(
                f"The user {owner} cannot read {barred[0]}, so it teaches nothing. Let that user enter the "
                f"folders above it, and run `setfacl -R -m u:{owner}:rX,d:u:{owner}:rX {quoted}`."
            )
        elif not root.site:
            yield ok(f"{root.path} teaches {root.label}, and holds {len(files):,} files.")


def written_files(home: Home, settings: Settings) -> Iterator[Finding]:
    """Only faults."""
    log, spool = settings.log.file, settings.proxy.spool_folder
    with as_owner(home):
        can_log = can(f"{Path(log).parent}/" if _is_missing(log) else log, os.W_OK) and not can(f"{log}/", 0)
        can_spool = can(f"{spool}/", os.W_OK | os.X_OK)  # Only a folder is found with a / after its name.
    for key, path, works in (("log.file", log, can_log), ("proxy.spool_folder", spool, can_spool)):
        if path and not works:
            yield fault(f"The user {owner_name(home)} cannot write to {path}. Mend that, or change {key}.")
        elif path and not can(_as_the_daemon_sees(home, _nearest(path)), os.W_OK):
            yield fault(f"The daemon's unit keeps it from writing to {path}. Name that in ReadWritePaths.")


def _watched_site(home: Home, site: str) -> Finding:
    with as_owner(home):
        count = len(mailboxes_of(home, site))
    if count:
        return ok(f"{site} holds {count:,} mailboxes, each of which teaches for its user.")
    return fault(
        f"The user {owner_name(home)} finds no mailbox under {site}. Grant access, or change watch.sites."
    )


def _watched_account(home: Home, root: Root) -> Finding:
    try:
        return ok(f"{root.path} teaches {root.label}, and holds {describe(home, root)}.")
    except InputError as error:
        return fault(f"{root.path} teaches nothing. {error}")


def owner_name(home: Home) -> str:
    uid = home.path.stat().st_uid
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def as_owner(home: Home) -> contextlib.AbstractContextManager[None]:
    """With the groups of the running daemon, to which its unit may add, or which may predate a change."""
    status = home.path.stat()
    groups = os.getgrouplist(owner_name(home), status.st_gid)
    if process := _daemon_process(home):
        listed = re.search(r"(?m)^Groups:(.*)", (process / "status").read_text(errors="replace"))
        groups = list(map(int, listed[1].split())) if listed else groups
    return as_user(status.st_uid, status.st_gid, groups)


@contextlib.contextmanager
def as_user(uid: int, gid: int, groups: list[int]) -> Iterator[None]:
    """For root, who could otherwise read everything. Nothing may be imported inside the block."""
    own_groups, own_gid = os.getgroups(), os.getegid()
    if os.geteuid() != 0 or uid == 0:
        yield
        return
    try:
        os.setgroups(groups)
        os.setegid(gid)
        os.seteuid(uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_gid)
        os.setgroups(own_groups)


def _daemon_process(home: Home) -> Path | None:
    """None also where the number is a container's, and here another user's process has it."""
    with contextlib.suppress(OSError):
        if daemon := daemon_state(home):
            process = Path(f"/proc/{daemon.pid}")
            return process if process.stat().st_uid == home.path.stat().st_uid else None
    return None


def _as_the_daemon_sees(home: Home, path: str) -> str:
    """Its unit gives it a /tmp of its own, and makes most folders read-only."""
    process = _daemon_process(home)
    return f"{process}/root{path}" if process and can(process / "root", os.X_OK) else path


def _nearest(path: str) -> str:
    """A file that is yet to be made needs its folder."""
    return str(Path(path).absolute().parent if _is_missing(path) else Path(path).absolute())


def _needed(path: Path, home: Home) -> int:
    if path.is_dir():
        return os.R_OK | os.W_OK | os.X_OK
    # The settings and the models are replaced whole, so an administrator may keep them read-only.
    return os.R_OK if path == home.settings_file or path.parent == home.models else os.R_OK | os.W_OK


def can(path: Path | str, mode: int) -> bool:
    return os.access(path, mode, effective_ids=True)


def _is_missing(path: str) -> bool:
    try:
        Path(path).stat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


def _files_in(root: Root) -> tuple[list[str], list[str]]:
    """The mail files, and the files and folders that cannot be read."""
    if not can(root.path, os.R_OK):
        return [], [root.path]
    barred: list[str] = []
    files = list_files([root.path], lambda source, why: barred.append(source), lambda _: None, not root.site)
    return files, barred + [file for file in files if not can(file, os.R_OK)]
