"""Other ways to read a message, which may count against it and never for it."""

from dataclasses import replace

from synsift.mail import Message


def unhidden(message: Message) -> Message:
    """As if the text that seems hidden were shown. The longer text opens it, so a preview line does not."""
    texts = sorted((message.text, message.hidden), key=len, reverse=True)
    return replace(message, text="\n".join(texts), hidden="")
