import json
import os
import re
import shutil
import signal
import socket

import pytest

from support.doctor import findings, remedy
from support.postfix import EXAMPLES
from support.site import as_user, folder_of, invoke, open_folder, run, serving, synsift_as
from support.smtp import NextHop, free_port, wait_until
from support.teaching import put, sample
from synsift.admin.status import last_scanned
from synsift.learning.trigger import retrainer_runs
from synsift.settings import Home, settings_from
from synsift.settings.editing import save_settings
from synsift.setup.doctor import access, checks, clients, network
from synsift.store.locks import locked


@pytest.fixture
def home(tmp_path):
    return Home.open(tmp_path / "home")


@pytest.fixture
def faults(home):
    def examine(**values):
        overrides = {"proxy.listen": ()} | {key.replace("__", "."): value for key, value in values.items()}
        return findings(home, overrides=overrides)

    return examine


def test_a_sound_site_has_no_fault_and_no_trace_is_left(trained):
    home = trained
    listen = dict.fromkeys(("proxy.listen", "milter.listen", "spamd.listen"), "127.0.0.1:0")
    with NextHop() as hop:
        save_settings(home, listen | {"proxy.relay": hop.address, "proxy.reject_score": 9})
        with serving(home):
            result = invoke("doctor", "--home", home.path, "--json")
            checked = invoke("status", "--check", "--home", home.path)
        stopped = invoke("doctor", "--home", home.path)
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert result.exit_code == 0 and {line["check"] for line in lines if line["state"] != "ok"} == {"traffic"}
    assert sum("judges mail" in line["text"] for line in lines) == 3 and lines[-1]["check"] == "GTUBE"
    assert not hop.deliveries and last_scanned(home) is None
    assert checked.exit_code == 0
    assert re.fullmatch(r"SYNSIFT OK - [^|\n]+ \|( \w+=\d+s?(;\d*){3})+\n", checked.stdout)
    assert stopped.exit_code == 1 and "No daemon runs" in stopped.stdout


def test_a_journal_that_goes_and_comes_back_is_no_fault(home, monkeypatch):
    (journal := home.path / "messages.db-shm").touch()
    gone_once, can = [journal], access.can

    def can_but_for_a_moment(path, mode):
        return not gone_once.pop() if path in gone_once else can(path, mode)

    monkeypatch.setattr(access, "can", can_but_for_a_moment)
    assert not any("cannot use" in found.text for found in access.permissions(home)) and not gone_once


def test_a_monitor_is_told_each_state(home, tmp_path):
    def check(*words, home=home.path):
        result = invoke("status", "--check", "--home", home, *words)
        assert result.output.count("\n") == 1 and result.output.count("|") == (result.exit_code != 3)
        return result.exit_code, result.stdout.split()[1]

    assert check("--set=proxy.listen=") == (1, "WARNING")  # untrained
    assert check("--set=proxy.listen=", "--set=watch.ham=/no|such\nfolder") == (2, "CRITICAL")
    assert check("--set=proxy.listen=", f"--set=watch.sites={tmp_path}/unmounted") == (2, "CRITICAL")
    assert check("--set=proxy.listen=127.0.0.1:0", f"--set=proxy.relay=unix:{tmp_path}/s") == (2, "CRITICAL")
    for words in (["--nonsense"], ["--json"], ["--set=proxy.rely=1"], ["--set"], ["extra"]):
        assert check(*words) == (3, "UNKNOWN")
    assert check(home=tmp_path / "mistyped") == (3, "UNKNOWN") and not (tmp_path / "mistyped").exists()
    assert invoke("--nonsense", "status", "--check").exit_code == 3
    (home.path / "messages.db").write_bytes(b"damaged" * 1000)
    assert check("--set=proxy.listen=") == (2, "CRITICAL")


def test_a_monitor_without_access_learns_nothing():
    command, options = synsift_as("nobody")
    with open_folder() as folder:
        home = Home.open(folder / "home")
        done = run(*command, "status", "--check", "--home", home.path, check=False, **options)
    assert done.returncode == 3 and done.stdout.startswith(b"SYNSIFT UNKNOWN - You have no access")


