"""`--ssh` against a real sshd, as three Unix users with different rights."""

import contextlib
import importlib
import io
import json
import os
import pty
import pwd
import shlex
import signal
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.site import SYNSIFT, invoke, run
from support.smtp import PATIENCE
from support.sshd import PASSPHRASE
from support.teaching import put, sample, stored_counts, wait_until
from synsift.admin import lessons, teaching
from synsift.admin.homes import about
from synsift.admin.interface import CALLS, Request
from synsift.admin.site import Site
from synsift.admin.transport.receipts import discard_receipts
from synsift.admin.transport.server import CALL_MODULES
from synsift.admin.transport.ssh import Disconnected, OverSsh
from synsift.common.errors import SynsiftError
from synsift.settings.loading import saved_values
from synsift.store.locks import is_locked, locked
from synsift.store.versions import Versions

# What Windows lacks. The standard library asks for some of it only where it exists, so that comes first.
WITHOUT_UNIX = """
import asyncio, os, pathlib, shutil, signal, socket, subprocess, sys, tarfile, tempfile, uuid, click
import synsift.common.files
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios", "syslog", "uvloop"]))
for name in "fork geteuid getuid fchmod chown killpg setpgrp nice sched_getaffinity".split():
    delattr(os, name)
del signal.SIGHUP, signal.SIGKILL, socket.AF_UNIX
synsift.common.files.sys = type(sys)("sys")
synsift.common.files.sys.platform = "win32"
from synsift.cli import main
main()
"""


def unattended(*words, **options):
    """With no terminal for ssh to ask on."""
    return run(*SYNSIFT, *words, check=False, stdin=subprocess.DEVNULL, start_new_session=True, **options)


def test_an_administrator_without_root_works_on_the_services_home(mx, tmp_path, monkeypatch):
    monkeypatch.setenv("SYNSIFT_HOME", str(tmp_path / "the desk's own"))
    ham, spam = stored_counts(mx.home)
    with mx.login_script("ann", r"seq 500; printf 'synsift admin is \377 here, synsift admin '"):
        assert (
            invoke("learn", "--ssh=mx", "--spam", put(tmp_path / "1.eml", sample("spam", 500))).exit_code == 0
        )
    state = json.loads(invoke("status", "--ssh", "ann@mx", "--json").stdout)
    assert (state["home"], state["ham"], state["spam"]) == ("/var/lib/synsift", ham, spam + 1)
    assert {path.lstat().st_uid for path in mx.home.path.rglob("*")} == {mx.home.path.stat().st_uid} != {0}
    assert not (tmp_path / "the desk's own").exists() and not list(mx.home.path.glob("run/*"))


def test_a_desk_without_unix_gets_its_files(mx, tmp_path):
    for words in (["export", tmp_path], ["backup", tmp_path / "all"], ["classify", tmp_path / "ham.mbox"]):
        done = run(sys.executable, "-c", WITHOUT_UNIX, *words, "--ssh=mx", "--json")
    assert len(done.stdout.splitlines()) == stored_counts(mx.home)[0]
    with tarfile.open(tmp_path / "all") as archive:
        assert any(name.endswith("messages.db") for name in archive.getnames())


def test_the_home_and_settings_stay_text(mx):
    (folder := mx.folder / "una" / "open").mkdir()
    folder.chmod(0o777)
    text = f"a 'b' \"c\"; touch {folder}/1 $(touch {folder}/2) `id` \\ * ü"
    home = f"{folder}/{text.replace('/', '')}"
    done = invoke("--home", home, "settings", "--ssh=una@mx", "--json", "log.file", f"--set=log.file=/{text}")
    assert json.loads(done.stdout) == {"log.file": f"/{text}"}
    assert list(map(str, folder.iterdir())) == [home]
    assert f"Wrote {home}/synsift.toml" in invoke("init", "--ssh=una@mx", "--home", home).stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--ssh=new"], "The host key of new is unknown"),
        (["--ssh=other"], "The host key of other has changed"),
        (["--ssh=stranger"], "stranger refused the login"),
        (["--ssh=locked"], "locked refused the login"),
        (["--ssh=una@mx"], "`adduser una synsift-admin`"),
        (["--ssh=hal@mx", "--set=watch.ham=/etc"], "takes neither --home nor --set"),
        (["--ssh=hal@mx", "--home=/var/lib/synsift"], "takes neither --home nor --set"),
        (["--ssh=forced", "--home=/var/lib/other"], "fixes the home and settings"),
    ],
)
def test_a_refusal_is_one_plain_line(mx, words, said):
    done = unattended("models", *words)
    (line,) = done.stderr.decode().splitlines()
    assert done.returncode == 1 and said in line


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("PATH=/nowhere", "not installed on mx"),
        ("""synsift() { echo "Error: No such command 'admin'." >&2; return 2; }""", "older version"),
        ("""synsift() { echo 'synsift admin {"version": "9.9"}'; }""", "has Synsift 9.9"),
        ("exit", "login script"),
    ],
)
def test_a_server_without_this_synsift_is_explained(mx, script, said):
    with mx.login_script("ann", script):
        assert said in invoke("models", "--ssh=mx").stderr


