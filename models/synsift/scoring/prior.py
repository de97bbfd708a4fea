"""What the facts of identity are worth at one site: the prior, within bounds and less what was taught."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from synsift.features.facts import FACTS
from synsift.features.identity_table import COLUMN_OF_FACT, IS_HTML, TABLE_WIDTH, Table, hashes_in

_WEIGHTS = np.array([fact.weight for fact in FACTS.values()])
# Spammers own domains too, and honest senders blunder: the bounds are about a quarter of a margin.
_MOST_CREDIT, _MOST_BLAME = -4.0, 3.0
_MARGIN_A_WEIGHT = 0.07
_COHERENT_FROM = -1.5
_NAME_IS_SOUND = ("name-in-domain", "name-none", "proved")
_VOUCHES = ("name-in-domain", "text-names-domain", "links-own", "proved")
_FAILED_CHECKS = [COLUMN_OF_FACT[fact] for fact in ("unproved", "proof-failed", "disowned")]
# All that is summed over a row, so that one product gives it. Each call to numpy costs more than its work.
_SUMMED = np.zeros((4, TABLE_WIDTH))
_SUMMED[:, : len(FACTS)] = [
    _WEIGHTS,
    np.maximum(_WEIGHTS, 0),
    [fact in _NAME_IS_SOUND for fact in FACTS],
    [fact in _VOUCHES for fact in FACTS],
]
_MOST_BLAME_OF_PLAUSIBLE = 2.0
# Each is points of leeway, and the taught coherent senders that halve them.
_LEEWAY_OF_NEW_KIND, _LEEWAY_OF_PLAUSIBLE = (20.0, 3), (3.0, 8)
_LASTING_LEEWAY = (1.0, 40)
"""Taught newsletters say little of receipts, so coherent mail keeps a point for much longer."""
_COHERENT_ROUTE_SHARE = 0.25
GOOD_ROUTE_SHARE, _GOOD_ROUTE_SHARE_OF_KNOWN = 0.15, 0.5
_ROUTE_BACKED_BY_CONTENT = 2.0
_SHARE_OF_SPAM_THAT_ENDS_TRUST = 0.7
_SHARES_OF_SENDERS_THAT_HALVE_TRUST = (0.3, 0.5)
_SENDERS_TO_HALF_KNOW_THAT_SHARE = 20


class Standing(NamedTuple):
    """What its identity means for each message."""

    margins: NDArray[np.float64]
    """On the scale of an SVM's, where spam is at 1."""
    leeway: NDArray[np.float64]
    """By how many points it may be lowered to keep it out of Junk, for being of an unfamiliar kind."""
    good_route_share: NDArray[np.float64]
    """How much ham-like headers count. A new account has a good route too, and a known one may be stolen."""
    suspect_route_share: NDArray[np.float64]
    """How much spam-like headers count. To a classifier, every new shop's mail program looks like spam's."""
    unbacked_route: NDArray[np.float64]
    """The part of spam-like headers' margin that the content does not bear out."""

    def route_shares(self, route: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.where(route < 0, self.good_route_share, self.suspect_route_share)

    def with_sides(self, content: NDArray[np.float64], route: NDArray[np.float64]) -> Self:
        return self._replace(unbacked_route=route - _ROUTE_BACKED_BY_CONTENT * np.maximum(content, 0))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Prior(NamedTuple):
    known_addresses: NDArray[np.int64]
    """Those that sent taught ham, and no taught spam."""
    distrusted_senders: NDArray[np.int64]
    """Those whose identity earned credit in taught spam, and who sent no taught ham."""
    leeway_of_kind: NDArray[np.float64]
    """For coherent plain text, coherent HTML, and mail that is only plausible.

    It shrinks as the taught ham shows coherent senders: of that kind, or for the last, of any.
    """
    trust: NDArray[np.float64]
    """From 1 down to 0 as the taught spam earns credit too. It scales all credit and leeway."""

    @classmethod
    def taught(cls, table: Table, is_spam: NDArray[Any]) -> Self:
        sums, is_coherent, _ = _summed(table)
        domains, senders = hashes_in(table, "domain"), _senders(table)
        is_ham = ~np.asarray(is_spam, bool)
        distrusted = ~is_ham & (sums < 0) & (domains > 0) & ~np.isin(domains, domains[is_ham])
        examples = is_ham & is_coherent
        *of_kinds, known = (
            len(np.unique(domains[examples & kind]))
            for kind in (table[:, IS_HTML] == 0, table[:, IS_HTML] == 1, True)
        )
        leeways = [_faded(*_LEEWAY_OF_NEW_KIND, some) + _faded(*_LASTING_LEEWAY, known) for some in of_kinds]
        of_spam = np.count_nonzero((sums <= -1) & ~is_ham) / max(1, len(sums[~is_ham]))
        trust = np.clip(2 - 2 * of_spam / _SHARE_OF_SPAM_THAT_ENDS_TRUST, 0, 1)
        trust *= _worth_of_coherence(known, len(np.unique(domains[is_coherent & ~is_ham])))
        addresses = hashes_in(table, "address")
        return cls(
            _searchable(np.setdiff1d(addresses[is_ham & (addresses > 0)], addresses[~is_ham])),
            _searchable(senders[distrusted]),
            np.array([*leeways, _faded(*_LEEWAY_OF_PLAUSIBLE, known)]),
            np.array(trust),
        )

    def standing(self, table: Table) -> Standing:
        trust = self.trust * ~self.distrusts(table)
        sums, is_coherent, is_plausible = _summed(table)
        leeway = np.maximum(
            self.leeway_of_kind.take(table[:, IS_HTML]) * is_coherent,
            self.leeway_of_kind[-1] * is_plausible,
        )
        is_known = self.knows(table) & ~table.take(_FAILED_CHECKS, axis=1).any(axis=1)
        bounded = np.minimum(np.maximum(sums, _MOST_CREDIT * trust), _MOST_BLAME)
        return Standing(
            # Blame grows as its square, since much honest mail has an oddity or two.
            _MARGIN_A_WEIGHT * bounded * np.where(bounded > 0, bounded / _MOST_BLAME, 1),
            trust * leeway,
            np.where(is_known, _GOOD_ROUTE_SHARE_OF_KNOWN, GOOD_ROUTE_SHARE),
            1 - (1 - _COHERENT_ROUTE_SHARE) * trust * is_coherent,
            np.zeros(len(table)),
        )

    def knows(self, table: Table) -> NDArray[np.bool_]:
        return _among(self.known_addresses, hashes_in(table, "address"))

    def distrusts(self, table: Table) -> NDArray[np.bool_]:
        return _among(self.distrusted_senders, _senders(table))


def margin_of_fact(name: str) -> float:
    return _MARGIN_A_WEIGHT * FACTS[name].weight


def _searchable(hashes: NDArray[np.int64]) -> NDArray[np.int64]:
    """In order, and ending above every hash, so that a search always ends on an entry."""
    return np.append(np.unique(hashes), np.iinfo(np.int64).max)


def _among(searchable: NDArray[np.int64], hashes: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.equal(searchable.take(searchable.searchsorted(hashes)), hashes)


def _faded(most: float, half_at: int, senders: int) -> float:
    return most / (1 + (senders / half_at) ** 2)


def _worth_of_coherence(ham_senders: int, spam_senders: int) -> float:
    """Down to a half, at a site that knows many coherent senders of ham, and as many of spam."""
    of_spam = spam_senders / (ham_senders + spam_senders + 1)
    sureness = 1 - _faded(1, _SENDERS_TO_HALF_KNOW_THAT_SHARE, ham_senders)
    return 1 - sureness * float(np.interp(of_spam, _SHARES_OF_SENDERS_THAT_HALVE_TRUST, (0, 0.5)))


def _summed(table: Table) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_]]:
    """The weight of each row, whether it is coherent, and whether it is plausible.

    It is plausible if something ties it to a domain of its own, and little speaks against it.
    """
    sums, blame, sound_names, ties = _SUMMED.dot(table.T)
    return (
        sums,
        np.logical_and(sums <= _COHERENT_FROM, sound_names),
        np.logical_and(blame <= _MOST_BLAME_OF_PLAUSIBLE, ties),
    )


def _senders(table: Table) -> NDArray[np.int64]:
    """A proved domain is apart from the same one unproved, so that a forgery cannot spoil its name."""
    return np.add(2 * hashes_in(table, "domain"), table[:, COLUMN_OF_FACT["proved"]])
