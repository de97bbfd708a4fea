"""IMAP accounts. They are read from the home's machine, with the caller's password or else the home's."""

import contextlib

from synsift.admin.interface import call
from synsift.mail.imap.logins import LoginError as LoginError
from synsift.mail.imap.logins import Logins, Passwords
from synsift.mail.imap.urls import parse_url
from synsift.settings import Home


@call("exports")
def log_in(home: Home, path: str, passwords: Passwords = None) -> None:
    """Raises `LoginError` for want of the right password, and only once the server is known to be trusted."""
    from synsift.mail.imap.connection import Connection

    with contextlib.closing(Connection(parse_url(path), Logins(home.path, passwords))) as connection:
        connection.folders()
