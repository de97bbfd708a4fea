"""A score retold in concepts and in the message's own words.

Each feature's points are shared among its occurrences. Those of a word, and of the byte n-grams that
begin in it, go to the concept that the word names, or else to the word. A header's go to that header.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from synsift.features.extractor import Occurrences
from synsift.features.naming import header_name, spelling
from synsift.lexicon import load_lexicon

Kind = Literal["concepts", "words", "headers", "links", "structure"]
_Topic = tuple[Kind, str]

_WORDS_SHOWN = 4
_LONGEST_WORD = 40
_WORD = re.compile(rb"[0-9A-Za-z$\x80-\xff]+")


@dataclass(frozen=True, slots=True)
class Evidence:
    view: Kind
    name: str
    words: tuple[str, ...]
    """The message's own words behind it, strongest first."""
    points: float

    @property
    def label(self) -> str:
        shown = ", ".join(self.words[:_WORDS_SHOWN])
        return self.name if shown in ("", self.name) else f"{self.name} ({shown})"

    def __str__(self) -> str:
        return f"{self.label} {self.points:+.{1 if abs(self.points) >= 1 else 2}f}"


def gather_evidence(
    occurrences: Sequence[Occurrences],
    columns: Sequence[NDArray[Any]],
    points: Mapping[int, float],
    group_roots: NDArray[Any],
) -> list[Evidence]:
    """`columns` has each occurrence's column, and `points` what each column that counts added."""
    repeats = Counter(column for part in columns for column in part.tolist())
    concepts: dict[str, tuple[_Topic, str]] = {}
    shares: dict[_Topic, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    # Concepts come first, so that the other views know which words belong to one.
    for found, part in sorted(
        zip(occurrences, columns, strict=True), key=lambda pair: pair[0].view != "concepts"
    ):
        for index, (column, word) in enumerate(zip(part.tolist(), _words(found), strict=True)):
            if column not in points:
                continue
            topic: _Topic
            match found.view:
                case "concepts":
                    topic = ("concepts", load_lexicon().name(int(group_roots[column])))
                    concepts |= dict.fromkeys(word.split(), (topic, word)) | {word: (topic, word)}
                case "words" | "text_ngrams":
                    topic, word = concepts.get(word, (("words", word or "punctuation"), word))
                case "headers" | "header_ngrams":
                    name = header_name(found, index)
                    topic = ("headers", f"{name} header" if name else "headers")
                    word = "" if word == name.lower() else word
                case "links":
                    topic = ("links", "links")
                case "structure":
                    topic, word = ("structure", word or "structure"), ""
            shares[topic][word] += points[column] / repeats[column]
    evidence = [_summed(topic, words) for topic, words in shares.items()]
    return sorted((item for item in evidence if item.points), key=lambda item: -abs(item.points))


def _words(found: Occurrences) -> Iterator[str]:
    """Each occurrence's word. A text n-gram has the one it starts in or just before."""
    if found.view == "header_ngrams":
        return iter([""] * len(found.keys))
    if found.view != "text_ngrams":
        return (spelling(found, index)[:_LONGEST_WORD] for index in range(len(found.keys)))
    words = {}
    for match in _WORD.finditer(found.buffer):
        word = match[0].decode(errors="ignore").lower()[:_LONGEST_WORD]
        words |= dict.fromkeys(range(match.start() - 1, match.end()), word)
    return (words.get(start, "") for start in found.starts.tolist())


def _summed(topic: _Topic, words: Mapping[str, float]) -> Evidence:
    total = sum(words.values())
    return Evidence(*topic, tuple(sorted(filter(None, words), key=lambda word: -words[word] * total)), total)
