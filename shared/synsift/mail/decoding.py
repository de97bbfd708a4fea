"""Transfer encodings, charsets and encoded words, undone as tolerantly as mail programs undo them.

Nothing here raises: what cannot be decoded stays as it is, or becomes U+FFFD.
"""

import binascii
import codecs
import encodings
import encodings.aliases
import functools
import string
from urllib.parse import unquote_to_bytes

import webencodings

from synsift.common.patterns import regex

_BASE64_LETTERS = (string.ascii_letters + string.digits + "+/=").encode()
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64_LETTERS))
_CONTROLS = bytes({*range(1, 32), 127} - {9, 10, 12, 13, 27})
_SAMPLE_BYTES = 512
_LIST_FOOTER = regex(rb"\n(?:-- ?\r?\n|[-_]{4})")
_PADDED_SOFT_BREAK = regex(rb"=[ \t]++(?=\r?\n)")
_UUENCODED_LINE = regex(rb"(?m)^[!-M][ -`]{2,60}(?=\r?$)")
_ENCODED_WORD = regex(rb"=\?([^?\s]{0,60})\?([bBqQ])\?([^?]*+)(?:\?=|\Z)(?:\s++(?==\?))?")

# The label of programs that know no better, so it is believed only of bytes that are not UTF-8.
_WESTERN = "cp1252"
_WIDER = {
    "gbk": "gb18030",
    "euc_jp": "euc_jis_2004",
    "ascii": _WESTERN,
    "iso8859-1": _WESTERN,
    "iso2022_jp": "iso2022_jp_ext",
}
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def transfer_decoded(data: bytes, encoding: bytes) -> bytes:
    """A text part's bytes, given its lower-case Content-Transfer-Encoding."""
    if b"64" in encoding:
        return _base64_text(data)
    if b"quoted" in encoding:
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", data))
    if b"uue" in encoding:
        return b"".join(map(_uudecoded, _UUENCODED_LINE.findall(data))) or data
    return data


def file_decoded(data: bytes, encoding: bytes) -> bytes:
    """A file's bytes, given its lower-case Content-Transfer-Encoding."""
    if b"64" in encoding:
        return _from_base64(_LIST_FOOTER.split(data, 1)[0] if b"-" in data or b"_" in data else data)
    # A mailbox has other line ends than the wire.
    return data if b"binary" in encoding else transfer_decoded(data.replace(b"\r\n", b"\n"), encoding)


def data_url_content(url: str) -> bytes:
    """The file that a data: URL holds (RFC 2397)."""
    head, _, data = url.partition(",")
    content = unquote_to_bytes(data)
    return _from_base64(content) if head.lower().endswith("base64") else content


def as_text(data: bytes, charset: bytes) -> str:
    codec = _codec(charset)
    if data.startswith(_BYTE_ORDER_MARKS):
        wide = data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))
        codec = "utf-32" if wide else "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-16"
    elif codec == _WESTERN:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            if error.reason == "unexpected end of data" and not data[: error.start].isascii():
                codec = "utf-8"  # cut short inside a character
    elif codec == "utf-7":  # the one codec that lets through halves of a surrogate pair
        return data.decode(codec, "replace").encode(errors="replace").decode()
    elif codec.startswith(("utf-16", "utf-32")):
        if data.isascii() and b"\0" not in data and b" " in data:
            codec = "ascii"
        elif data[:_SAMPLE_BYTES:2].count(0) > data[1:_SAMPLE_BYTES:2].count(0):
            codec = codec[:6] + "-be"
    try:
        return data.decode(codec, "ignore" if codec == _WESTERN else "replace")
    except RuntimeError:  # the ISO 2022 codecs' answer to some escape sequences
        return data.decode(_WESTERN, "replace")


def header_text(value: bytes, charset: bytes) -> str:
    """A header's value with its encoded words (RFC 2047) decoded. Raw 8-bit text is in `charset`."""
    if b"=?" not in value:
        return _raw_header_text(value, charset)
    pieces = _ENCODED_WORD.split(value)
    text = [_raw_header_text(pieces[0], charset)]
    data = b""
    for at in range(1, len(pieces), 4):
        label, kind, word, after = pieces[at : at + 4]
        data += _from_base64(word) if kind in b"bB" else binascii.a2b_qp(word, header=True)
        # Senders split a character between two words.
        if (
            after
            or pieces[at + 4 : at + 5] != [label]
            or _codec(label).startswith(("utf-16", "utf-32", "iso2022"))
        ):
            text += as_text(data, label), _raw_header_text(after, charset)
            data = b""
    return "".join(text)


def encoded_word_charset(value: bytes) -> bytes:
    word = _ENCODED_WORD.search(value)
    return word[1] if word else b""


def _raw_header_text(value: bytes, charset: bytes) -> str:
    try:
        return as_text(value, charset) if b"\x1b" in value else value.decode()
    except UnicodeDecodeError:
        return as_text(value, charset if extends_ascii(charset) else b"")


@functools.lru_cache(256)
def extends_ascii(charset: bytes) -> bool:
    """Whether the charset could be that of a header, or of another part that names none."""
    return b"a+b-".decode(_codec(charset), "replace") == "a+b-"


@functools.lru_cache(256)
def _codec(charset: bytes) -> str:
    """The codec for a label: as browsers read it, else as Python does, else the commonest."""
    label = charset.partition(b"*")[0].strip(b" '\"").decode("ascii", "ignore").lower()
    known = webencodings.lookup(label)
    if known and known.name not in ("replacement", "x-user-defined"):
        name = known.codec_info.name
    else:
        # By the table of aliases alone: Python remembers each name that it is asked for, for ever.
        name = encodings.normalize_encoding(label)
        name = encodings.aliases.aliases.get(name, name)
        if name not in encodings.aliases.aliases.values():
            return _WESTERN
    try:
        b"a".decode(name, "replace")
    except LookupError:  # a codec such as zlib, which is no charset
        return _WESTERN
    name = codecs.lookup(name).name
    return _WIDER.get(name, name)


def _base64_text(data: bytes) -> bytes:
    sample = data[:_SAMPLE_BYTES].translate(None, b"\r\n")
    if noise := len(sample.translate(None, _BASE64_LETTERS)):
        # Either base64 with stray characters, which readers skip, or plain text under a wrong label.
        # Plain text decodes to random bytes, a tenth of them control characters.
        trial = _from_base64(_LIST_FOOTER.split(data[:_SAMPLE_BYTES], 1)[0])
        controls = len(trial) - len(trial.translate(None, _CONTROLS))
        if noise * 5 > len(sample) * 3 or controls * 50 > len(trial) or not _could_be_text(trial, sample):
            return data
    footer = _LIST_FOOTER.search(data) if b"-" in data or b"_" in data else None
    return _from_base64(data[: footer.start()]) + data[footer.start() :] if footer else _from_base64(data)


def _could_be_text(decoded: bytes, sample: bytes) -> bool:
    # A short sample may decode without a control character by chance.
    return len(decoded) > 100 or (sample.isascii() and "\ufffd" not in decoded.decode(errors="replace"))


def _from_base64(data: bytes) -> bytes:
    # Padding may be missing, or end each of several runs that were encoded apart.
    runs = data.translate(None, _NOT_BASE64).split(b"=")
    if len(runs) > 1 and len(runs[-1]) % 4 and b" " in data:  # a remark after the end
        runs.pop()
    return b"".join(
        binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs if run
    )


def _uudecoded(line: bytes) -> bytes:
    try:
        return binascii.a2b_uu(line)
    except binascii.Error:
        return b""