def test_a_terminal_is_asked_for_the_passphrase(mx):
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", "--wait", *SYNSIFT, "models", "--ssh=locked", "--json"]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        shown = b""
        while b"Enter passphrase" not in shown:
            shown += os.read(ours, 1000)
        os.write(ours, f"{PASSPHRASE}\n".encode())
        assert b'"number": 1' in process.communicate(timeout=PATIENCE)[0]
    os.close(ours)


def test_the_help_desk_can_look_and_nothing_else(mx, tmp_path):
    for module in CALL_MODULES:
        importlib.import_module(f"synsift.admin.{module}")
    refused = [call for call in CALLS.values() if call.access != "reads"]
    assert {"stored.labelled_as", "upkeep.backup_pieces"} < {call.name for call in refused}
    before = stored_counts(mx.home), saved_values(mx.home)
    with contextlib.closing(OverSsh("hal@mx")) as admin:
        assert admin.call(about).path == "/var/lib/synsift" and admin.read_only
        for call in refused:
            with pytest.raises(SynsiftError, match="read-only"):
                list(admin.run(Request(call, {})))
        with pytest.raises(SynsiftError, match="takes no overrides"):
            admin.run(Request(CALLS["attending.look"], {"overrides": {"watch.ham": "/etc"}}))
    assert (stored_counts(mx.home), saved_values(mx.home)) == before
    # The server has this file, and a desk that names it must still send its own.
    assert "does not exist" in invoke("explain", "--ssh=hal@mx", "/var/lib/synsift/synsift.toml").stderr


def test_the_help_desks_own_shell_gives_no_more(mx):
    as_owner = "sudo -n -u synsift /usr/bin/synsift"
    commands = [
        f"{as_owner} admin",
        f"{as_owner} admin --read-only --set=watch.ham=/etc",
        f"{as_owner} admin --read-only --home=/tmp",
        f"{as_owner} export --label ham",
        "sudo -n -u synsift SYNSIFT_HOME=/tmp /usr/bin/synsift admin --read-only",
        "sudo -n /usr/bin/synsift admin --read-only",
        "ls /var/lib/synsift",
        f"{as_owner} admin --read-only",
    ]
    script = "; ".join(f"{command} >/dev/null; echo $?" for command in commands)
    done = run(*shlex.split(mx.ssh), "-T", "-oRemoteCommand=none", "hal@mx", script, input=b"")
    assert done.stdout.split() == [b"1"] * 6 + [b"2", b"0"]
    with pytest.raises(KeyError):
        pwd.getpwnam("hal")  # on this machine


@pytest.mark.parametrize("arrives", [True, False])
def test_a_lesson_that_was_cut_off_is_given_once(mx, monkeypatch, arrives):
    def given():
        return len(Site(mx.home.path).call(lessons.numbers, lessons.Selection()))

    def cut_before_the_start(step, done, total):
        if not (arrives or cuts):
            cuts.append(mx.network.cut())

    before, cuts = given(), []
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sample("ham", 600 + arrives))))
    with contextlib.closing(OverSsh("mx")) as admin, ThreadPoolExecutor() as pool:
        admin.wait_for_greeting()
        first, mx.network.loses_replies = admin.link, True
        lesson = pool.submit(
            admin.call, teaching.learn_paths, "ham", ["-"], False, progress=cut_before_the_start
        )
        if arrives:
            wait_until(lambda: given() > before)
            mx.network.cut()
        assert [one.outcome for one in lesson.result(PATIENCE).taught] == ["added"]
        assert admin.link is not first
    assert given() == before + 1
    assert not list(mx.home.path.glob("run/*"))


def test_a_change_in_doubt_is_said_to_be(mx):
    with contextlib.closing(OverSsh("mx")) as admin:
        admin.wait_for_greeting()
        mx.network.is_down = mx.network.loses_replies = True
        with pytest.raises(Disconnected, match=r"Cannot reach mx.*may not have been made"):
            admin.call(teaching.learn_paths, "ham", [], False, progress=lambda *_: mx.network.cut())


def test_ctrl_c_ends_a_change_on_the_server_too(mx):
    """A terminal signals ssh as well, and without ssh the server would take it for a lost connection."""
    versions, before = Versions(mx.home.models), Versions(mx.home.models).numbers()
    with locked(versions.rebuild_lock):
        command = subprocess.Popen([*SYNSIFT, "train", "--ssh=mx"], start_new_session=True)
        wait_until(lambda: is_locked(versions.train_lock), PATIENCE)
        os.killpg(command.pid, signal.SIGINT)
        assert command.wait(PATIENCE) == 1
        assert not is_locked(versions.train_lock)
    assert versions.numbers() == before
    discard_receipts(mx.home, 0)
