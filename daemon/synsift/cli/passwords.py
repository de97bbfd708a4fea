"""Asking for the passwords of IMAP PATHs, before a progress bar can cover the question."""

import sys
from collections.abc import Iterable

import click

from synsift.admin.interface import Admin
from synsift.common.text import printable
from synsift.mail.imap.urls import is_imap, parse_url

ATTEMPTS = 3


def passwords_for(admin: Admin, paths: Iterable[str]) -> dict[str, str]:
    """By account, those that the home lacks. A URL that holds one is refused before it goes anywhere."""
    passwords: dict[str, str] = {}
    accounts = {parse_url(path).account: path for path in paths if is_imap(path)}
    if not (accounts and sys.stdin.isatty()):
        return passwords
    from synsift.admin.imap import LoginError, log_in

    for account, path in accounts.items():
        for attempt in range(ATTEMPTS + 1):
            try:
                admin.call(log_in, path, passwords)
                break
            except LoginError as error:
                if attempt == ATTEMPTS:
                    raise
                if not error.about.get("is_missing"):
                    click.echo(printable(str(error)), err=True)
            passwords[account] = click.prompt(printable(f"Password for {account}"), hide_input=True, err=True)
    return passwords
