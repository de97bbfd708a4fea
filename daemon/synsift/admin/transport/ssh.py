"""A home on another machine, through the user's own ssh, and what to say when that fails."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from synsift.admin.interface import Request
from synsift.admin.transport.client import Ending, Remote
from synsift.admin.transport.uploads import Sending
from synsift.admin.transport.wire import ConnectionFailed, Hello, encodable
from synsift.common.errors import InputError, SynsiftError
from synsift.common.version import __version__
from synsift.progress import Progress

PROGRAM_VARIABLE = "SYNSIFT_SSH"

# Of two values ssh takes the first, so these yield to $SYNSIFT_SSH and prevail over ~/.ssh/config.
_OPTIONS = (
    "-T",  # A terminal would change the bytes.
    "-oRemoteCommand=none",
    "-oForwardAgent=no",
    "-oForwardX11=no",
    "-oClearAllForwardings=yes",
    "-oNumberOfPasswordPrompts=1",  # Else a question that was cancelled is asked again.
    "-oConnectTimeout=15",
    "-oServerAliveInterval=5",
    "-oServerAliveCountMax=4",
)
# ssh would read a leading dash as an option, and may put both names into a ProxyCommand's shell text.
_DESTINATION = re.compile(r"(\w[\w.@+-]*@)?(\w[\w.-]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*(%\w+)?)")
_SSH_FAILED, _NOT_FOUND = 255, 127

# What ssh says when trying again cannot help, and what that means.
_REFUSALS = {
    r"HOST IDENTIFICATION HAS CHANGED|REVOKED HOST KEY": (
        "The host key of {host} has changed, so this may be another machine, and nothing was sent. If its "
        "administrator confirms the new key, remove the old one with `ssh-keygen -R`."
    ),
    r"Host key verification failed": (
        "The host key of {host} is unknown, so nothing was sent. Run `ssh {host}` once, and accept the key "
        "if its fingerprint is the server's."
    ),
    r"Permission denied \(|Too many authentication failures": (
        "{host} refused the login. Check the user's name, and your key with its passphrase or your "
        "password: `ssh {host}` must work."
    ),
}


class Disconnected(ConnectionFailed):
    """ssh has failed or ended. `about` says if a connection `was_lost`, and if the trouble `may_pass`."""


class OverSsh(Remote):
    """`home` and `overrides` are the server's --home and --set. `environment` is added to ssh's.

    Without `resends`, when to send a request again is left to the caller.
    """

    def __init__(
        self,
        host: str,
        home: str | None = None,
        overrides: Mapping[str, Any] | None = None,
        environment: Mapping[str, str] | None = None,
        resends: bool = True,
    ) -> None:
        self.host, self._options, self._resends = host, options_for(home, overrides or {}), resends
        command = ssh_command(host, self._options)
        try:
            super().__init__(command, overrides, environment=environment)
        except OSError as error:
            raise SynsiftError(
                f"Cannot run {command[0]}: {error.strerror}. Install OpenSSH's client, or name it in "
                f"{PROGRAM_VARIABLE}."
            ) from error

    def _check(self, hello: Hello) -> None:
        try:
            super()._check(hello)
        except ConnectionFailed as error:
            raise Disconnected(str(error), **error.about) from None
        # A command that is forced for the user's key would ignore them, and another home might be taught.
        if not set(map(encodable, self._options)) <= set(hello.options):
            raise Disconnected(
                f"{self.host} fixes the home and settings for this login. Leave out --home and --set."
            )

    def _explain(self, ending: Ending) -> ConnectionFailed:
        return explain(self.host, ending)

    def _result(self, request: Request[Any], progress: Progress, sending: Sending) -> Any:
        """A call that is cut off is sent once more. The server's receipt keeps it from counting twice."""
        try:
            return super()._result(request, progress, sending)
        except Disconnected as error:
            if not (self._resends and error.about.get("was_lost")):
                raise
            failure = error
        if sending.can_repeat:
            try:
                return super()._result(request, progress, sending)
            except Disconnected as error:
                failure = error
        doubt = " The change may not have been made. Run the command again." * request.call.writes
        raise Disconnected(f"{failure}{doubt}")


def options_for(home: str | None, overrides: Mapping[str, Any]) -> list[str]:
    """Those of `synsift admin`."""
    return [f"--home={home}"] * bool(home) + [f"--set={key}={value}" for key, value in overrides.items()]


def check_host(host: str) -> None:
    if not _DESTINATION.fullmatch(host):
        raise InputError(
            f"{host!r} is no server's name. Write HOST or USER@HOST, and put a port or any other option "
            "in ~/.ssh/config."
        )


def ssh_command(host: str, options: Sequence[str]) -> list[str]:
    check_host(host)
    try:
        # A backslash is no escape in a Windows path.
        program = shlex.split(os.environ.get(PROGRAM_VARIABLE, "").replace(os.sep, "/")) or ["ssh"]
    except ValueError as error:
        raise InputError(f"{PROGRAM_VARIABLE} cannot be read: {error}.") from error
    # Written so, they need no quotes, and mean the same to any shell and to none.
    words = [quote(os.fsencode(option), safe="/=:,@+").replace("~", "%7E") for option in options]
    return [*program, *_OPTIONS, host, "synsift", "admin", *["--escaped"] * (words != list(options)), *words]


def explain(host: str, ending: Ending) -> Disconnected:
    last = ending.last_line.removeprefix("Error: ").removeprefix("ssh: ")
    if ending.had_started:
        cause = f" ({last.rstrip('.')})" * bool(last)
        return Disconnected(f"The connection to {host} was lost{cause}.", was_lost=True, may_pass=True)
    if ending.status == _SSH_FAILED:
        for sign, text in _REFUSALS.items():
            if re.search(sign, ending.said):
                return Disconnected(text.format(host=host))
        return Disconnected(f"Cannot reach {host}: {last.rstrip('.') or 'ssh has failed'}.", may_pass=True)
    if ending.status == _NOT_FOUND:
        return Disconnected(
            f"Synsift is not installed on {host}, or is not on the PATH that `ssh {host} synsift` has. "
            "Install it, or link it into /usr/local/bin."
        )
    if "No such command 'admin'" in last:
        return Disconnected(f"{host} has an older version of Synsift. Install {__version__} there too.")
    hint = "Check that the account has a shell, and that no login script waits or starts another program."
    return Disconnected(f"Synsift did not start on {host}. {last or hint}")
