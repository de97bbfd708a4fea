"""A private Dovecot that serves IMAP on loopback, with a certificate from an authority of its own."""

import contextlib
import itertools
import pwd
import socket
from dataclasses import dataclass
from pathlib import Path

import pytest
import trustme
from imapclient import IMAPClient

from support.site import as_user, folder_of, open_folder, program, run, running
from support.smtp import PATIENCE, free_port, wait_until

PASSWORD = "sécret 'word\""
CONFIGURATION = """
base_dir = {folder}/base
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
mail_fsync = never
mail_location = maildir:~/Maildir
mail_max_userip_connections = 50
auth_failure_delay = 0
passdb {{
  driver = passwd-file
  args = username_format=everyone {folder}/passwords
}}
userdb {{
  driver = static
  args = uid={user.pw_uid} gid={user.pw_gid} home={folder}/mail/%u
}}
service anvil {{
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
# The names say nothing, so that only the marks can.
MARKED = "namespace inbox {\n  inbox = yes\n" + "".join(
    f"  mailbox {name} {{\n    special_use = \\{mark}\n  }}\n"
    for name, mark in {"Nope": "Junk", "Gone": "Trash", "Out": "Sent", "Everything": "All"}.items()
) + "}\n"  # fmt: skip
PLAIN = """
imap_capability = IMAP4rev1 MOVE
ssl = no
mail_location = mdbox:~/mdbox
namespace inbox {
  inbox = yes
  prefix = INBOX/
  separator = /
}
"""
_NUMBERS = itertools.count()


@dataclass
class Dovecot:
    folder: Path
    port: int
    tls_port: int
    password: str

    def doveadm(self, *words, check=True):
        return run(program("doveadm"), "-c", self.folder / "dovecot.conf", *words, check=check)

    def admit(self, home, account, password=None):
        """Let the home trust this server and log in."""
        (home.path / "imap-ca.pem").write_bytes((self.folder / "ca.pem").read_bytes())
        with (home.path / "imap.toml").open("a") as file:
            file.write(f"""["{account.user}@localhost"]\npassword = '''{password or self.password}'''\n""")
        (home.path / "imap.toml").chmod(0o600)


class Account:
    """A new user, and their mail program."""

    def __init__(self, server, home=None):
        self.server, self.user = server, f"user{next(_NUMBERS)}@example.org"
        self.maildir = server.folder / "mail" / self.user / "Maildir"
        if home:
            server.admit(home, self)

    def url(self, folder="", tls=True):
        server = self.server
        return f"imap{'s' * tls}://{self.user}@localhost:{server.tls_port if tls else server.port}/{folder}"

    @contextlib.contextmanager
    def client(self):
        with IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=PATIENCE) as client:
            client.plain_login(self.user, self.server.password)
            yield client

    def put(self, folder, raws, flags=(), when=None):
        with self.client() as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for raw in raws:
                client.append(folder, raw.replace(b"\n", b"\r\n"), flags, when)

    def move(self, source, target):
        """The newest message."""
        with self.client() as client:
            client.select_folder(source)
            client.move(client.search()[-1:], target)

    def renumber(self, folder):
        self.server.doveadm(
            "mailbox", "update", "-u", self.user, "--uid-validity", 7 + next(_NUMBERS), folder
        )

    def disconnect(self):
        self.server.doveadm("kick", "-f", self.user)


@contextlib.contextmanager
def dovecot(more=MARKED, password=PASSWORD):
    as_user("nobody")
    if not run(program("dovecot"), "--version").stdout.startswith(b"2.3"):
        pytest.skip("this configuration is for Dovecot 2.3")
    with open_folder() as folder:
        folder_of("nobody", folder / "mail", 0o755)
        authority, port, tls_port = trustme.CA(), free_port(), free_port()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "passwords").write_text(f"everyone:{{PLAIN}}{password}\n")
        values = {"folder": folder, "port": port, "tls_port": tls_port, "user": pwd.getpwnam("nobody")}
        (folder / "dovecot.conf").write_text(CONFIGURATION.format(**values) + more)
        with running(program("dovecot"), "-F", "-c", folder / "dovecot.conf"):
            wait_until(lambda: _accepts(port))
            yield Dovecot(folder, port, tls_port, password)


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
