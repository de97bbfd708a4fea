"""What the store derives from a message's lessons: users' opinions, their topics, and fingerprints."""

from pathlib import Path

import msgspec

from synsift.mail.addresses import spellings
from synsift.mail.proof import Proof
from synsift.store import corrections
from synsift.store.authorship import authorship
from synsift.store.influence import is_news
from synsift.store.lessons import ADMINISTRATOR, Lesson, newest_by_teacher, site_lesson
from synsift.store.messages import Store


def derive(store: Store, name: bytes) -> None:
    """After any change to a message's lessons."""
    lessons = store.lessons_on(name)
    deciding = site_lesson(lessons)
    _derive_opinions(store, name, lessons, deciding)
    # `train` builds a model before it returns, so its labels need no stopgap.
    is_correction = deciding and deciding.teacher == ADMINISTRATOR and deciding.channel != "train"
    raw = store.raw(name) if is_correction else None
    store.set_fingerprint(name, None if raw is None else corrections.pack(store.parsed(raw)))


def _derive_opinions(store: Store, name: bytes, lessons: list[Lesson], for_site: Lesson | None) -> None:
    if all(lesson.teacher == ADMINISTRATOR for lesson in lessons):
        return
    users = [one for one in newest_by_teacher(lessons) if one.teacher and one.channel != "train"]
    present = store.opinions.keep_only(name, (one.number for one in users))
    for one in users:
        if one.label and one.number not in present and (raw := store.raw(name)):
            message = store.parsed(raw)
            proof = Proof(raw, False, message.verified, (), 0)
            author = authorship(raw, message, proof)
            matters = one.manner in ("correction", "confirmation") or is_news(one.label, one.said)
            if one.teacher in spellings(proof.author):  # spam often claims to be from its victim
                author = msgspec.structs.replace(author, author=0)
            topic = author.series or int.from_bytes(name[:7])
            store.opinions.add(one, topic, author, corrections.pack(message) if matters else None)
    store.opinions.set_site_lesson(name, for_site.number if for_site else None)


def match_copies(store: Store, models: Path, limit: int) -> None:
    """Give each new opinion the topic of an earlier one on a copy, so that users can agree on a campaign."""
    if new := store.opinions.unmatched():
        earlier = ((row.label, row.lesson, row.fingerprint or b"") for row in store.opinions.matched(limit))
        table = corrections.Corrections.decode(corrections.encode(store, models, earlier))
        for lesson, name in new:
            message = store.parsed(store.raw(name) or b"")
            match = table.overruling(message, "")
            store.opinions.set_topic(lesson, match.lesson if match else None)
            table.add(message, "spam", lesson)
