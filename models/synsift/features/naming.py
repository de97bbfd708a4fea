"""Readable names for keys, read back from the messages that gave them."""

from collections.abc import Iterable

import numpy as np

from synsift.features.layout import Occurrences
from synsift.features.views import NGRAM_BYTES, view_of
from synsift.lexicon import load_lexicon


def name_keys(occurrences: Iterable[Occurrences]) -> dict[int, str]:
    names: dict[int, str] = {}
    for found in occurrences:
        keys, firsts = np.unique(found.keys, return_index=True)
        for key, index in zip(keys.tolist(), firsts.tolist(), strict=True):
            if key not in names:
                names[key] = _name(found, key, index)
    return names


def spelling(found: Occurrences, index: int) -> str:
    start = found.starts[index]
    if found.ends is not None:
        return " ".join(found.buffer[start : found.ends[index]].decode(errors="ignore").split())
    width = 6 if found.buffer[start] > 127 else NGRAM_BYTES[view_of(found.keys[index])]
    return found.buffer[start : start + width].decode(errors="ignore").strip("\0").replace("\n", "¶")


def header_name(found: Occurrences, index: int) -> str:
    """The name of the header in which a feature of the views "headers" or "header_ngrams" lies."""
    line = found.buffer.rfind(b"\n", 0, found.starts[index] + 1) + 1
    name = found.buffer[line : line + 60].replace(b":", b" ").partition(b" ")[0].decode(errors="ignore")
    return name.title() if name.isprintable() else ""


def _name(found: Occurrences, key: int, index: int) -> str:
    match view_of(key):
        case "concepts":
            return load_lexicon().name(key)
        case "words" | "structure":
            return spelling(found, index)
        case "headers":
            return f"{header_name(found, index)}: {spelling(found, index)}"
        case "links":
            return f"link {spelling(found, index)}"
        case "text_ngrams":
            return f"text “{spelling(found, index)}”"
        case "text_shapes":
            return f"text shape “{spelling(found, index)}”"
        case "header_ngrams":
            return f"header “{spelling(found, index)}”"
        case "header_shapes":
            return f"header shape “{spelling(found, index)}”"
