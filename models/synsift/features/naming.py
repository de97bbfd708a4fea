"""Readable names for keys, read back from the messages that gave them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from synsift.features.layout import Occurrences
from synsift.features.views import VIEWS, view_numbers
from synsift.lexicon import SYNSETS, load_lexicon

_LONGEST_HEADER_NAME = 60


def name_keys(occurrences: Iterable[Occurrences]) -> dict[int, str]:
    names: dict[int, str] = {}
    for found in occurrences:
        keys, firsts = np.unique(found.keys, return_index=True)
        firsts = firsts[[key not in names for key in keys.tolist()]]
        described = zip(
            found.keys[firsts].tolist(), spellings(found, firsts), _header_names(found, firsts), strict=True
        )
        for key, text, header in described:
            name = load_lexicon().name(key) if key < SYNSETS else text
            names[key] = VIEWS[view_numbers(key)].label.format(text=name, header=header)
    return names


def spellings(found: Occurrences, indexes: NDArray[np.intp]) -> list[str]:
    buffer, starts = found.buffer, found.starts[indexes].tolist()
    if found.ends is not None:
        spans = zip(starts, found.ends[indexes].tolist(), strict=True)
        return [" ".join(buffer[start:end].decode(errors="ignore").split()) for start, end in spans]
    windows = (
        buffer[start : start + (6 if buffer[start] > 127 else VIEWS[view].ngram_bytes)]
        for start, view in zip(starts, view_numbers(found.keys[indexes]).tolist(), strict=True)
    )
    return [window.decode(errors="ignore").strip("\0").replace("\n", "¶") for window in windows]


def _header_names(found: Occurrences, indexes: NDArray[np.intp]) -> list[str]:
    """The names of the headers in which features of the views "headers" or "header_ngrams" lie."""
    breaks = np.flatnonzero(np.frombuffer(found.buffer, np.uint8) == ord("\n"))
    lines = (np.append(-1, breaks)[breaks.searchsorted(found.starts[indexes], "right")] + 1).tolist()
    names = {line: header_name(found.buffer[line : line + _LONGEST_HEADER_NAME]) for line in set(lines)}
    return [names[line] for line in lines]


def header_name(line: bytes) -> str:
    name = line[:_LONGEST_HEADER_NAME].replace(b":", b" ").partition(b" ")[0].decode(errors="ignore")
    return name.title() if name.isprintable() else ""
