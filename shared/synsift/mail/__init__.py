"""Mail as bytes: finding it, reading it as its reader would, and marking it with a verdict."""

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
