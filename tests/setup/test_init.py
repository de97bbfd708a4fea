import shlex
import tomllib

import pytest

from support.site import ROOT, invoke
from synsift.common.errors import SynsiftError
from synsift.settings import Home, Settings, load_settings, settings_from
from synsift.settings.catalogue import catalogue
from synsift.settings.home import SYSTEM_HOME
from synsift.setup.snippets import SERVERS, snippet

EXAMPLES = ROOT / "config" / "examples"
BORDER = "0123456789abcdef"


def text_for(server, **values):
    settings = settings_from({key.replace("__", "."): value for key, value in values.items()})
    return snippet(server, Home(SYSTEM_HOME), settings).text


def test_with_the_defaults_the_snippets_are_the_examples(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    monkeypatch.setattr("secrets.token_hex", lambda _: BORDER)
    offered = set()
    for name, server in SERVERS.items():
        paths = [EXAMPLES / example for example in server.examples]
        files = snippet(name, Home(SYSTEM_HOME), Settings()).files
        assert [file.text.replace(BORDER, "SECRET") for file in files] == [path.read_text() for path in paths]
        offered.update(paths)
    offered.add(EXAMPLES / "prometheus/alerts.yml")  # the manual links to it
    assert offered == {path for path in EXAMPLES.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("server", "values", "expected"),
    [
        (
            "postfix",
            {"proxy__listen": "127.0.0.1:10026", "proxy__relay": "127.0.0.1:10025"},
            ["content_filter=synsift:[127.0.0.1]:10026\n", "\n127.0.0.1:10025 inet"],
        ),
        (
            "postfix",
            {"proxy__listen": "[::]:25025", "proxy__relay": "[::1]:26"},
            [":[::1]:25025", "mynetworks=[::1]\n"],
        ),
        (
            "postfix",
            {"proxy__listen": "192.0.2.7:25", "proxy__relay": "192.0.2.1:26"},
            [":[192.0.2.7]:25", "\n192.0.2.1:26 inet", "mynetworks=192.0.2.7\n"],
        ),
        ("postfix-before-queue", {"proxy__listen": "unix:/run/a"}, ["smtpd_proxy_filter=unix:/run/a\n"]),
        ("postfix-lmtp", {"proxy__listen": "unix:/run/a"}, ["= lmtp:unix:/run/a\n"]),
        ("exim", {"spamd__listen": "unix:/run/a,0.0.0.0:1783"}, ["spamd_address = 127.0.0.1 1783"]),
        (
            "haraka",
            {"spamd__listen": "[::1]:1783", "proxy__max_size_mb": 1},
            ["=[::1]:1783", "max_size=1048576"],
        ),
        (
            "postfix-milter",
            {"milter__listen": "[::]:25", "milter__border": BORDER},
            ["inet:[::1]:25,", BORDER],
        ),
        ("postfix-milter", {"milter__listen": "unix:/run/m"}, ["{ unix:/run/m, "]),
        ("sendmail", {"milter__listen": "[::1]:25"}, ["S=inet6:25@::1,"]),
        ("spamass-milter", {"spamd__listen": "127.0.0.2:1783"}, ["--dest=127.0.0.2 --port=1783"]),
    ],
)
def test_snippets_follow_the_settings(server, values, expected):
    text = text_for(server, **values)
    assert [piece for piece in expected if piece not in text] == []


@pytest.mark.parametrize(
    "values",
    [
        {"proxy__listen": "unix:/run/a"},
        {"proxy__relay": "unix:/run/a"},
        {"proxy__listen": "0.0.0.0:25", "proxy__relay": "192.0.2.1:26"},
    ],
)
def test_addresses_that_postfix_cannot_use_are_refused(values):
    with pytest.raises(SynsiftError, match=r"proxy\.(listen|relay)"):
        text_for("postfix", **values)


def test_a_path_that_a_shell_would_act_on_is_refused(tmp_path):
    result = invoke("init", "procmail", "--home", tmp_path / "$(date)")
    assert result.exit_code == 1 and "symbolic link" in result.stderr and not result.stdout


def test_a_new_file_shows_every_setting_and_sets_what_is_needed(tmp_path):
    result = invoke("init", "exim", "dovecot", "--home", tmp_path, "--set", "verdict.threshold=6")
    settings, text = load_settings(Home(tmp_path)), (tmp_path / "synsift.toml").read_text()
    assert settings.spamd.listen == ("127.0.0.1:783", "unix:/run/synsift/spamd.sock")
    assert (settings.spamd.teachers, settings.proxy.listen, settings.verdict.threshold) == (("unix",), (), 6)
    assert text.count(" = ") >= len(catalogue()) and tomllib.loads(text)["esdrs"] == {}
    assert result.stdout.startswith("# Synsift with Exim") and "Next," not in result.stdout


def test_nothing_is_overwritten_and_the_shown_command_completes_the_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNSIFT_HOME", str(tmp_path))  # the command changes it
    (tmp_path / "synsift.toml").write_text(mine := "# mine\n[spamd]\nlisten = ['127.0.0.1:1783']\n")
    (folder := tmp_path / "out").mkdir()
    (folder / "junk.sieve").write_text("keep;")
    words = ("init", "dovecot", "--into", folder, "--home", tmp_path)
    said = invoke(*words).stderr
    assert (tmp_path / "synsift.toml").read_text() == mine and (folder / "junk.sieve").read_text() == "keep;"
    assert (
        "junk.sieve differs" in said and f"{folder}/learn-ham.sieve" in (folder / "dovecot.conf").read_text()
    )
    command = shlex.split(said.partition("missing:\n")[2].splitlines()[0])
    assert invoke(*command[1:]).exit_code == 0
    assert load_settings(Home(tmp_path)).spamd.listen == ("127.0.0.1:1783", "unix:/run/synsift/spamd.sock")
    assert "missing" not in invoke(*words).stderr


@pytest.mark.parametrize("words", [["--set", "proxy.relay=nowhere"], ["postfix", "postfix-lmtp"]])
def test_a_refusal_leaves_no_file(tmp_path, words):
    assert invoke("init", "--home", tmp_path, *words).exit_code == 1
    assert not (tmp_path / "synsift.toml").exists()
