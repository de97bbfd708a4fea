"""A header block as fields, and which of them describe the message rather than its handling.

A message must give the same evidence on arrival as after tagging and delivery. So verdicts, mailbox
status and delivery lines are left out by name, and whatever was added above our topmost verdict
header is left out by position. Position counts only while no field of the author's stands above
that header, and never for arriving mail, where any such header is a forgery.
"""

from typing import Final

import msgspec

from synsift.common.patterns import regex
from synsift.mail.tags import untagged

MAX_HEADER_BYTES: Final = 256 * 1024
NO_SUBJECT: Final = b"(nonexistent)"  # SpamAssassin's X-Spam-Prev-Subject for a message that had none

_BLANK_LINE = regex(rb"\n\r?\n")
_FOLD = regex(rb"\n[ \t]++")
_BODY_FIELD = regex(rb"(?i)content-t(?:ype|ransfer-encoding):")
_FIELD_NAME = regex(rb"[!-9;-~]{1,200}[ \t]*")
_HANDLING = regex(
    # Verdicts: ours, other filters' and virus scanners'.
    rb"x-(synsift|r?spam|bogosity|text-classification|dspam|crm114|hammie|amavis|virus|antivirus|scanned"
    rb"|anti-?spam|barracuda|proofpoint|pmx|perlmx|mimecast-spam|forefront|microsoft-antispam|ironport-anti"
    rb"|ms-exchange-(organization|antispam)|gm-spam|gm-phishy|ui-filterresults|ui-junk|vr-|vade|junk|razor"
    rb"|pyzor|dcc|bayes|getmail|sieve|quarantine-id|mox-reason|sasi|sophos|tm-as|tmase|cmae|klms|kse-|esets"
    rb"|[\w.-]*(mailscanner|spam|junk|phish|virus|verdict)"
    # What mailboxes and mail programs note about a message.
    rb"|mozilla-(status|keys)|account-key|evolution|kmail|gmail-labels|gm-thrid|imap|uid|keywords|label).*"
    rb"|(x-)?status|content-length|lines"
    # Lines that delivery adds, or that Postfix drops (message_drop_headers).
    rb"|return-path|(x-)?(delivered-to|envelope-(to|from))|x-original-to|delivery-date|(resent-)?bcc"
    # How the body is wrapped, which a sender can change without changing what is read.
    rb"|mime-version|x-mime-autoconverted"
)

_EVIDENCE, _AUTHOR, _MIME, _IGNORED, _MARK, _SAVED_SUBJECT, _STRAY = range(7)
_ROLES = {
    **dict.fromkeys((b"from", b"to", b"cc", b"subject", b"date", b"message-id"), _AUTHOR),
    **dict.fromkeys((b"content-type", b"content-transfer-encoding", b"content-disposition"), _MIME),
    b"x-synsift-verdict": _MARK,
    b"x-spam-prev-subject": _SAVED_SUBJECT,
}
_MAX_REMEMBERED_NAMES = 4096
_roles_by_spelling: dict[bytes, tuple[int, bytes]] = {}


class Fields(msgspec.Struct):
    evidence: list[bytes]  # unfolded lines, in order
    values: dict[bytes, bytes]  # the first of each author's and MIME field, by lower-case name
    stray: list[bytes]  # lines that belong to the body, though no blank line came before them
    mark: bytes | None  # the value of our verdict header, if it can be trusted


def header_start(raw: bytes) -> int:
    """Where the first field starts: after a byte order mark or an mbox "From " line."""
    start = 3 if raw.startswith(b"\xef\xbb\xbf") else 0
    if raw.startswith((b"From ", b">From "), start) and not raw.startswith(b"From :", start):
        return raw.find(b"\n", start) + 1 or start
    return start


def header_end(raw: bytes, start: int, stop: int) -> tuple[int, int]:
    """Where the fields of `raw[start:stop]` end, with their last line end, and where its body starts."""
    if raw.startswith((b"\n", b"\r\n"), start, stop):
        return start, raw.index(b"\n", start) + 1
    blank = _BLANK_LINE.search(raw, start, stop)
    return (blank.start() + 1, blank.end()) if blank else (stop, stop)


def unfolded_lines(block: bytes) -> list[bytes]:
    if b"\r" in block:
        block = block.replace(b"\r", b"")
    lines = _FOLD.sub(b" ", block).split(b"\n")
    return lines if lines[-1] else lines[:-1]


def read_fields(raw: bytes, start: int, end: int, arriving: bool = False) -> Fields:
    evidence: list[bytes] = []
    values: dict[bytes, bytes] = {}
    stray: list[bytes] = []
    mark = saved_subject = None
    lines = unfolded_lines(raw[start : min(end, start + MAX_HEADER_BYTES)])
    for line in lines:
        spelling, colon, value = line.partition(b":")
        role, name = (_roles_by_spelling.get(spelling) or _role(spelling)) if colon else (_STRAY, b"")
        if role == _EVIDENCE:
            evidence.append(line.rstrip())
        elif role == _AUTHOR:
            if name not in values:
                values[name] = value = value.strip()
                if name == b"subject":
                    if value := _untagged(value, saved_subject):
                        evidence.append(b"%s: %s" % (spelling.rstrip(), value))
                    values[name] = value
                    continue
            evidence.append(line.rstrip())
        elif role == _MIME:
            values.setdefault(name, value.strip())
        elif role == _STRAY:
            # To Postfix the body starts here. Read on only to learn how that body is encoded.
            if not stray and not any(map(_BODY_FIELD.match, rest := lines[lines.index(line) :])):
                return Fields(evidence, values, rest, mark)
            stray.append(line)
        elif role == _MARK and mark is None and not arriving and not values:
            mark = value.strip()
            evidence.clear()

        elif role == _SAVED_SUBJECT and mark is not None and not (values or evidence):
            saved_subject = value.strip()
    return Fields(evidence, values, stray, mark)


def _role(spelling: bytes) -> tuple[int, bytes]:
    if not _FIELD_NAME.fullmatch(spelling):
        return _STRAY, b""
    name = spelling.rstrip().lower()
    role = _ROLES.get(name, _IGNORED if _HANDLING.fullmatch(name) else _EVIDENCE)
    if len(_roles_by_spelling) >= _MAX_REMEMBERED_NAMES:
        _roles_by_spelling.clear()
    if len(spelling) <= 200:
        _roles_by_spelling[spelling] = role, name
    return role, name


def _untagged(subject: bytes, saved: bytes | None) -> bytes:
    if saved == NO_SUBJECT:
        return b""
    if saved is not None and subject.endswith(saved):
        subject = saved
    return untagged(subject)
