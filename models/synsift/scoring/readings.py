"""Other ways to read a message, which may count against it and never for it."""

from dataclasses import replace

from synsift.common.patterns import regex
from synsift.mail import Message

_PASSAGE_CHARACTERS = 600
_STRIDE = 250
_SHORTEST_PASSAGE = 100
_LONGEST_PREVIEW = 300
_QUOTED_LINE = regex(r"(?m)^>.*\n?")


def hides_much(message: Message) -> bool:
    """More than a preview line and the captions of its pictures."""
    return 2 * len(message.hidden) > len(message.text)


def unhidden(message: Message) -> Message:
    """As if the text that seems hidden were shown. The longer text opens it."""
    texts = sorted((message.text, message.hidden), key=len, reverse=True)
    return replace(message, text="\n".join(texts), links=message.links + message.hidden_links)


def passages(message: Message) -> list[Message]:
    """Overlapping stretches of what it says, shown or not, each as if it were all the text.

    What it quotes is not its own, and a preview line is no passage.
    """
    texts = [(_QUOTED_LINE.sub("", message.text), message.links)]
    if len(message.hidden) > _LONGEST_PREVIEW:
        texts.append((message.hidden, message.hidden_links))
    return [
        Message(b"", message.subject, "", text[start : start + _PASSAGE_CHARACTERS], links, message.traits)
        for text, links in texts
        for start in range(0, len(text) - _SHORTEST_PASSAGE, _STRIDE)
    ]
