"""Which bytes of a message each view reads. Words are the runs of bytes above the space."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

from synsift.features import hashing
from synsift.features.layout import Strip
from synsift.mail import Message
from synsift.settings.features import View

OPENING_VIEWS: tuple[View, ...] = ("text_ngrams", "text_shapes")
HEADER_VIEWS: tuple[View, ...] = ("headers", "header_ngrams", "header_shapes")

_OPENING_BYTES = 600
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
_OTHER_PUNCTUATION = re.compile(r"[\x80-\xbf\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]")

# In "13 Jan 2026 10:30:00" (RFC 5322 3.3): the eight bytes from the space before the year, and all of it.
_YEAR_AND_HOUR = np.frombuffer(b" 0000 00", "<u8")[0]
_DATE_AROUND_YEAR = np.arange(-6, 14)


def text_words(texts: Sequence[str]) -> Strip:
    # The table knows the case and the punctuation of ASCII alone.
    folded = [text if text.isascii() else _OTHER_PUNCTUATION.sub(" ", text.lower()) for text in texts]
    return Strip.of([text.encode(errors="replace") for text in folded]).translated(_TEXT_WORDS)


def openings(texts: Sequence[str]) -> dict[View, Strip]:
    """What a reader sees first, and its shape. N-grams of the rest add cost and no accuracy."""
    cuts = [text[:_OPENING_BYTES].encode(errors="replace")[:_OPENING_BYTES] for text in texts]
    strip = Strip.of(cuts).translated(_ONE_LINE)
    return {"text_ngrams": strip, "text_shapes": strip.translated(_SHAPES)}


def joined_words(word_lists: Sequence[list[str]]) -> Strip:
    return Strip.of([" ".join(words).encode(errors="replace") for words in word_lists])


def links(messages: Sequence[Message]) -> Strip:
    return joined_words([message.links for message in messages]).translated(_LINK_WORDS)


def headers(messages: Sequence[Message]) -> dict[View, Strip]:
    """Their words and bytes with all digits alike, and their shape, which tells programs apart."""
    strip = Strip.of([_shortened(message.headers) for message in messages])
    undated = _without_dates(strip.translated(_DIGITS_ALIKE))
    return {
        "headers": Strip(undated.buffer.replace(b":", b" "), strip.lengths),
        "header_ngrams": undated,
        "header_shapes": strip.translated(_SHAPES),
    }


def _shortened(block: bytes) -> bytes:
    """Signatures and providers' coded notes run to kilobytes, and their start says enough."""
    if len(block) <= _HEADER_BYTES // 2:
        return block
    lines = block.split(b"\n")
    share = max(_LEAST_BYTES_A_HEADER, _HEADER_BYTES // len(lines))
    return b"\n".join([line[:share] for line in lines])[: 2 * _HEADER_BYTES]


def _without_dates(strip: Strip) -> Strip:
    """People teach with years of ham and last month's spam. Dates would teach that new mail is spam."""
    years = (hashing.windows(strip.buffer) == _YEAR_AND_HOUR).nonzero()[0]
    undated = np.frombuffer(strip.buffer, np.uint8).copy()
    undated[years[:, None] + _DATE_AROUND_YEAR] = ord(" ")
    return Strip(undated.tobytes(), strip.lengths)
