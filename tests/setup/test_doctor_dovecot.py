"""The doctor and a real Dovecot, which each test breaks in one way."""

import contextlib
import os
import re
import shutil

import pytest

from support.doctor import findings, remedy
from support.sieve import dovecot_site
from support.site import folder_of, invoke, open_folder, program, run, serving, synsift_as
from support.smtp import wait_until
from synsift.settings import Home, load_settings
from synsift.settings.editing import save_settings
from synsift.setup.doctor import checks, dovecot
from synsift.store.messages import open_store


@pytest.fixture(scope="module")
def sound_site():
    with dovecot_site() as site:
        yield site


@pytest.fixture
def site(sound_site, monkeypatch, tmp_path):
    files, link = sound_site.folder / "synsift", sound_site.folder / "conf.d" / "99-synsift.conf"
    monkeypatch.setenv("CONFIG_FILE", str(sound_site.folder / "dovecot.conf"))
    shutil.copytree(files, tmp_path / "kept")
    sound_site.files, sound_site.link, sound_site.conf = files, link, link.resolve()
    yield sound_site
    shutil.copytree(tmp_path / "kept", files, dirs_exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(sound_site.conf)
        os.utime(link, (0, 0), follow_symlinks=False)


def edit(path, old, new, unnoticed=True):
    """As if Dovecot had been reloaded, and the script compiled, since."""
    before, (text, count) = path.stat(), re.subn(old, new, path.read_text())
    assert count
    path.write_text(text)
    if unnoticed:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def fault(site):
    found = checks.named("", dovecot.examine(site.home, load_settings(site.home)))
    return "\n".join(one.text for _, one in found if one.state == "fault")


def test_a_sound_site_has_no_fault_and_learns_nothing(site):
    assert findings(site.home) == {} and "Dovecot" not in findings(site.home, "warning")
    said = findings(site.home, "ok")["Dovecot"]
    assert "spam into Junk" in said and "lesson of ham" in said and "lesson of spam" in said
    with open_store(site.home.path) as store:
        assert store.newest_lesson() == 0


def test_the_daemons_user_sees_what_root_sees(site):
    command, options = synsift_as("daemon")
    environment = options["env"] | {name: os.environ[name] for name in ("CONFIG_FILE", "MAIL_CONFIG")}

    def check():
        return run(
            *command,
            "status",
            "--check",
            "--home",
            site.home.path,
            check=False,
            **options | {"env": environment},
        )

    assert b"faults=0" in check().stdout
    edit(site.conf, "daemon", "mail")
    assert b"cannot use" in check().stdout


@pytest.mark.parametrize(
    ("name", "old", "new", "told"),
    [
        ("synsift-learn", "spamd.sock", "gone.sock", "No such file"),
        ("synsift-learn", "/usr/bin/spamc", "/usr/bin/absent", "not found"),
        ("synsift-learn", "exec ", "exit 0; ", "does not reach"),
        ("synsift-learn", "--learntype=[^ ]+", "--learntype=spam", "teaches spam"),
        ("synsift-learn", "\n", "\r\n", "line ends"),
        ("learn-ham.sieve", '"ham",', '"spam",', "is to teach ham"),
        ("learn-spam.sieve", "require", "requires", "does not compile"),
        ("junk.sieve", '"Junk"', '"Spam"', "filed into Spam"),
        ("junk.sieve", '"YES"', '"JA"', "files no spam"),
        ("junk.sieve", 'header :is "X-Spam-Flag" "YES"', "true", "wanted mail"),
        ("", "daemon", "mail", "Permission denied"),
        ("", "daemon", "no-such-group", "no user or group"),
        ("", "imap_sieve", "acl", "lacks imap_sieve"),
        ("", "protocol lmtp", "protocol pop3", "lmtp lacks sieve"),
        ("", "sieve_extprograms", "sieve_imapsieve", "does not compile"),
        ("", "sieve_pipe_bin_dir =", "#", "synsift-learn"),
        ("", "junk.sieve", "gone.sieve", "is missing"),
        ("", "(?i)= copy", "= append", "No rule teaches"),
    ],
)
def test_a_slip_in_one_file(site, name, old, new, told):
    edit(site.files / name if name else site.conf, old, new)
    assert told in fault(site)


def test_a_script_that_is_not_executable_or_not_compiled_and_the_remedies(site):
    for damage in (
        lambda: (site.files / "synsift-learn").chmod(0o644),
        lambda: (site.files / "learn-ham.svbin").unlink(),
        lambda: os.utime(site.files / "junk.svbin", (0, 0)),
    ):
        damage()
        run("sh", "-c", remedy(fault(site)))
    assert not fault(site)


def test_a_snippet_that_is_not_included(site):
    site.link.unlink()
    assert "does not use the snippet" in fault(site)


def test_a_change_that_dovecot_has_not_read(site):
    edit(site.conf, "# ", "#  ", unnoticed=False)
    assert "doveadm reload" in fault(site)
    run(program("doveadm"), "reload")
    wait_until(lambda: not fault(site))


def test_a_dovecot_that_is_not_running(site, tmp_path, monkeypatch):
    text = (site.folder / "dovecot.conf").read_text().replace(f"{site.folder}/base", str(tmp_path))
    (tmp_path / "dovecot.conf").write_text(text)
    monkeypatch.setenv("CONFIG_FILE", str(tmp_path / "dovecot.conf"))
    assert "not running" in fault(site)


def test_a_postfix_that_delivers_past_dovecot(site, tmp_path, monkeypatch):
    program("postconf")
    monkeypatch.setenv("MAIL_CONFIG", str(tmp_path))
    for main, told in (("", True), ("mailbox_transport = lmtp:unix:private/dovecot-lmtp\n", False)):
        for name, text in (("main.cf", main), ("master.cf", "lmtp unix - - n - - lmtp\n")):
            (tmp_path / name).write_text(text)
            os.utime(tmp_path / name, (0, 0))  # Postfix waits for a fresh file to cool
        assert ("Sieve never sees" in fault(site)) == told


def test_lessons_that_go_to_another_home_or_are_refused(site):
    with open_folder() as folder:
        other = Home.open(folder_of("daemon", folder / "home"))
        socket = folder_of("daemon", folder / "run", 0o755) / "spamd.sock"
        save_settings(
            other, {"proxy.listen": [], "spamd.listen": f"unix:{socket}", "spamd.socket_group": "daemon"}
        )
        assert "Lessons are lost" in findings(other)["Dovecot"]
        with serving(other, "daemon"):
            assert "another home" in findings(other)["Dovecot"]
            edit(site.files / "synsift-learn", str(site.spamd), str(socket))
            assert "fails, so no move teaches" in findings(other)["Dovecot"]  # spamd.teachers is empty
    with open_store(site.home.path) as store:
        assert store.newest_lesson() == 0


def test_a_script_is_tried_even_if_its_dovecot_is_unknown(site, monkeypatch):
    monkeypatch.setenv("CONFIG_FILE", "/nonexistent")
    assert not fault(site) and "$CONFIG_FILE" in findings(site.home, "warning")["Dovecot"]
    edit(site.files / "synsift-learn", "spamd.sock", "gone.sock")
    assert invoke("status", "--check", "--home", site.home.path).exit_code == 2
