"""Mail as bytes: finding it, reading it as its reader would, and marking it with a verdict.

The scans of MIME and HTML are our own. fast-mail-parser gives no bytes for a part whose encoding is
mislabelled, the standard library's parser recurses without limit, and a crafted 12 KB page took selectolax
350 MB. tnefparse is under the LGPL, and icalendar takes 5 MB. Look-alike letters come from Unicode's
confusables data, compiled by `scripts/build_look_alikes.py`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from synsift.mail.message import Message, parse

__all__ = ["Message", "parse"]


def __getattr__(name: str) -> object:
    # `learn` needs mailboxes and identities alone, and a mail program waits while it starts.
    if name not in __all__:
        raise AttributeError(name)
    from synsift.mail import message

    return getattr(message, name)
