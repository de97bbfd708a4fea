"""A local Postfix's configuration, as each of its services sees it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from synsift.common.errors import SynsiftError
from synsift.settings.addresses import Address
from synsift.setup.doctor.programs import complaint, installed, run

_PORTS = {"smtp": "25", "smtps": "465", "submissions": "465", "submission": "587"}
_ENDPOINT = re.compile(r"unix:([^\s,}]+)|(?:\[([\w:.%-]+)\]|([\w.-]+)):(\d+)(?![\w.:])")


class Service(NamedTuple):
    name: str
    kind: str
    is_chrooted: bool
    command: str

    @property
    def address(self) -> Address:
        """Where it listens. The host is empty for all of Postfix's interfaces."""
        host, _, port = self.name.rpartition(":")
        port = _PORTS.get(port, port)
        return Address(host.strip("[]"), int(port) if self.kind == "inet" and port.isdigit() else 0)

    @property
    def is_submission(self) -> bool:
        return self.address.port in (465, 587)

    @property
    def takes_strangers_mail(self) -> bool:
        """Postscreen hands its clients to a service of the kind `pass`."""
        return self.command == "smtpd" and (self.kind == "pass" or self.address.port == 25)


@dataclass(frozen=True)
class Postfix:
    main: dict[str, str]
    overrides: dict[str, str]
    services: list[Service]

    @property
    def servers(self) -> list[Service]:
        return [service for service in self.services if service.command == "smtpd"]

    @property
    def changed(self) -> float:
        folder = Path(self.main["config_directory"])
        return max((folder / name).stat().st_ctime for name in ("main.cf", "master.cf"))

    def value(self, service: Service, name: str) -> str:
        return self.overrides.get(f"{service.name}/{service.kind}/{name}", self.main.get(name, ""))

    def transport(self, value: str) -> Service | None:
        """The service that a value such as `lmtp:inet:host:24` names first."""
        name = value.partition(":")[0]
        return next((each for each in self.services if (each.name, each.kind) == (name, "unix")), None)

    def endpoints(self, value: str, service: Service | None) -> list[Address]:
        """The addresses in a value, with each socket's path as that service would reach it."""
        queue = self.main["queue_directory"]
        is_chrooted = service is not None and service.is_chrooted
        return [
            Address(path=str(Path(queue, path.lstrip("/") if is_chrooted else path)))
            if path
            else Address(bracketed or host, int(port))
            for path, bracketed, host, port in _ENDPOINT.findall(value)
        ]


def read_postfix() -> Postfix | None:
    """None where Postfix is absent or not set up. $MAIL_CONFIG names another instance."""
    if not installed("postconf"):
        return None
    folder = os.environ.get("MAIL_CONFIG") or run("postconf", "-dh", "config_directory").stdout.strip()
    if not Path(folder, "main.cf").exists():
        return None
    main = _values("-x")
    # Of two lines for one service, the last counts.
    rows = {(row[0], row[1]): row for row in map(str.split, _postconf("-Mx"))}.values()
    chroots = ("y", "-") if main["compatibility_level"] == "0" else ("y",)
    return Postfix(main, _values("-Px"), [Service(row[0], row[1], row[4] in chroots, row[7]) for row in rows])


def _values(option: str) -> dict[str, str]:
    return {name: value.strip() for name, _, value in (line.partition(" =") for line in _postconf(option))}


def _postconf(option: str) -> list[str]:
    if (done := run("postconf", option)).returncode:
        raise SynsiftError(f"Postfix's configuration cannot be read: {complaint(done)}.")
    return done.stdout.splitlines()
