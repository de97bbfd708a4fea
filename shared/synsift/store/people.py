"""What makes users' lessons count at once, published beside the model: a file for each, and one for all.

They are derived from the store, and hold hashes: no address, and no text of any message.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from synsift.common.files import hand_to_folder_owner, write_if_changed
from synsift.mail import Message
from synsift.mail.addresses import people_among, spellings
from synsift.mail.verdict import Label
from synsift.store import corrections
from synsift.store.authorship import Authorship, Vouching
from synsift.store.corrections import Corrections
from synsift.store.hashed_tables import hashed
from synsift.store.influence import Opinion, is_expected

if TYPE_CHECKING:
    from synsift.store.messages import Store
    from synsift.store.opinions import Reaching

FOLDER_NAME = "people"
SITE_FILE = "site"
_NOBODY = Authorship(0, 0, False, Vouching.NONE)


class Precedent(NamedTuple):
    label: Label
    lesson: int
    said: float | None
    via: int
    """The alias through which the message came, or 0."""
    time: float
    authorship: Authorship


class Taste(msgspec.Struct, array_like=True):
    """One user's lessons, or those on which several agree."""

    copies: bytes
    """A table of corrections."""
    lessons: list[Precedent]
    """Newest first."""


class Site(msgspec.Struct, array_like=True):
    readers: dict[int, list[int]] = {}
    """For each teacher's address and alias, the teachers who get its mail."""
    own_aliases: frozenset[int] = frozenset()
    """Those that are one person's: their name at another domain, or any on a site that has nobody else."""
    agreed: Taste | None = None
    reported: frozenset[int] = frozenset()
    """The series and lists of which a user has taught mail as spam."""
    doubted: frozenset[int] = frozenset()
    """Of those, the ones that the model may call spam on one user's word alone."""


class Precedents:
    """A `Taste`, ready for look-ups."""

    def __init__(self, taste: Taste) -> None:
        self._copies = Corrections.decode(taste.copies)
        self._by_lesson = {one.lesson: one for one in taste.lessons}
        self._by_author: dict[int, list[Precedent]] = defaultdict(list)
        self._by_list: dict[int, list[Precedent]] = defaultdict(list)
        for one in taste.lessons:
            self._by_author[one.authorship.author].append(one)
            self._by_list[one.authorship.list_id].append(one)
        self._by_author.pop(0, None)
        self._by_list.pop(0, None)

    def copy_of(self, message: Message) -> Precedent | None:
        match = self._copies.overruling(message, "")
        return match and self._by_lesson[match.lesson]

    def from_author(self, mail: Authorship, needs_series: bool = False) -> Precedent | None:
        """The newest that reaches it. With `needs_series`, one that anyone could have forged does not."""
        for precedent in self._by_author.get(mail.author, ()):
            taught = precedent.authorship
            is_series = taught.series == mail.series and taught.is_bulk == mail.is_bulk
            if needs_series and not (is_series and (mail.is_bulk or taught.vouching is Vouching.VERIFIED)):
                continue
            # Rescuing the real thing lets no forgery in, and junking a forgery keeps no real thing out.
            if precedent.label == "ham" and mail.vouching >= taught.vouching:
                return precedent
            is_surer = (mail.vouching and not taught.vouching) or (mail.is_internal and taught.network)
            if precedent.label == "spam" and not is_surer:
                return precedent
        return None

    def from_list(self, mail: Authorship) -> Precedent | None:
        """Of a list that was wanted before, one junked post is not yet the end."""
        newest = self._by_list.get(mail.list_id, [])[:2]
        return newest[0] if newest and newest[0].label in ("ham", newest[-1].label) else None


def file_of(models: Path, teacher: int) -> Path:
    return models / FOLDER_NAME / teacher.to_bytes(8, signed=True).hex()


def publish(store: "Store", models: Path, limit: int, everyone: bool = False) -> None:
    """Write what has changed, or mend `everyone`'s. The store's lock keeps older files from landing last."""
    folder, opinions = models / FOLDER_NAME, store.opinions
    with store.writing():
        changed = opinions.take_changed_teachers()
        if everyone or not (folder / SITE_FILE).exists():
            changed += opinions.teachers()
        if not changed:
            return
        folder.mkdir(mode=0o700, exist_ok=True)
        hand_to_folder_owner(folder)
        for teacher in set(changed):
            if rows := opinions.of_teacher(teacher, limit):
                _write(file_of(models, hashed(teacher)), _taste(store, models, rows))
            else:
                file_of(models, hashed(teacher)).unlink(missing_ok=True)
        _write(folder / SITE_FILE, _site(store, models, limit))


def _site(store: "Store", models: Path, limit: int) -> Site:
    opinions, by_lesson = store.opinions.weighed()
    readers = {hashed(teacher): [hashed(teacher)] for teacher in store.opinions.teachers()}
    through = defaultdict(list)
    own_aliases = {alias for alias, _ in store.opinions.aliases(of_only_person=True)}
    for alias, teacher in store.opinions.aliases():
        through[alias].append(teacher)
        if spellings(alias)[-1] == spellings(teacher)[-1]:
            own_aliases.add(alias)
    aliases = {hashed(alias): sorted(map(hashed, people_among(names))) for alias, names in through.items()}
    agreed = store.opinions.numbered((n for n, one in by_lesson.items() if one.reach == "agreed"), limit)
    # A topic that was joined as a copy has not been agreed on for its sender.
    agreed = [
        row if row.topic == row.authorship.series else row._replace(authorship=_NOBODY) for row in agreed
    ]
    junked = [one for one in opinions if one.label == "spam" and one.is_personal]
    own = (one for one in junked if by_lesson[one.lesson].reach == "own")
    return Site(
        readers=aliases | readers,  # whoever teaches has a mailbox, and is nobody's alias
        own_aliases=frozenset(map(hashed, own_aliases)),
        agreed=_taste(store, models, agreed) if agreed else None,
        reported=_sources(one for one in junked if by_lesson[one.lesson].weight),
        doubted=_sources(one for one in own if not is_expected("spam", one.said)),
    )


def _sources(opinions: Iterable[Opinion]) -> frozenset[int]:
    return frozenset(source for one in opinions for source in (one.series, one.list_id) if source)


def _taste(store: "Store", models: Path, rows: list["Reaching"]) -> Taste:
    filed = [(row.label, row.lesson, row.fingerprint) for row in rows if row.fingerprint]
    return Taste(
        corrections.encode(store, models, filed),
        [
            Precedent(r.label, r.lesson, r.said, hashed(r.via) if r.via else 0, r.time, r.authorship)
            for r in rows
        ],
    )


def _write(path: Path, content: Taste | Site) -> None:
    write_if_changed(path, msgspec.msgpack.encode(content))
