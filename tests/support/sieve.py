"""A private Dovecot, set up as the manual says. The daemon runs as the user daemon, and mail is nobody's."""

import contextlib
import pwd
import re
import shlex
import socket
from types import SimpleNamespace

from support.site import (
    PATH,
    ROOT,
    folder_of,
    invoke,
    open_folder,
    program,
    run,
    running,
    serving,
    synsift_as,
)
from support.smtp import free_port, wait_until
from synsift.settings import Home

CONFIGURATION = """
base_dir = {folder}/base
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
postmaster_address = postmaster@example.org
sendmail_path = /bin/false
mail_fsync = never
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox Papierkorb {{
    special_use = \\Trash
    auto = create
  }}
}}
protocol imap {{
  mail_plugins = notify
}}
!include_try {folder}/conf.d/*.conf
"""
BY_VERSION = {
    "dovecot": """
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password=secret
}}
userdb {{
  driver = static
  args = uid={user.pw_uid} gid={user.pw_gid} home={folder}/mail/%n allow_all_users=yes
}}
plugin {{
  sieve = file:~/sieve;active=~/own.sieve
}}
""",
    "dovecot-2.4": """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~/Maildir
passdb static {{
  password = secret
}}
userdb static {{
  allow_all_users = yes
  fields {{
    uid = {user.pw_uid}
    gid = {user.pw_gid}
    home = {folder}/mail/%{{user}}
  }}
}}
sieve_script personal {{
  path = ~/sieve
  active_path = ~/own.sieve
}}
""",
}


@contextlib.contextmanager
def dovecot_site():
    dovecot, _ = program("dovecot"), program("spamc")
    synsift_as("daemon")
    server = "dovecot" if run(dovecot, "--version").stdout.startswith(b"2.3") else "dovecot-2.4"
    with open_folder() as folder:
        home = Home.open(folder_of("daemon", folder / "home"))
        spamd = folder_of("daemon", folder / "run", 0o755) / "spamd.sock"
        folder_of("nobody", folder / "mail")
        settings = [
            f"--set=spamd.listen=unix:{spamd}",
            "--set=spamd.socket_group=daemon",
            "--set=proxy.listen=",
        ]
        (folder / "conf.d").mkdir()
        port, configuration = free_port(), folder / "dovecot.conf"
        configuration.write_text(
            (BY_VERSION[server] + CONFIGURATION).format(folder=folder, port=port, user=pwd.getpwnam("nobody"))
        )
        with running(dovecot, "-F", "-c", configuration):
            wait_until(lambda: _accepts(port))
            _follow_the_manual(folder, server, ["--home", home.path, *settings])
            with serving(home, "daemon"):
                wait_until(lambda: "SIGHUP received" in (folder / "log").read_text())
                yield SimpleNamespace(folder=folder, home=home, port=port, spamd=spamd)


def _follow_the_manual(folder, server, options):
    """Its steps in their order, on a running Dovecot whose /etc/dovecot is `folder`."""
    steps = re.findall(r"(?m)^sudo (?!apt)([^#\n]*)", (ROOT / "docs" / "dovecot.md").read_text())
    for step in steps:
        name, *words = shlex.split(step := step.replace("/etc/dovecot", str(folder)))
        if name == "synsift":
            assert invoke(words[0], server, *words[2:], *options).exit_code == 0
            continue
        if name in ("doveadm", "sievec") and "-c" not in words:  # they then ask the running server
            step = step.replace(name, f"{name} -c {folder}/base/config", 1)
        assert not run("sh", "-c", step, env={"PATH": PATH}).stderr
    assert len(list((folder / "synsift").glob("*.svbin"))) == 3


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
