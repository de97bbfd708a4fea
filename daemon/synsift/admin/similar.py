"""The taught messages that one most resembles, which is how a wrong lesson is found.

They may be anybody's mail, so they are shown only to those who may read the store.
"""

import functools
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synsift.filtering.judge import Judge
from synsift.mail import Message, parse
from synsift.mail.verdict import Label
from synsift.scoring import Model
from synsift.scoring.resemblance import Sketches, likenesses, load_sketches, sketches_of
from synsift.settings import Home
from synsift.store.database import StoreError
from synsift.store.lessons import standing
from synsift.store.messages import Store, open_store
from synsift.store.versions import Versions

SHOWN = 3
MOST_NEW_LESSONS = 100
"""Of those given since the model was built, the newest so many are read and compared too."""
_LONGEST_FIELD = 300

log = logging.getLogger(__name__)


class Similar(NamedTuple):
    label: Label
    likeness: float
    lessons: list[int]
    """All that give it the label. It keeps that until each is taken back."""
    teachers: list[str]
    sender: str
    subject: str
    identity: bytes

    @property
    def heading(self) -> str:
        return " ".join(self.subject.split())[:100] or "(no subject)"

    @property
    def origin(self) -> str:
        lessons = f"Lesson{'s' * (len(self.lessons) > 1)} {', '.join(map(str, self.lessons))}"
        by = f" by {', '.join(one or 'the administrator' for one in self.teachers)}" * any(self.teachers)
        return f"{lessons}{by}{f', from {self.sender[:100]}' * bool(self.sender)}"


def similar_lessons(home: Home, judge: Judge, message: Message) -> list[Similar]:
    """The likest first. There are none in a home that has only the models, or whose store cannot be read."""
    if not judge.model or not judge.model_name.isdecimal():
        return []
    try:
        with open_store(home.path) as store:
            if not (newest := store.newest_lesson()):
                return []
            taught = _taught(
                home.path, Versions(home.models).sketches_file(int(judge.model_name)), judge.model, newest
            )
            return list(
                itertools.islice(_likest(store, _sketched(judge.model, {(b"", 0): message}), taught), SHOWN)
            )
    except StoreError as error:
        log.warning("No taught mail is shown. %s", error)
        return []


def _likest(store: Store, sketch: Sketches, taught: Sketches) -> Iterator[Similar]:
    """Under their labels of now, and without those that have been taken back."""
    alike, seen = likenesses(sketch, taught), set()
    for at in np.argsort(-alike)[: np.count_nonzero(alike)]:
        identity = taught["identity"][at].tobytes()
        if identity not in seen and (now := store.labelling(identity)) and (raw := store.raw(identity)):
            seen.add(identity)
            given = [one for one in standing(store.lessons_on(identity)) if one.label == now.label]
            numbers, teachers = (
                [one.number for one in given],
                list(dict.fromkeys(one.teacher for one in given)),
            )
            message = parse(raw)
            sender, subject = message.sender[:_LONGEST_FIELD], message.subject[:_LONGEST_FIELD]
            yield Similar(now.label, round(float(alike[at]), 3), numbers, teachers, sender, subject, identity)


@functools.lru_cache(maxsize=1)
def _taught(home: Path, sketches_file: Path, model: Model, newest_lesson: int) -> Sketches:
    if not len(sketches := load_sketches(sketches_file)):
        return sketches  # the newest lessons alone would mislead
    with open_store(home) as store:
        since = store.standing_lessons(numbers=(int(sketches["lesson"].max(initial=0)) + 1, newest_lesson))
        new = {
            (lesson.identity, lesson.number): parse(store.raw(lesson.identity) or b"")
            for lesson in itertools.islice(since, MOST_NEW_LESSONS)
        }
    return np.concatenate([sketches, _sketched(model, new)]) if new else sketches


def _sketched(model: Model, messages: dict[tuple[bytes, int], Message]) -> Sketches:
    counts = model.counted(list(messages.values()))
    return sketches_of(list(messages), counts.indptr, counts.keys, model.info.pipeline)
