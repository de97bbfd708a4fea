"""The other programs on this machine that ask for verdicts, and whether any mail comes at all."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from synsift.admin.status import last_scanned
from synsift.common.wording import DAY, ago
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings
from synsift.settings.addresses import Address, parse_address
from synsift.setup.doctor.access import served_since
from synsift.setup.doctor.findings import Finding, fault, ok, warning
from synsift.setup.doctor.network import is_among
from synsift.setup.doctor.programs import complaint, installed, run

SPAMC_USERS = (Path("/etc/default/spamass-milter"), Path("/etc/procmailrc"))
_TRY_IT = "Send yourself a message from outside, and look for it in `synsift history`."
_SPAMC_LINE = re.compile(r"(?m)^(?:OPTIONS=|[^#\n]*\bspamc\b).*")
_EXIM_SERVER = re.compile(r"(?:^|[\s:;])(?:(/[^\s:;]+)|((?<=[\s;])[\da-f:]*:[\da-f:]+|[\w.-]+) +(\d+))")


def spamd_clients(home: Home, settings: Settings) -> Iterator[Finding]:
    # A socket alone is most often there for Dovecot's lessons.
    listen = settings.spamd.listen
    is_for_scanning = any(parse_address(text).port for text in listen)
    found = []
    for file in SPAMC_USERS if is_for_scanning else ():
        with contextlib.suppress(FileNotFoundError):
            lines = _SPAMC_LINE.findall(file.read_text(errors="replace"))
            found += [_asks(str(file), [spamc_target(line)], listen) for line in lines]
    yield from found
    if listen and (exim := installed("exim4") or installed("exim")):
        is_wanted = not found and (is_for_scanning or settings.mail_addresses == listen)
        yield from _exim(home, exim, listen, is_wanted)


def bypassed(home: Home, listen: Iterable[str], configured: float, text: str) -> Finding:
    """For a local mail server that does not name this daemon, and was last configured at that time.

    Mail may still come from another machine or through another program.
    """
    is_remote = not all(each.path or each.is_loopback for each in map(parse_address, listen))
    if is_remote or (last_scanned(home) or 0) > max(configured, served_since(home)):
        return warning(f"{text} If the mail comes another way, all is well.")
    return fault(text)


def traffic(home: Home, settings: Settings) -> Iterator[Finding]:
    """The one check that covers a client on another machine, or of a kind unknown here."""
    if _records_mail(home, settings) and (last := last_scanned(home)):
        text = f"Mail was last scanned {ago(last)}."
        yield ok(text) if time.time() - last < DAY else warning(f"{text} {_TRY_IT}")


def first_mail(home: Home, settings: Settings) -> Iterator[Finding]:
    if _records_mail(home, settings) and not last_scanned(home):
        yield warning(f"No mail has been scanned yet. {_TRY_IT}")


def _records_mail(home: Home, settings: Settings) -> bool:
    return bool(settings.mail_addresses and settings.history.enabled and daemon_state(home))


def spamc_target(line: str) -> Address:
    def option(short: str, long: str) -> str:
        found = re.findall(rf"""\s(?:-{short} *|--{long}[= ])([^\s"',]+)""", line)
        return found[-1] if found else ""

    if line.startswith("OPTIONS="):  # spamass-milter's own options come before the dashes
        line = " " + line.partition(" -- ")[2]
    port = option("p", "port")
    if path := option("U", "socket"):
        return Address(path=path)
    return Address(option("d", "dest") or "localhost", int(port) if port.isdigit() else 783)


def _exim(home: Home, exim: str, listen: tuple[str, ...], is_wanted: bool) -> Iterator[Finding]:
    shown = run(exim, "-bP", "config")
    if shown.returncode:
        yield warning(f"Exim's configuration was not checked: {complaint(shown)}.")
        return
    acl = re.search(r"(?m)^\s*acl_smtp_(?:data|mime) *=", shown.stdout)
    if acl and re.search(r"(?m)^[^#\n]*(?<![\w$])spam *=", shown.stdout):
        value = run(exim, "-bP", "spamd_address").stdout.partition("=")[2]
        servers = [Address(host, int(port or 0), path) for path, host, port in _EXIM_SERVER.findall(value)]
        yield _asks("Exim", servers, listen)
    elif is_wanted:
        scans = "Content_Scanning" in run(exim, "-bV").stdout
        remedy = "Add what `synsift init exim` shows" if scans else "Install exim4-daemon-heavy"
        file = Path(run(exim, "-bP", "configure_file").stdout.strip())
        text = f"Exim asks for no verdict. {remedy}, and reload Exim."
        yield bypassed(home, listen, file.stat().st_ctime, text)


def _asks(client: str, servers: list[Address], listen: tuple[str, ...]) -> Finding:
    if any(is_among(server, listen) for server in servers):
        return ok(f"{client} asks this daemon for verdicts.")
    return fault(
        f"{client} asks {' and '.join(map(str, servers)) or 'elsewhere'} for verdicts, but this daemon is on "
        f"{', '.join(listen)}. Change one of them."
    )
