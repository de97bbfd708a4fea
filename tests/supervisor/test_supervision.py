"""Starting, reloading, replacing and stopping the daemon's processes."""

import os
import shutil
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from support.serving import SPAM, Daemon, is_alive, train
from support.smtp import HANG_UP, MESSAGE, PATIENCE, STALL, Client, free_port, send, wait_until
from support.teaching import put, sample, stored_counts, teach
from synsift.admin.daemon import start_daemon, stop_daemon
from synsift.common.errors import SettingsError, SynsiftError
from synsift.mail.headers import header_values
from synsift.server.counters import Counters
from synsift.server.failures import Failure
from synsift.server.state import MAX_OWN_LOG, daemon_state
from synsift.settings import Home, settings_from
from synsift.settings.addresses import parse_address
from synsift.supervisor.generation import Generation
from synsift.supervisor.listeners import close_listeners, open_listeners


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("proxy.listen", "10025"),
        ("proxy.listen", "::1:25"),
        ("proxy.relay", "host:70000"),
        ("proxy.relay", "mx..example.org:25"),
        ("proxy.listen", ".example.org:25"),
        ("proxy.allowed_clients", "mx.example.org"),
        ("spamd.teachers", "all"),
        ("proxy.subject_tag", "a\nb"),
        ("proxy.hostname", "a b"),
        ("proxy.tls_required", "true"),
    ],
)
def test_a_wrong_value_is_refused(key, value):
    with pytest.raises(SettingsError, match=key.partition(".")[0]):
        settings_from({key: value})


@pytest.mark.parametrize("text", ["127.0.0.1:25", "[::1]:25", "mx.example.org:25", "unix:/run/a b"])
def test_addresses_read_back_as_written(text):
    assert str(parse_address(text)) == text


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"proxy.listen": "0.0.0.0:0"}, "open relay"),
        ({"spamd.listen": "0.0.0.0:0"}, "proxy.allowed_clients"),
        ({"metrics.listen": "0.0.0.0:0"}, "proxy.allowed_clients"),
        ({"proxy.listen": "127.0.0.1:{busy}"}, "already in use"),
        ({"proxy.listen": "127.0.0.1:{free}", "proxy.relay": "localhost:{free}"}, "the proxy itself"),
        ({"proxy.listen": "unix:{folder}/s", "proxy.relay": "{folder}/./s"}, "the proxy itself"),
        ({"proxy.listen": "unix:{folder}/precious"}, "already in use"),
        ({"proxy.listen": "unix:{folder}/s", "proxy.socket_group": "no-such-group"}, "no group"),
        ({"proxy.tls_certificate": "{folder}/precious"}, "tls_certificate"),
        ({"proxy.relay_tls": "true", "proxy.relay_tls_ca": "{folder}/missing"}, "relay_tls_ca"),
        ({"proxy.spool_folder": "{folder}/missing"}, "spool_folder"),
        ({"log.file": "{folder}/missing/log"}, "log.file"),
    ],
)
def test_the_daemon_refuses_to_start_and_says_why(tmp_path, hop, values, cause):
    (tmp_path / "precious").write_text("kept")
    places = {"busy": hop.where.port, "free": free_port(), "folder": tmp_path}
    values = {"proxy.listen": "127.0.0.1:0"} | {key: value.format(**places) for key, value in values.items()}
    with pytest.raises(SynsiftError, match=cause):
        Generation(Home(tmp_path), settings_from(values), Counters(), -1, {})
    assert [path.name for path in tmp_path.iterdir()] == ["precious"]


def test_the_socket_of_a_killed_daemon_is_taken_over_but_not_one_in_use(tmp_path):
    settings = settings_from({"proxy.listen": f"unix:{tmp_path}/s"})
    [first] = open_listeners(settings, {}).values()
    with pytest.raises(SynsiftError, match="already in use"):
        open_listeners(settings, {})
    first.close()
    close_listeners(open_listeners(settings, {}).values())
    assert not list(tmp_path.iterdir())


def test_a_killed_worker_is_replaced_and_its_client_is_not_told_250(daemon, hop):
    [worker] = daemon.state.workers
    with Client(daemon.address) as client:
        client.begin()
        os.kill(worker, signal.SIGKILL)
        assert client.reply() == b""
    assert send(daemon.address).startswith(b"250")
    wait_until(lambda: any(f"process {worker}" in error.text for error in daemon.state.errors))


