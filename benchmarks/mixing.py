"""Any number of distinct messages, made from fewer real ones."""

import random
import re

from synsift.mail.fields import header_start

_NUMBERS = re.compile(rb"\d{4,}")
_WORDS = re.compile(rb"(?<= )[a-z]{6,}(?= )")
_NEW_WORDS = 0.03


def mixed(raws, count, seed=0):
    """One message's header over the first half of its body and the second half of another's.

    The header's long numbers are drawn anew and a few words are respelt, so the vocabulary keeps growing.
    """
    rng = random.Random(seed)
    parts = [re.split(rb"\r?\n\r?\n", raw[header_start(raw) :] + b"\n\n", maxsplit=1) for raw in raws]

    def renumbered(match):
        return b"%0*d" % (len(match[0]), rng.randrange(10 ** len(match[0])))

    def respelt(match):
        return bytes(rng.sample(match[0], len(match[0]))) if rng.random() < _NEW_WORDS else match[0]

    for number in range(count):
        (header, own), (_, other) = parts[number % len(parts)], rng.choice(parts)
        body = own[: own.find(b"\n", len(own) // 2) + 1] + other[other.find(b"\n", len(other) // 2) + 1 :]
        header = _NUMBERS.sub(renumbered, header).replace(b"essage-I", b"essage-X")
        yield b"Message-ID: <%d.%d@example.org>\n%s\n\n%s" % (seed, number, header, _WORDS.sub(respelt, body))
