"""Users' standing lessons, in the form that weighing and publishing them needs. All of it is derived.

Only those that were picked out, or on which the model had doubts, *matter*. The others count in full,
change little, and are looked at only where they share a topic with one that matters.
"""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from synsift.mail.verdict import Label
from synsift.store.authorship import Authorship
from synsift.store.influence import Influence, Opinion, influences
from synsift.store.lessons import Lesson

_JOINED = "opinions JOIN lessons ON number = opinions.lesson"
_TOPICS = "topic IN (SELECT topic FROM opinions WHERE matters)"
_decode_authorship = msgspec.msgpack.Decoder(Authorship).decode


class Reaching(NamedTuple):
    """What lets a lesson reach other mail."""

    label: Label
    lesson: int
    topic: int
    said: float | None
    via: str
    time: float
    fingerprint: bytes | None
    authorship: Authorship


class Opinions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def keep_only(self, identity: bytes, lessons: Iterable[int]) -> set[int]:
        """Of a message's rows. Returns the lessons that have one."""
        wanted = set(lessons)
        query = "SELECT opinions.lesson FROM opinions JOIN messages USING (id) WHERE identity = ?"
        present = {row[0] for row in self._db.execute(query, (identity,))}
        self._db.executemany("DELETE FROM opinions WHERE lesson = ?", [(n,) for n in present - wanted])
        return present & wanted

    def add(self, lesson: Lesson, topic: int, authorship: Authorship, fingerprint: bytes | None) -> None:
        """One with a fingerprint matters."""
        matters, packed = fingerprint is not None, msgspec.msgpack.encode(authorship)
        self._db.execute(
            "INSERT INTO opinions SELECT ?, id, ?, ?, NULL, ?, ?, ? FROM messages WHERE identity = ?",
            (lesson.number, lesson.teacher, topic, matters, matters, packed, lesson.identity),
        )
        if matters:
            self._db.execute("INSERT INTO opinion_fingerprints VALUES (?, ?)", (lesson.number, fingerprint))

    def set_site_lesson(self, identity: bytes, number: int | None) -> None:
        self._db.execute(
            "UPDATE opinions SET site_lesson = ?1 WHERE site_lesson IS NOT ?1 "
            "AND id = (SELECT id FROM messages WHERE identity = ?2)",
            (number, identity),
        )

    def weighed(self) -> tuple[list[Opinion], dict[int, Influence]]:
        """Those that do not simply count in full, and their influence by lesson."""
        rows = self._db.execute(
            "SELECT lessons.identity, opinions.teacher, lessons.label, lesson, lessons.time, lessons.said, "
            "lessons.is_personal, topic, site.label, site.number > lesson AND site.label = lessons.label, "
            "authorship FROM opinions JOIN lessons ON lessons.number = lesson "
            "LEFT JOIN lessons AS site ON site.number = site_lesson "
            f"WHERE {_TOPICS} OR opinions.teacher IN (SELECT teacher FROM ignored)"
        )
        authored = ((row[:-1], _decode_authorship(row[-1])) for row in rows)
        opinions = [Opinion._make((*row, author.series, author.list_id)) for row, author in authored]
        return opinions, influences(opinions, self.ignored())

    def of_teacher(self, teacher: str, limit: int) -> list[Reaching]:
        """Newest first."""
        return self._reaching(f"opinions.teacher = ? AND {_TOPICS}", teacher, limit)

    def numbered(self, lessons: Iterable[int], limit: int) -> list[Reaching]:
        return self._reaching("lesson IN (SELECT value FROM json_each(?))", str(list(lessons)), limit)

    def unmatched(self) -> list[tuple[int, bytes]]:
        """The lessons, with their messages' identities, that have not yet been compared with the others."""
        return self._db.execute(f"SELECT lesson, identity FROM {_JOINED} WHERE is_new ORDER BY 1").fetchall()

    def matched(self, limit: int) -> list[Reaching]:
        return self._reaching("matters AND is_new = ?", False, limit)

    def set_topic(self, lesson: int, like: int | None) -> None:
        """To that of the lesson `like`, if there is one."""
        self._db.execute(
            "UPDATE opinions SET is_new = 0, "
            "topic = ifnull((SELECT topic FROM opinions WHERE lesson = ?), topic) WHERE lesson = ?",
            (like, lesson),
        )

    def teachers(self) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT DISTINCT teacher FROM opinions")]

    def tally(self) -> list[tuple[str, int, int]]:
        """Each teacher, with the messages that they call ham and spam."""
        return self._db.execute(
            f"SELECT opinions.teacher, sum(label = 'ham'), sum(label = 'spam') FROM {_JOINED} GROUP BY 1"
        ).fetchall()

    def aliases(self, of_only_person: bool = False) -> list[tuple[str, str]]:
        """Each address through which mail reached a teacher, with that teacher."""
        query = "SELECT DISTINCT via, lessons.teacher FROM lessons CROSS JOIN opinions ON lesson = number"
        return self._db.execute(
            f"{query} WHERE via != '' AND NOT (? AND is_personal)", (of_only_person,)
        ).fetchall()

    def take_changed_teachers(self) -> list[str]:
        changed = [row[0] for row in self._db.execute("SELECT teacher FROM changed_teachers")]
        if changed:
            self._db.execute("DELETE FROM changed_teachers")
        return changed

    def ignored(self) -> set[str]:
        return {row[0] for row in self._db.execute("SELECT teacher FROM ignored")}

    def set_ignored(self, teacher: str, is_ignored: bool) -> None:
        change = "INSERT OR IGNORE INTO ignored VALUES (?)"
        if not is_ignored:
            change = "DELETE FROM ignored WHERE teacher = ?"
        if self._db.execute(change, (teacher,)).rowcount:
            self._db.execute("INSERT OR IGNORE INTO changed_teachers VALUES (?)", (teacher,))
            self._db.execute("UPDATE revision SET latest = latest + 1, forgot = latest + 1")

    def _reaching(self, condition: str, value: object, limit: int) -> list[Reaching]:
        rows = self._db.execute(
            f"SELECT label, lesson, topic, said, via, time, fingerprint, authorship FROM {_JOINED} "
            "LEFT JOIN opinion_fingerprints USING (lesson) "
            f"WHERE {condition} ORDER BY lesson DESC LIMIT ?",
            (value, limit),
        )
        return [Reaching._make((*row[:-1], _decode_authorship(row[-1]))) for row in rows]
