"""How far each user's lesson reaches beyond that user. No store or clock is read here.

A lesson always counts for its teacher. For the site it counts in full once the administrator has confirmed
it, or several users agree and none disagrees. Otherwise it only helps the model, and the less the more
surely the filter had said the opposite: that is how a slip, a grudge or a matter of taste looks.

Lessons on one sender, or against one list, share one weight. Beyond 40 senders, or 5 contradictions, a
user's weights shrink in proportion. A spam lesson weighs nothing where another user wants that sender.
Unless the model was sure of it already, mail from a sender that one user junked is at most unsure for the
others, up to 5 points over the threshold, and other mail on its list up to 2.5.
"""

import bisect
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from synsift.mail.addresses import people_among
from synsift.mail.verdict import SPAM_POINTS, Label

SEVERAL = 3
# In points, where typical ham has 0, the threshold is 5, and typical spam has about 8.
SURE_OF_HAM = 2.5
SURE_OF_SPAM = 7.0
BURST_LESSONS = 15
BURST_SECONDS = 3600
# A model fits one example at a small part of its weight, hence such small numbers.
LONE_WEIGHT = 0.25
CONTRARY_WEIGHT = 0.01
# All of one user's lone lessons weigh at most as this many, and so do their contrary ones.
MOST_LONE = 40
MOST_CONTRARY = 5

Reach = Literal["site", "agreed", "own", "held", "overruled", "ignored"]
"""`site` is for the site's only user. `held` waits for review. It and the last two weigh nothing."""


class Opinion(NamedTuple):
    """A user's newest standing lesson on a message."""

    identity: bytes
    teacher: str
    label: Label
    lesson: int
    time: float
    said: float | None
    """The model's score at the time."""
    is_personal: bool
    topic: int
    """Shared by copies, and by mail of one series."""
    site_label: Label | None
    """What the administrator says of the message."""
    is_confirmed: bool
    """The administrator said so after this lesson."""
    series: int = 0
    list_id: int = 0
    """These two are as `Authorship` has them."""


class Influence(NamedTuple):
    reach: Reach
    weight: float


def disputes(label: Label, said: float | None) -> bool:
    return said is not None and (said >= SPAM_POINTS) != (label == "spam")


def contradicts(label: Label, said: float | None) -> bool:
    return said is not None and (said < SURE_OF_HAM if label == "spam" else said > SURE_OF_SPAM)


def is_news(label: Label, said: float | None) -> bool:
    """Whether the model had any doubt. If not, the lesson changes next to nothing."""
    return said is not None and not contradicts("ham" if label == "spam" else "spam", said)


def is_expected(label: Label, said: float | None) -> bool:
    """Whether a model was sure of that label already."""
    return said is not None and not is_news(label, said)


def influences(opinions: Sequence[Opinion], ignored: Collection[str]) -> dict[int, Influence]:
    """By lesson. `opinions` must have all of each topic that they touch."""
    found = {one.lesson: Influence("ignored", 0) for one in opinions if one.teacher in ignored}
    personal = [one for one in opinions if one.lesson not in found and one.is_personal]
    found |= {
        one.lesson: Influence("site", 1)
        for one in opinions
        if not one.is_personal and one.lesson not in found
    }
    held = _in_bursts(personal)
    agreed = _agreed(one for one in personal if one.lesson not in held or one.is_confirmed)
    lone = []
    for one in personal:
        if one.is_confirmed or agreed.get(one.topic) == one.label:
            found[one.lesson] = Influence("agreed", 1)
        elif one.site_label not in (None, one.label) and one.lesson not in held:
            found[one.lesson] = Influence("overruled", 0)
        elif one.lesson in held:
            found[one.lesson] = Influence("held", 0)
        else:
            lone.append(one)
    return found | {lesson: Influence("own", weight) for lesson, weight in _lone_weights(lone).items()}


