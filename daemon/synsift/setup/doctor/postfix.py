"""A local Postfix: whether it runs, sends its mail to this daemon and takes it back, and what waits in it.

A message sent through it would be delivered if the filter were bypassed. So its configuration is read,
and each hop is spoken to as far as the envelope.
"""

import contextlib
import itertools
import json
import os
import pwd
import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from synsift.common.errors import SynsiftError
from synsift.common.wording import ago, counted
from synsift.milter.conversation import SUBMISSION
from synsift.server.access import allowed_clients
from synsift.server.greeting import offer_envelope
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings
from synsift.settings.addresses import Address, parse_address
from synsift.setup.doctor.access import as_user, can
from synsift.setup.doctor.clients import bypassed
from synsift.setup.doctor.findings import Finding, fault, ok, warning
from synsift.setup.doctor.network import PATIENCE_SECONDS, is_among, is_deserted, own_address_towards
from synsift.setup.doctor.postfix_config import Postfix, Service, read_postfix
from synsift.setup.doctor.programs import installed, run

_FILTERS = ("content_filter", "smtpd_proxy_filter")
_TRANSPORTS = ("virtual_transport", "mailbox_transport", "local_transport", "relay_transport")
# A cause of deferral that lies on this machine. Not all of them tell a port.
_NEARBY = re.compile(r"[^\[]*\[(?:127\.[\d.]+|::1|[\w.-]*/[^\]]*)\]|mail transport unavailable")
_STUCK_SECONDS = 600
_MOST_QUEUED = 20_000


class Route(NamedTuple):
    """A parameter by which Postfix hands mail to some program."""

    parameter: str
    value: str
    targets: list[Address]
    server: Service | None
    """The service whose mail takes it. None for a transport, which delivers the mail of all."""

    @property
    def table(self) -> Literal["milter", "proxy"]:
        return "milter" if self.parameter == "smtpd_milters" else "proxy"

    def target_in(self, settings: Settings) -> Address | None:
        listen = getattr(settings, self.table).listen
        return next((target for target in self.targets if is_among(target, listen)), None)

    def __str__(self) -> str:
        return f"{self.parameter} = {self.value}"


def routes(home: Home, settings: Settings) -> Iterator[Finding]:
    if not (settings.mail_addresses and (postfix := read_postfix())):
        return
    every = list(_routes(postfix))
    if not (settings.proxy.listen or settings.milter.listen):
        yield from _dead_ends(route for route in every if "spamass" in route.value)
        return
    back = _return_service(postfix, settings)
    ours = [route for route in every if route.target_in(settings) and not (back and route.server == back)]
    if not ours:
        yield _unused(home, settings, postfix, every)
        yield from _dead_ends(route for route in every if not route.target_in(settings))
        return
    findings = [*_dead_ends(r for r in every if r.parameter in _FILTERS and not r.target_in(settings))]
    findings += [*_gaps(postfix, ours, back), *_running(postfix, ours)]
    for route in ours:
        findings += _hop(postfix, route, settings)
    if back and daemon_state(home):
        findings += _takes_back(postfix, back, settings)
    yield from findings
    if all(finding.state != "fault" for finding in findings):
        names = ", ".join(dict.fromkeys(route.parameter for route in ours))
        yield ok(f"Postfix runs, and sends its mail to Synsift by {names}.")


def loops(home: Home, settings: Settings) -> Iterator[Finding]:
    if not settings.proxy.listen:
        return
    postfix = read_postfix()
    ours = [route for route in _routes(postfix) if route.target_in(settings)] if postfix else []
    if not (back := postfix and _return_service(postfix, settings)):
        relay = settings.proxy.relay
        yield ok(
            f"No Postfix here listens on {relay}. Should mail come back all the same, the proxy defers it."
        )
    elif circle := next((route for route in ours if route.server == back), None):
        yield fault(
            f"Postfix's service {back.name} hands filtered mail back to Synsift, so it goes round. "
            f"Run `postconf -P {back.name}/inet/{circle.parameter}= && postfix reload`."
        )
    else:
        yield ok(f"Postfix's service {back.name} does not hand mail back to Synsift.")
    if settings.proxy.reject_score and any(r.parameter in ("content_filter", *_TRANSPORTS) for r in ours):
        yield fault(
            "Postfix has already accepted the mail that it passes to Synsift, so refused spam bounces to "
            "forged senders. Run `synsift settings proxy.reject_score=0`, or filter before the queue."
        )


