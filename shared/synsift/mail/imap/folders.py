"""Which of an account's folders a URL means, and what each is for. Nothing here talks to a server."""

import contextlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from synsift.common.errors import InputError
from synsift.mail.filing import Place, Reason, why_not_folder
from synsift.mail.imap.urls import Url
from synsift.mail.roles import Role, readable, role_of, standard_role
from synsift.mail.verdict import Label

# RFC 6154, 2. Each is also a name that `role_of` knows.
_MARKS = ("junk", "trash", "sent", "drafts", "archive")
# These show messages that lie in other folders. The last is RFC 8457's.
_VIEWS = {"all", "flagged", "important"}
_MOST_NAMED = 30


class Folder(NamedTuple):
    name: str
    """As the server spells it."""
    levels: tuple[str, ...]
    meanings: tuple[str, ...]
    """The levels, with the usual name in place of each that has a special-use mark."""
    marks: frozenset[str]
    is_foreign: bool = False
    """It is public, or another user's."""

    @property
    def role(self) -> Role | None:
        return role_of(self.meanings)

    @property
    def is_view(self) -> bool:
        return not self.marks.isdisjoint(_VIEWS)

    @property
    def holds_mail(self) -> bool:
        return self.marks.isdisjoint(("noselect", "nonexistent"))


class Chosen(NamedTuple):
    folder: Folder
    below: tuple[str, ...]
    """The `meanings` that lead to it from the folder that was named."""
    place: Place
    why_not: Reason | None


def folders_from(listing: Iterable[tuple[Iterable[str], str, str]], foreign: Sequence[str]) -> list[Folder]:
    """From LIST's marks, separator and name, and the prefixes of the namespaces that are not the user's."""
    found = {}
    for flags, separator, name in listing:
        text = unicodedata.normalize("NFC", readable(name))
        levels = tuple(filter(None, text.split(separator))) if separator else (text,)
        marks = frozenset(flag.lstrip("\\").lower() for flag in flags)
        found[levels] = Folder(name, levels, levels, marks, f"{name}{separator}".startswith(tuple(foreign)))
    usual = {levels: mark.title() for levels, one in found.items() for mark in _MARKS if mark in one.marks}
    return [
        folder._replace(meanings=tuple(usual.get(levels[:at], name) for at, name in enumerate(levels, 1)))
        for levels, folder in sorted(found.items())
    ]


def named_folder(folders: Sequence[Folder], url: Url) -> Folder | None:
    """That of exactly this name; or in another case, or below the inbox; or the one that has its role."""
    if not url.levels:
        return None
    typed, role = "/".join(url.levels), standard_role(url.levels[0]) if len(url.levels) == 1 else None
    own = [one for one in folders if role and one.role == role and one.holds_mail and not one.is_foreign]
    for matches in (
        [one for one in folders if one.levels == url.levels],
        [one for one in folders if typed.casefold() in _spellings(one)],
        [one for one in own if role in one.marks],
        sorted(own, key=lambda one: len(one.levels)),
    ):
        if matches:
            return matches[0]
    names = ["/".join(one.levels) for one in folders if one.holds_mail]
    shown = ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)
    raise InputError(f"{url.account} has no folder {typed}. It has {shown}.")


def choose(
    folders: Sequence[Folder], url: Url, label: Label | None, others: Iterable[Url] = ()
) -> list[Chosen]:
    """The named folder and those below it, views last. `others` were given under the other label."""
    top = named_folder(folders, url)
    depth = len(top.levels) if top else 0
    rivals = [
        one
        for one in _named_by(folders, [other for other in others if other.account == url.account])
        if len(one.levels) > depth or (one is top and (label, one.role) == ("ham", "junk"))
    ]
    chosen = []
    for folder in folders:
        is_named = folder is top
        is_within = _is_within(folder, top) if top else not folder.is_foreign
        if not (folder.holds_mail and is_within and (is_named or not url.uid)):
            continue
        below = folder.meanings[depth:]
        place = Place(role_of(below), is_separate=bool(below) and not (top and top.role == "junk"))
        why_not = why_not_folder(label, place) if label else None
        # Some servers keep Junk below the inbox, which does not make it ham.
        if any(_is_within(folder, one) and (label == "ham" or one.role == folder.role) for one in rivals):
            why_not = why_not or "other_label"
        elif folder.is_view and not is_named and "all" not in folder.marks:
            why_not = "elsewhere"
        chosen.append(Chosen(folder, below, place, why_not))
    return sorted(chosen, key=lambda one: one.folder.is_view)


def hiding(folders: Sequence[Folder], view: Chosen, label: Label | None) -> list[Folder]:
    """The folders whose messages are not to be taken from a view, such as Gmail's All Mail."""
    real = [folder for folder in folders if folder.holds_mail and not (folder.is_view or folder.is_foreign)]
    return [one for one in real if view.below or (label and why_not_folder(label, Place(one.role)))]


def _named_by(folders: Sequence[Folder], urls: Iterable[Url]) -> Iterator[Folder]:
    for url in urls:
        with contextlib.suppress(InputError):  # Whoever reads that one says so.
            if not url.uid and (folder := named_folder(folders, url)):
                yield folder


def _is_within(folder: Folder, top: Folder) -> bool:
    return folder.levels[: len(top.levels)] == top.levels


def _spellings(folder: Folder) -> tuple[str, ...]:
    slashed = "/".join(folder.levels).casefold()
    return slashed, slashed.removeprefix("inbox/"), readable(folder.name).casefold()