def taught_as(
    opinions: Iterable[Opinion], by_lesson: dict[int, Influence]
) -> dict[bytes, tuple[Label, float] | None]:
    """The label and weight under which each message is learned, if at all. Others keep the site's label."""
    by_message = defaultdict(list)
    for one in opinions:
        by_message[one.identity].append((one, by_lesson[one.lesson]))
    learned: dict[bytes, tuple[Label, float] | None] = {}
    for name, views in by_message.items():
        site_label = views[0][0].site_label
        counted = [(one.label, influence.weight) for one, influence in views if influence.weight]
        agreed = [one.label for one, influence in views if influence.reach == "agreed"]
        if agreed and (site_label is None or not any(one.is_confirmed for one, _ in views)):
            learned[name] = (agreed[0], 1)
        elif site_label is None:
            is_unanimous = len({label for label, _ in counted}) == 1
            learned[name] = (counted[0][0], min(1, sum(w for _, w in counted))) if is_unanimous else None
    return learned


def _in_bursts(opinions: Sequence[Opinion]) -> set[int]:
    """Where a user contradicted many sure verdicts at once, all that they then disputed."""
    times = defaultdict(list)
    for one in opinions:
        if contradicts(one.label, one.said):
            times[one.teacher].append(one.time)
    for moments in times.values():
        moments.sort()

    def is_in_burst(one: Opinion) -> bool:
        moments = times.get(one.teacher, [])
        first = bisect.bisect_left(moments, one.time - BURST_SECONDS)
        return bisect.bisect_right(moments, one.time + BURST_SECONDS) - first >= BURST_LESSONS

    return {one.lesson for one in opinions if disputes(one.label, one.said) and is_in_burst(one)}


def _agreed(opinions: Iterable[Opinion]) -> dict[int, Label]:
    """By topic. Each user's newest lesson there is their view."""
    views: dict[int, dict[str, Opinion]] = defaultdict(dict)
    for one in sorted(opinions, key=lambda one: one.lesson):
        views[one.topic][one.teacher] = one
    agreed = {}
    for topic, by_teacher in views.items():
        newest = by_teacher.values()
        if len(labels := {one.label for one in newest}) == 1 and (
            len(people_among(by_teacher)) >= SEVERAL or any(one.is_confirmed for one in newest)
        ):
            agreed[topic] = labels.pop()
    return agreed


def _lone_weights(opinions: Sequence[Opinion]) -> dict[int, float]:
    """A topic weighs as its most contrary lesson does, or each issue would make the next less surprising."""
    junked = {_share(one) for one in opinions if one.label == "spam" and is_news("spam", one.said)}
    news = [
        one
        for one in opinions
        if (_share(one) in junked if one.label == "spam" else is_news("ham", one.said))
    ]
    repeats = Counter(map(_share, news))
    contrary = {one.topic for one in news if contradicts(one.label, one.said)}
    contrary_shares = {_share(one) for one in news if one.topic in contrary}
    topics = Counter((teacher, topic in contrary) for teacher, topic in {(o.teacher, o.topic) for o in news})
    weights = dict.fromkeys((one.lesson for one in opinions), 1.0)
    for one in news:
        lone, contradictions = topics[one.teacher, False], topics[one.teacher, True]
        trust = 1 / max(1, contradictions / MOST_CONTRARY)
        whole = CONTRARY_WEIGHT if _share(one) in contrary_shares else LONE_WEIGHT / max(1, lone / MOST_LONE)
        weights[one.lesson] = trust * whole / repeats[_share(one)]
    wanted = {one.topic for one in opinions if one.label == "ham"}
    return weights | {one.lesson: 0 for one in opinions if one.label == "spam" and one.topic in wanted}


def _share(one: Opinion) -> tuple[str, int]:
    """Lessons that share one weight. Each junked post of a list tells against the whole list."""
    return one.teacher, (one.label == "spam" and one.list_id) or one.topic
