"""What a mail server must be told in order to use this filter.

The files of `config/examples` are the one source. Each is right as it stands for the packaged defaults,
and a snippet is that file with this site's addresses and paths in their place.
"""

import re
import secrets
import shlex
import shutil
import sysconfig
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from synsift.common.errors import SynsiftError
from synsift.settings import Home, Settings, settings_from
from synsift.settings.addresses import UNIX_CLIENT, Address, parse_address
from synsift.settings.catalogue import flatten
from synsift.settings.home import SYSTEM_HOME
from synsift.settings.proxy import MEGABYTE, ProxySettings

MILTER_ADDRESS = "127.0.0.1:8895"
SPAMD_ADDRESS = "127.0.0.1:783"
SPAMD_SOCKET = "/run/synsift/spamd.sock"
SOCKET_GROUP = "synsift"
DOVECOT_FOLDER = "/etc/dovecot/synsift"
TEACHING_SCRIPT = "synsift-learn"
_PROGRAM = "/usr/bin/synsift"
_LMTP_RELAY = "127.0.0.1:24"
_SPAMC_MAX_SIZE = 256 * MEGABYTE
# No one way of quoting these holds in every delivery agent's language.
_UNQUOTABLE = re.compile(r"""['"`$%\\#\x00-\x1f]""")


class SnippetFile(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True)
class Snippet:
    title: str
    files: list[SnippetFile]
    needs: dict[str, Any]
    """The settings, by dotted key, that the files count on and that are not yet in force."""

    @property
    def text(self) -> str:
        if len(self.files) == 1:
            return self.files[0].text
        return "\n".join(f"# ==== {name} ====\n{text}" for name, text in self.files)


class Server(NamedTuple):
    title: str
    examples: tuple[str, ...]
    needs: Callable[[Settings], dict[str, Any]]
    values: Callable[[Home, Settings], dict[str, str]]
    """This site's text for each default in the examples."""

    @property
    def is_for_postfix(self) -> bool:
        return self.examples[0].startswith("postfix")

    @property
    def uses_proxy(self) -> bool:
        return self.needs in (_needs_smtp, _needs_lmtp)

    @property
    def scans(self) -> bool:
        """False for those that only act on verdicts."""
        return not self.examples[0].startswith("dovecot")


def snippet(name: str, home: Home, settings: Settings, folder: Path | None = None) -> Snippet:
    """For a key of `SERVERS`. `folder` is where the files will lie, since Dovecot's name one another."""
    server, current = SERVERS[name], flatten(settings)
    needs = {key: value for key, value in server.needs(settings).items() if value != current[key]}
    values = server.values(home, settings_from(current | needs))
    if folder:
        values[DOVECOT_FOLDER] = _plain(folder.absolute(), spaces=not name.startswith("dovecot"))
    files = [
        SnippetFile(Path(example).name, _filled((_examples() / example).read_text(encoding="utf-8"), values))
        for example in server.examples
    ]
    return Snippet(server.title, files, needs)


def _examples() -> Path:
    """Inside the package in a wheel, and beside the source roots in a checkout."""
    package = Path(__file__).parents[1]
    shipped = package / "examples"
    return shipped if shipped.is_dir() else package.parents[1] / "config" / "examples"