def test_a_repeated_error_is_listed_once(daemon, hop):
    for step in ("dot", "dot", "RCPT"):
        hop.script = {step: HANG_UP}
        send(daemon.address)
    lost = f"{Failure.NEXT_HOP_LOST.text} ({hop.address}"
    wait_until(lambda: any(lost in error.text for error in daemon.state.errors))
    texts = [error.text for error in daemon.state.errors]
    assert "did not confirm" in texts[-2] and len(set(texts)) == len(texts)


def test_every_other_process_is_replaced_too(daemon):
    children = wait_until(lambda: len(children := daemon.children) == 5 and children)
    for child in children:
        os.kill(child, signal.SIGKILL)
    wait_until(lambda: len(set(daemon.children) - set(children)) == 5)
    assert send(daemon.address, MESSAGE + b"large\r\n" * 20_000).startswith(b"250")
    assert daemon.logged_messages[-1]["reason"] == "model"


def test_workers_share_the_socket_and_map_one_model_file(serve):
    daemon = serve(workers=2)
    for asleep in daemon.state.workers:
        os.kill(asleep, signal.SIGSTOP)
        try:
            assert send(daemon.address).startswith(b"250")
        finally:
            os.kill(asleep, signal.SIGCONT)
    model = str((daemon.home.models / "active").resolve())
    assert all(model in Path(f"/proc/{worker}/maps").read_text() for worker in daemon.state.workers)


def test_a_saved_file_is_followed_and_open_connections_go_on(daemon, hop):
    address = daemon.address
    with Client(address) as early:
        daemon.write_settings(relay=hop.address, subject_tag="[new]")
        wait_until(lambda: send(address, SPAM).startswith(b"250") and b"[new]" in hop.deliveries[-1].content)
        assert [early.send(SPAM)[:3] for _ in range(2)] == [b"250"] * 2


def test_wrong_settings_leave_the_old_ones_in_force(daemon, hop):
    before = daemon.state
    for wrong, cause in [
        ({"wrokers": 2}, "proxy.workers"),
        ({"listen": [hop.address]}, "already in use"),
        ({"spool_folder": "/a\0b"}, "null byte"),
    ]:
        assert cause in daemon.configure(**wrong).log_text
    assert (daemon.state.workers, daemon.state.listen) == (before.workers, before.listen)
    assert send(daemon.address).startswith(b"250")


def test_a_missing_or_mistyped_file_changes_nothing_and_the_mended_one_is_followed(tmp_path, hop):
    junk = {"watch.spam": [str(put(tmp_path / "Junk/1", sample("spam", 1)).parent)]}
    with Daemon(tmp_path, junk, relay=hop.address) as daemon:
        wait_until(lambda: stored_counts(daemon.home) == (0, 1))
        teach(daemon.home, "forget", [sample("spam", 1)])
        children = daemon.children
        daemon.home.settings_file.unlink()
        time.sleep(1.5)
        daemon.home.settings_file.write_text("watch.nonsense = 1")
        daemon.wait_for_log("watch.nonsense")
        assert daemon.children == children
        put(tmp_path / "Other/2", sample("ham", 2))
        daemon.write_settings(junk | {"watch.ham": [str(tmp_path / "Other")]}, relay=hop.address)
        wait_until(lambda: stored_counts(daemon.home)[0])
        assert stored_counts(daemon.home) == (1, 0)


def test_no_message_is_refused_while_the_daemon_reloads(daemon, hop):
    address, replies, done = daemon.address, [], threading.Event()

    def keep_sending():
        while not done.is_set():
            replies.append(send(address)[:3])

    sender = threading.Thread(target=keep_sending)
    sender.start()
    for _ in range(5):
        daemon.configure(relay=hop.address)
    done.set()
    sender.join()
    assert replies == [b"250"] * len(hop.deliveries) != []


