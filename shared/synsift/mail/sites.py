"""Who owns a host name, by the Public Suffix List."""

import functools
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


@functools.lru_cache(maxsize=2**12)
def site_of(host: str) -> str:
    """The domain as it was registered, such as example.co.uk. Empty for an address or a local name."""
    host = host.lower().strip(".[]")
    labels = host.split(".")
    if len(labels) < 2 or not labels[-1][:1].isalpha() or labels[-1] in ("localdomain", "localhost"):
        return ""
    return suffixes_for(host).privatesuffix(host) or ".".join(labels[-2:])


def suffixes_for(host: str) -> "PublicSuffixList":
    """The rules of its top-level domain. Loading the whole list takes longer than judging ten messages."""
    top = host.removesuffix(".").rpartition(".")[2].lower()
    return _suffixes_under(top if top in _rules_by_top() else "")


@functools.cache
def _suffixes_under(top: str) -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(_rules_by_top().get(top, []), accept_unknown=False, accept_encoded_idn=False)


@functools.cache
def _rules_by_top() -> dict[str, list[str]]:
    from publicsuffixlist import PSLFILE

    rules = defaultdict(list)
    for line in Path(PSLFILE).read_text("utf-8").split("\n"):
        if line and line[0] != "/":
            rules[line.rpartition(".")[2].rstrip()].append(line)
    return rules
