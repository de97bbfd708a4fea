"""Decoded text made ready to be read, and kept within its limit so that padding cannot crowd it out."""

import re
from typing import Final

from synsift.common.patterns import regex
from synsift.mail.disguises import undisguised
from synsift.mail.links import with_links_unwrapped

MAX_TEXT_CHARACTERS: Final = 32_000

_ARMOUR = regex(
    r"(-----BEGIN PGP (?:MESSAGE|SIGNATURE|PUBLIC KEY BLOCK)-----)"
    r"((?:[ \t]*+\n[> \t]*+(?:(?:Version|Comment|Charset|Hash): .*+|[A-Za-z0-9+/=]*+)(?=[ \t]*+$))*+)",
    re.M,
)
_CIPHER_LINE = regex(r"[A-Za-z0-9+/]{60,}")
_LINK = regex(rb"://[!-~]++")
_WORD_BYTES = bytes(b if b > 127 or b == 10 or chr(b).isalpha() else 32 for b in range(256)).lower()


def readable(text: str, traits: list[str], hidden: list[str]) -> str:
    """The text without disguises. What is taken out of it is added to `hidden`."""
    text = with_links_unwrapped(text)
    if len(text) > MAX_TEXT_CHARACTERS:  # the kind of line end must not decide whether it is too long
        text = text.replace("\r\n", "\n")
    if len(text) > MAX_TEXT_CHARACTERS:  # white space must not push the text past the limit
        text = _squeezed(text)
    opening, rest = undisguised(text[:MAX_TEXT_CHARACTERS], traits), text[MAX_TEXT_CHARACTERS:]
    if rest and 2 * len(opening) < MAX_TEXT_CHARACTERS:  # nor must invisible characters
        opening, rest = _squeezed(undisguised(text, traits)), ""
    if "-----BEGIN PGP" in opening:
        hidden += [_CIPHER_LINE.sub("", armour).strip() for _, armour in _ARMOUR.findall(opening)]
        opening = _ARMOUR.sub(r"\1", opening)
    opening = opening.strip()
    if rest := opening[MAX_TEXT_CHARACTERS:] + rest:
        hidden.append(undisguised(both_ends(rest, MAX_TEXT_CHARACTERS), []))
    return opening[:MAX_TEXT_CHARACTERS]


def shared_out(texts: list[str], hidden: list[str]) -> str:
    """The texts joined, the longest cut to fit. What is cut off is added to `hidden`."""
    share = _share(texts)
    hidden += [text[share:] for text in texts if len(text) > share]
    return "\n".join([text[:share] for text in texts])


def joined_ends(texts: list[str]) -> str:
    """The texts joined, the longest losing their middles to fit."""
    texts = list(filter(None, dict.fromkeys(texts)))
    share = _share(texts)
    return "\n".join([both_ends(text, share) for text in texts])


def both_ends(text: str, length: int) -> str:
    half = max(1, (length - 1) // 2)
    return text if len(text) <= length else f"{text[:half]}\n{text[-half:]}"


def lines_missing_from(known: str, text: str) -> str:
    """The lines of `text` that have a word which `known` lacks. Links and numbers are not words."""
    if not known or not text:
        return text
    words = _LINK.sub(b"", text.encode()).translate(_WORD_BYTES)
    ours, theirs = words.split(), known.encode().translate(_WORD_BYTES).split()
    new = set(ours).difference(theirs, (b"http", b"https")) if ours != theirs else None
    if not new:
        return ""
    lines = zip(text.split("\n"), words.split(b"\n"), strict=True)
    return "\n".join([line for line, its_words in lines if not new.isdisjoint(its_words.split())])


def _squeezed(text: str) -> str:
    return "\n".join(filter(None, map(" ".join, map(str.split, text.split("\n")))))


def _share(texts: list[str]) -> int:
    """The length to cut the longest texts to, so that a long one cannot crowd out a short one."""
    room = MAX_TEXT_CHARACTERS - len(texts) + 1
    if sum(map(len, texts)) > room:
        for left, length in zip(range(len(texts), 0, -1), sorted(map(len, texts)), strict=True):
            if length > (share := room // left):
                return share
            room -= length
    return MAX_TEXT_CHARACTERS
