"""Readable names for keys, read back from the messages that gave them."""

from collections.abc import Iterable

import numpy as np

from synsift.features.extractor import Occurrences
from synsift.lexicon import load_lexicon


def name_keys(occurrences: Iterable[Occurrences]) -> dict[int, str]:
    names: dict[int, str] = {}
    for found in occurrences:
        keys, firsts = np.unique(found.keys, return_index=True)
        for key, index in zip(keys.tolist(), firsts.tolist(), strict=True):
            if key not in names:
                names[key] = _name(found, index)
    return names


def spelling(found: Occurrences, index: int) -> str:
    return " ".join(found.buffer[found.starts[index] : found.ends[index]].decode(errors="ignore").split())


def header_name(found: Occurrences, index: int) -> str:
    """The name of the header in which a feature of a header view lies."""
    line = found.buffer.rfind(b"\n", 0, found.starts[index] + 1) + 1
    return (
        found.buffer[line : line + 60].replace(b":", b" ").partition(b" ")[0].decode(errors="ignore").title()
    )


def _name(found: Occurrences, index: int) -> str:
    match found.view:
        case "concepts":
            return load_lexicon().name(int(found.keys[index]))
        case "words" | "structure":
            return spelling(found, index)
        case "headers":
            return f"{header_name(found, index)}: {spelling(found, index)}"
        case "links":
            return f"link {spelling(found, index)}"
        case "text_ngrams":
            return f"text …{spelling(found, index)}…"
        case "header_ngrams":
            return f"header …{spelling(found, index)}…"