def test_sigterm_drains_and_systemd_is_kept_informed(tmp_path, hop):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE)
        with Daemon(
            tmp_path, environment={"NOTIFY_SOCKET": str(tmp_path / "notify")}, relay=hop.address
        ) as daemon:
            assert systemd.recv(100) == b"READY=1"
            address = daemon.configure(relay=hop.address).address
            assert systemd.recv(100).startswith(b"RELOADING=1\nMONOTONIC_USEC=")
            assert systemd.recv(100) == b"READY=1"
            with Client(address) as busy, Client(address) as idle:
                busy.begin()
                os.killpg(daemon.process.pid, signal.SIGTERM)
                assert systemd.recv(100) == b"STOPPING=1"
                assert idle.reply() == Failure.SHUTTING_DOWN.smtp_reply
                busy.sock.sendall(MESSAGE + b"large\r\n" * 20_000 + b".\r\nMAIL FROM:<>\r\n")
                assert [busy.reply()[:3], busy.reply()] == [b"250", Failure.SHUTTING_DOWN.smtp_reply]
            assert daemon.process.wait(PATIENCE) == 0
    assert daemon.logged_messages[0]["reason"] == "untrained"
    assert not list((daemon.home.path / "run").iterdir())


def test_draining_has_an_end_and_no_process_outlives_a_killed_supervisor(tmp_path, hop):
    hop.script["dot"] = STALL
    with Daemon(tmp_path, relay=hop.address, drain_seconds=0.2) as daemon, Client(daemon.address) as client:
        children = daemon.children
        client.begin()
        client.sock.sendall(MESSAGE + b".\r\n")
        daemon.process.kill()
        assert client.reply() == Failure.SHUTTING_DOWN.smtp_reply
        wait_until(lambda: not any(map(is_alive, children)))
        assert daemon_state(daemon.home) is None


def test_with_no_listener_the_daemon_only_learns_until_it_is_given_one(tmp_path, hop):
    with Daemon(tmp_path, listen=[]) as daemon:
        assert (daemon.state.workers, len(daemon.children)) == ((), 2)
        (daemon.home.path / "spam" / "one.eml").write_bytes(SPAM)
        daemon.wait_for_log("Learned from the watched folders")
        assert send(daemon.configure(relay=hop.address).address).startswith(b"250")
        children = daemon.configure(listen=[]).children
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE) == 0
        assert not any(map(is_alive, children))


def test_starting_and_stopping_from_another_program_whose_log_stays_bounded(tmp_path, hop):
    home = Home.open(tmp_path)
    (tmp_path / "daemon.log").write_bytes(b"old\n" * (MAX_OWN_LOG // 4))
    with pytest.raises(SynsiftError, match=r"did not start\. Cannot listen on"):
        start_daemon(home, {"proxy.listen": hop.address})
    state = start_daemon(home, {"proxy.listen": "127.0.0.1:0", "proxy.relay": hop.address})
    try:
        assert daemon_state(home).pid == state.pid
        wait_until((tmp_path / "daemon.log.1").exists)
        assert send(state.listen[0]).startswith(b"250")
    finally:
        assert stop_daemon(home)
    assert not stop_daemon(home)
    newer, older = ((tmp_path / name).read_text() for name in ("daemon.log", "daemon.log.1"))
    assert "info message queue_id=Q0 " in newer and len(newer) < 1000
    assert older.startswith("old\n") and "is serving" in older[-1000:]


def test_a_second_proxy_follows_the_trainers_models_folder(shared_daemon, tmp_path, hop):
    trainer = Home.open(
        shutil.copytree(
            shared_daemon.home.path,
            tmp_path / "trainer",
            symlinks=True,
            ignore=shutil.ignore_patterns("run", "history*"),
        )
    )
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "models").symlink_to(trainer.models)
    with Daemon(tmp_path, relay=hop.address) as second:

        def verdict():
            send(second.address, SPAM)
            return header_values(hop.deliveries[-1].content, "X-Synsift-Verdict")[0]

        assert verdict() == b"spam; reason=model; model=1"
        train(trainer)
        assert verdict() == b"spam; reason=model; model=2"
        teach(trainer, "ham", [SPAM])
        assert verdict().startswith(b"ham; reason=correction")
        published = {path.name: path.read_bytes() for path in trainer.models.iterdir()}
        second.configure(relay=hop.address)
        assert verdict().startswith(b"ham; reason=correction")
        second.process.terminate()
        second.process.wait(PATIENCE)
        assert {path.name: path.read_bytes() for path in trainer.models.iterdir()} == published
