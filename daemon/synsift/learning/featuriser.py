"""Filling the feature cache, on every core."""

from collections.abc import Iterable, Iterator
from functools import partial

from synsift.common.parallel import parallel_map
from synsift.features import Extractor
from synsift.mail import parse
from synsift.store.feature_cache import FeatureCache, Key
from synsift.store.messages import Store

CHUNK = 256
_CHUNK_BYTES = 4 * 2**20


def featurise(
    store: Store, cache: FeatureCache, extractor: Extractor, identities: Iterable[bytes]
) -> Iterator[dict[Key, bytes]]:
    """Make and cache the packed rows of those messages that are still stored, a chunk at a time."""
    for rows in parallel_map(partial(_rows, extractor), _chunks(store, identities)):
        cache.put(rows, rows.values())
        yield rows


def _chunks(store: Store, identities: Iterable[bytes]) -> Iterator[dict[Key, bytes]]:
    chunk, size = {}, 0
    for identity in identities:
        if (raw := store.raw(identity)) is not None:
            chunk[identity, len(raw)] = raw
            size += len(raw)
        if len(chunk) == CHUNK or size > _CHUNK_BYTES:
            yield chunk
            chunk, size = {}, 0
    if chunk:
        yield chunk


def _rows(extractor: Extractor, chunk: dict[Key, bytes]) -> dict[Key, bytes]:
    rows = extractor.count([parse(raw) for raw in chunk.values()]).pack_rows()
    return dict(zip(chunk, rows, strict=True))
