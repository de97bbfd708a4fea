"""Letting in the users whom the Debian package's groups name. sudo decides: see packaging/debian/sudoers."""

import os
from collections.abc import Sequence
from typing import NoReturn

from synsift.common.errors import SynsiftError

OWNER, ADMINISTRATORS, HELP_DESK = "synsift", "synsift-admin", "synsift-helpdesk"
PROGRAM, SUDO = "/usr/bin/synsift", "/usr/bin/sudo"


def serve_as_owner(home: str, options: Sequence[str], read_only: bool) -> NoReturn:
    """Become `synsift admin` under the service's user, or say why this user may not."""
    import grp
    import pwd

    user, groups = pwd.getpwuid(os.getuid()).pw_name, set(os.getgroups())
    named = {group.gr_name for group in grp.getgrall() if group.gr_gid in groups}
    if named.isdisjoint((ADMINISTRATORS, HELP_DESK)):
        raise SynsiftError(
            f"The user {user} has no access to {home}. With the Debian package, root grants it with "
            f"`adduser {user} {ADMINISTRATORS}`, or `adduser {user} {HELP_DESK}` to look only."
        )
    if ADMINISTRATORS not in named:
        if options:
            raise SynsiftError("This access is read-only, and takes neither --home nor --set.")
        read_only = True
    if not os.access(SUDO, os.X_OK):
        raise SynsiftError(f"The user {user} is let in through sudo, which is missing. Install it.")
    command = [PROGRAM, "admin", *options, *["--read-only"] * read_only]
    os.execv(SUDO, [SUDO, "-n", "-u", OWNER, "--", *command])
