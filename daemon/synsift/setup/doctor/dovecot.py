"""A local Dovecot: whether it files spam into Junk, and whether a move there teaches this home.

The Sieve scripts are tried with Dovecot's own tools, and the teaching script is run as Dovecot runs it,
on a lesson that the daemon only rehearses.
"""

import contextlib
import grp
import os
import pwd
import re
import stat
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from synsift.common.errors import SynsiftError
from synsift.mail.headers import tag
from synsift.mail.verdict import Verdict
from synsift.server import probes
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings
from synsift.settings.addresses import UNIX_CLIENT, parse_address
from synsift.setup.doctor.access import as_user, can
from synsift.setup.doctor.dovecot_config import Dovecot, Rule, read_dovecot
from synsift.setup.doctor.findings import Finding, fault, ok, warning
from synsift.setup.doctor.postfix_config import read_postfix
from synsift.setup.doctor.programs import complaint, installed, run
from synsift.setup.initialising import noted_teaching_script
from synsift.setup.snippets import TEACHING_SCRIPT

_PIPE = re.compile(r'(?m)^[^#\n]*\bpipe\b[^";]*"([^"]+)"\s*\[\s*"(\w+)"')
# The dry run is nobody's, so what the site demands of its mail users is lifted.
_ANY_USER = (
    "first_valid_uid=1", "last_valid_uid=0", "first_valid_gid=1", "last_valid_gid=0",
    "mail_privileged_group=", "mail_access_groups=", "mail_chroot=", "mail_plugins=",
)  # fmt: skip
_STEPS = "Follow the steps at the top of the snippet, which `synsift init dovecot` shows."


class MailUser(NamedTuple):
    """The rights of Dovecot's mail processes."""

    uid: int
    gid: int
    groups: list[int]

    @property
    def options(self) -> dict[str, Any]:
        """For a program that is to run with them, which only root can grant."""
        return {} if os.geteuid() else {"user": self.uid, "group": self.gid, "extra_groups": self.groups}

    def may_use(self, socket: Path) -> bool:
        status = socket.stat()
        return status.st_uid == self.uid or (
            status.st_gid in (self.gid, *self.groups) and bool(status.st_mode & stat.S_IWGRP)
        )

    def can(self, path: Path, mode: int) -> bool:
        with as_user(*self):
            return can(path, mode)


def examine(home: Home, settings: Settings) -> Iterator[Finding]:
    dovecot = read_dovecot()
    rules = [rule for rule in dovecot.rules if _is_ours(rule.script)] if dovecot else []
    if not rules:
        yield from _not_included(home, settings, dovecot)
    if not (dovecot and (rules or any(map(_is_ours, dovecot.delivery_scripts)))):
        return
    user = _mail_user(dovecot.mail_id("uid"), dovecot.mail_id("gid"), dovecot.words("mail_access_groups"))
    yield from _running(dovecot)
    junk = yield from _filing(dovecot, rules, user)
    if rules:
        yield from _teaching(home, settings, dovecot, rules, user, junk)


def _is_ours(script: Path) -> bool:
    text = ""
    with contextlib.suppress(OSError):
        text = script.read_text(errors="replace")
    return "synsift" in f"{script} {text}".lower() or (script.parent / TEACHING_SCRIPT).exists()


def _not_included(home: Home, settings: Settings, dovecot: Dovecot | None) -> Iterator[Finding]:
    beside = dovecot.file.parent / "synsift" / TEACHING_SCRIPT if dovecot else None
    script = next((path for path in (beside, noted_teaching_script(home)) if path and path.exists()), None)
    if script:
        text = f"Dovecot does not use the snippet in {script.parent}, so moving mail teaches nothing."
        if dovecot and (script == beside or _reloaded(dovecot)):
            yield fault(f"{text} {_STEPS} If it is not wanted, delete that folder.")
            return
        yield warning(f"{text} If yours is not the default instance, name its dovecot.conf in $CONFIG_FILE.")
        # The home's owner could have named any program, so it gets no rights but theirs.
        owner = home.path.stat()
        yield from _rehearsed(home, settings, script, "spam", MailUser(owner.st_uid, owner.st_gid, []))
    elif dovecot and UNIX_CLIENT in settings.spamd.teachers:
        yield warning(f"The socket takes lessons, but Dovecot sends none. If it should: {_STEPS}")


def _mail_user(user: str, group: str, access_groups: Sequence[str]) -> MailUser:
    """Where each user has an account, nobody's stands for them."""
    try:
        uid = int(user) if user.isdigit() else pwd.getpwnam(user or "nobody").pw_uid
        gid, *groups = (
            int(name) if name.isdigit() else grp.getgrnam(name).gr_gid
            for name in (group or str(pwd.getpwnam("nobody").pw_gid), *access_groups)
        )
    except KeyError as error:
        name = error.args[0].rpartition(" ")[2]
        raise SynsiftError(
            f"Dovecot's mail processes are to run as {name}, which is no user or group here. Create it."
        ) from None
    return MailUser(uid, gid, groups)


