"""Whether a message is a copy of one that was taught. Reaching wanted mail is far worse than missing a copy.

Two messages can share most of their text and be unrelated: under one banner, above one disclaimer, in one
form's template. They then differ in a whole statement, whereas copies differ in a word here and there.
That holds for text never seen before. What stored ham is known to share is taken out first.

With 12 words or more, 75% of the word pairs must agree, or 60% under one subject, where one message may
also add filler. Under two subjects, up to 60 words need the same sender or linked sites. Shorter messages
must agree in subject and words; under 5 words, in the sender or linked sites too, and replies in the
sender. Spam with a document, or a picture and few words, is known by that file, unless stored ham has it.
Bounces must agree in every word. The closest correction decides, and the newest among equals.

A ham correction does not reach a copy from another sender that leads elsewhere, since phishing looks like
that. A spam correction does not reach the notice that it imitates: one from the sender that it claims,
without its link, Reply-To, telephone number or document. Nor does it reach a service's other notices, which
differ from an abused one in a name or a number: where stored ham comes from that address, only the same
message is a copy, and so it is where the address speaks under another name.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Set
from typing import NamedTuple

from msgspec.structs import replace

from synsift.store.fingerprints import ENOUGH_WORDS, Fingerprint, Words, runs

SOME_WORDS = 5
SAME_SUBJECT = 0.7
# Strangers choose the same subject by chance if it is shorter.
TELLING_SUBJECT_WORDS = 3
# Banners end before this many words, so two texts that agree so far agree in what was written.
PAST_BANNERS = 200
# More changed words in a row are a statement, and so is a line with more than this share changed.
MOST_CHANGED_WORDS = 2
MOST_CHANGED_OF_LINE = 0.25
# With more words than this, a picture is not the message.
CAPTION_WORDS = 60
STOCK_RUN = 6
_SAME_FILE = 0.5


class Ordinary(NamedTuple):
    """What wanted mail carries, and so identifies no message."""

    text: Set[Words] = frozenset()
    """Runs of `STOCK_RUN` words."""
    files: Set[int] = frozenset()
    """With the addresses that send it."""


def own_part(marks: Fingerprint, ordinary: Ordinary) -> Fingerprint:
    """The fingerprint without what is ordinary. Compare only these."""
    if ordinary.text and not ordinary.text.isdisjoint(runs(marks.words, STOCK_RUN)):
        kept = [not is_stock for is_stock in _covered(marks.words, ordinary.text, STOCK_RUN)]
        words, lines = itertools.compress(marks.words, kept), itertools.compress(marks.lines, kept)
        marks = replace(marks, words=tuple(words), lines=bytes(lines))
    if ordinary.files and (marks.documents or marks.pictures):
        marks = replace(
            marks, documents=marks.documents - ordinary.files, pictures=marks.pictures - ordinary.files
        )
    return marks


def likeness(taught: Fingerprint, other: Fingerprint, is_spam: bool, by_files: bool = True) -> float:
    """1 for the same message, less for a copy of the `taught` one, and 0 for anything else."""
    if taught.checksum == other.checksum and taught.words == other.words:
        return 1.0
    # A bounce is its server's standard text, about a message that may be anything.
    if taught.is_report or other.is_report:
        return 0.0
    if _is_imitated(other, taught) if is_spam else _leads_elsewhere(other, taught):
        return 0.0
    subject = _overlap(taught.subject, other.subject)
    if taught.rest and other.rest and _overlap(taught.rest, other.rest) < SAME_SUBJECT:
        return 0.0
    if min(len(taught.words), len(other.words)) >= ENOUGH_WORDS:
        text = _long_likeness(taught, other, subject >= SAME_SUBJECT, is_spam)
    else:
        text = (
            _short_likeness(taught, other) if subject >= SAME_SUBJECT or _lack_subjects(taught, other) else 0
        )
    if text and not _differ_in_files(taught, other):
        return 0.9 * text + 0.09 * subject
    return _SAME_FILE if is_spam and by_files and _has_same_file(taught, other) else 0.0


def is_other_notice(spam: Fingerprint, message: Fingerprint, ordinary: Ordinary) -> bool:
    """Whether both are in the template of one service, which anyone can have send a notice."""
    one, other = spam.source, message.source
    is_service = one.address == other.address and one.links_home and other.links_home
    is_wanted = one.address in ordinary.files or one.guise != other.guise
    return is_service and is_wanted and spam.checksum != message.checksum


def _leads_elsewhere(message: Fingerprint, ham: Fingerprint) -> bool:
    """Phishing is a near copy of wanted mail, from someone else and with links that lead elsewhere."""
    return message.source.address != ham.source.address and not message.source.contacts <= ham.source.contacts


def _is_imitated(message: Fingerprint, spam: Fingerprint) -> bool:
    """Whether `message` may be the real notice: it lacks the lure, and comes from whom the spam claims."""
    real, fake = message.source, spam.source
    is_named = real.brand in (*fake.name, *spam.subject, *spam.words)
    is_claimed = is_named or (real.links_home and real.site in fake.sites)
    if fake.contacts <= real.contacts and spam.documents <= message.documents:
        return is_claimed and real.site != fake.site
    is_posed_as = real.site in real.sites and not fake.guise.isdisjoint((real.brand, *real.guise))
    return is_claimed or is_posed_as or (real.contacts <= fake.contacts and not message.documents)


def _long_likeness(one: Fingerprint, other: Fingerprint, same_subject: bool, is_spam: bool) -> float:
    text = _overlap(itertools.pairwise(one.words), itertools.pairwise(other.words))
    if one.answers or other.answers:
        # All that stands above a forward may be a signature, and a thread shares its subject.
        is_whole = len(one.words) > CAPTION_WORDS and not (one.rest or other.rest)
        is_copy = text >= 0.75 and (same_subject or is_whole)
        return text if is_copy and not any(_statements(one, other, None)) else 0.0
    if text < (0.6 if same_subject else 0.75) or (not same_subject and _may_be_banners(one, other)):
        return 0.0
    added = _statements(one, other, PAST_BANNERS)
    if not any(added):
        return text
    if not same_subject:
        return 0.0
    same_sender = one.source.address == other.source.address
    same_sites = bool(one.source.sites) and one.source.sites == other.source.sites
    is_telling = len(one.subject) >= TELLING_SUBJECT_WORDS
    if same_sender and not is_spam:  # the next notice of a series
        return text if other.source.contacts <= one.source.contacts else 0.0
    # Else they would be one banner or template, around two different messages.
    is_filler = not all(added) and not (one.is_only_notice or other.is_only_notice)
    is_name = max(added) <= MOST_CHANGED_WORDS
    return text if (is_filler and (is_telling or same_sites)) or (is_name and is_telling) else 0.0


def _may_be_banners(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether their words may be all banner, with the messages in subjects, links or what was cut off."""
    if len(one.words) >= PAST_BANNERS:
        return False
    is_unrelated = one.source.address != other.source.address and one.source.contacts != other.source.contacts
    if len(one.words) <= CAPTION_WORDS and is_unrelated:
        return True
    cut = one.rest + one.footer, other.rest + other.footer
    return one.is_only_notice or (any(cut) and _overlap(*cut) < SAME_SUBJECT)


