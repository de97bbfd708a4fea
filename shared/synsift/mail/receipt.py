"""When a message was delivered."""

import email.utils
import re
from datetime import UTC

from synsift.mail.headers import header_values

_MBOX_TIME = re.compile(rb"From \S* +(\w{3} \w{3} +\d+ \d[^\r\n]{8,30})")


def receipt_time(raw: bytes) -> float | None:
    """From the last hop or the mailbox. Never from Date, which senders forge."""
    stamps = [hop.rpartition(b";")[2] for hop in header_values(raw, "Received")[:2]]
    for stamp in (*stamps, *_MBOX_TIME.findall(raw[:200])[:1]):
        try:
            time = email.utils.parsedate_to_datetime(stamp.decode("latin-1"))
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
    return None
