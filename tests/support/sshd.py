"""A mail server of the tests' own: a real sshd and sudo on loopback, set up by the Debian package's scripts.

It lives in a mount namespace, so its users and files never reach this machine's. No name is looked up.
"""

import contextlib
import os
import queue
import shlex
import shutil
import socket
import subprocess
import threading
import time

import pytest

from support.serving import require
from support.site import PATH, ROOT, open_folder, program, run, running, synsift_as
from support.smtp import free_port, wait_until
from synsift.settings import Home
from synsift.settings.editing import save_settings

PASSPHRASE = "a long phrase"

# ann administers, hal is the help desk, and una has no rights.
_MACHINE = """
set -e
mount -t tmpfs tmpfs layers
for folder in /etc /usr/bin /var/lib; do
    layer=layers$folder
    mkdir -p $layer/upper $layer/work
    mount -t overlay overlay -o lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work $folder
done
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /var/log
mkdir /run/sshd
printf 'passwd: files\\ngroup: files\\nshadow: files\\nhosts: files\\n' >/etc/nsswitch.conf
install synsift /usr/bin/synsift
install -m 440 "$1/sudoers" /etc/sudoers.d/synsift
visudo -cq
DPKG_MAINTSCRIPT_PACKAGE=synsift sh "$1/postinst" configure
chown -R synsift:synsift home
mount --bind home /var/lib/synsift
for user in ann hal una; do useradd -M -d "$PWD/$user" -s /bin/bash -p '*' $user; done
adduser --quiet ann synsift-admin
adduser --quiet hal synsift-helpdesk
exec "$2" -D -e -f sshd_config
"""


class Network:
    """Passes bytes to the port, each way after half of `round_trip` seconds."""

    def __init__(self, port, round_trip=0.0):
        self.is_down = self.loses_replies = False
        self._port, self._delay, self._sockets = port, round_trip / 2, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for one in sockets:
            with contextlib.suppress(OSError), one:
                one.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._sockets.append(self._listener)
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.is_down:
                    near.close()
                    continue
                self.loses_replies = False
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                for source, target in ((near, far), (far, near)):
                    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    flying = queue.Queue()
                    threading.Thread(
                        target=self._read, args=(source, flying, source is far), daemon=True
                    ).start()
                    threading.Thread(target=self._write, args=(target, flying), daemon=True).start()

    def _read(self, source, flying, is_reply):
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                if not (is_reply and self.loses_replies):
                    flying.put((time.monotonic() + self._delay, data))
        flying.put(None)

    def _write(self, target, flying):
        with contextlib.suppress(OSError):
            for due, data in iter(flying.get, None):
                time.sleep(max(0, due - time.monotonic()))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


class Server:
    """With `ssh` as $SYNSIFT_SSH, it is `mx`. To `new` its key is unknown, and to `other` it has changed."""

    def __init__(self, folder, network):
        self.folder, self.network, self.home = folder, network, Home(folder / "home")
        self.ssh = shlex.join([program("ssh"), "-F", str(folder / "config")])

    @contextlib.contextmanager
    def login_script(self, user, text):
        (script := self.folder / user / ".bashrc").write_text(text)
        try:
            yield
        finally:
            script.unlink()


@contextlib.contextmanager
def mail_server(home, round_trip=0.0):
    """It has a copy of `home`."""
    sshd, port = program("sshd"), free_port()
    program("sudo")
    (python, *words), options = synsift_as("nobody")
    require(run("unshare", "--mount", "true", check=False).returncode == 0, "a mount namespace needs root")
    with open_folder() as folder, contextlib.closing(Network(port, round_trip)) as network:
        copy = Home.open(shutil.copytree(home.path, folder / "home", symlinks=True))
        own = {
            "proxy.listen": ["127.0.0.1:0"],
            "proxy.relay": f"unix:{folder}/none",
            "retrain.enabled": False,
        }
        save_settings(copy, own | {"lists.name_server": "none"})
        for name in ("layers", "ann", "hal", "una"):
            (folder / name).mkdir()
        (folder / "synsift").write_text(
            f"#!/bin/sh\nexport PYTHONPATH={shlex.quote(options['env']['PYTHONPATH'])}\n"
            f'exec {shlex.join([python, *words])} "$@"\n'
        )
        _write_keys_and_settings(folder, port, network.port)
        command = ["unshare", "--mount", "sh", "-c", _MACHINE, "-", ROOT / "packaging" / "debian", sshd]
        with (
            (log := folder / "log").open("wb") as file,
            running(
                *command, cwd=folder, env={"PATH": PATH}, stdout=file, stderr=subprocess.STDOUT
            ) as process,
        ):
            wait_until(lambda: "Server listening" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield Server(folder, network)


def _write_keys_and_settings(folder, port, reached_at):
    keys = {}
    for name in ("host", "user", "locked", "forced", "stranger"):
        passphrase = PASSPHRASE * (name == "locked")
        run(program("ssh-keygen"), "-q", "-t", "ed25519", "-a", 1, "-N", passphrase, "-f", folder / name)
        keys[name] = (folder / f"{name}.pub").read_text()
    forced = f'restrict,command="synsift admin --read-only" {keys["forced"]}'
    (folder / "authorized").write_text(keys["user"] + keys["locked"] + forced)
    (folder / "known").write_text(f"mx {keys['host']}other {keys['stranger']}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/authorized\n"
        "PidFile none\nStrictModes no\nUsePAM no\nUseDNS no\nAuthenticationMethods publickey\n"
        "AllowUsers ann hal una\n"
    )
    (folder / "config").write_text(
        "".join(f"Host {name}\nIdentityFile {folder}/{name}\n" for name in ("locked", "forced", "stranger"))
        + f"Host mx new other\nIdentityFile {folder}/user\n"
        + "".join(f"Host {name}\nHostKeyAlias {name}\n" for name in ("new", "other"))
        + f"Host *\nHostName 127.0.0.1\nPort {reached_at}\nUser ann\nHostKeyAlias mx\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {folder}/known\nGlobalKnownHostsFile {os.devnull}\nIdentityAgent none\n"
        # As a user may have them, for logging in.
        "RequestTTY force\nRemoteCommand true\n"
    )


@pytest.fixture(scope="module")
def shared_mx(trained_original):
    with mail_server(trained_original) as server:
        yield server


@pytest.fixture
def mx(shared_mx, monkeypatch):
    monkeypatch.setenv("SYNSIFT_SSH", shared_mx.ssh)
    monkeypatch.delenv("SSH_ASKPASS", raising=False)
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "never")
    shared_mx.network.is_down = False
    return shared_mx
