"""What one tag of HTML means for the reader, and the character references in text."""

import functools
import html
import re
from html.entities import html5

import msgspec
from msgspec.structs import replace

from synsift.common.patterns import regex
from synsift.mail.links import as_followed
from synsift.mail.styles import Look, declared, effect

_MAX_CLASSES = 16
_MAX_REMEMBERED_TAGS = 4096
_LONGEST_REMEMBERED_TAG = 400

_REFERENCE = regex(r"&(?:#\w++;?|(\w++;))", re.A)
_OFFICE_SETTINGS = regex(r"(?s)<xml>.*?(?:</xml>|\Z)")
_TEXT_IN_COMMENT = regex(r">\s*+[^\s<]")
_DISPLAY = regex(r"display\s*+:\s*+(block|inline)(?![\w-])")
_REFRESH = regex(r"""(?i)\s*+[\d.]++\s*+[;,]\s*+(?:url\s*+=\s*+)?['"]?([^'"]++)""")
_NAME = regex(r"/?[^\s/>]*+")
_ATTRIBUTE = regex(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(["']|\S*+)))?""")
_REFERENCE_IN_TEXT = regex(r"(&#?[0-9A-Za-z]{1,40}+;?)")
_LONG_NUMBER = regex(r"&#(?=[0-9]{9}|[xX]0{9})([xX]?)0*+(\d{1,8})?\d*+")

_BLOCKS = {
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "div", "dl", "dt",
    "fieldset", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li",
    "main", "nav", "ol", "option", "p", "pre", "section", "table", "textarea", "tr", "ul",
}  # fmt: skip
_GAPS = dict.fromkeys(_BLOCKS, "\n") | dict.fromkeys(("td", "th", "button", "input", "text"), " ")
_RAW_TEXT = frozenset(("style", "script", "title"))
_NO_CONTENT = _RAW_TEXT | {
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "wbr",
}  # fmt: skip
_SELDOM_SHOWN = frozenset(["template", "datalist", "dialog", "details", "video", "audio", "canvas"])
_SHOWN_AS_WRITTEN = ("xmp", "textarea", "plaintext")
LITERAL = frozenset((*_SHOWN_AS_WRITTEN, "iframe", "noembed", "noframes"))
_ENDS_FIRST = {
    **dict.fromkeys(_BLOCKS - {"br", "table", "option", "textarea"}, ("p",)),
    **dict.fromkeys(("td", "th"), ("td", "th")),
    "tr": ("tr", "td", "th"), "li": ("li", "p"), "a": ("a",), "option": ("option",),
}  # fmt: skip
_COLOUR_ATTRIBUTES = {"color": "color", "text": "color", "bgcolor": "background-color"}
_FIXED_LOOKS: dict[str, Look] = {
    "background": {"paper": None},
    "hidden": {"gone": True},
    "size": {"tiny": False},
}
_LINK_ATTRIBUTES = frozenset(("href", "src", "action", "formaction", "xlink:href"))
_LABELS = frozenset(("alt", "value", "placeholder", "srcdoc"))
_TELLING_ATTRIBUTES = {
    "style", "class", "id", "content", *_LINK_ATTRIBUTES, *_LABELS, *_COLOUR_ATTRIBUTES, *_FIXED_LOOKS,
}  # fmt: skip
_LINK_LOOK: Look = {"ink": (0, 0, 238)}


class Tag(msgspec.Struct, eq=False):
    """What one tag means. It is worked out once, since most tags recur within a page and across pages."""

    element: str  # empty in an end tag or a comment
    opens: str
    closes: str
    ends_first: tuple[str, ...]
    gap: str
    selectors: tuple[str, ...]
    look: Look
    inline: Look  # the part of the look that outranks style sheets
    link: str = ""
    css: str = ""
    is_cut_short: bool = False
    aside: str = ""  # markup that some programs show
    content: str = ""  # of a comment, title, script or style sheet
    joins_words: bool = False  # though its element is a block


class _KnownTags(dict[str, Tag]):
    def __missing__(self, source: str) -> Tag:
        tag = _read_tag(source)
        if len(source) <= _LONGEST_REMEMBERED_TAG:
            if len(self) >= _MAX_REMEMBERED_TAGS:
                self.clear()
            self[source] = tag
        return tag


tag_for = _KnownTags().__getitem__


def _read_tag(source: str) -> Tag:
    if source[0] in "!?":
        return _comment(source)
    head = _NAME.match(source)
    assert head
    if head.end() == len(source):
        return _bare_tag(source.lower())
    bare = tag_for(head[0])
    if not bare.element:
        return bare
    if bare.element in _RAW_TEXT or (bare.element in LITERAL and ">" in source):
        source, _, content = source.partition(">")
        before, end_tag, name = content.rpartition("</")
        is_closed = end_tag and name.lower().startswith(bare.element)
        content = before if is_closed else content
        if bare.element in _RAW_TEXT:
            css = content if bare.element == "style" else ""
            return replace(bare, css=css, content=content, aside="" if is_closed else content)
        if bare.element in _SHOWN_AS_WRITTEN and "style" not in source.lower():
            return replace(bare, opens="", gap=f"\n{content}\n")
        bare = replace(bare, opens="", aside=content)
    aside, display = bare.aside, ""
    link = classes = identifier = ""
    look, inline = bare.look, bare.inline
    # Backwards, since the first of two attributes of one name counts.
    for name, double, single, unquoted in reversed(_ATTRIBUTE.findall(source, head.end())):
        if unquoted in ('"', "'"):
            return replace(bare, is_cut_short=True)
        if (name := name.lower()) not in _TELLING_ATTRIBUTES:
            continue
        if "&" in (value := double or single or unquoted):
            value = attribute_value(value)
        if name in _LINK_ATTRIBUTES:
            link = as_followed(value)
            look = look | _LINK_LOOK if bare.element == "a" else look
        elif name == "style":
            inline = declared(value := value.lower())
            if bare.opens and "gone" in inline and (found := _DISPLAY.search(value)):
                display = found[1]
        elif name in _LABELS:
            if name != "value" or (bare.element == "input" and "hidden" not in source.lower()):
                aside = f"{value}\n{aside}" if aside else value.strip()
        elif name == "content":
            if (found := _REFRESH.match(value)) and "refresh" in source.lower():
                link = as_followed(found[1])
        elif name == "class":
            classes = value.lower()
        elif name == "id":
            identifier = value.lower()
        elif name in _COLOUR_ATTRIBUTES:
            look = effect(_COLOUR_ATTRIBUTES[name], value[:100].lower()) | look
        elif value or name == "hidden":
            look = look | _FIXED_LOOKS[name]
    if not (link or look or inline or classes or identifier or aside):
        return bare
    selectors = bare.selectors
    if classes or identifier:
        selectors += (*["." + word for word in classes.split()[:_MAX_CLASSES]], "#" + identifier)
    gap = "\n" if display == "block" else "" if display else bare.gap
    tag = Tag(bare.element, bare.opens, "", bare.ends_first, gap, selectors, look | inline, inline, link)
    tag.aside, tag.joins_words = aside, bool(bare.gap and not gap)
    return tag


def _comment(source: str) -> Tag:
    content = source[3:].removesuffix("--") if source.startswith("!--") else ""
    if not content:
        return tag_for("/")
    aside = ""
    if content[:3].lower() == "[if":  # Outlook shows it. Most hold layout alone.
        if _TEXT_IN_COMMENT.search(markup := _OFFICE_SETTINGS.sub("", content)):
            aside = markup.partition(">")[2]
    elif not source.endswith(("--", "--!")):
        aside = content
    return Tag("", "", "", (), "", (), {}, {}, aside=aside, content=content)


def attribute_value(value: str) -> str:
    """Unlike text, it keeps "&copy=1" as it is (HTML 13.2.5.73)."""
    if value.count("&") == value.count("&amp;"):
        return value.replace("&amp;", "&")
    if ";" not in value and "&#" not in value:
        return value
    return _REFERENCE.sub(
        lambda found: html5.get(found[1], found[0]) if found[1] else _unescaped(found[0]), value
    )


def _bare_tag(name: str) -> Tag:
    if name[0] == "/":
        closes = "" if name in ("/body", "/html") else name[1:]
        return Tag("", "", closes, (), _GAPS.get(closes, ""), (), {}, {})
    opens = "" if name in _NO_CONTENT else name
    look: Look = {"gone": True} if name in _SELDOM_SHOWN else {}
    return Tag(name, opens, "", _ENDS_FIRST.get(name, ()), _GAPS.get(name, ""), (name,), look, {})


def flowed(text: str) -> str:
    if "&" in text:
        text = _unescaped(text)
    return "\n".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text.strip()


def _unescaped(text: str) -> str:
    text = text.replace("&nbsp;", " ")
    if "#" in text:  # int() refuses thousands of digits, and browsers skip leading zeros
        text = _LONG_NUMBER.sub(r"&#\1\2", text)
    pieces = _REFERENCE_IN_TEXT.split(text)
    pieces[1::2] = map(_referred_to, pieces[1::2])
    return "".join(pieces)


_referred_to = functools.lru_cache(1024)(html.unescape)
