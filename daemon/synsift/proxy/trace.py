"""Our Received line (RFC 5321 4.4), and loops through us (6.3). Other hops are the mail server's to count."""

import email.utils
import functools
import re
import time

from synsift.mail.fields import header_end
from synsift.server.failures import Failed, Failure
from synsift.settings.addresses import UNIX_CLIENT

# Forwarding and lists can bring a message past one filter a few times. Ten passes stay under the
# 50 Received lines at which Postfix would bounce it.
MAX_PASSES = 10

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9._:\[\]-]")


def protocol_name(greeted_as: str, is_secure: bool, is_utf8: bool) -> str:
    """From SMTP, ESMTP or LMTP, as RFC 3848 and RFC 6531 4.3 name the variants."""
    name = "UTF8" + greeted_as.removeprefix("E") if is_utf8 else greeted_as
    return name + "S" * (is_secure and name != "SMTP")


def received_line(helo: str, client: str, hostname: str, protocol: str) -> bytes:
    origin, date = _origin(helo[:255], client), _date(int(time.time()))
    return f"Received: from {origin}{_by(hostname)} with {protocol};\r\n\t{date}\r\n".encode()


def loop_in(head: bytes, hostname: str) -> Failed | None:
    headers = head[: header_end(head, 0, len(head))[0]]
    if headers.count(_by(hostname).encode()) >= MAX_PASSES:
        return Failed(Failure.FILTER_LOOP, "the next hop must not pass mail to the filter again")
    return None


def _by(hostname: str) -> str:
    return f"\r\n\tby {hostname} (Synsift)"


@functools.lru_cache(256)
def _origin(helo: str, client: str) -> str:
    name = _NOT_IN_A_NAME.sub("_", helo)
    if client == UNIX_CLIENT:
        return name
    return f"{name} ([IPv6:{client}])" if ":" in client else f"{name} ([{client}])"


@functools.lru_cache(1)
def _date(second: int) -> str:
    return email.utils.formatdate(second, localtime=True)