def _short_likeness(one: Fingerprint, other: Fingerprint) -> float:
    """A few words under one subject tell little, so for very few the sender or links must agree too."""
    if one.answers != other.answers:
        return 0.0
    text = _overlap(one.words, other.words) if one.words or other.words else 1.0
    same_sender = one.source.address == other.source.address
    if one.answers:
        # Replies share their subject, and a mailing list's links, with the whole thread.
        return text if same_sender and text >= 0.7 and (len(one.subject) > 1 or one.rest) else 0.0
    same_source = same_sender or (bool(one.source.sites) and one.source.sites == other.source.sites)
    return text if (same_source and text >= 0.6) or (len(one.words) >= SOME_WORDS and text >= 0.7) else 0.0


def _lack_subjects(one: Fingerprint, other: Fingerprint) -> bool:
    return not (one.subject or other.subject) and bool(one.words or one.source.sites)


def _differ_in_files(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether each is a few words that come with another file, as a scanner's mail is."""
    first, second = _main_files(one), _main_files(other)
    if not (first or second) or first & second or len(one.words) > CAPTION_WORDS:
        return False
    is_telling = len(one.subject) >= TELLING_SUBJECT_WORDS and one.subject == other.subject
    return not (is_telling and len(one.words) >= ENOUGH_WORDS and one.source.address != other.source.address)


def _has_same_file(spam: Fingerprint, message: Fingerprint) -> bool:
    if message.answers and not spam.answers and (message.words or message.rest):  # "Is this real?"
        return False
    return bool(main := _main_files(spam)) and main <= _main_files(message)


def _main_files(marks: Fingerprint) -> frozenset[int]:
    """The files that the message is about. A picture beside text may be anyone's logo."""
    most_words = SOME_WORDS - 1 if marks.shows_pictures else CAPTION_WORDS
    return marks.documents or (marks.pictures if len(marks.words) <= most_words else frozenset())


def _statements(one: Fingerprint, other: Fingerprint, within: int | None) -> tuple[int, int]:
    """For each, how many of its first words make statements that the other lacks."""
    return _unshared(one, other, within), _unshared(other, one, within)


def _unshared(one: Fingerprint, other: Fingerprint, within: int | None) -> int:
    # The zeros stand for the start and the end, so that a first or last word can have a shared pair.
    pairs = set(itertools.pairwise((0, *other.words, 0)))
    shared = _covered((0, *one.words, 0), pairs, 2)[1:-1][:within]
    if all(shared):
        return 0
    lengths = Counter(one.lines)
    changed = Counter(line for line, is_shared in zip(one.lines, shared, strict=False) if not is_shared)
    in_lines = sum(count for line, count in changed.items() if count > MOST_CHANGED_OF_LINE * lengths[line])
    gaps = (len(list(run)) for is_shared, run in itertools.groupby(shared) if not is_shared)
    return max(in_lines, sum(gap for gap in gaps if gap > MOST_CHANGED_WORDS))


def _covered(words: Words, known: Set[Words], length: int) -> list[bool]:
    """For each word, whether it lies in one of the `known` runs."""
    covered, whole = [False] * len(words), [True] * length
    for start, run in enumerate(runs(words, length)):
        if run in known:
            covered[start : start + length] = whole
    return covered


def _overlap(one: Iterable[object], other: Iterable[object]) -> float:
    """The share of the larger set that the smaller one has too."""
    first, second = set(one), set(other)
    return len(first & second) / max(len(first), len(second), 1)
