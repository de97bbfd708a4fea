"""Other ways to read a message, which may count against it and never for it, and whose words they are.

The worst passage counts only if it is spam-like by itself and could make the verdict spam. It has half its
effect with 150 taught ham, and nearly all with thousands.
"""

from dataclasses import replace

from synsift.common.patterns import regex
from synsift.mail import Message
from synsift.mail.tags import FORWARD

_PASSAGE_CHARACTERS = 600
_STRIDE = 250
_SHORTEST_PASSAGE = 100
_LONGEST_PREVIEW = 300
_QUOTED_LINE = regex(r"(?m)^>.*\n?")
# A forward names its author in a line like a header, in the forwarder's language.
_AUTHOR_LINE = regex(r"(?m)^[>* ]{0,9}+\w[\w *]{1,20}[:：].{0,200}@")


def hides_much(message: Message) -> bool:
    """More than a preview line and the captions of its pictures."""
    return 2 * len(message.hidden) > len(message.text)


def unhidden(message: Message) -> Message:
    """As if the text that seems hidden were shown. The longer text opens it."""
    texts = sorted((message.text, message.hidden), key=len, reverse=True)
    return replace(message, text="\n".join(texts), links=message.links + message.hidden_links)


def passes_on(message: Message) -> bool:
    """Whether it openly carries someone else's message: attached, forwarded inline, or much of it quoted."""
    text = message.text
    return (
        "type:message/rfc822" in message.traits
        or bool(FORWARD.match(message.subject) and _AUTHOR_LINE.search(text))
        or len(_QUOTED_LINE.sub("", text)) < 0.75 * len(text)
    )


def passages(message: Message) -> list[Message]:
    """Overlapping stretches of what it says, shown or not, each as if it were all the text.

    What it quotes is not its own, and a preview line is no passage. The first has no text at all, since
    padding may drown a few words beside a subject, a link or a picture.
    """
    texts = [(_QUOTED_LINE.sub("", message.text), message.links)]
    if len(message.hidden) > _LONGEST_PREVIEW:
        texts.append((message.hidden, message.hidden_links))
    cuts = [
        (text[start : start + _PASSAGE_CHARACTERS], links)
        for text, links in texts
        for start in range(0, len(text) - _SHORTEST_PASSAGE, _STRIDE)
    ]
    return [
        Message(b"", message.subject, "", text, links, message.traits)
        for text, links in [("", message.links), *cuts]
    ]
