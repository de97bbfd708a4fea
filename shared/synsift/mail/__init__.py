"""Mail as bytes: finding it, reading it as its reader would, and marking it with a verdict."""

from synsift.mail.message import Message, parse

__all__ = ["Message", "parse"]
