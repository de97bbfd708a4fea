"""The allow and block lists of the site, its domains and its users."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from synsift.admin.interface import call
from synsift.admin.undoing import Done, Relisting, Reversal
from synsift.common.errors import InputError
from synsift.mail.addresses import ascii_domain, typed_mailbox
from synsift.settings import Home, Settings, load_settings
from synsift.settings.editing import save_settings
from synsift.settings.lists import UNVERIFIED, Entry, ListSettings, parse_entry
from synsift.store import list_entries
from synsift.store.list_entries import SITE, PublishedLists
from synsift.store.list_entries import Kind as Kind
from synsift.store.list_entries import ListEntry as ListEntry
from synsift.store.messages import open_store
from synsift.store.senders import serves_another_home


class Owner(NamedTuple):
    """As typed. With neither, the site."""

    user: str | None = None
    domain: str | None = None


@call("reads")
def entries(home: Home, settings: Settings, owner: Owner) -> list[ListEntry]:
    """Those of one user or domain, or else everyone's, with those of the settings."""
    name = _spelt(owner)
    with open_store(home.path) as store:
        found = _in_settings(settings.lists) + list_entries.entries(store.db)
    return sorted({entry for entry in found if name in (SITE, entry.owner)})


@call("writes")
def add(home: Home, owner: Owner, kind: Kind, senders: Sequence[str]) -> list[ListEntry]:
    """Each takes the place of the owner's entry for that sender, on either list."""
    added = _entries_for(owner, kind, senders)
    _change(home, added, added)
    return added


@call("writes")
def remove(home: Home, owner: Owner, senders: Sequence[str]) -> list[ListEntry]:
    name, wanted = _spelt(owner), {_parsed(text).sender for text in senders}
    listed = [entry for entry in entries(home, load_settings(home), owner) if entry.owner == name]
    if missing := wanted - {entry.sender for entry in listed}:
        raise InputError(
            f"{min(missing)} is on neither list of {name or 'the site'}, so nothing was removed. "
            "`synsift lists` shows the entries and whose they are."
        )
    removed = [entry for entry in listed if entry.sender in wanted]
    _change(home, removed, [])
    return removed


@call("writes")
def add_address(home: Home, owner: Owner, kind: Kind, address: str) -> Done[ListEntry]:
    """For the sender of a message, who must not get a whole domain listed by writing *@ in From."""
    if (sender := _parsed(address).sender).find("@") < 1:
        raise InputError(f"{address!r} is not one person's address.")
    entry = ListEntry(_spelt(owner), kind, sender)
    return Done(entry, relist(home, Relisting([], [entry])).reversal)


@call("writes")
def add_typed(home: Home, owner: Owner, kind: Kind, sender: str) -> Done[ListEntry]:
    (entry,) = _entries_for(owner, kind, [sender])
    return Done(entry, relist(home, Relisting([], [entry])).reversal)


@call("writes")
def relist(home: Home, change: Relisting) -> Done[None]:
    touched = {(entry.owner, entry.sender) for entry in (*change.remove, *change.add)}
    listed = entries(home, load_settings(home), Owner())
    before = [entry for entry in listed if (entry.owner, entry.sender) in touched]
    _change(home, before, change.add)
    return Done(None, Reversal(lists=None if before == change.add else Relisting(change.add, before)))


def _entries_for(owner: Owner, kind: Kind, senders: Sequence[str]) -> list[ListEntry]:
    made = [ListEntry(_spelt(owner), kind, one.sender, one.needs_proof) for one in map(_parsed, senders)]
    if kind == "block" and not all(entry.needs_proof for entry in made):
        raise InputError(f"A block entry needs no proof. Leave out {UNVERIFIED!r}.")
    return made


def _change(home: Home, removed: list[ListEntry], added: list[ListEntry]) -> None:
    with open_store(home.path, create=True) as store, store.writing():
        if serves_another_home(store, home.models):
            raise InputError("This home serves the models folder of a trainer. Change the lists there.")
        for entry in removed:
            list_entries.remove(store.db, entry.owner, entry.sender)
        for entry in added:
            list_entries.add(store.db, entry)
        gone, saved = {entry.sender for entry in removed if entry.owner == SITE}, load_settings(home).lists
        for key, texts in (("lists.allow", saved.allow), ("lists.block", saved.block)):
            if len(kept := [text for text in texts if parse_entry(text).sender not in gone]) < len(texts):
                save_settings(home, {key: kept})
        PublishedLists(home.models).publish_from(store.db)


def _in_settings(settings: ListSettings) -> list[ListEntry]:
    named: dict[Kind, tuple[str, ...]] = {"allow": settings.allow, "block": settings.block}
    return [
        ListEntry(SITE, kind, entry.sender, entry.needs_proof)
        for kind, texts in named.items()
        for entry in map(parse_entry, texts)
    ]


def _parsed(text: str) -> Entry:
    try:
        if not text.isprintable():
            raise ValueError(f"{text!r} is no sender")
        return parse_entry(text)
    except ValueError as error:
        raise InputError(f"{error}.") from None


def _spelt(owner: Owner) -> str:
    if owner.user is not None:
        if owner.user.strip().startswith("@"):
            raise InputError(f"{owner.user!r} is no user. For everyone there, give --domain.")
        return typed_mailbox(owner.user)
    if owner.domain is None:
        return SITE
    if not (found := re.fullmatch(r"@?([\w-]+(?:\.[\w-]+)*)\.?", owner.domain.strip())):
        raise InputError(f"{owner.domain!r} is no domain. Give one of your own, such as example.org.")
    return f"@{ascii_domain(found[1])}"
