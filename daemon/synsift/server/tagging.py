"""A spooled message with our verdict on top, piece by piece, in constant memory."""

import itertools
import secrets
from collections.abc import Callable, Iterator

from synsift.mail.fields import header_end, header_start
from synsift.mail.headers import tag, without_verdicts
from synsift.mail.verdict import Verdict
from synsift.server.spool import Spool

# Stand-ins for the start of a field that the piece before was cut in.
_KEPT_FIELD, _DROPPED_FIELD = b"A:", b"X-Spam:"
_MARK = secrets.token_hex().encode() + b"\r\n"
_LONGEST_NAME = 1000


def tagged(spool: Spool, verdict: Verdict, subject_tag: str, keep_from_line: bool = False) -> Iterator[bytes]:
    """Only in a mailbox is a leading "From " line no part of the message, and so stays above our headers."""
    chunks = spool.chunks()
    piece = next(chunks)
    if not keep_from_line and header_start(piece):
        piece = _DROPPED_FIELD + b"\r\n" + piece
    edit: Callable[[bytes], bytes] = lambda first: tag(first, verdict, subject_tag)  # noqa: E731
    lead = b""
    for chunk in chunks:
        if header_end(piece, 0, len(piece))[0] < len(piece):
            chunks = itertools.chain([chunk], chunks)
            break
        # A header block longer than a chunk. Cut it inside a field's value, and see by a mark placed
        # there whether that field is dropped.
        cut = piece.rfind(b"\n", -_LONGEST_NAME)
        cut = len(piece) - 1 if cut < 0 else cut - piece.endswith(b"\r", 0, cut)
        edited = edit(piece[:cut] + _MARK)
        yield edited.removeprefix(lead).removesuffix(_MARK)
        lead = _KEPT_FIELD if edited.endswith(_MARK) else b""
        edit, piece = without_verdicts, (lead or _DROPPED_FIELD) + piece[cut:] + chunk
    yield edit(piece).removeprefix(lead)
    yield from chunks
