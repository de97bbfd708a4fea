"""Which bytes of a message each view reads. Words are the runs of bytes above the space."""

from collections.abc import Sequence
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase, digits
from typing import TYPE_CHECKING, NamedTuple

from synsift.common.patterns import regex
from synsift.features.hashing import PADDING
from synsift.mail import Message

if TYPE_CHECKING:
    from synsift.preprocessing import Preprocessor

OPENING_BYTES = 600
_HEADER_BYTES = 4000
_LEAST_BYTES_A_HEADER = 80


def _keeping_words(extra: bytes) -> bytes:
    """A `translate` table to lower case, that turns all ASCII but letters, digits and `extra` into spaces."""
    return bytes(b if b > 127 or chr(b).isalnum() or b in extra else 32 for b in range(256)).lower()


_TEXT_WORDS = _keeping_words(b"$")
_ONE_LINE = bytes.maketrans(b"\n\t", b"  ")
_LINK_WORDS = _keeping_words(b".-")
_DIGITS_ALIKE = bytes.maketrans(digits.encode(), b"0" * 10)
# Letters of every script have one shape, so that a language is not suspect for being new.
_SHAPES = bytes.maketrans(
    (ascii_uppercase + digits + ascii_lowercase).encode() + bytes(range(128, 256)),
    b"A" * 26 + b"0" * 10 + b"a" * (26 + 128),
)
_OTHER_PUNCTUATION = regex(r"[\x80-\xbf\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]")

# In "13 Jan 2026 10:30:00" (RFC 5322 3.3): what starts at the space before the year, and all of it.
_YEAR_AND_HOUR = b" 0000 00"
_BEFORE_YEAR, _AFTER_YEAR = 6, 14
_NO_DATE = b" " * (_BEFORE_YEAR + _AFTER_YEAR)

# Padding on both sides of each part keeps a window of eight bytes from seeing two messages.
_OPENING = PADDING + b"\n"
FIRST_BYTE = len(_OPENING)
_MARGIN = len(_OPENING + PADDING)


class Strip(NamedTuple):
    """One view's bytes for each message, joined."""

    buffer: bytes
    lengths: list[int]

    @classmethod
    def of(cls, parts: list[bytes]) -> "Strip":
        return cls(
            _OPENING + (PADDING + _OPENING).join(parts) + PADDING, [len(part) + _MARGIN for part in parts]
        )

    def translated(self, table: bytes) -> "Strip":
        return Strip(self.buffer.translate(table), self.lengths)


class Sources:
    """A batch of messages. What several views read is prepared once."""

    def __init__(self, messages: Sequence[Message], preprocessor: "Preprocessor | None") -> None:
        self._messages, self._preprocessor = messages, preprocessor
        self._texts = [f"{message.subject}\n{message.text}" for message in messages]

    def concept_words(self) -> Strip:
        return self._text_words

    def words(self) -> Strip:
        if self._preprocessor and self._preprocessor.changes_words:
            return _joined(list(map(self._preprocessor.words, self._texts)))
        return self._text_words

    def opening(self) -> Strip:
        """What a reader sees first. N-grams of the rest add cost and no accuracy."""
        return self._opening

    def opening_shapes(self) -> Strip:
        return self._opening.translated(_SHAPES)

    def links(self) -> Strip:
        return _joined([message.links for message in self._messages]).translated(_LINK_WORDS)

    def traits(self) -> Strip:
        """Newsletters hide text too, so a sign of it would speak for any message that did."""
        return _joined([[t for t in one.traits if not t.startswith("hidden-")] for one in self._messages])

    def header_words(self) -> Strip:
        return Strip(self._undated.buffer.replace(b":", b" "), self._undated.lengths)

    def header_bytes(self) -> Strip:
        """With all digits alike."""
        return self._undated

    def header_shapes(self) -> Strip:
        """They tell programs apart."""
        return self._headers.translated(_SHAPES)

    @cached_property
    def _text_words(self) -> Strip:
        texts = self._texts
        if self._preprocessor and self._preprocessor.rewrites:
            texts = list(map(self._preprocessor.rewrite, texts))
        # The table knows the case and the punctuation of ASCII alone.
        folded = [text if text.isascii() else _OTHER_PUNCTUATION.sub(" ", text.lower()) for text in texts]
        return Strip.of([text.encode(errors="replace") for text in folded]).translated(_TEXT_WORDS)

    @cached_property
    def _opening(self) -> Strip:
        cuts = [text[:OPENING_BYTES].encode(errors="replace")[:OPENING_BYTES] for text in self._texts]
        return Strip.of(cuts).translated(_ONE_LINE)

    @cached_property
    def _headers(self) -> Strip:
        return Strip.of([shortened_headers(message.headers) for message in self._messages])

    @cached_property
    def _undated(self) -> Strip:
        return _without_dates(self._headers.translated(_DIGITS_ALIKE))


def _joined(word_lists: Sequence[list[str]]) -> Strip:
    return Strip.of([" ".join(words).encode(errors="replace") for words in word_lists])


def shortened_headers(block: bytes) -> bytes:
    """Signatures and providers' coded notes run to kilobytes, and their start says enough."""
    if len(block) <= _HEADER_BYTES // 2:
        return block
    lines = block.split(b"\n")
    share = max(_LEAST_BYTES_A_HEADER, _HEADER_BYTES // len(lines))
    return b"\n".join([line[:share] for line in lines])[: 2 * _HEADER_BYTES]


def _without_dates(strip: Strip) -> Strip:
    """People teach with years of ham and last month's spam. Dates would teach that new mail is spam."""
    undated, at = bytearray(strip.buffer), 0
    while (at := strip.buffer.find(_YEAR_AND_HOUR, at + 1)) > 0:
        undated[at - _BEFORE_YEAR : at + _AFTER_YEAR] = _NO_DATE
    return Strip(bytes(undated), strip.lengths)
