"""Which names mean ham, which mean spam, and what becomes of the others."""

import functools
import re
import unicodedata
from collections.abc import Iterable

from synsift.common.errors import InputError
from synsift.evaluation.plans import CorpusSource
from synsift.evaluation.results import HAM, SPAM
from synsift.mail.roles import standard_role

_NOT_SPAM = re.compile(r"(not?|non|isnt)[\W_]*(spam|junk)")
_HAM_WORDS = {"ham", "hams", "legit", "legitimate"}
_SPAM_WORDS = {"spam", "spams", "junk"}
_YES = re.compile(r"\+?0*1([.,]0+)?(e\+?0+)?|true|yes|y")
_NO = re.compile(r"0+([.,]0+)?(e\+?0+)?|false|no|n")


def folded(name: str) -> str:
    """The name without what typing varies: letter case, spacing and the form of a character."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@functools.lru_cache(maxsize=4096)
def side_of(name: str, source: CorpusSource) -> str | None:
    """`HAM` or `SPAM` if the name says so, as "easy_ham", ".Junk" and "Not spam" do."""
    is_junk = standard_role(name.rpartition(".")[2]) == "junk"
    name = folded(name)
    for side, named in ((HAM, source.ham_labels), (SPAM, source.spam_labels)):
        if name in map(folded, named):
            return side
    words = set(re.findall("[a-z]+", _NOT_SPAM.sub(" ham ", name)))
    # Some servers put every folder below the inbox, as in ".INBOX.Sent".
    is_ham, is_spam = bool(words & _HAM_WORDS) or is_inbox(name), bool(words & _SPAM_WORDS)
    is_spam = is_spam or is_junk
    return None if is_ham == is_spam else HAM if is_ham else SPAM


def is_inbox(name: str) -> bool:
    return standard_role(name) == "inbox"


def side_of_value(value: str, heading: str, source: CorpusSource) -> str | None:
    """A table's label may also answer its heading: 1 under "class" or "is_spam" is spam, under "ham" ham."""
    if (side := side_of(value, source)) or source.ham_labels or source.spam_labels:
        return side
    if (is_yes := bool(_YES.fullmatch(folded(value)))) or _NO.fullmatch(folded(value)):
        return SPAM if is_yes != (side_of(heading, source) == HAM) else HAM
    return None


def settle(sides: dict[str, str | None], source: CorpusSource) -> dict[str, str | None]:
    """The class of each label, or `None` to leave it out, given the side that each says it is on.

    Naming only one side's labels puts all the others on the other side. Without that, labels that do
    not all say ham or spam are classes of their own.
    """
    rest = {label for label, side in sides.items() if side is None}
    found = set(sides.values()) - {None}
    if source.ham_labels and source.spam_labels:
        return sides
    if source.ham_labels or source.spam_labels or len(found) == len(rest) == len(sides) - 1 == 1:
        other = HAM if source.spam_labels or (not source.ham_labels and found == {SPAM}) else SPAM
        return {label: side or other for label, side in sides.items()}
    return {label: label for label in sides} if rest else sides


def chosen(sides: dict[str, str | None], source: CorpusSource) -> dict[str, str | None]:
    """The labels that the user asked for, by their own names or by their side; all if none was.

    A name that the corpus lacks is refused: it would be a typo that changes nothing.
    """
    known, wanted = dict.fromkeys(map(folded, sides)), set(map(folded, source.classes))
    for name in (*source.ham_labels, *source.spam_labels, *sorted(wanted - set(sides.values()))):
        if folded(name) not in known:
            raise InputError(f"{source.path or 'The corpus'} has no label {name!r}. It has {listed(known)}.")
    return {label: side for label, side in sides.items() if not wanted or wanted & {folded(label), side}}


def listed(names: Iterable[str], limit: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(repr(name[:60]) for name in names[:limit]) + more
