"""What the daemon's benchmarks share: a trained daemon, a receiver and a client, all on loopback."""

import asyncio
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import psutil

from synsift.admin.daemon import start_daemon, stop_daemon
from synsift.mail.fields import header_start
from synsift.mail.mailboxes import read_messages
from synsift.settings import Home
from synsift.settings.lists import NAME_SERVER_VARIABLE, NO_NAME_SERVER

os.environ[NAME_SERVER_VARIABLE] = NO_NAME_SERVER  # for every program that is started

SYNSIFT = [sys.executable, "-m", "synsift.cli"]
END = b"\r\n.\r\n"
PIECE = 1 << 18


def wire_form(raw):
    """With CRLF line ends and doubled dots, and without the final dot."""
    lines = raw[header_start(raw) :].splitlines()
    return b"".join(b"." * line.startswith(b".") + line + b"\r\n" for line in lines)


def unseen_mail(corpus):
    return [wire_form(message.raw) for message in read_messages([corpus / "test"])]


def body_sum(wire):
    return zlib.crc32(memoryview(wire)[wire.find(b"\r\n\r\n") :])


@contextlib.contextmanager
def trained_home(corpus, preset="default", under=None):
    with tempfile.TemporaryDirectory(dir=under) as folder:
        mail = [f"--{label}={corpus / 'train' / label}" for label in ("ham", "spam")]
        command = [*SYNSIFT, "train", f"--home={folder}", f"--preset={preset}", *mail]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        yield Home.open(Path(folder))


@contextlib.contextmanager
def serving(home, receiver, **settings):
    """Yield the daemon's state. A keyword such as `spamd_listen` stands for that setting."""
    values = {"proxy.listen": "127.0.0.1:0", "proxy.relay": f"127.0.0.1:{receiver.port}"}
    try:
        yield start_daemon(home, values | {key.replace("_", ".", 1): text for key, text in settings.items()})
    finally:
        stop_daemon(home)


def port_of(address):
    return int(address.rpartition(":")[2])


def usage(state):
    """CPU seconds and proportional memory in megabytes, of the daemon and its children."""
    seconds = memory = 0
    supervisor = psutil.Process(state.pid)
    for process in [supervisor, *supervisor.children()]:
        with contextlib.suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
            memory += process.memory_full_info().pss
    return seconds, memory / 2**20


class Receiver:
    """A next hop that notes, by recipient, the checksum of each body and the verdict's reason."""

    def __init__(self):
        self.port = 0
        self.received = {}
        self.duplicates = 0
        self._writers = set()

    async def start(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port, limit=PIECE)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def stop(self):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()

    async def _serve(self, reader, writer):
        self._writers.add(writer)
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            writer.write(b"220 receiver\r\n")
            while (line := await reader.readline()) and not writer.is_closing():
                if line.startswith(b"RCPT"):
                    recipient = line[9:-3]
                elif line.startswith(b"DATA"):
                    writer.write(b"354 Go on\r\n")
                    note = await self._read_message(reader)
                    self.duplicates += recipient in self.received
                    self.received[recipient] = note
                if not writer.is_closing():
                    writer.write(b"221 Bye\r\n" if line.startswith(b"QUIT") else b"250 Ok\r\n")
        self._writers.discard(writer)

    async def _read_message(self, reader):
        checksum = reason = None
        is_last = False
        while not is_last:
            try:
                piece, is_last = (await reader.readuntil(END))[:-3], True
            except asyncio.LimitOverrunError as overrun:
                piece = await reader.read(overrun.consumed)
            if checksum is None:
                checksum, reason = body_sum(piece), re.search(rb"X-Synsift-Verdict: \w+; reason=(\w+)", piece)
            else:
                checksum = zlib.crc32(piece, checksum)
        return checksum, reason and reason[1].decode()


async def send(port, recipient, wire):
    """Send one message on a connection of its own. Whether the reply to it was 250; raises on a 5xx."""
    envelope = [
        b"EHLO client.example.org",
        b"MAIL FROM:<a@example.org>",
        b"RCPT TO:<%s>" % recipient,
        b"DATA",
    ]
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer):
            for step in [b"", *(line + b"\r\n" for line in envelope), wire]:
                while len(step) > PIECE:
                    writer.write(step[:PIECE])
                    step = memoryview(step)[PIECE:]
                    await writer.drain()
                writer.write(bytes(step) + b".\r\n" * (step is wire or isinstance(step, memoryview)))
                while (reply := await reader.readline())[3:4] == b"-":
                    pass
                if reply.startswith(b"5"):
                    raise RuntimeError(f"A permanent refusal: {reply!r}")
                if not reply.startswith((b"2", b"3")):
                    return False
            writer.write(b"QUIT\r\n")
            return True
    except OSError:
        return False
