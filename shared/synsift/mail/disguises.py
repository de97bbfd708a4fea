"""Text with the disguises taken off that fool a filter but not an eye.

Invisible characters go, styled letters become plain ones, and letters borrowed from another alphabet
become those that they pass for. Words that are really Russian, Greek, Armenian or Turkish stay as they are.
"""

import functools
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from synsift.common.patterns import regex

_PLAIN_ASCII = bytes((9, 10, 12, *range(32, 127)))
# Control characters but white space, and Unicode's default-ignorable code points.
_INVISIBLE_RANGES = (
    "\0-\x08\x0b\x0e-\x1f\x7f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_MARK_RANGES = "\u0300-\u036f\u20d0-\u20f0"
# The blocks that hold styled, wide, joined or raised forms of plain characters.
_VARIANT_RANGES = (
    "\x80-\xa0\u017f\u02b0-\u02e4\u1d2c-\u1dbf\u2000-\u200a\u202f\u205f\u2071-\u209c\u2102-\u217f"
    "\u2460-\u24ea\u3000\ufb00-\ufb06\uff01-\uff5e\U0001d400-\U0001d7ff\U0001f130-\U0001f149"
)
_LOOK_ALIKE_RANGES = (
    "\u0250-\u02af\u0370-\u058f\u13a0-\u167f\u1d00-\u1d2b\u2c60-\u2cff\ua4d0-\uabbf\U0001f150-\U0001f189"
)
# Armenian, Cherokee and Canadian syllabics, Coptic, Lisu and Vai
_OTHER_ALPHABETS = ((0x531, 0x587), (0x13A0, 0x167F), (0x2C80, 0x2CFF), (0xA4D0, 0xA62B))

_ODD_CLASS = f"[{_INVISIBLE_RANGES}{_MARK_RANGES}{_VARIANT_RANGES}{_LOOK_ALIKE_RANGES}]"
_ODD = regex(f"{_ODD_CLASS}{_ODD_CLASS}*+")  # `re` skips ahead to a class, but not to a repeat of one
_INVISIBLE = regex(f"[{_INVISIBLE_RANGES}]")
_SPLIT_WORD = regex(f"[{_INVISIBLE_RANGES}](?<=[A-Za-z].)[{_INVISIBLE_RANGES}]*+[A-Za-z]")
_RIGHT_TO_LEFT = regex("\u202e([^\u202c\u202e\n]*)")
_MARK = regex(f"[{_MARK_RANGES}]")
_PILE_OF_MARKS = regex(f"(.[{_MARK_RANGES}]{{1,2}})[{_MARK_RANGES}]*+")
_STYLED_LETTER = regex("[\u24b6-\u24e9\U0001d400-\U0001d7cb\U0001f130-\U0001f149]")
_LOOK_ALIKE = regex(f"[{_LOOK_ALIKE_RANGES}]")
_LATIN = regex("[A-Za-z]")
_CYRILLIC = regex("[\u0400-\u052f]")
_GREEK = regex("[\u0370-\u03ff]")
_LOANWORD = regex("[A-Za-z]{2,}[^A-Za-z]+")  # a Latin stem with a native ending
_FEW_REPLACEMENTS = 24
_SAMPLE_CHARACTERS = 2000


class _LookAlikes(NamedTuple):
    to_latin: dict[int, str]
    to_cyrillic: dict[int, str]
    to_greek: dict[int, str]
    beside_latin: re.Pattern[str]
    mixed_word: re.Pattern[str]
    native_letter: re.Pattern[str]


def undisguised(text: str, traits: list[str]) -> str:
    """The text as it looks, with LF line ends. Each disguise found is added to `traits`."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    rare = text.encode().translate(None, _PLAIN_ASCII)
    # The checks run on the few distinct characters that could be part of a disguise.
    odd = "".join(set("".join(_ODD.findall(rare.decode())))) if rare else ""
    if not odd:
        return text
    if _INVISIBLE.search(odd):
        if "\u202e" in odd or _SPLIT_WORD.search(text):
            traits.append("invisible-characters")
        if "\u202e" in odd:
            text = _RIGHT_TO_LEFT.sub(lambda run: run[1][::-1], text)
    if _STYLED_LETTER.search(odd):
        traits.append("styled-letters")
    changes = {char: plain for char in odd if (plain := _plain(char)) != char}
    if len(changes) > _FEW_REPLACEMENTS:
        text = text.translate(str.maketrans(changes))
    else:
        for char, plain in changes.items():
            text = text.replace(char, plain)
    if _MARK.search(odd):  # a real accent joins its letter, and what is left is a strike-through or the like
        text = _MARK.sub("", _PILE_OF_MARKS.sub(lambda pile: unicodedata.normalize("NFC", pile[1]), text))
    if _LOOK_ALIKE.search(odd) and (folded := _look_alikes_folded(text, odd)) != text:
        traits.append("look-alike-letters")
        return folded
    return text


@functools.lru_cache(4096)
def _plain(char: str) -> str:
    if "\x80" <= char <= "\x9f":  # text in windows-1252 that was taken for ISO 8859-1 on its way
        return char.encode("latin-1").decode("cp1252", "ignore")
    if _INVISIBLE.match(char):
        return ""
    plain = unicodedata.normalize("NFKC", char)
    return plain if len(plain) == 1 or char.isalpha() else char  # the trade mark sign must not join a word


def _look_alikes_folded(text: str, odd: str) -> str:
    table = _look_alikes()
    is_mixed = table.beside_latin.search(text)
    if not is_mixed and (_CYRILLIC.search(odd) or _GREEK.search(odd)):
        return text
    if table.native_letter.search(odd):
        # A third or more of the letters of real text in these alphabets resemble no Latin one.
        sample = "".join(_LOOK_ALIKE.findall(text, 0, _SAMPLE_CHARACTERS))
        if len(table.native_letter.findall(sample)) * 10 >= len(sample):
            mostly_native = len(sample) * 3 > min(len(text), _SAMPLE_CHARACTERS)
            return table.mixed_word.sub(lambda word: _in_one_alphabet(word[0], mostly_native), text)
    return text.translate(table.to_latin)


def _in_one_alphabet(word: str, mostly_native: bool) -> str:
    """A word of two alphabets, in a text that has real Cyrillic or Greek, in the one that can spell it."""
    table = _look_alikes()
    latin = word if _LOANWORD.fullmatch(word) and mostly_native else word.translate(table.to_latin)
    native = word.translate(table.to_cyrillic if _CYRILLIC.search(word) else table.to_greek)
    can_be_native = not _LATIN.search(native)
    if latin.isascii() and not (can_be_native and mostly_native):
        return latin
    return native if can_be_native else word


@functools.cache
def _look_alikes() -> _LookAlikes:
    lines = Path(__file__).with_name("look_alikes.txt").read_text("utf-8").splitlines()
    to_latin = {ord(char): line[0] for line in lines if not line.startswith("#") for char in line[2:]}

    def from_latin(alphabet: str) -> dict[int, str]:
        pairs = ((to_latin.get(ord(char), " "), char) for char in reversed(alphabet))
        return {
            ord(latin): char for latin, char in pairs if latin != " " and latin.isupper() == char.isupper()
        }

    russian = "".join(map(chr, range(ord("А"), ord("я") + 1)))
    greek = "".join(map(chr, range(ord("Α"), ord("ω") + 1)))
    others = "".join(chr(code) for first, last in _OTHER_ALPHABETS for code in range(first, last + 1))
    native = "".join(char for char in russian + greek + "άέήίόύώ" + others if ord(char) not in to_latin)
    foreign = _LOOK_ALIKE_RANGES
    return _LookAlikes(
        to_latin,
        from_latin(russian),
        from_latin(greek),
        re.compile(f"[{foreign}](?:[A-Za-z]|(?<=[A-Za-z].))"),
        re.compile(
            f"(?<![A-Za-z{foreign}])(?:[A-Za-z]++[{foreign}]|[{foreign}]++[A-Za-z])[A-Za-z{foreign}]*+"
        ),
        re.compile(f"[{native}]"),
    )