def _reloaded(dovecot: Dovecot) -> float | None:
    """When the running Dovecot read its configuration, at which it makes this socket anew."""
    base = Path(dovecot.value("base_dir"))
    try:
        reloaded = (base / "config").stat().st_mtime
        # A killed Dovecot leaves its files behind.
        with contextlib.suppress(PermissionError):
            os.kill(int((base / "master.pid").read_text()), 0)
    except (FileNotFoundError, ProcessLookupError, ValueError):
        return None
    return reloaded


def _running(dovecot: Dovecot) -> Iterator[Finding]:
    if not (reloaded := _reloaded(dovecot)):
        yield fault("Dovecot is not running. Run `systemctl start dovecot`.")
        return
    for file in (dovecot.file, *dovecot.file.parent.glob("conf.d/*.conf")):
        if file.exists() and reloaded < max(file.lstat().st_mtime, file.stat().st_mtime):
            yield fault(f"The running Dovecot has not read the latest {file}. Run `doveadm reload`.")
            return


def _filing(dovecot: Dovecot, rules: list[Rule], user: MailUser) -> Generator[Finding, None, str]:
    """Returns the folder that spam goes to."""
    if not installed("sieve-test"):
        raise SynsiftError("Dovecot has no Sieve. Install Pigeonhole (Debian: dovecot-sieve).")
    junk, findings = "", list[Finding]()
    for script in dovecot.delivery_scripts:
        if _is_ours(script):
            findings += _usable(dovecot, script, user)
        if not junk and script.is_file() and (folder := _filed(script, Verdict("spam", 9, 5), user)):
            junk = folder
            if _filed(script, Verdict("ham", -1, 5), user) == junk:
                findings.append(fault(f"{script} files wanted mail into {junk} too. {_STEPS}"))
    if not (junk or findings):
        unused = [path for rule in rules if (path := rule.script.with_name("junk.sieve")).exists()]
        findings.append(
            fault(f"Dovecot files no spam with {unused[0]}. {_STEPS} If users' own rules do, delete it.")
            if unused
            else (warning if rules else fault)("No script of the site's files spam into a folder.")
        )
    findings += _delivers(dovecot)
    yield from findings or [ok(f"Dovecot files spam into {junk}, and other mail as before.")]
    return junk


def _delivers(dovecot: Dovecot) -> Iterator[Finding]:
    """Sieve runs only on what Dovecot itself delivers."""
    protocols = ["lmtp", "lda"] if "lmtp" in dovecot.words("protocols") else ["lda"]
    if (postfix := read_postfix()) and not any(
        postfix.main.get(name) for name in ("transport_maps", "mailbox_transport_maps")
    ):
        ways = [postfix.main[f"{name}_transport"] for name in ("virtual", "mailbox", "local")]
        commands = {service.command for service in map(postfix.transport, ways) if service}
        protocols = ["lmtp"] * ("lmtp" in commands)
        protocols += ["lda"] * bool("pipe" in commands or postfix.main["mailbox_command"])
        if not protocols:
            yield fault(
                "Postfix writes to the mailboxes itself, so Sieve never sees the mail. Point its "
                "virtual_transport or mailbox_transport at Dovecot's LMTP."
            )
    if protocols and "sieve" not in dovecot.words("mail_plugins", protocols[0]):
        yield fault(f"Dovecot's protocol {protocols[0]} lacks sieve in mail_plugins, so no spam is filed.")


def _filed(script: Path, verdict: Verdict, user: MailUser) -> str:
    """The folder to which a dry run sends such a message. It runs on a copy, which it may compile."""
    with tempfile.TemporaryDirectory(prefix="synsift-doctor-") as name:
        copy, message = Path(name, "script.sieve"), Path(name, "message")
        copy.write_bytes(script.read_bytes())
        message.write_bytes(tag(probes.MESSAGE, verdict))
        ids = (os.geteuid(), os.getegid()) if os.geteuid() else (user.uid, user.gid)
        for path in (copy, message, name):  # the folder last, or its new owner could swap the files
            os.chown(path, *ids)
        options = [f"-o{each}" for each in (f"mail_uid={ids[0]}", f"mail_gid={ids[1]}", *_ANY_USER)]
        done = run("sieve-test", *options, copy, message, cwd=name, env=os.environ | {"HOME": name})
    if done.returncode and _is_ours(script):
        raise SynsiftError(f"{script} does not run: {complaint(done)}.")
    found = re.search(r"store message in folder: (.+)", done.stdout)
    return found[1] if found and found[1] != "INBOX" else ""


