"""Mending a store of version 1, which kept wrappers and reports as if they were the mail.

The original takes its wrapper's place, with its lessons and sightings. The bytes that were stored stay in
`wrappers`, for `export`. A message whose subject tag is now known gets its present identity in the same way.
"""

from synsift.mail.identity import identity
from synsift.mail.unwrapping import originals
from synsift.store.lessons import labelling_of
from synsift.store.messages import Store

_AT_ONCE = 200
_WAITING = "SELECT id, identity, label FROM unexamined CROSS JOIN messages USING (id) LIMIT ?"


def unwrap_stored(store: Store) -> None:
    """Each message is examined once. Other writers get their turn between batches."""
    while store.db.execute(_WAITING, (1,)).fetchone():
        with store.writing():
            for row, name, label in store.db.execute(_WAITING, (_AT_ONCE,)).fetchall():
                store.db.execute("DELETE FROM unexamined WHERE id = ?", (row,))
                if raw := store.raw(name):
                    found = {identity(one): one for one in originals(raw, label == "spam")}
                    if name not in found or found[name] != raw:
                        _replace(store, row, name, raw, found)


def _replace(store: Store, row: int, name: bytes, raw: bytes, found: dict[bytes, bytes]) -> None:
    db, lessons = store.db, store.lessons_on(name)
    (first, original), *others = found.items()
    for other, content in others:
        if not store.has(other):
            for lesson in (lesson for lesson in lessons if lesson.label):
                store.append(lesson._replace(identity=other), store.lessons_on(other), content)
    db.execute("UPDATE lessons SET identity = ? WHERE identity = ?", (first, name))
    db.execute("UPDATE OR IGNORE sightings SET identity = ? WHERE identity = ?", (first, name))
    if first != name and store.has(first):  # it was taught bare as well
        (kept,) = db.execute("SELECT id FROM messages WHERE identity = ?", (first,)).fetchone()
        db.execute("UPDATE wrappers SET id = ? WHERE id = ?", (kept, row))
        db.execute("DELETE FROM messages WHERE id = ?", (row,))
        db.execute("INSERT INTO wrappers VALUES (?, ?, 0)", (kept, raw))
        row = kept
    else:
        db.execute("UPDATE messages SET identity = ?, size = ? WHERE id = ?", (first, len(original), row))
        if original != raw:
            db.execute("UPDATE bodies SET raw = ? WHERE id = ?", (original, row))
            db.execute("INSERT INTO wrappers VALUES (?, ?, 1)", (row, raw))
    if now := labelling_of(store.lessons_on(first)):
        update = "UPDATE messages SET label = ?, correction = ?, lesson = ? WHERE id = ?"
        db.execute(update, (now.label, now.correction, now.lesson, row))
    # The corrections are made anew, and so is the model, however well it seemed to do on wrappers.
    db.execute("UPDATE revision SET fingerprint_format = 0, latest = latest + 1, forgot = latest + 1")