def queue(home: Home, settings: Settings) -> Iterator[Finding]:
    if not ((settings.proxy.listen or settings.milter.listen) and read_postfix()):
        return
    deferred, slow = [], 0
    for message in _queued():
        if message.state == "deferred" and (cause := next(filter(_NEARBY.match, message.causes), "")):
            deferred.append((message.arrived, cause))
        elif message.state in ("incoming", "active"):
            slow += time.time() - message.arrived > _STUCK_SECONDS and not message.causes
    if deferred:
        # One mailbox over its quota is also deferred through an LMTP proxy.
        cause = max(deferred, key=lambda each: (_is_sitewide(each[1]), each[0]))[1]
        yield (fault if _is_sitewide(cause) else warning)(
            f"Postfix holds {counted(len(deferred), 'message')} for a local program, the oldest from "
            f"{ago(min(deferred)[0])}: {cause[:200]}. Once that is mended, run `postqueue -f`; "
            "if the filter's address has changed, `postsuper -r ALL`."
        )
    if slow:
        yield warning(
            f"Postfix has not tried to deliver {counted(slow, 'message')} in {_STUCK_SECONDS // 60} minutes. "
            "See `postqueue -p`, and raise proxy.workers if the filter is behind."
        )
    if not (deferred or slow):
        yield ok("No mail in Postfix's queue waits for the filter.")


def _is_sitewide(cause: str) -> bool:
    return not re.search(r"\b4\.2\.\d", cause)  # RFC 3463 3.3: the state of a mailbox


class _Queued(NamedTuple):
    state: str
    arrived: float
    causes: list[str]


def _queued() -> Iterator[_Queued]:
    """Read as it comes, since a queue that has piled up may be huge."""
    command = [installed("postqueue") or "postqueue", "-j"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, errors="replace"
    ) as listing:
        assert listing.stdout
        for entry in map(json.loads, itertools.islice(listing.stdout, _MOST_QUEUED)):
            causes = [each["delay_reason"] for each in entry["recipients"] if "delay_reason" in each]
            yield _Queued(entry["queue_name"], entry["arrival_time"], causes)
        if not listing.stdout.read(1) and listing.wait():
            raise SynsiftError("`postqueue -j` cannot list Postfix's queue. Is Postfix running?")


def _routes(postfix: Postfix) -> Iterator[Route]:
    for server, name in itertools.product(postfix.servers, (*_FILTERS, "smtpd_milters")):
        is_off = name == "smtpd_milters" and "no_milters" in postfix.value(server, "receive_override_options")
        if (value := postfix.value(server, name)) and not is_off:
            yield Route(name, value, postfix.endpoints(value, server), server)
    for name in _TRANSPORTS:
        value = postfix.main.get(name, "")
        if targets := postfix.endpoints(value, postfix.transport(value)):
            yield Route(name, value, targets, None)


def _return_service(postfix: Postfix, settings: Settings) -> Service | None:
    relay = parse_address(settings.proxy.relay)
    if not (settings.proxy.listen and relay.is_loopback):
        return None
    return next((server for server in postfix.servers if server.address.port == relay.port), None)


def _unused(home: Home, settings: Settings, postfix: Postfix, every: list[Route]) -> Finding:
    listen = (*settings.proxy.listen, *settings.milter.listen)
    text = f"Postfix sends no mail to {' or '.join(listen)}"
    if every:
        text += f", but has {'; '.join(dict.fromkeys(map(str, every)))}"
    if any(route.server and route.server.is_chrooted and "unix:/" in route.value for route in every):
        text += f" (a chrooted service finds only sockets under {postfix.main['queue_directory']})"
    text += f". `synsift init postfix{'-milter' * bool(settings.milter.listen)}` shows the lines."
    return bypassed(home, listen, postfix.changed, text)


def _dead_ends(routes: Iterable[Route]) -> Iterator[Finding]:
    targets = {target: route for route in routes for target in route.targets}
    for target, route in targets.items():
        if (target.path or target.is_loopback) and is_deserted(target):
            yield fault(f"Postfix has {route}, but nothing listens on {target}. Start that, or change it.")


def _gaps(postfix: Postfix, ours: list[Route], back: Service | None) -> Iterator[Finding]:
    for server in postfix.servers:
        taken = [route for route in ours if route.server in (server, None)]
        if server.takes_strangers_mail and server != back and not taken:
            yield fault(
                f"Mail for Postfix's service {server.name}/{server.kind} passes the filter by. "
                f"Give that line of master.cf the option {ours[0].parameter} too."
            )
        names = list(dict.fromkeys(route.parameter if route.server else "a transport" for route in taken))
        if len(names) > 1:
            yield fault(f"Mail is scanned twice, by {' and by '.join(names)}. Keep one placement.")
    if all(route.server and route.server.is_submission for route in ours):
        yield fault("Only your users' own mail goes to Synsift. Put the options on the line for port 25.")


def _running(postfix: Postfix, ours: list[Route]) -> Iterator[Finding]:
    for server in postfix.servers:
        taken = [route for route in ours if route.server in (server, None)]
        is_plain = postfix.value(server, "smtpd_tls_wrappermode") != "yes" and not postfix.value(
            server, "smtpd_upstream_proxy_protocol"
        )
        if not (taken and server.address.port and is_plain):
            continue
        address = server.address._replace(host=server.address.host or _interface(postfix))
        reply = offer_envelope(address, "smtp", None, PATIENCE_SECONDS)
        if not reply.startswith(("2", "5")):  # a policy may refuse us, but only trouble defers
            yield fault(f"Postfix takes no mail on {address}: {reply}. Start or reload it, and read its log.")
        elif stale := _not_in_force(postfix, server, taken):
            yield fault(f"The running Postfix does not have {stale}. Run `postfix reload`.")
    if os.geteuid() == 0 and run("postfix", "status").returncode:
        yield fault("Postfix is not running. Run `systemctl start postfix`.")


