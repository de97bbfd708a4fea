"""The watched folders that the settings name, and whose they are."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from synsift.learning.folder_policy import owner_of
from synsift.mail.imap.urls import is_imap, parse_url
from synsift.mail.mail_root import UserMailbox, find_mailboxes
from synsift.mail.mailboxes import OnUnreadable
from synsift.mail.verdict import Label
from synsift.settings import Home, Settings
from synsift.store.lessons import ADMINISTRATOR


class Root(NamedTuple):
    """A watched folder, Maildir, mbox or IMAP URL."""

    path: str
    label: Label
    is_own: bool
    """It is the home's own `ham` or `spam`, which only people fill."""
    owner: str = ADMINISTRATOR
    site: str = ""
    """The entry of `watch.sites` under which it was found."""
    is_unsorted: bool = False
    """It is a site's mailbox whose owner has no Junk folder."""


def watched_roots(home: Home, settings: Settings) -> list[Root]:
    """A relative path starts at the home."""
    own = [Root(str(home.ham), "ham", True), Root(str(home.spam), "spam", True)]
    roots: dict[object, Root] = {root.path: root for root in own}
    named: dict[Label, tuple[str, ...]] = {"ham": settings.watch.ham, "spam": settings.watch.spam}
    for label, paths in named.items():
        for path in filter(None, paths):
            full = full_path(home, path)
            roots.setdefault((full, label) if is_imap(full) else full, Root(full, label, False))
    owners = {key: owner_of(root.path) for key, root in roots.items() if not root.is_own}
    # The folders of one person alone are where the administrator teaches the site.
    if len(set(owners.values()) - {ADMINISTRATOR}) > 1:
        roots |= {key: roots[key]._replace(owner=owner) for key, owner in owners.items()}
    for root in _site_roots(home, settings):
        roots.setdefault(root.path, root)
    return list(roots.values())


def _site_roots(home: Home, settings: Settings) -> Iterator[Root]:
    found = [(site, box) for site in filter(None, settings.watch.sites) for box in mailboxes_of(home, site)]
    sorting = {box.owner for _, box in found if box.junk}
    for site, box in found:
        yield Root(box.path, "ham", False, box.owner, site, box.owner not in sorting)
        yield from (Root(junk, "spam", False, box.owner, site) for junk in box.junk)


def mailboxes_of(home: Home, site: str, on_unreadable: OnUnreadable = lambda *_: None) -> list[UserMailbox]:
    return find_mailboxes(full_path(home, site), on_unreadable)


def full_path(home: Home, path: str) -> str:
    """The one spelling of a path in the settings."""
    if is_imap(path):
        return str(parse_url(path))
    return os.path.normpath(home.path / os.path.expanduser(path))  # noqa: PTH111 (never raises)
