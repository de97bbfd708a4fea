"""Telling a Junk folder that is used as a second Trash, by a quick classifier that has not seen it."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from synsift.mail import parse

MOST_WANTED = 0.4
"""The share of a Junk folder that may look wanted. Real spam does too, where it is unlike other people's."""

_FEWEST_MESSAGES = 10
_FEWEST_TO_COMPARE = 3
_FOLDS = 10
_USUAL_HAM = 0.8
"""A message looks wanted if it scores no higher than this share of unseen ham does."""
_CHARACTERS = 3000
# Chinese and Japanese have no spaces.
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}"


def text_of(raw: bytes) -> str:
    message = parse(raw)
    return f"{message.sender} {message.subject} {message.text[:_CHARACTERS]}"


def misused(ham: Sequence[str], junk: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """By user, the share of each Junk that looks wanted, where that is too much. Each is a `text_of`."""
    owners = np.array([""] * len(ham) + [owner for owner, texts in junk.items() for _ in texts])
    if min(len(ham), len(owners) - len(ham)) < _FEWEST_MESSAGES:
        return {}
    texts = [f"mail {text}" for texts in (ham, *junk.values()) for text in texts]  # never without a word
    rows = TfidfVectorizer(token_pattern=_WORD, binary=True).fit_transform(texts)
    found: dict[str, float] = {}
    # A misused folder makes the others look worse, so they are judged again without it.
    while shares := _wanted_shares(rows[kept := ~np.isin(owners, list(found))], owners[kept]):
        worst = max(shares.values())
        if worst <= MOST_WANTED:
            break
        found |= {owner: share for owner, share in shares.items() if share > max(MOST_WANTED, 0.9 * worst)}
    return found


def _wanted_shares(rows: "np.ndarray", owners: np.ndarray) -> dict[str, float]:
    is_junk = owners != ""
    if is_junk.sum() < _FEWEST_MESSAGES:
        return {}
    users, by_user = np.unique(owners[is_junk], return_inverse=True)
    # With too few users to judge one by the rest, a message is judged by the other messages.
    folds = np.full(len(owners), -1)
    folds[is_junk] = (by_user if len(users) >= _FEWEST_TO_COMPARE else np.arange(len(by_user))) % _FOLDS
    looks_wanted = np.zeros(len(owners), bool)
    for fold in np.unique(folds[is_junk]):
        judged, yardstick = folds == fold, ~is_junk & (np.arange(len(owners)) % 3 == fold % 3)
        taught = ~(judged | yardstick)
        if is_junk[taught].sum() >= _FEWEST_MESSAGES / 2:
            model = LinearSVC(C=0.1, class_weight="balanced", random_state=0).fit(
                rows[taught], is_junk[taught]
            )
            # The classifier's own boundary would call a small Junk folder wanted, whatever it held.
            usual = np.quantile(model.decision_function(rows[yardstick]), _USUAL_HAM)
            looks_wanted[judged] = model.decision_function(rows[judged]) <= usual
    return {
        str(user): min(1.0, float(looks_wanted[theirs].mean()) / _USUAL_HAM)
        for user in users
        if (theirs := owners == user).sum() >= _FEWEST_MESSAGES / 2
    }