def _filled(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so that no value is taken for another default."""
    defaults = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.sub(defaults, lambda found: values[found[0]], text)


def _needs_smtp(settings: Settings) -> dict[str, Any]:
    return {"proxy.listen": settings.proxy.listen or ProxySettings().listen, "proxy.protocol": "smtp"}


def _needs_lmtp(settings: Settings) -> dict[str, Any]:
    needs = _needs_smtp(settings) | {"proxy.protocol": "lmtp"}
    if settings.proxy.protocol != "lmtp" and settings.proxy.relay == ProxySettings().relay:
        needs["proxy.relay"] = _LMTP_RELAY
    return needs


def _needs_milter(settings: Settings) -> dict[str, Any]:
    return {"milter.listen": settings.milter.listen or (MILTER_ADDRESS,), "proxy.listen": ()}


def _needs_border(settings: Settings) -> dict[str, Any]:
    return _needs_milter(settings) | {"milter.border": settings.milter.border or secrets.token_hex(12)}


def _needs_spamd(settings: Settings) -> dict[str, Any]:
    listen = settings.spamd.listen
    return {} if _first(listen, unix=False) else {"spamd.listen": (*listen, SPAMD_ADDRESS)}


def _needs_teaching(settings: Settings) -> dict[str, Any]:
    spamd = settings.spamd
    listen = spamd.listen if _first(spamd.listen, unix=True) else (*spamd.listen, f"unix:{SPAMD_SOCKET}")
    return {
        "spamd.listen": listen,
        "spamd.socket_group": spamd.socket_group or SOCKET_GROUP,
        "spamd.teachers": tuple(dict.fromkeys((*spamd.teachers, UNIX_CLIENT))),
    }


def _needs_nothing(settings: Settings) -> dict[str, Any]:
    return {}


def _lmtp_values(home: Home, settings: Settings) -> dict[str, str]:
    listen = _reachable(parse_address(settings.proxy.listen[0]))
    return {
        "inet:[127.0.0.1]:10025": str(listen) if listen.path else f"inet:{_bracketed(listen)}",
        _LMTP_RELAY: settings.proxy.relay,
    }


def _before_queue_values(home: Home, settings: Settings) -> dict[str, str]:
    listen, relay = _reachable(parse_address(settings.proxy.listen[0])), parse_address(settings.proxy.relay)
    if relay.path:
        raise SynsiftError("Postfix takes filtered mail back over TCP. Set proxy.relay to HOST:PORT.")
    # Postfix must trust the address that the proxy comes from.
    source = relay if relay.is_loopback else listen
    if not relay.is_loopback and (listen.path or listen.is_loopback):
        raise SynsiftError(
            f"A Postfix at {relay} must be told this machine's address. Put it first in proxy.listen."
        )
    trusted = (
        f"[{source.host}]" if ":" in source.host else "127.0.0.0/8" if source.is_loopback else source.host
    )
    return {"127.0.0.1:10025": str(listen), "127.0.0.1:10026": str(relay), "127.0.0.0/8": trusted}


def _after_queue_values(home: Home, settings: Settings) -> dict[str, str]:
    if not (listen := _first(settings.proxy.listen, unix=False)):
        raise SynsiftError("Postfix's SMTP client cannot use a Unix socket. Add HOST:PORT to proxy.listen.")
    return _before_queue_values(home, settings) | {"[127.0.0.1]:10025": _bracketed(listen)}


def _milter_values(home: Home, settings: Settings) -> dict[str, str]:
    listen = _reachable(parse_address(settings.milter.listen[0]))
    for_sendmail = f"inet{'6' * (':' in listen.host)}:{listen.port}@{listen.host}"
    return {
        f"inet:{MILTER_ADDRESS}": str(listen) if listen.path else f"inet:{listen}",
        "inet:8895@127.0.0.1": str(listen) if listen.path else for_sendmail,
        "SECRET": settings.milter.border,
    }


def _spamd_values(home: Home, settings: Settings) -> dict[str, str]:
    address = _first(settings.spamd.listen, unix=False)
    assert address
    return {
        str(ProxySettings().max_size): str(min(settings.proxy.max_size, _SPAMC_MAX_SIZE)),
        SPAMD_ADDRESS: str(address),
        "127.0.0.1 783": f"{'<; ' * (':' in address.host)}{address.host} {address.port}",
        "--dest=127.0.0.1 --port=783": f"--dest={address.host} --port={address.port}",
    }


def _teaching_values(home: Home, settings: Settings) -> dict[str, str]:
    socket = _first(settings.spamd.listen, unix=True)
    assert socket
    return {
        SPAMD_SOCKET: shlex.quote(socket.path),
        f"groups = {SOCKET_GROUP}": f"groups = {settings.spamd.socket_group}",
        f"  {SOCKET_GROUP} = yes": f"  {settings.spamd.socket_group} = yes",
    }


def _path_values(home: Home, settings: Settings) -> dict[str, str]:
    return {_PROGRAM: _plain(_program()), str(SYSTEM_HOME): _plain(home.path)}


def _program() -> Path:
    """In full, because a delivery agent's PATH is short."""
    installed = shutil.which("synsift", path=sysconfig.get_path("scripts")) or shutil.which("synsift")
    return Path(installed or _PROGRAM).absolute()


def _shell_values(home: Home, settings: Settings) -> dict[str, str]:
    return {default: shlex.quote(path) for default, path in _path_values(home, settings).items()}


def _no_values(home: Home, settings: Settings) -> dict[str, str]:
    return {DOVECOT_FOLDER: DOVECOT_FOLDER}


def _plain(path: Path, spaces: bool = True) -> str:
    if found := _UNQUOTABLE.search(str(path)) or (not spaces and re.search(" ", str(path))):
        raise SynsiftError(
            f"A mail program cannot be told the path {path}, because of its {found[0]!r}. "
            "Use another path, or a symbolic link to this one."
        )
    return str(path)


def _first(addresses: tuple[str, ...], unix: bool) -> Address | None:
    found = (address for address in map(parse_address, addresses) if bool(address.path) == unix)
    return next(map(_reachable, found), None)


def _reachable(address: Address) -> Address:
    """Where a client on this machine finds a listener on all addresses."""
    return address._replace(host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.host, address.host))


