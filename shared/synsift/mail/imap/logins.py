"""Where passwords come from: the person who made the call, or the home's `imap.toml`.

That file is apart from the settings, which a help desk can read and every backup holds.
"""

import os
import stat
import tomllib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from synsift.common.errors import InputError
from synsift.common.files import replacing

PASSWORDS_FILE = "imap.toml"
AUTHORITY_FILE = "imap-ca.pem"
COMMAND_SECONDS = 60

Passwords = Mapping[str, str] | None
"""By `Url.account`."""


class ImapError(InputError):
    """The account cannot be read."""


class LoginError(ImapError):
    """The password is missing or wrong, so that trying again is no use."""


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    password: str = ""
    password_command: str = ""


class Logins:
    def __init__(self, home: Path, given: Passwords = None) -> None:
        self.file, self.authority = home / PASSWORDS_FILE, home / AUTHORITY_FILE
        self._given, self._known = dict(given or {}), dict(given or {})

    def password(self, account: str) -> str:
        if account not in self._known:
            entry = self._entries().get(account.lower(), _Entry())
            if not (entry.password or entry.password_command):
                raise LoginError(
                    f"There is no password for {account}. Without a terminal it comes from {self.file}, "
                    f'which needs mode 600 and two lines: ["{account}"], and then '
                    "password = '...' or password_command = '...'.",
                    is_missing=True,
                )
            self._known[account] = entry.password or self._output_of(entry.password_command, account)
        return self._known[account]

    def keep_given(self) -> None:
        """For the daemon, which has nobody to ask."""
        import tomlkit

        if self._given:
            self._entries()
            document = tomlkit.parse(self.file.read_text("utf-8-sig") if self.file.exists() else "")
            for account, password in self._given.items():
                key = next((key for key in document if key.lower() == account.lower()), account)
                document[key] = {"password": password}
            with replacing(self.file) as file:
                file.write(document.as_string().encode())

    def _entries(self) -> dict[str, _Entry]:
        try:
            if self.file.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
                raise ImapError(f"Others have access to {self.file}. Run `chmod 600` on it.")
            entries = msgspec.convert(tomllib.loads(self.file.read_text("utf-8-sig")), dict[str, _Entry])
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise ImapError(f"Cannot read {self.file}: {error.strerror}.") from None
        except (ValueError, msgspec.ValidationError):  # Their words may quote a password.
            raise ImapError(
                f'{self.file} is not as expected. In UTF-8, each account has a line ["USER@HOST"], and then '
                "password = '...' or password_command = '...'."
            ) from None
        return {account.lower(): entry for account, entry in entries.items()}

    def _output_of(self, command: str, account: str) -> str:
        """Its first line. It runs as the file's owner, who must not gain root's rights by it."""
        import subprocess

        owner = self.file.stat()
        lowers = os.geteuid() == 0 and owner.st_uid != 0
        try:
            done = subprocess.run(
                command,
                shell=True,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=COMMAND_SECONDS,
                cwd=self.file.parent,
                user=owner.st_uid if lowers else None,
                group=self.file.parent.stat().st_gid if lowers else None,
                extra_groups=[] if lowers else None,
            )
        except subprocess.TimeoutExpired:
            raise ImapError(f"The password_command of {account} took over {COMMAND_SECONDS} s.") from None
        password = done.stdout.decode(errors="replace").partition("\n")[0].removesuffix("\r")
        if done.returncode or not password:
            what = f"ended with status {done.returncode}" if done.returncode else "printed nothing"
            raise ImapError(f"The password_command of {account} {what}. Try it as the owner of {self.file}.")
        return password
