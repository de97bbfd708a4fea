"""`synsift filter` where a daemon runs on its home."""

import io
import signal
import socket
import threading

import msgspec
import pytest

from support.serving import SPAM, Daemon
from support.smtp import wait_until
from synsift.admin.history import search_history
from synsift.cli.filter import upgrade
from synsift.filtering import pipe_job, piping
from synsift.filtering.pipe_job import Job, socket_path
from synsift.mail.envelope import Envelope
from synsift.mail.headers import our_verdict
from synsift.store.history import Query

JOB = Job(SPAM, Envelope(), ())


def output(home, raw=SPAM, recipient="", assignments=()):
    sink = io.BytesIO()
    piping.filter_message(io.BytesIO(raw), sink, lambda: home, upgrade, recipient, assignments)
    return sink.getvalue()


@pytest.fixture
def served(daemon):
    wait_until(lambda: JOB.ask_daemon(daemon.home))
    return daemon.home


@pytest.mark.parametrize("assignments", [(), ("proxy.subject_tag=[SPAM]",), ("verdict.threshold=900",)])
def test_the_daemon_gives_what_the_command_would(served, monkeypatch, assignments):
    with monkeypatch.context() as patch:
        patch.setattr(Job, "ask_daemon", lambda *_: None)
        alone = output(served, assignments=assignments)
    monkeypatch.delattr(piping, "_judge")
    assert output(served, assignments=assignments) == alone and our_verdict(alone) != "unscanned"


def test_the_daemon_records_the_message_with_its_recipient(served, monkeypatch):
    monkeypatch.delattr(piping, "_judge")
    output(served, recipient="piped@example.org")
    wait_until(lambda: search_history(served, Query("piped@example.org"), 5))
    assert socket_path(served).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("change", [{"version": "0"}, {"assignments": ("nonsense=1",)}])
def test_the_daemon_leaves_to_the_command_what_it_cannot_do(served, change):
    assert msgspec.structs.replace(JOB, **change).ask_daemon(served) is None
    assert JOB.ask_daemon(served).verdict.label == "spam"


@pytest.mark.parametrize("state", ["killed", "silent", "cut short"])
def test_a_daemon_that_fails_is_done_without(shared_daemon, home, monkeypatch, state):
    home.models.rmdir()
    home.models.symlink_to(shared_daemon.home.models)
    socket_path(home).parent.mkdir()
    monkeypatch.setattr(pipe_job, "DAEMON_SECONDS", 0.2)

    def stammer():
        with listener.accept()[0] as client, client.makefile("rb") as stream:
            stream.read()
            client.sendall(b'{"verdict":{"label":"ham"')

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(socket_path(home)))
        if state != "killed":
            listener.listen()
        if state == "cut short":
            threading.Thread(target=stammer, daemon=True).start()
        assert our_verdict(output(home)) == "spam"


def test_a_daemon_that_only_learns_answers_too_and_takes_its_socket_away(tmp_path):
    with Daemon(tmp_path, listen=[]) as daemon:
        wait_until(lambda: JOB.ask_daemon(daemon.home))
        daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait() == 0
    assert not socket_path(daemon.home).exists()


def test_a_home_that_was_moved_away_from_its_daemon_gets_no_verdict_of_the_old_place(served, home):
    socket_path(home).parent.mkdir()
    socket_path(home).hardlink_to(socket_path(served))
    assert b"untrained" in output(home)
