"""Greeting an SMTP or LMTP server as the proxy would, to see that it answers or to send it a test."""

import contextlib
import smtplib
import socket
from collections.abc import Iterator
from dataclasses import dataclass

from synsift.common.errors import SynsiftError
from synsift.common.text import printable
from synsift.server import probes
from synsift.server.tls import relay_tls_context, relay_tls_name
from synsift.settings import Settings
from synsift.settings.addresses import Address, parse_address
from synsift.settings.proxy import ProxySettings


@dataclass(frozen=True)
class NextHopProbe:
    reachable: bool
    detail: str
    """The next hop's greeting, or why there was none."""
    extensions: tuple[str, ...] = ()


def probe_next_hop(settings: Settings, timeout: float = 5) -> NextHopProbe:
    """Greet the next hop as the proxy would, STARTTLS included, and send no mail."""
    proxy = settings.proxy
    try:
        with _greeted(parse_address(proxy.relay), proxy.protocol, timeout) as (client, greeting):
            if context := relay_tls_context(proxy):
                client._host = relay_tls_name(proxy)  # type: ignore[attr-defined]
                client.starttls(context=context)
                client.ehlo_or_helo_if_needed()
            return NextHopProbe(True, greeting, tuple(name.upper() for name in client.esmtp_features))
    except (OSError, SynsiftError) as error:
        return NextHopProbe(False, _described(error))


def send_test_message(
    address: str,
    raw: bytes,
    sender: str = "sender@example.org",
    recipient: str = "recipient@example.org",
    protocol: str = "smtp",
    timeout: float = 60,
) -> str:
    """Send one message to a proxy, which passes it to its next hop. Return the reply to its last line."""
    try:
        with _greeted(parse_address(address), protocol, timeout) as (client, _):
            code, text = client.mail(sender)
            if code == 250:
                code, text = client.rcpt(recipient)
            if code in (250, 251):
                code, text = client.data(b"".join(line + b"\r\n" for line in raw.splitlines()))
            if code != 250:
                raise smtplib.SMTPResponseException(code, text)
            return _reply_text(code, text)
    except OSError as error:
        raise SynsiftError(f"{address} did not take the message: {_described(error)}") from error


def offer_envelope(address: Address, protocol: str, recipient: str | None, timeout: float) -> str:
    """Begin a message and withdraw it. Return the last reply, or why there was none."""
    try:
        with _greeted(address, protocol, timeout) as (client, _):
            code, text = client.mail("")
            if code == 250 and recipient:
                code, text = client.rcpt(recipient)
            return _reply_text(code, text)
    except OSError as error:
        return _described(error)


def probe_proxy(address: Address, timeout: float) -> str:
    """Have our proxy judge a message of its own, which goes nowhere. Return the reply."""
    try:
        with _connected(address, timeout) as (client, _):
            return _reply_text(*client.verify(probes.RECIPIENT))
    except smtplib.SMTPResponseException as error:
        return _described(error)


def own_hostname(proxy: ProxySettings) -> str:
    return proxy.hostname or socket.gethostname()


@contextlib.contextmanager
def _greeted(address: Address, protocol: str, timeout: float) -> Iterator[tuple[smtplib.SMTP, str]]:
    with _connected(address, timeout) as (client, greeting):
        client.ehlo_msg = "lhlo" if protocol == "lmtp" else "ehlo"
        client.ehlo_or_helo_if_needed()
        yield client, greeting


@contextlib.contextmanager
def _connected(address: Address, timeout: float) -> Iterator[tuple[smtplib.SMTP, str]]:
    # Of the standard clients only LMTP's knows Unix sockets, and it differs in nothing else but its verb.
    client = smtplib.LMTP(local_hostname=socket.gethostname(), timeout=timeout)
    with contextlib.closing(client):
        code, text = client.connect(address.path or address.host, address.port)
        if code != 220:
            raise smtplib.SMTPConnectError(code, text)
        yield client, _reply_text(code, text)
        with contextlib.suppress(OSError):
            client.quit()


def _reply_text(code: int, text: bytes | str) -> str:
    return printable(f"{code} {text if isinstance(text, str) else text.decode(errors='replace')}")


def _described(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPResponseException):
        return _reply_text(error.smtp_code, error.smtp_error)
    return printable(getattr(error, "strerror", None) or str(error))