def _interface(postfix: Postfix) -> str:
    first = re.split(r"[\s,]+", postfix.main["inet_interfaces"])[0].strip("[]")
    return "localhost" if first in ("all", "loopback-only") else first


def _not_in_force(postfix: Postfix, server: Service, taken: list[Route]) -> Route | None:
    """master.cf is read only at a reload, and each process shows the options that it was given."""
    commands = []
    with contextlib.suppress(OSError, ValueError):
        master = int(Path(postfix.main["queue_directory"], "pid", "master.pid").read_text())
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "stat").read_bytes().rpartition(b")")[2].split()[1] == b"%d" % master:
                    commands.append((process / "cmdline").read_text(errors="replace"))
    commands = [command for command in commands if command.startswith(f"smtpd\0-n\0{server.name}\0")]
    for route in taken:
        if commands and f"{server.name}/{server.kind}/{route.parameter}" in postfix.overrides:
            given = re.findall(rf"\0{route.parameter} *= *([^\0]*)", "\0".join(commands))
            if not any("$" in value or value.split() == route.value.split() for value in given):
                return route
    return None


def _hop(postfix: Postfix, route: Route, settings: Settings) -> Iterator[Finding]:
    target = route.target_in(settings)
    assert target
    if target.path and Path(target.path).exists() and os.geteuid() == 0:
        user = pwd.getpwnam(postfix.main["mail_owner"])
        with as_user(user.pw_uid, user.pw_gid, os.getgrouplist(user.pw_name, user.pw_gid)):
            is_open = can(target.path, os.W_OK)
        if not is_open:
            yield fault(
                f"The user {user.pw_name} cannot use {target.path}. Set {route.table}.socket_group to a "
                "group that it is in, and let it enter the folders above."
            )
    elif target.is_loopback and not allowed_clients(settings.proxy).has(own_address_towards(target)):
        yield fault(f"Postfix is turned away. Add {own_address_towards(target)} to proxy.allowed_clients.")
    if route.table == "milter":
        yield from _milter(postfix, route, target, settings)
        return
    speaks = "smtp"
    if route.parameter != "smtpd_proxy_filter":
        if not (transport := postfix.transport(route.value)):
            yield fault(f"master.cf lacks the service that `{route}` names. Add the whole snippet.")
            return
        speaks, limit = transport.command, f"{transport.name}_destination_recipient_limit"
        if postfix.main.get(limit) != "1":
            yield warning(f"A message's recipients share one verdict. Run `postconf -e {limit}=1`.")
    if speaks != settings.proxy.protocol:
        yield fault(
            f"With `{route}` Postfix speaks {speaks.upper()}, but proxy.protocol is "
            f"{settings.proxy.protocol}. Change one of them."
        )


def _milter(postfix: Postfix, route: Route, target: Address, settings: Settings) -> Iterator[Finding]:
    assert route.server
    if postfix.value(route.server, "smtpd_proxy_filter"):
        yield fault("With smtpd_proxy_filter, Postfix shows a milter no message. Take one of them out.")
    is_own = postfix.value(route.server, "milter_macro_daemon_name") == SUBMISSION.decode()
    if is_own and route.server.takes_strangers_mail:
        yield fault(
            f"Postfix's service {route.server.name} has milter_macro_daemon_name=ORIGINATING, so strangers' "
            "mail passes unscanned as your own. Set that only on the submission lines of master.cf."
        )
    if target != route.targets[-1]:
        yield warning("Synsift is not last in smtpd_milters, so it misses what the later ones find.")
    restrictions, border = postfix.value(route.server, "smtpd_data_restrictions"), settings.milter.border
    has_border = border and f"X-Synsift-Border: {border}" in restrictions
    if not route.server.is_submission and target != route.targets[0] and not has_border:
        yield warning(
            "What earlier milters verified is ignored, since smtpd_data_restrictions does not prepend "
            "milter.border. `synsift init postfix-milter` shows the line."
        )


def _takes_back(postfix: Postfix, back: Service, settings: Settings) -> Iterator[Finding]:
    relay = parse_address(settings.proxy.relay)
    reply = offer_envelope(relay, "smtp", f"postmaster@{postfix.main['myhostname']}", PATIENCE_SECONDS)
    if re.match(r"\d{3} [45]\.7\.[1-9]", reply):
        yield fault(
            f"Postfix's service {back.name} refuses filtered mail: {reply}. Give it the snippet's options."
        )