def _usable(dovecot: Dovecot, script: Path, user: MailUser) -> Iterator[Finding]:
    binary = script.with_suffix(".svbin")
    if not user.can(script, os.R_OK):
        yield fault(f"{script} is missing, or Dovecot's mail processes cannot read it. {_STEPS}")
        return
    with tempfile.TemporaryDirectory(prefix="synsift-doctor-") as name:
        done = run("sievec", "-c", dovecot.file, script, Path(name, "compiled"))
    if done.returncode:
        yield fault(f"{script} does not compile ({complaint(done)}). Merge all of the snippet's settings.")
    elif not user.can(script.parent, os.W_OK) and not (
        user.can(binary, os.R_OK) and binary.stat().st_mtime_ns >= script.stat().st_mtime_ns
    ):
        yield fault(
            f"{script} has no compiled form that is current and that all can read. "
            f"Run `sievec -c {dovecot.file} {script}`."
        )


def _teaching(
    home: Home, settings: Settings, dovecot: Dovecot, rules: list[Rule], user: MailUser, junk: str
) -> Iterator[Finding]:
    if "imap_sieve" not in dovecot.words("mail_plugins"):
        yield fault("Dovecot's protocol imap lacks imap_sieve in mail_plugins, so no move teaches.")
    for label, way in (("spam", "into"), ("ham", "out of")):
        moves = [r for r in rules if r.label == label and (not r.causes or "copy" in r.causes.lower())]
        if not moves:
            yield fault(f"No rule teaches when mail is moved {way} {junk or 'Junk'}. {_STEPS}")
        # 2.4 names a mailbox within its namespace.
        elif junk and not any(re.search(rf"(^|[./]){re.escape(r.folder)}$", junk) for r in moves):
            yield fault(
                f"Spam is filed into {junk}, but it is moves {way} {moves[0].folder} that teach. "
                "Use one name in the .conf file and in junk.sieve."
            )
        for rule in moves:
            yield from list(_usable(dovecot, rule.script, user)) or _piped(
                home, settings, dovecot, rule, user
            )


def _piped(home: Home, settings: Settings, dovecot: Dovecot, rule: Rule, user: MailUser) -> Iterator[Finding]:
    pipe = _PIPE.search(rule.script.read_text(errors="replace"))
    if not pipe or pipe[2] != rule.label:
        yield fault(f"{rule.script} is to teach {rule.label}, and does not. {_STEPS}")
    elif not (folder := dovecot.sieve_value("sieve_pipe_bin_dir")):
        yield fault(f"Dovecot cannot find {pipe[1]}, since sieve_pipe_bin_dir is not set. {_STEPS}")
    else:
        yield from _rehearsed(home, settings, Path(folder, pipe[1]), rule.label, user)


def _rehearsed(home: Home, settings: Settings, script: Path, label: str, user: MailUser) -> Iterator[Finding]:
    if not script.is_file():
        yield fault(f"There is no {script}. Copy {TEACHING_SCRIPT} there.")
        return
    # Dovecot refuses a program that anyone may change.
    if not user.can(script, os.R_OK | os.X_OK) or script.stat().st_mode & 0o002:
        yield fault(f"Dovecot cannot run {script}. Run `chmod 755 {script}`.")
        return
    if not daemon_state(home):
        yield fault("Lessons are lost while the daemon is not running.")
        return
    sockets = [Path(path) for text in settings.spamd.listen if (path := parse_address(text).path)]
    before = probes.last_rehearsal(home)
    try:
        done = run(
            str(script),
            label,
            probes.RECIPIENT,
            input=probes.LESSON.decode(),
            env={},
            cwd="/",
            **user.options,
        )
    except OSError as error:
        yield fault(f"{script} cannot start ({error.strerror}). Look at its first line, and its line ends.")
        return
    after = probes.last_rehearsal(home)
    remedy = (
        f"It needs spamc and the socket {' or '.join(map(str, sockets)) or 'that spamd.listen lacks'}, "
        'spamd.teachers needs "unix", and Dovecot\'s mail_access_groups needs spamd.socket_group.'
    )
    if done.returncode:
        yield fault(f"{script} fails, so no move teaches: {complaint(done)}. {remedy}")
    elif not after or after == before:
        yield fault(f"What {script} teaches does not reach {home.path}. It may go to another home. {remedy}")
    elif after.action != label:
        yield fault(f"Told to teach {label}, {script} teaches {after.action}. {_STEPS}")
    elif sockets and not any(map(user.may_use, sockets)):  # the script ran with other rights than theirs
        yield fault(f"Dovecot's mail processes cannot use {sockets[0]}. {remedy}")
    elif not after.teacher:
        yield warning(f"{script} names no user, so each move teaches the whole site. {_STEPS}")
    else:
        yield ok(f"A lesson of {label} from {script} reaches this home.")