def _bracketed(address: Address) -> str:
    return f"[{address.host}]:{address.port}"


_SIEVE = (
    "dovecot/junk.sieve",
    "dovecot/learn-spam.sieve",
    "dovecot/learn-ham.sieve",
    f"dovecot/{TEACHING_SCRIPT}",
)

SERVERS = {
    "postfix": Server(
        "Postfix, after the queue", ("postfix-after-queue.master.cf",), _needs_smtp, _after_queue_values
    ),
    "postfix-before-queue": Server(
        "Postfix, before the queue", ("postfix-before-queue.master.cf",), _needs_smtp, _before_queue_values
    ),
    "postfix-lmtp": Server(
        "Postfix, in front of Dovecot", ("postfix-lmtp.main.cf",), _needs_lmtp, _lmtp_values
    ),
    "postfix-milter": Server(
        "Postfix, as a milter", ("postfix-milter.main.cf",), _needs_border, _milter_values
    ),
    "sendmail": Server("Sendmail", ("sendmail.mc",), _needs_milter, _milter_values),
    "exim": Server("Exim", ("exim.conf",), _needs_spamd, _spamd_values),
    "haraka": Server("Haraka", ("haraka/spamassassin.ini", "haraka/synsift.js"), _needs_spamd, _spamd_values),
    "spamass-milter": Server("spamass-milter", ("spamass-milter",), _needs_spamd, _spamd_values),
    "spamc": Server("procmail, through spamc", ("procmailrc-spamc",), _needs_spamd, _spamd_values),
    "dovecot": Server("Dovecot 2.3", ("dovecot/dovecot.conf", *_SIEVE), _needs_teaching, _teaching_values),
    "dovecot-2.4": Server(
        "Dovecot 2.4", ("dovecot/dovecot-2.4.conf", *_SIEVE), _needs_teaching, _teaching_values
    ),
    "sieve": Server("Sieve", _SIEVE[:1], _needs_nothing, _no_values),
    "procmail": Server("procmail", ("procmailrc",), _needs_nothing, _shell_values),
    "maildrop": Server("maildrop", ("mailfilter",), _needs_nothing, _shell_values),
    "fdm": Server("fdm", ("fdm.conf",), _needs_nothing, _shell_values),
    "getmail": Server("getmail", ("getmailrc",), _needs_nothing, _path_values),
}
