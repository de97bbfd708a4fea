"""Whether a message is what its mailbox was given as, going by where it is filed and how it is marked.

These are the rules for every source of labelled mail. Nothing here reads a file.
"""

import email.errors
import email.header
import re
from typing import Literal, NamedTuple

from synsift.mail.fields import header_end
from synsift.mail.headers import our_verdict
from synsift.mail.roles import Role, standard_role
from synsift.mail.verdict import Label

Reason = Literal[
    "deleted", "trash", "junk", "not_junk", "sent", "drafts", "separate", "flagged", "internal",
    "other_label", "labelled_spam", "not_labelled_spam", "elsewhere",
]  # fmt: skip
REASONS: dict[Reason, str] = {
    "deleted": "marked as deleted",
    "trash": "in Trash",
    "junk": "in Junk",
    "not_junk": "filed as not spam",
    "sent": "sent, so read only for its addressees",
    "drafts": "never sent",
    "separate": "in another mailbox, which counts as spam only if it is named",
    "flagged": "judged spam, and perhaps filed there by a rule",
    "internal": "the mail server's own note",
    "other_label": "given under the other label",
    "labelled_spam": "labelled Spam by Gmail (give the file as spam too)",
    "not_labelled_spam": "not labelled Spam by Gmail",
    "elsewhere": "also in another folder",
}

_NEVER: dict[Label, dict[Role | None, Reason]] = {
    "ham": {"trash": "trash", "sent": "sent", "drafts": "drafts", "junk": "junk"},
    "spam": {"trash": "trash", "sent": "sent", "drafts": "drafts", "not_junk": "not_junk"},
}
_MARK = re.compile(
    rb"\n(x-(?:mozilla-status2?|status|evolution|imap|gmail-labels)|status):(.*(?:\n[ \t].*)*)", re.IGNORECASE
)
# Thunderbird's Expunged and IMAPDeleted, and Evolution's deleted flag, which follows a UID.
_DELETED_BITS = {b"x-mozilla-status": 0x8, b"x-mozilla-status2": 0x200000, b"x-evolution": 0x2}
_BITS = re.compile(rb"(?:[0-9a-fA-F]{8}-)?([0-9a-fA-F]{1,8})(?![^\s;])")
_DELETED_LETTER = re.compile(rb"[A-Z ]{0,7}D[A-Z ]{0,7}")
# Windows allows no colon in a name. MH deletes a message by putting a sign before its number.
_TRASHED_NAME = re.compile(r"(?:[:;!\uf022]2,[A-S]*T[A-Za-z]*|\A[,#]\d+)\Z")
_GMAIL_LABEL = re.compile(r'"[^"]*"|[^,]+')


class Place(NamedTuple):
    """Where a message lies, within what was given. A folder that was itself named is taken at its word."""

    role: Role | None = None
    is_separate: bool = False
    """It is a mailbox beside the one that was given, such as a Maildir's dotted folder."""
    name: str = ""
    """That of its mbox, without a suffix."""
    keeps_marks: bool = False
    """The mailbox writes its marks in the headers. Elsewhere a sender may have, to escape being learned."""


def why_not_folder(label: Label, place: Place) -> Reason | None:
    if label == "spam" and place.is_separate and place.role != "junk":
        return _NEVER[label].get(place.role, "separate")
    return _NEVER[label].get(place.role)


def why_not_message(label: Label, place: Place, raw: bytes) -> Reason | None:
    if label == "spam" and not place.keeps_marks:
        return None
    head = b"\n" + raw[: header_end(raw, 0, len(raw))[0]]
    marks = {name.lower(): value.strip() for name, value in reversed(_MARK.findall(head))}  # the topmost
    if any(_says_deleted(name, value) for name, value in marks.items()):
        return "deleted"
    if b"x-imap" in marks and b"FOLDER INTERNAL DATA" in head:
        return "internal"
    if b"x-gmail-labels" in marks:
        return _why_not_by_gmail(label, place.name, marks[b"x-gmail-labels"])
    # A rule that sorts mail into folders often comes before the one for spam, so this is no rescue.
    is_sorted = label == "ham" and place.is_separate and place.role not in ("archive", "not_junk")
    return "flagged" if is_sorted and our_verdict(raw) == "spam" else None


def is_trashed(file_name: str) -> bool:
    """Whether a Maildir's file has the flag T, or MH has deleted it."""
    return bool(_TRASHED_NAME.search(file_name))


def later_label(raw: bytes) -> Label:
    """For a message that has both, and is deleted from neither: a person moved it from where we sent it."""
    return "spam" if our_verdict(raw) in ("ham", "unsure") else "ham"


def _says_deleted(name: bytes, value: bytes) -> bool:
    if name in _DELETED_BITS:
        return bool((bits := _BITS.match(value)) and int(bits[1], 16) & _DELETED_BITS[name])
    return name.endswith(b"status") and bool(_DELETED_LETTER.fullmatch(value))


def _why_not_by_gmail(label: Label, mailbox: str, value: bytes) -> Reason | None:
    """Takeout puts a whole account in one mbox, and names each message's folders in a header."""
    names = {name.strip(' "\\') for name in _GMAIL_LABEL.findall(_decoded(value[:2000]))}
    # An mbox of one label was chosen for it, and one called ham or spam was sorted after it left Gmail.
    if standard_role(mailbox) == ("junk" if label == "spam" else "not_junk"):
        return None
    roles = set(map(standard_role, names))
    if "junk" in roles:
        return "labelled_spam" if label == "ham" else None
    if "trash" in roles:
        return "trash"
    if mailbox in names:
        return None
    if label == "spam":
        return "not_labelled_spam"
    return "drafts" if "drafts" in roles else "sent" if "sent" in roles and "inbox" not in roles else None


def _decoded(value: bytes) -> str:
    text = " ".join(value.decode(errors="replace").split())
    try:
        return str(email.header.make_header(email.header.decode_header(text)))
    except (email.errors.MessageError, LookupError, ValueError):
        return text
