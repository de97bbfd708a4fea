"""A next hop that misbehaves on request, and a client that sends exactly the bytes it is given."""

import contextlib
import re
import socket
import threading
import time
from dataclasses import dataclass, field

from synsift.settings.addresses import Address, parse_address

PATIENCE = 60
HANG_UP, STALL = "hang up", "stall"
EXTENSIONS = (b"PIPELINING", b"8BITMIME", b"SMTPUTF8", b"DSN", b"SIZE 0", b"XFORWARD NAME ADDR IDENT")
MESSAGE = (
    b"From: sender@example.org\r\nSubject: Minutes\r\n\r\nAgenda, budget report and meeting schedule.\r\n"
)
_OURS = re.compile(rb"Received: from .*?\(Synsift\).*?\r\nX-Spam-Checker-Version: [^\r]*\r\n", re.DOTALL)


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def stuff(message):
    return (b"\r\n" + message).replace(b"\r\n.", b"\r\n..")[2:]


def without_ours(content):
    """What follows the lines that the proxy put on top."""
    return content[_OURS.match(content).end() :]


@dataclass
class Delivery:
    envelope: list
    wire: bytes
    connection: int
    secure: bool

    @property
    def content(self):
        return (b"\r\n" + self.wire).replace(b"\r\n.", b"\r\n")[2:]


@dataclass
class NextHop:
    """`script` maps a step to what happens there: a reply, HANG_UP, STALL, or a function of the line that
    returns one of these or None. The steps are the verbs, and "greeting", "content" and "dot"."""

    where: Address = Address("127.0.0.1")  # noqa: RUF009
    extensions: tuple = EXTENSIONS
    tls: object = None
    script: dict = field(default_factory=dict)
    deliveries: list = field(default_factory=list)
    commands: list = field(default_factory=list)
    connections: list = field(default_factory=list)
    ended: int = 0

    def __enter__(self):
        family = (
            socket.AF_UNIX
            if self.where.path
            else socket.AF_INET6
            if ":" in self.where.host
            else socket.AF_INET
        )
        self._listener = socket.create_server(self.where.path or self.where[:2], family=family)
        self.where = self.where if self.where.path else Address(*self._listener.getsockname()[:2])
        self.address = str(self.where)
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for sock in (self._listener, *self.connections):
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def once(self, step, action):
        actions = [action]
        self.script[step] = lambda line: actions.pop() if actions else None

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.connections.append(self._listener.accept()[0])
                threading.Thread(target=self._serve, args=[len(self.connections) - 1], daemon=True).start()

    def _serve(self, number):
        with contextlib.suppress(OSError):
            _Conversation(self, number).run()
        self.connections[number].close()
        self.ended += 1


class _Conversation:
    def __init__(self, hop, number):
        self.hop, self.number, self.secure = hop, number, False
        self.sock = hop.connections[number]
        self.lines = self.sock.makefile("rb")

    def run(self):
        try:
            self.reply("greeting", b"", b"220 hop.example.org")
            self.converse()
        finally:
            self.lines.close()

    def converse(self):
        envelope, is_lmtp = [], False
        while line := self.lines.readline():
            self.hop.commands.append(line)
            match verb := line.split()[0].upper().decode():
                case "EHLO" | "LHLO":
                    is_lmtp = verb == "LHLO"
                    offers = [b"hop.example.org", *self.hop.extensions, *[b"STARTTLS"] * bool(self.hop.tls)]
                    self.reply(verb, line, b"".join(b"250-%s\r\n" % offer for offer in offers) + b"250 HELP")
                case "STARTTLS":
                    self.reply(verb, line, b"220 2.0.0 Go on")
                    self.lines.close()
                    self.sock = self.hop.connections[self.number] = self.hop.tls.wrap_socket(self.sock, True)
                    self.lines, self.secure = self.sock.makefile("rb"), True
                case "DATA":
                    if self.reply(verb, line, b"354 Go on").startswith(b"354"):
                        self.receive(envelope, is_lmtp)
                        envelope = []
                case "QUIT":
                    self.reply(verb, line, b"221 2.0.0 Bye")
                    return
                case _:
                    if self.reply(verb, line, b"250 2.1.0 Fine by the hop").startswith(b"2"):
                        envelope = [] if verb in ("RSET", "HELO") else [*envelope, line]

    def receive(self, envelope, is_lmtp):
        """Like a careless server, it takes a dot after any line feed for the end."""
        lines = []
        while (line := self.lines.readline()) not in (b".\r\n", b".\n"):
            if not line:
                raise ConnectionError
            if not lines:
                self.reply("content", line, b"")
            lines.append(line)
        delivery = Delivery(envelope, b"".join(lines), self.number, self.secure)
        for recipient in [line for line in envelope if line.startswith(b"RCPT")] if is_lmtp else [b""]:
            reply = self.decide("dot", recipient, b"250 2.0.0 Ok: queued as Q%d" % len(self.hop.deliveries))
            if reply.startswith(b"2") and not any(delivery is other for other in self.hop.deliveries):
                self.hop.deliveries.append(delivery)
            self.sock.sendall(reply + b"\r\n")

    def decide(self, step, line, usual):
        action = self.hop.script.get(step)
        action = action(line) if callable(action) else action
        if action == STALL:
            time.sleep(PATIENCE)
        if action in (HANG_UP, STALL):
            raise ConnectionError
        return action or usual

    def reply(self, step, line, usual):
        if reply := self.decide(step, line, usual):
            self.sock.sendall(reply + b"\r\n")
        return reply


def connect(address, source=None):
    where = parse_address(address)
    if not where.path:
        return socket.create_connection(where[:2], PATIENCE, source and (source, 0))
    sock = socket.socket(socket.AF_UNIX)
    sock.settimeout(PATIENCE)
    sock.connect(where.path)
    return sock


class Client:
    def __init__(self, address, source=None, first=b""):
        self.sock = connect(address, source)
        if self.sock.family != socket.AF_UNIX:
            self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines = self.sock.makefile("rb")
        self.sock.sendall(first)
        self.greeting = self.reply()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lines.close()
        self.sock.close()

    def reply(self):
        """A whole reply without its last line end, or b"" if the server has closed."""
        reply = b""
        with contextlib.suppress(ConnectionResetError):
            while (line := self.lines.readline())[3:4] == b"-":
                reply += line
            reply += line
        return reply.removesuffix(b"\r\n")

    def say(self, line):
        self.sock.sendall(line + b"\r\n")
        return self.reply()

    def start_tls(self, context, command=b"STARTTLS"):
        assert self.say(command).startswith(b"220")
        self.lines.close()
        self.sock = context.wrap_socket(self.sock, server_hostname="localhost")
        self.lines = self.sock.makefile("rb")

    def begin(self, hello=b"EHLO", recipients=(b"recipient@example.org",)):
        """Go as far as DATA, and return the reply to it or the first refusal."""
        reply = self.greeting
        lines = [b"MAIL FROM:<sender@example.net>", *(b"RCPT TO:<%s>" % name for name in recipients), b"DATA"]
        for line in [hello + b" client.example.net"] * bool(hello) + lines:
            if reply.startswith(b"2"):
                reply = self.say(line)
        return reply

    def send(self, message=MESSAGE, **options):
        """The reply to the message, or the first refusal before it."""
        reply = self.begin(**options)
        return self.say(stuff(message) + b".") if reply.startswith(b"354") else reply


def send(address, message=MESSAGE, **options):
    with Client(address) as client:
        return client.send(message, **options)
