"""The listeners, the next hop, and the ways in which mail could go round between them."""

import os
import re
import shutil
import socket
import subprocess
from collections.abc import Iterator

import msgspec

from synsift.common.errors import SynsiftError
from synsift.milter.client import probe_milter
from synsift.server.greeting import probe_next_hop
from synsift.server.state import daemon_state
from synsift.server.tls import relay_tls_context, server_tls_context
from synsift.settings import Home, Settings
from synsift.settings.addresses import Address, parse_address
from synsift.setup.doctor.findings import Finding, fault, ok, warning
from synsift.supervisor.listeners import close_listeners, open_listeners

PATIENCE_SECONDS = 5
_FILTER_PARAMETERS = ("content_filter", "smtpd_proxy_filter")


def ports(home: Home, settings: Settings) -> Iterator[Finding]:
    if daemon := daemon_state(home):
        yield from (_answers("The proxy", address, b"", b"") for address in daemon.listen)
        yield from (
            _answers("spamd", address, b"PING SPAMC/1.5\r\n\r\n", b"PONG") for address in daemon.spamd
        )
        for address in daemon.milter:
            probe_milter(address, timeout=PATIENCE_SECONDS)
            yield ok(f"The milter answers on {address}.")
        if not settings.mail_addresses:
            yield ok("The daemon only learns, which suits the pipe filter.")
        if daemon.errors:
            yield warning(f"The daemon's last complaint, which its log dates: {daemon.errors[-1].text}")
    elif addresses := settings.mail_addresses:
        server_tls_context(settings.proxy)
        relay_tls_context(settings.proxy)
        try:
            close_listeners(open_listeners(settings, {}).values())
        except SynsiftError as error:
            if not isinstance(error.__cause__, PermissionError | FileNotFoundError):
                raise
            raise SynsiftError(
                f"{error} The systemd unit brings low ports and /run/synsift: `systemctl start synsift`."
            ) from error
        yield warning(
            f"The daemon is not running, but could listen on {', '.join(addresses)}. "
            "Start it with `systemctl start synsift` or `synsift serve`."
        )
    else:
        yield ok("Nothing is set to listen, which suits the pipe filter.")


def next_hop(home: Home, settings: Settings) -> Iterator[Finding]:
    proxy = settings.proxy
    if not proxy.listen:
        return
    if (probe := probe_next_hop(settings, PATIENCE_SECONDS)).reachable:
        yield ok(f"{proxy.relay} answers {proxy.protocol.upper()}: {probe.detail}")
        if "Synsift" in probe.detail:
            yield fault(
                f"{proxy.relay} is a Synsift proxy too, so mail is scanned twice or goes round. "
                "Set proxy.relay to the mail server's port for filtered mail."
            )
        return
    other = "lmtp" if proxy.protocol == "smtp" else "smtp"
    otherwise = msgspec.structs.replace(settings, proxy=msgspec.structs.replace(proxy, protocol=other))
    if probe_next_hop(otherwise, PATIENCE_SECONDS).reachable:
        yield fault(f"{proxy.relay} speaks {other.upper()}. Run `synsift settings proxy.protocol={other}`.")
    else:
        yield fault(
            f"{proxy.relay} does not answer ({probe.detail}), so mail is deferred. Give the mail server that "
            "port, as `synsift init postfix` shows, and reload it; or set proxy.relay."
        )


def loops(home: Home, settings: Settings) -> Iterator[Finding]:
    """Only a message could show a loop for certain, so this reads the configuration of a local Postfix."""
    proxy, relay = settings.proxy, parse_address(settings.proxy.relay)
    if not proxy.listen:
        return
    service = _postfix_service(relay)
    if not service:
        yield ok(
            f"No Postfix here listens on {relay}. Should mail come back all the same, the proxy defers it."
        )
        return
    ours = "|".join(re.escape(a.path) if a.path else f":{a.port}" for a in map(parse_address, proxy.listen))
    is_ours = re.compile(rf"(?:{ours})(?!\S)").search
    overrides = dict(line.partition(" =")[::2] for line in _postconf("-Px"))
    for name in _FILTER_PARAMETERS:
        value = overrides.get(f"{service}/inet/{name}", " ".join(_postconf("-hx", name)))
        if is_ours(value):
            yield fault(
                f"Postfix's service {service} hands filtered mail back to Synsift, so it goes round. "
                f"Run `postconf -P {service}/inet/{name}= && postfix reload`."
            )
            return
    yield ok(f"Postfix's service {service} does not hand mail back to Synsift.")
    uses = [line.partition(" =")[0] for line in (*_postconf("-Px"), *_postconf("-nx")) if is_ours(line)]
    if not uses:
        yield warning(
            "Nothing in main.cf or master.cf sends mail to Synsift. `synsift init postfix` shows how."
        )
    elif proxy.reject_score and not all(use.endswith("smtpd_proxy_filter") for use in uses):
        yield fault(
            "Postfix has already accepted the mail that it passes to Synsift, so refused spam bounces to "
            "forged senders. Run `synsift settings proxy.reject_score=0`, or filter before the queue."
        )


def _answers(service: str, text: str, question: bytes, answer: bytes) -> Finding:
    address = parse_address(text)
    try:
        with _connected(address) as connection:
            connection.sendall(question)
            # Without a question the proxy is only reached: its greeting is the next hop's to decide.
            if question and answer not in (reply := connection.recv(200)):
                said = reply.decode(errors="replace").strip()
                return fault(f"{service} on {text} says {said!r}. See proxy.allowed_clients and the log.")
    except OSError as error:
        return fault(f"{service} on {text} cannot be reached: {error.strerror or error}. Restart the daemon.")
    return ok(f"{service} listens on {text}.")


def _connected(address: Address) -> socket.socket:
    if not address.path:
        return socket.create_connection((address.host, address.port), PATIENCE_SECONDS)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(address.path)
    except OSError:
        connection.close()
        raise
    return connection


def _postfix_service(relay: Address) -> str:
    if not relay.is_loopback:
        return ""
    port = {"smtp": "25", "submission": "587"}
    for name, kind, *_ in (line.split() for line in _postconf("-Mx")):
        given = name.rpartition(":")[2]
        if kind == "inet" and port.get(given, given) == str(relay.port):
            return name
    return ""


def _postconf(*arguments: str) -> list[str]:
    """No lines where Postfix is absent or not set up."""
    if not (program := shutil.which("postconf", path=f"{os.environ.get('PATH', '')}:/usr/sbin")):
        return []
    result = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace")
    return result.stdout.splitlines() if result.returncode == 0 else []
