"""Setting a home up, and checking that."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from synsift.admin.daemon import start_daemon
from synsift.admin.interface import Overrides, call
from synsift.common.errors import InputError, SynsiftError
from synsift.filtering.gtube import gtube_message
from synsift.server.greeting import send_test_message
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings
from synsift.setup import initialising
from synsift.setup.doctor.findings import Finding as Finding
from synsift.setup.initialising import Setup
from synsift.setup.snippets import SERVERS as SERVERS
from synsift.setup.snippets import Snippet, snippet


@call("writes")
def initialise(home: Home, servers: Sequence[str], folder: Path | None, overrides: Overrides = None) -> Setup:
    """`folder` is on the home's machine, where the mail server is."""
    return initialising.initialise(home, servers, overrides or {}, folder)


@call("reads")
def lines_for(home: Home, settings: Settings, server: str) -> Snippet:
    return snippet(server, home, settings)


@call("reads", apart=True)  # Under root it takes on the owner's rights, and so would every thread.
def examine(home: Home, overrides: Overrides = None, quick: bool = False) -> Iterator[tuple[str, Finding]]:
    """`quick` is for asking again and again: it keeps to the present state, and starts no private proxy."""
    from synsift.setup.doctor import checks

    return checks.examine(home, overrides or {}, quick)


@call("reads", apart=True)
def lingering_faults(home: Home, overrides: Overrides = None) -> list[tuple[str, Finding]]:
    """What `examine` finds wrong and the status does not tell. Without a daemon, no port is touched."""
    from synsift.setup.doctor import checks

    left_out = ["model", *([] if daemon_state(home) else ["ports", "next hop", "Postfix", "loops"])]
    found = checks.examine(home, overrides or {}, True, left_out)
    return [(name, one) for name, one in found if one.state != "ok"]


@call("reads", apart=True)
def obstacles(home: Home, settings: Settings, keys: Sequence[str]) -> list[str]:
    """Why those of the saved settings cannot work."""
    from synsift.setup.doctor import trying

    return list(trying.obstacles(home, settings, keys))


@call("writes")
def try_the_filter(home: Home, recipient: str, overrides: Overrides = None) -> str:
    """Send the test message through the daemon, which is started if need be, and say how it went."""
    if not (recipient and recipient.isascii() and recipient.isprintable()):
        raise InputError("Give the address that the test message is to go to, in ASCII.")
    daemon = daemon_state(home) or start_daemon(home, overrides)
    if not daemon.listen:
        raise SynsiftError(
            "The proxy is off, since proxy.listen is empty. Send a message from your mail server."
        )
    sender = "synsift@localhost"
    try:
        reply = send_test_message(
            daemon.listen[0], gtube_message(sender, recipient), "", recipient, daemon.protocol
        )
    except SynsiftError as error:
        raise SynsiftError(
            f"The filter is running, but {error}. Check that the mail server listens on {daemon.relay} "
            "and knows that recipient."
        ) from error
    return f"The next hop took the message ({reply}). Look for it in that mailbox, marked as spam."
