"""Transfer encodings, charsets and encoded words, undone as tolerantly as mail programs undo them."""

import binascii
import codecs
import functools
import re

import webencodings

_BASE64_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64_ALPHABET))
_ENCODED_WORD = re.compile(rb"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*)\?=(?:\s+(?==\?))?")


def transfer_decoded(data: bytes, encoding: bytes) -> bytes:
    if b"base64" in encoding:
        sample = data[:400]
        if len(sample.translate(None, _BASE64_ALPHABET + b"=\r\n")) * 10 > len(sample):
            return data
        return _from_base64(data)
    if b"quoted" in encoding:
        return binascii.a2b_qp(data)
    return data


def _from_base64(data: bytes) -> bytes:
    letters = data.translate(None, _NOT_BASE64)
    return binascii.a2b_base64((letters[:-1] if len(letters) % 4 == 1 else letters) + b"==")


def as_text(data: bytes, charset: bytes) -> str:
    return data.decode(_codec(charset), "replace")


@functools.lru_cache(256)
def _codec(charset: bytes) -> str:
    encoding = webencodings.lookup(charset.decode("latin-1"))
    try:
        return codecs.lookup(encoding.codec_info.name if encoding else "utf-8").name
    except LookupError:
        return "utf-8"


def header_text(value: bytes, charset: bytes) -> str:
    pieces = _ENCODED_WORD.split(value)
    text = [as_text(pieces[0], charset)]
    for at in range(1, len(pieces), 4):
        label, kind, word, after = pieces[at : at + 4]
        data = _from_base64(word) if kind in b"bB" else binascii.a2b_qp(word, header=True)
        text += as_text(data, label), as_text(after, charset)
    return "".join(text)
