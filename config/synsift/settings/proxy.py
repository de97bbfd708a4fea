"""The `[proxy]` table."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.addresses import parse_address, parse_networks
from synsift.settings.section import Section

MEGABYTE = 1 << 20


class ProxySettings(Section, frozen=True):
    """The SMTP and LMTP proxy. Its list of clients and its limits bind the milter and spamd too."""

    listen: Annotated[
        tuple[str, ...],
        Meta(description="Where mail comes in: HOST:PORT, [IPv6]:PORT or unix:/path. Empty turns it off."),
    ] = ("127.0.0.1:10025",)
    relay: Annotated[
        str, Meta(description="The next hop, where mail goes on to: HOST:PORT, [IPv6]:PORT or unix:/path.")
    ] = "127.0.0.1:10026"
    protocol: Annotated[Literal["smtp", "lmtp"], Meta(description="The protocol on both sides.")] = "smtp"
    hostname: Annotated[
        str, Meta(description="The name in greetings and Received lines. Empty means this machine's.")
    ] = ""
    subject_tag: Annotated[
        str,
        Meta(
            description="Text to put before the subject of spam, such as [SPAM]. It breaks DKIM signatures.",
            max_length=100,
        ),
    ] = ""
    reject_score: Annotated[
        float,
        Meta(
            description="Refuse spam with at least this many points; 0 never refuses. Only for a "
            "milter or before-queue filter: anywhere else the refusal becomes a bounce to a forged sender.",
            ge=0,
        ),
    ] = 0.0
    allowed_clients: Annotated[
        tuple[str, ...],
        Meta(
            description="The addresses and networks that may connect over TCP. Empty means loopback, and "
            "then the daemon listens nowhere else. Whoever is listed can relay through the next hop."
        ),
    ] = ()
    load_balancers: Annotated[
        tuple[str, ...],
        Meta(
            description="Addresses and networks whose connections to the proxy begin with a PROXY protocol "
            "header. The client that it names must be among the allowed clients."
        ),
    ] = ()
    socket_group: Annotated[
        str, Meta(description="The group that may use the proxy's Unix sockets. Empty means the owner alone.")
    ] = ""
    tls_certificate: Annotated[
        str, Meta(description="A PEM file with the certificate chain. With it, clients are offered STARTTLS.")
    ] = ""
    tls_key: Annotated[
        str, Meta(description="A PEM file with the private key, if the certificate's file lacks it.")
    ] = ""
    tls_required: Annotated[bool, Meta(description="Take no mail before STARTTLS.")] = False
    relay_tls: Annotated[
        bool, Meta(description="Insist on STARTTLS to the next hop, and check its certificate.")
    ] = False
    relay_tls_ca: Annotated[
        str,
        Meta(description="A PEM file of authorities to trust for the next hop. Empty means the system's."),
    ] = ""
    relay_tls_name: Annotated[
        str, Meta(description="The name that the next hop's certificate must bear. Empty means its host.")
    ] = ""
    workers: Annotated[
        int,
        Meta(description="Processes that take connections. 0 means half the cores, up to 8.", ge=0, le=64),
    ] = 0
    max_size_mb: Annotated[int, Meta(description="The largest message, in megabytes.", ge=1)] = 150
    max_connections: Annotated[int, Meta(description="The most clients at once, over all workers.", ge=1)] = (
        1000
    )
    max_recipients: Annotated[int, Meta(description="The most recipients of one message.", ge=100)] = 10_000
    idle_seconds: Annotated[float, Meta(description="How long a client may stay silent.", gt=0)] = 300.0
    relay_seconds: Annotated[
        float,
        Meta(
            description="How long the next hop may take over one reply, or to take more data. "
            "It gets ten times as long to confirm a message.",
            gt=0,
        ),
    ] = 60.0
    scan_seconds: Annotated[
        float,
        Meta(
            description="The processor time that one message may take before it goes on unscanned.",
            gt=0,
            le=600,
        ),
    ] = 10.0
    reuse_seconds: Annotated[
        float, Meta(description="How long an idle connection to the next hop is kept. 0 keeps none.", ge=0)
    ] = 2.0
    drain_seconds: Annotated[
        float, Meta(description="How long messages under way get to finish when the daemon stops.", ge=0)
    ] = 30.0
    spool_folder: Annotated[
        str, Meta(description="Where messages over 256 KB wait while they pass. Empty means the home.")
    ] = ""

    def __post_init__(self) -> None:
        for address in self.listen:
            parse_address(address)
        parse_networks(self.allowed_clients + self.load_balancers)
        if parse_address(self.relay).path and self.relay_tls and not self.relay_tls_name:
            raise ValueError("relay_tls over a Unix socket needs relay_tls_name")
        if (self.tls_required or self.tls_key) and not self.tls_certificate:
            raise ValueError("tls_required and tls_key need tls_certificate")
        if (self.relay_tls_ca or self.relay_tls_name) and not self.relay_tls:
            raise ValueError("relay_tls_ca and relay_tls_name need relay_tls = true")
        if not re.fullmatch(r"[\w.-]*", self.hostname, re.ASCII):
            raise ValueError("hostname may hold only ASCII letters, digits, dots and hyphens")
        if not self.subject_tag.isprintable():
            raise ValueError("subject_tag must be one line of printable text")

    @property
    def confirm_seconds(self) -> float:
        """For the reply to the final dot, which RFC 5321 4.5.3.2.6 gives ten minutes."""
        return 10 * self.relay_seconds

    @property
    def max_size(self) -> int:
        return self.max_size_mb * MEGABYTE
