"""The spamd protocol, with the real spamc and with requests that it would never send."""

import grp
import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

from support.serving import SPAM, mail_of, require
from support.smtp import MESSAGE, PATIENCE, Client, connect
from synsift.mail.headers import header_values, without_verdicts
from synsift.settings.addresses import parse_address

LARGE = SPAM + b"casino lottery\r\n" * 100_000


@pytest.fixture
def serve_spamd(serve):
    return lambda settings=None, **proxy: serve(
        {"spamd.listen": ["127.0.0.1:0"]} | (settings or {}), **proxy
    ).state.spamd[0]


@pytest.fixture
def spamd(serve_spamd):
    return serve_spamd()


def spamc(address, *options, message=b"", **process):
    require(shutil.which("spamc"), "spamc is not installed")
    where = parse_address(address)
    place = ["-U", where.path] if where.path else ["-d", where.host, "-p", str(where.port)]
    command = ["spamc", "-F", "/dev/null", "-x", "-s", "9000000", "--connect-retries=1", *place, *options]
    done = subprocess.run(command, input=message, capture_output=True, timeout=PATIENCE, **process)
    return done.returncode, done.stdout


def ask(address, request, source=None):
    with connect(address, source) as sock, sock.makefile("rb") as stream:
        sock.sendall(request)
        sock.shutdown(socket.SHUT_WR)
        return stream.read()


def request(verb, message, *headers, version=b"1.5"):
    return b"\r\n".join(
        [b"%s SPAMC/%s" % (verb, version), *headers, b"Content-length: %d" % len(message), b"", message]
    )


def test_check_symbols_and_ping(spamd):
    status, figures = spamc(spamd, "-c", message=SPAM)
    assert status == 1
    assert float(re.fullmatch(rb"([\d.]+)/5.0\n", figures)[1]) >= 5
    assert spamc(spamd, "-c", message=MESSAGE)[0] == 0
    assert spamc(spamd, "-y", message=SPAM) == (0, b"SYNSIFT_MODEL")
    assert spamc(spamd, "-K") == (0, b"SPAMD/1.5 0\n")
    assert ask(spamd, b"SKIP SPAMC/1.5\r\n\r\n") == ask(spamd, b"") == b""


def test_reports(spamd):
    for message in (SPAM, LARGE):
        assert re.search(
            rb"verdict is spam.*\n \* .* \+\d", spamc(spamd, "-r", message=message)[1], re.DOTALL
        )
    assert b"verdict is ham" in spamc(spamd, "-R", message=MESSAGE)[1]
    assert spamc(spamd, "-r", message=MESSAGE) == (0, b"")


@pytest.mark.parametrize("options", [[], ["--headers"]], ids=str)
def test_the_message_comes_back_tagged_and_otherwise_the_same(spamd, options):
    from_line = b"From sender@example.org Mon Jan  1 00:00:00 2024\n"
    for message in (
        SPAM,
        LARGE,
        from_line + SPAM.replace(b"\r", b""),
        b"Cc: b@example.org\r\n" * 30_000 + SPAM,
    ):
        status, tagged = spamc(spamd, *options, message=message)
        assert status == 0
        assert header_values(tagged, "X-Spam-Status")
        assert without_verdicts(tagged) == message


def test_a_compressed_message_gets_the_same_reply(spamd):
    """Debian's spamc is built without zlib."""
    for message in (SPAM, LARGE):
        reply = ask(spamd, request(b"PROCESS", zlib.compress(message), b"Compress: zlib"))
        assert reply.endswith(message)
        assert reply == ask(spamd, request(b"PROCESS", message))


def test_the_reply_has_the_shape_that_exim_parses(spamd):
    reply = ask(spamd, request(b"REPORT", SPAM + "größe ☎\r\n".encode(), b"User: nobody", version=b"1.2"))
    assert re.fullmatch(rb"SPAMD/1\.1 0 EX_OK\r\nSpam: True ; [\d.]+ / 5\.0\r\n\r\n([ -~]+\n)+", reply)


def test_a_message_without_a_length_runs_to_the_end(spamd):
    assert b"Spam: True" in ask(spamd, b"CHECK SPAMC/1.2\r\n\r\n" + SPAM)


