"""Who owns a host name, by the Public Suffix List."""

import functools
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
    return suffixes().privatesuffix(host) or ".".join(labels[-2:])


@functools.cache
def suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    # Encoding every suffix would triple the time to start.
    return PublicSuffixList(accept_unknown=False, accept_encoded_idn=False)