def test_a_running_daemon_is_examined_as_it_runs(home, faults, tmp_path, monkeypatch):
    with NextHop() as hop:
        save_settings(
            home,
            {"proxy.listen": "127.0.0.1:0", "proxy.relay": hop.address, "spamd.listen": f"unix:{tmp_path}/s"},
        )
        with serving(home) as daemon:
            assert faults() == {}
            behind = settings_from({"proxy.relay": daemon.listen[0]})
            assert "Synsift proxy too" in list(network.next_hop(home, behind))[-1].text
            hop.script["RCPT"] = b"451 4.3.0 Temporary lookup failure"
            assert "lookup failure" in faults()["next hop"]
            monkeypatch.setattr(network, "PATIENCE_SECONDS", 0.2)
            os.kill(daemon.workers[0], signal.SIGSTOP)
            try:
                assert "The proxy on" in faults()["ports"]
            finally:
                os.kill(daemon.workers[0], signal.SIGCONT)
            (tmp_path / "s").unlink()
            assert "/s does not answer (No such file" in faults()["ports"]


def test_wrong_settings_are_a_fault(home):
    home.settings_file.write_text("[proxy]\nrely = 'x'\n")
    result = invoke("doctor", "--home", home.path)
    assert result.exit_code == 1 and "Did you mean proxy.relay?" in result.stdout


def test_a_taken_port_and_a_silent_next_hop(faults):
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        listen, relay = (f"127.0.0.1:{each.getsockname()[1]}" for each in (taken, closed))
        found = faults(proxy__listen=listen, proxy__relay=relay)
    assert "Stop what uses it" in found["ports"] and "synsift init postfix" in found["next hop"]


def test_a_proxy_that_relays_to_itself(faults):
    address = f"127.0.0.1:{free_port()}"
    assert "go round" in faults(proxy__listen=address, proxy__relay=address)["ports"]


def test_a_next_hop_that_speaks_the_other_protocol(faults):
    with NextHop(script={"EHLO": b"500 5.5.1 Unknown", "HELO": b"500 5.5.1 Unknown"}) as hop:
        assert "protocol=lmtp" in faults(proxy__listen="127.0.0.1:0", proxy__relay=hop.address)["next hop"]


@pytest.mark.parametrize(
    ("name", "example"), [("spamass-milter", "spamass-milter"), ("procmailrc", "procmailrc-spamc")]
)
def test_a_spamc_that_asks_elsewhere(home, tmp_path, monkeypatch, name, example):
    monkeypatch.setattr(clients, "SPAMC_USERS", [shutil.copy(EXAMPLES / example, tmp_path / name)])
    for port, state in ((783, "ok"), (1783, "fault")):
        settings = settings_from({"spamd.listen": [f"127.0.0.1:{port}"]})
        assert [found.state for found in clients.spamd_clients(home, settings)] == [state]


def test_a_watched_file_that_the_daemon_leaves_unread(home, faults, monkeypatch):
    save_settings(home, {"proxy.listen": [], "watch.rescan_seconds": 0.1})
    monkeypatch.setattr(access, "_READING_SECONDS", 0)
    with serving(home):
        wait_until(lambda: retrainer_runs(home))
        with locked(home.path / ".folders.lock"):  # the retrainer hangs
            put(home.spam / "1.eml", sample("spam", 1))
            wait_until(lambda: "1 watched file" in faults().get("folders", ""))
        wait_until(lambda: faults() == {})


def test_an_open_home_and_its_remedy(home, faults):
    home.path.chmod(0o755)
    run("sh", "-c", remedy(faults()["permissions"]))
    assert faults() == {}


def test_a_damaged_model_a_missing_folder_and_an_idle_allow_entry(home, faults, tmp_path):
    (home.models / "active").write_bytes(b"no model")
    found = faults(watch__spam=str(tmp_path / "gone"), lists__allow="example.org")
    assert found["model"].count("synsift train") == 1 and "watch.spam" in found["folders"]
    checked = dict(checks.examine(home, {"proxy.listen": (), "lists.allow": "example.org"}, quick=True))
    assert "lists" not in found and "lists.authserv_ids" in checked["lists"].text


def test_damaged_corrections(home, faults):
    (home.models / "corrections").write_bytes(b"no table")
    assert "corrections cannot be used" in faults()["model"]


def test_root_looks_with_the_eyes_of_the_daemons_user():
    as_user("daemon")
    with open_folder() as folder:
        home = Home.open(folder_of("daemon", folder / "home"))
        home.settings_file.touch(0o600)
        (found,) = access.permissions(home)
        assert f"daemon cannot use {home.settings_file}" in found.text
        run("sh", "-c", remedy(found.text))
        assert [found.state for found in access.permissions(home)] == ["ok"]
        message = put(folder_of("nobody", folder / "Junk", 0o755) / "1.eml", sample("spam", 1))
        settings = settings_from({"watch.spam": [str(message.parent)]})
        for mode, state in ((0o600, "fault"), (0o644, "ok")):
            message.chmod(mode)
            assert list(access.watched_folders(home, settings))[-1].state == state
    assert os.geteuid() == 0
