"""Our verdict headers, in SpamAssassin's forms, as edits to a header block, and applying those edits.

That changes no byte but those of verdict headers and, when asked, the subject. No text of the
message goes into a verdict header: users' rules search these headers for "Yes".
"""

import binascii
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from synsift.common.patterns import regex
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
# A search skips to a line end far faster than to "^".
_VERDICT_NAME = regex(rb"(?i)\n(x-(?:(?:spamd?|synsift)(?:[-_][!-9;-~]*+)?|bogosity))[ \t]*+:")
_FIELD = regex(rb"(?m)^([!-9;-~]++)[ \t]*+:[ \t]*+" + _REST_OF_FIELD + rb"\n?")
_SUBJECT = regex(rb"(?i)\nsubject[ \t]*+:[ \t]*+(" + _REST_OF_FIELD + rb")")
_NOT_TOKEN = regex(r"[^A-Za-z0-9._-]")


class Add(NamedTuple):
    """A field above those that came with the message, and below those added before it."""

    name: bytes
    value: bytes


class Remove(NamedTuple):
    """Every field of this lower-case name that came with the message."""

    name: bytes


class TagSubject(NamedTuple):
    """Text to go before the value of the first Subject."""

    text: bytes


Edit = Add | Remove | TagSubject
_CHECKER = Add(b"X-Spam-Checker-Version", f"Synsift {__version__}".encode())


def shown_score(verdict: Verdict) -> float:
    """The score to one decimal: never negative, and on the verdict's side of the threshold.

    Sieve's i;ascii-numeric ranks a minus sign above every number, and Exim and users' rules compare
    the two figures themselves, so rounding must not carry a score across.
    """
    return max(0.0, rounded_score(verdict))


def rounded_score(verdict: Verdict) -> float:
    """For people: as `shown_score`, but it may be negative. It is never -0.0."""
    score, threshold = round(verdict.score, 1), round(verdict.threshold, 1)
    return (max(score, threshold) if verdict.label == "spam" else min(score, round(threshold - 0.1, 1))) + 0.0


def header_edits(block: bytes, verdict: Verdict, subject_tag: str = "") -> list[Edit]:
    """What puts our verdict in place of any in a header block. `subject_tag` is for spam alone."""
    first, *rest = _verdict_fields(verdict)
    if not (subject_tag and verdict.label == "spam"):
        return [*verdict_removals(block), first, *rest]
    text, subject = _header_text(subject_tag), _SUBJECT.search(b"\n" + block)
    saved = Add(b"X-Spam-Prev-Subject", subject[1].removesuffix(b"\r") if subject else NO_SUBJECT)
    return [
        *verdict_removals(block),
        first,
        saved,
        *rest,
        TagSubject(text + b" ") if subject else Add(b"Subject", text),
    ]


def edited(block: bytes, edits: Iterable[Edit], newline: bytes = b"\r\n") -> bytes:
    added, removed = [], set()
    for edit in edits:
        if isinstance(edit, Add):
            added += [edit.name, b": ", edit.value, newline]
        elif isinstance(edit, Remove):
            removed.add(edit.name)
        elif subject := _SUBJECT.search(b"\n" + block):
            block = block[: subject.start(1) - 1] + edit.text + block[subject.start(1) - 1 :]
    if removed:
        block = _FIELD.sub(lambda field: b"" if field[1].lower() in removed else field[0], block)
    return b"".join(added) + block


def tag(raw: bytes, verdict: Verdict, subject_tag: str = "") -> bytes:
    """The message, or its header block alone, with `header_edits` applied."""
    return _spliced(raw, lambda block: header_edits(block, verdict, subject_tag))


def without_verdicts(raw: bytes) -> bytes:
    """An arriving message without the verdict headers that it came with, and so without forged marks."""
    return _spliced(raw, verdict_removals)


def count_verdicts(block: bytes) -> int:
    """How many fields of a header block `header_edits` removes."""
    return len(_VERDICT_NAME.findall(b"\n" + block))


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


def _verdict_fields(verdict: Verdict) -> list[Add]:
    is_spam, score, reason = verdict.label == "spam", shown_score(verdict), verdict.reason
    model = f"; model={_NOT_TOKEN.sub('_', verdict.model)}" if verdict.model else ""
    status = (
        f"{'Yes' if is_spam else 'No'}, score={score:.1f} required={verdict.threshold:.1f}"
        f" tests=SYNSIFT_{reason.upper()} autolearn=disabled version={__version__}"
    )
    return [
        Add(b"X-Synsift-Verdict", f"{verdict.label}; reason={reason}{model}".encode()),
        *([Add(b"X-Spam-Flag", b"YES")] if is_spam else []),
        Add(b"X-Spam-Status", status.encode()),
        Add(b"X-Spam-Score", b"%.1f" % score),
        Add(b"X-Spam-Level", b"*" * int(min(score, _MAX_STARS))),
        _CHECKER,  # last, because a message that starts with white space continues the line above it
    ]


def verdict_removals(block: bytes) -> list[Edit]:
    return [Remove(name) for name in dict.fromkeys(map(bytes.lower, _VERDICT_NAME.findall(b"\n" + block)))]


def _spliced(raw: bytes, edits_for: Callable[[bytes], list[Edit]]) -> bytes:
    start = header_start(raw)
    end, _ = header_end(raw, start, len(raw))
    if not (edits := edits_for(block := raw[start:end])):
        return raw
    first_line_end = raw.find(b"\n", start)
    newline = b"\n" if first_line_end >= 0 and not raw.endswith(b"\r", 0, first_line_end) else b"\r\n"
    return b"".join((raw[:start], edited(block, edits, newline), memoryview(raw)[end:]))


def _header_block(raw: bytes) -> bytes:
    start = header_start(raw)
    return raw[start : header_end(raw, start, len(raw))[0]]


def _header_text(text: str) -> bytes:
    line = printable(text).strip().encode()
    return line if line.isascii() else b"=?utf-8?b?%s?=" % binascii.b2a_base64(line, newline=False)
