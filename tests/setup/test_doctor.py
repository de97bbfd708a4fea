import json
import os
import shlex
import socket

import pytest

from support.site import as_user, folder_of, invoke, open_folder, program, run, serving
from support.smtp import NextHop, free_port
from support.teaching import put, sample
from synsift.admin.history import entries
from synsift.settings import Home, settings_from
from synsift.settings.editing import save_settings
from synsift.setup.doctor import access, checks, network
from synsift.store.history import Query


@pytest.fixture(autouse=True)
def postfix(tmp_path, monkeypatch):
    """The only Postfix configuration that the doctor sees."""
    (folder := tmp_path / "postfix").mkdir()
    monkeypatch.setenv("MAIL_CONFIG", str(folder))
    return folder


@pytest.fixture
def home(tmp_path):
    return Home.open(tmp_path / "home")


@pytest.fixture
def faults(home, monkeypatch):
    monkeypatch.delitem(checks.CHECKS, "GTUBE")

    def examine(**values):
        overrides = {"proxy.listen": ()} | {key.replace("__", "."): value for key, value in values.items()}
        return {name: found.text for name, found in checks.examine(home, overrides) if found.state == "fault"}

    return examine


def remedy(text):
    return text.rpartition("`")[0].rpartition("`")[2]


def test_a_sound_site_has_no_fault_and_its_next_hop_gets_no_mail(trained):
    with NextHop() as hop:
        words = [
            "--set=proxy.listen=127.0.0.1:0",
            f"--set=proxy.relay={hop.address}",
            "--set=proxy.reject_score=9",
        ]
        recorded = entries(trained, Query(), 1)
        result = invoke("doctor", "--home", trained.path, "--json", *words)
    states = {line["check"]: line["state"] for line in map(json.loads, result.stdout.splitlines())}
    assert result.exit_code == 0 and states.pop("ports") == "warning"
    assert states == dict.fromkeys(
        ("permissions", "settings", "next hop", "loops", "folders", "model", "GTUBE"), "ok"
    )
    assert not hop.deliveries and entries(trained, Query(), 1) == recorded


def test_a_running_daemon_is_examined_as_it_runs(home, faults, tmp_path):
    with NextHop() as hop:
        save_settings(
            home,
            {"proxy.listen": "127.0.0.1:0", "proxy.relay": hop.address, "spamd.listen": f"unix:{tmp_path}/s"},
        )
        with serving(home) as daemon:
            assert faults() == {}
            behind = settings_from({"proxy.relay": daemon.listen[0]})
            assert "Synsift proxy too" in list(network.next_hop(home, behind))[-1].text
            (tmp_path / "s").unlink()
            assert "Restart the daemon" in faults()["ports"]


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


def test_a_postfix_that_hands_mail_back_and_its_remedy(faults, postfix):
    postconf, listen = program("postconf"), free_port()
    with NextHop() as hop:
        values = {"proxy__listen": f"127.0.0.1:{listen}", "proxy__relay": hop.address}
        (postfix / "main.cf").write_text(f"content_filter = smtp:[127.0.0.1]:{listen}\n")
        (postfix / "master.cf").write_text(f"{hop.address} inet n - n - - smtpd\n")
        for name in ("main.cf", "master.cf"):
            os.utime(postfix / name, (0, 0))  # Postfix waits for a fresh file to cool
        run(postconf, *shlex.split(remedy(faults(**values)["loops"]).partition("&&")[0])[1:])
        os.utime(postfix / "master.cf", (0, 0))
        assert faults(**values) == {}
        assert "bounces" in faults(**values, proxy__reject_score=9)["loops"]


def test_an_open_home_and_its_remedy(home, faults):
    home.path.chmod(0o755)
    run("sh", "-c", remedy(faults()["permissions"]))
    assert faults() == {}


def test_a_damaged_model_a_missing_folder_and_an_idle_allow_entry(home, faults, tmp_path):
    (home.models / "active").write_bytes(b"no model")
    found = faults(watch__spam=str(tmp_path / "gone"), lists__allow="example.org")
    assert found["model"].count("synsift train") == 1 and "watch.spam" in found["folders"]
    checked = dict(checks.examine(home, {"proxy.listen": (), "lists.allow": "example.org"}))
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