def test_wrong_requests_get_an_error_and_no_verdict(serve_spamd):
    address = serve_spamd(max_size_mb=1)
    for wrong, status in [
        (b"GET / HTTP/1.1\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nno colon\r\n", 76),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 100, 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (request(b"CHECK", SPAM)[:-1], 76),
        (request(b"CHECK", zlib.compress(SPAM)[:-1], b"Compress: zlib"), 76),
        (request(b"CHECK", b"", b"Compress: lzma"), 76),
        (request(b"CHECK", SPAM, b"Compress: zlib"), 65),
        (request(b"CHECK", bytes(20_000_000)), 65),  # more than the sockets hold
        (request(b"JUDGE", bytes(20_000_000)), 76),
        (request(b"CHECK", zlib.compress(bytes(20_000_000)), b"Compress: zlib"), 65),
        (b"CHECK SPAMC/1.5\r\nContent-length: 2000000\r\n\r\n", 65),
    ]:
        assert re.fullmatch(rb"SPAMD/1\.0 %d [ -~]+\r\n" % status, ask(address, wrong)), wrong[:60]


def test_the_proxys_clients_and_limits_apply(serve_spamd, shared_daemon):
    def first_line(address):
        with connect(address) as sock:
            return sock.recv(100)

    assert first_line(serve_spamd(allowed_clients=["127.0.0.2"])).startswith(b"SPAMD/1.0 77 ")
    assert first_line(serve_spamd(idle_seconds=0.1)).startswith(b"SPAMD/1.0 75 Nothing heard")
    address = serve_spamd(max_connections=1)
    with Client(shared_daemon.address):
        assert first_line(address).startswith(b"SPAMD/1.0 75 Too many")


def test_nobody_may_teach_by_default(spamd):
    assert spamc(spamd, "-L", "ham", message=SPAM)[0] != 0
    assert ask(spamd, request(b"TELL", SPAM, b"Message-class: ham", b"Set: local")).startswith(
        b"SPAMD/1.0 77 "
    )
    assert spamc(spamd, "-c", message=SPAM)[0] == 1


def test_a_teacher_corrects_and_forgets(serve_spamd):
    address, message = (
        serve_spamd({"spamd.teachers": ["127.0.0.1"]}),
        mail_of("violin garden teacher kitchen lunch"),
    )
    tell = request(b"TELL", message, b"Message-class: spam", b"Set: local")
    assert ask(address, tell, source="127.0.0.2").startswith(b"SPAMD/1.0 77 ")
    assert spamc(address, "-c", message=message)[0] == 0
    assert b"successfully" in spamc(address, "-L", "spam", message=message)[1]
    assert spamc(address, "-y", message=message) == (0, b"SYNSIFT_CORRECTION")
    assert b"already" in spamc(address, "-L", "spam", message=message)[1]
    assert b"successfully" in spamc(address, "-L", "forget", message=message)[1]
    assert spamc(address, "-c", message=message)[0] == 0
    assert ask(address, request(b"TELL", message, b"Set: local")).startswith(b"SPAMD/1.0 76 ")


def test_a_teachers_forward_teaches_what_is_in_it(serve_spamd):
    address = serve_spamd({"spamd.teachers": ["127.0.0.1"]})
    message = mail_of("piano harbour painter window dinner")
    report = (
        b"Received: from pc ([198.51.100.7]) by mx.example.org with ESMTPSA; Mon\nFrom: anna@example.org\n"
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: message/rfc822\n\n%s\n--b--\n"
    ) % message
    for action, code in ("spam", 1), ("forget", 0):
        assert b"successfully" in spamc(address, "-L", action, message=report)[1]
        assert spamc(address, "-c", message=message)[0] == code


def test_the_sockets_group_lets_another_user_teach_without_reading_the_home(serve_spamd, shared_daemon):
    require(os.geteuid() == 0, "acting as another user needs root")
    user, message = pwd.getpwnam("nobody"), mail_of("schedule review budget minutes agenda")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        address = serve_spamd(
            {
                "spamd.listen": [f"unix:{folder}/spamd"],
                "spamd.socket_group": "mail",
                "spamd.teachers": ["unix"],
            }
        )
        outsider = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        member = outsider | {"extra_groups": [grp.getgrnam("mail").gr_gid]}
        assert spamc(address, "-L", "spam", message=message, **outsider)[0] != 0
        assert b"successfully" in spamc(address, "-L", "spam", message=message, **member)[1]
        assert spamc(address, "-c", message=message, **member)[0] == 1
        assert subprocess.run(["ls", shared_daemon.home.path], capture_output=True, **member).returncode != 0
        spamc(address, "-L", "forget", message=message)
