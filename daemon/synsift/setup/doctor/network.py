"""The daemon's listeners, each asked for a verdict in its own protocol, and the next hop."""

import re
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from synsift.common import version
from synsift.common.errors import SynsiftError
from synsift.common.wording import DAY, ago
from synsift.milter.client import probe_milter
from synsift.server import probes
from synsift.server.access import Clients, allowed_clients
from synsift.server.greeting import offer_envelope, own_hostname, probe_next_hop, probe_proxy
from synsift.server.state import DaemonState, daemon_state
from synsift.server.tls import relay_tls_context, server_tls_context
from synsift.settings import Home, Settings
from synsift.settings.addresses import Address, parse_address
from synsift.setup.doctor.findings import Finding, fault, ok, warning
from synsift.supervisor.listeners import close_listeners, open_listeners

PATIENCE_SECONDS = 5


def ports(home: Home, settings: Settings) -> Iterator[Finding]:
    if daemon := daemon_state(home):
        yield from _served(daemon, settings)
    elif addresses := settings.mail_addresses:
        yield fault(
            f"No daemon runs on {home.path}, so mail for {', '.join(addresses)} waits or goes unscanned. "
            "Start it with `systemctl start synsift` or `synsift serve`. If it runs on another home, "
            "name that with --home."
        )
        server_tls_context(settings.proxy)
        relay_tls_context(settings.proxy)
        try:
            close_listeners(open_listeners(settings, {}).values())
        except SynsiftError as error:
            # The systemd unit brings low ports and /run/synsift.
            if not isinstance(error.__cause__, PermissionError | FileNotFoundError):
                raise
    else:
        yield ok("Nothing is set to listen, which suits the pipe filter.")


def complaints(home: Home, settings: Settings) -> Iterator[Finding]:
    if (daemon := daemon_state(home)) and daemon.errors and time.time() - daemon.errors[-1].time < DAY:
        yield warning(f"The daemon complained {ago(daemon.errors[-1].time)}: {daemon.errors[-1].text}")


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
        elif not proxy.relay_tls:
            yield from _takes_mail(settings)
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


def is_among(target: Address, listen: Iterable[str]) -> bool:
    """Whether a client on this machine that is told `target` reaches one of those listeners."""
    for own in map(parse_address, listen):
        if own.path or target.path:
            if own.path and target.path and Path(own.path).resolve() == Path(target.path).resolve():
                return True
        elif own.port == target.port and (
            own.host in (target.host, "0.0.0.0", "::")
            or (own.is_loopback and target.is_loopback and "localhost" in (own.host, target.host))
        ):
            return True
    return False


def is_deserted(address: Address) -> bool:
    try:
        _connected(address).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError | FileNotFoundError)
    return False


def own_address_towards(address: Address) -> str:
    """Where a connection from this machine to a listener of its own comes from."""
    if address.host.startswith("127.") or address.host in ("0.0.0.0", "localhost"):
        return "127.0.0.1"
    return "::1" if address.host == "::" else address.host


def _served(daemon: DaemonState, settings: Settings) -> Iterator[Finding]:
    for text in daemon.listen:
        yield _judges("The proxy", text, settings, lambda at: probe_proxy(at, PATIENCE_SECONDS))
    yield from (_judges("The milter", text, settings, _ask_milter) for text in daemon.milter)
    yield from (_judges("spamd", text, settings, _ask_spamd) for text in daemon.spamd)
    if not settings.mail_addresses:
        yield ok("The daemon only learns, which suits the pipe filter.")
    if Path(version.__file__).stat().st_mtime > daemon.started:
        yield warning("Synsift was installed anew after the daemon started. Restart it.")


def _judges(service: str, text: str, settings: Settings, ask: Callable[[Address], str]) -> Finding:
    """`ask` gives the reply to the test message, which names the verdict's reason."""
    address, proxy = parse_address(text), settings.proxy
    if not address.path:
        source = own_address_towards(address)
        is_allowed = allowed_clients(proxy).has(source)
        if address.is_loopback and not is_allowed:
            return fault(f"{service} on {text} turns everyone away. Add {source} to proxy.allowed_clients.")
        if not is_allowed or (text in proxy.listen and Clients(proxy.load_balancers).has(source)):
            return ok(f"{service} listens on {text}, for other machines alone.")
    try:
        reply = ask(address)
    except (OSError, SynsiftError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        return fault(
            f"{service} on {text} does not answer ({cause}). Unless `synsift status` shows it rebuilding an "
            "outdated model, read the daemon's log and restart it."
        )
    reason = re.search(r"(?i)(?:reason=|SYNSIFT_)(\w+)", reply)
    if not reason or reason[1].lower() in ("error", "timeout"):
        return fault(f"{service} on {text} gives no verdict: {reply.strip()[:200]}. The log says why.")
    return ok(f"{service} on {text} judges mail.")


def _ask_milter(address: Address) -> str:
    answer = probe_milter(str(address), probes.MESSAGE, PATIENCE_SECONDS, probes.RECIPIENT)
    return answer.refusal or answer.added.get("X-Synsift-Verdict", "no header")


def _ask_spamd(address: Address) -> str:
    with _connected(address) as connection, connection.makefile("rb") as reply:
        message = probes.MESSAGE
        connection.sendall(b"SYMBOLS SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(message), message))
        return reply.read(1000).decode(errors="replace")


def _takes_mail(settings: Settings) -> Iterator[Finding]:
    """A server may greet and still defer everything, as when its database of users is away."""
    proxy = settings.proxy
    # RFC 5321 4.5.1: every SMTP server takes this one without a domain.
    recipient = "postmaster" if proxy.protocol == "smtp" else f"postmaster@{own_hostname(proxy)}"
    reply = offer_envelope(parse_address(proxy.relay), proxy.protocol, recipient, PATIENCE_SECONDS)
    if not reply.startswith(("2", "5")):
        yield fault(f"{proxy.relay} defers mail: {reply}. Its log says why.")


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
