"""Our verdict headers, in SpamAssassin's forms, and splicing them into a message.

Splicing changes no byte but those of verdict headers and, when asked, the subject. No text of the
message goes into a verdict header: users' rules search these headers for "Yes".
"""

import binascii
import re
from typing import Final

from synsift.common.text import printable
from synsift.common.version import __version__
from synsift.mail.fields import NO_SUBJECT, header_end, header_start, read_fields, unfolded_lines
from synsift.mail.verdict import Verdict, VerdictLabel

GTUBE: Final = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
GTUBE_POINTS: Final = 1000.0

_MAX_STARS = 50
_LABELS: Final[dict[bytes, VerdictLabel]] = {
    b"ham": "ham", b"unsure": "unsure", b"spam": "spam", b"unscanned": "unscanned",
}  # fmt: skip
_REST_OF_FIELD = rb"[^\n]*+(?:\n[ \t][^\n]*+)*+"
_VERDICT_NAME = rb"(?i:x-(?:(?:spamd?|synsift)(?:[-_][!-9;-~]*+)?|bogosity))[ \t]*+:"
_MAY_BE_VERDICT = re.compile(rb"\n" + _VERDICT_NAME)  # a search skips to a line end far faster than to "^"
_INCOMING_VERDICT = re.compile(rb"(?m)^" + _VERDICT_NAME + _REST_OF_FIELD + rb"\n?")
_SUBJECT = re.compile(rb"(?i)\nsubject[ \t]*+:[ \t]*+(" + _REST_OF_FIELD + rb")")
_NOT_TOKEN = re.compile(r"[^A-Za-z0-9._-]")


def shown_score(verdict: Verdict) -> float:
    """The score to one decimal: never negative, and on the verdict's side of the threshold.

    Sieve's i;ascii-numeric ranks a minus sign above every number, and Exim and users' rules compare
    the two figures themselves, so rounding must not carry a score across.
    """
    score, threshold = round(verdict.score, 1), round(verdict.threshold, 1)
    if verdict.label == "spam":
        return max(score, threshold)
    return max(0.0, min(score, round(threshold - 0.1, 1)))


def verdict_headers(verdict: Verdict, newline: bytes = b"\r\n") -> bytes:
    is_spam, score = verdict.label == "spam", shown_score(verdict)
    reason = _NOT_TOKEN.sub("_", verdict.reason)
    model = f"; model={_NOT_TOKEN.sub('_', verdict.model)}" if verdict.model else ""
    lines = [
        f"X-Synsift-Verdict: {verdict.label}; reason={reason}{model}",
        *(["X-Spam-Flag: YES"] if is_spam else []),
        f"X-Spam-Status: {'Yes' if is_spam else 'No'}, score={score:.1f} required={verdict.threshold:.1f}"
        f" tests=SYNSIFT_{reason.upper()} autolearn=disabled version={__version__}",
        f"X-Spam-Score: {score:.1f}",
        f"X-Spam-Level: {'*' * int(min(score, _MAX_STARS))}",
        # Last, because a message that starts with white space continues the line above it.
        f"X-Spam-Checker-Version: Synsift {__version__}",
        "",
    ]
    return newline.decode().join(lines).encode()


def tag(raw: bytes, verdict: Verdict, subject_tag: str = "") -> bytes:
    """The message, or its header block alone, with our verdict in place of any that it came with.

    `subject_tag` goes before the subject of spam. A relay puts its Received line above the result.
    """
    start = header_start(raw)
    end, _ = header_end(raw, start, len(raw))
    first_line_end = raw.find(b"\n", start)
    newline = b"\n" if first_line_end >= 0 and not raw.endswith(b"\r", 0, first_line_end) else b"\r\n"
    block = _stripped(raw[start:end])
    ours = verdict_headers(verdict, newline)
    if subject_tag and verdict.label == "spam":
        block, saved = _tag_subject(block, _header_text(subject_tag), newline)
        ours = ours.replace(newline, b"%sX-Spam-Prev-Subject: %s%s" % (newline, saved, newline), 1)
    return b"".join((raw[:start], ours, block, memoryview(raw)[end:]))


def without_verdicts(raw: bytes) -> bytes:
    """An arriving message without the verdict headers that it came with, and so without forged marks."""
    start = header_start(raw)
    end, _ = header_end(raw, start, len(raw))
    block = _stripped(raw[start:end])
    return raw if len(block) == end - start else b"".join((raw[:start], block, memoryview(raw)[end:]))


def our_verdict(raw: bytes) -> VerdictLabel | None:
    """The verdict that this filter gave a delivered message, if it bears one that can be trusted."""
    block = _header_block(raw)
    mark = read_fields(block, 0, len(block)).mark
    return _LABELS.get(mark.partition(b";")[0]) if mark else None


def header_values(raw: bytes, name: str) -> list[bytes]:
    """The unfolded, undecoded value of each header of that name, from the top."""
    wanted = name.lower().encode()
    fields = (line.partition(b":") for line in unfolded_lines(_header_block(raw)))
    return [
        value.strip() for spelling, colon, value in fields if colon and spelling.rstrip().lower() == wanted
    ]


def _stripped(block: bytes) -> bytes:
    return _INCOMING_VERDICT.sub(b"", block) if _MAY_BE_VERDICT.search(b"\n" + block) else block


def _header_block(raw: bytes) -> bytes:
    start = header_start(raw)
    return raw[start : header_end(raw, start, len(raw))[0]]


def _tag_subject(block: bytes, subject_tag: bytes, newline: bytes) -> tuple[bytes, bytes]:
    """The block with its subject tagged, and the subject as it was."""
    subject = _SUBJECT.search(b"\n" + block)
    if not subject:
        return b"Subject: " + subject_tag + newline + block, NO_SUBJECT
    at = subject.start(1) - 1
    return block[:at] + subject_tag + b" " + block[at:], subject[1].removesuffix(b"\r")


def _header_text(text: str) -> bytes:
    line = printable(text).strip().encode()
    return line if line.isascii() else b"=?utf-8?b?%s?=" % binascii.b2a_base64(line, newline=False)
