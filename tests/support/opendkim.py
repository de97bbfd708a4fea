"""The real OpenDKIM as a verifying milter. It reads the one key from a file, and asks no name server."""

import contextlib
import shutil
import socket
import subprocess

from support.postfix import PATH
from support.serving import require
from support.signing import key_record
from support.smtp import PATIENCE, free_port, wait_until


@contextlib.contextmanager
def opendkim(folder):
    """Yield its address, as Postfix spells it."""
    require(program := shutil.which("opendkim", path=PATH), "OpenDKIM is not installed")
    port = free_port()
    (folder / "keys").write_bytes(b"mail._domainkey.example.com %s\n" % key_record())
    (folder / "opendkim.conf").write_text(
        f"Mode v\nBackground no\nSocket inet:{port}@127.0.0.1\nTestPublicKeys {folder}/keys\n"
        "Nameservers 127.0.0.1\n"
    )
    process = subprocess.Popen([program, "-x", folder / "opendkim.conf"])

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(answers)
        yield f"inet:127.0.0.1:{port}"
    finally:
        process.kill()  # asked politely, it takes five seconds
        process.wait(PATIENCE)
