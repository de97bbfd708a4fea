"""What a page of HTML shows: its visible text, and where its links and pictures point.

The page is cut into tags and text by one linear scan, and no tree is built. HTML5's tree building
copies unclosed elements, which lets 12 KB of mail take hundreds of megabytes. Nesting is followed only
in a page whose styles could hide something.
"""

import html
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import compress, count, islice, pairwise
from operator import attrgetter
from typing import Final

from synsift.mail.styles import Appearance, Look, StyleSheet, declared, effect, inside, may_hide

MAX_TAGS: Final = 20_000
MAX_ANCHORS: Final = 100
_MAX_CLASSES = 16
_MAX_REMEMBERED_TAGS = 4096
_LONGEST_REMEMBERED_TAG = 400

# A comment, a style sheet, a script and a title each count as one tag, with their content.
_ANY_TAG = (
    r"<(/[^>]*+|[a-ru-zA-RU-Z]{0}"
    r"|(?=.[tTcCiI])(?i:style(?![^\s/>]).*?(?:</style|\Z)|script(?![^\s/>]).*?(?:</script|\Z)"
    r"|title(?![^\s/>]).*?(?:</title|\Z))[^>]*+"
    r"|[stST]{0}|!(?=--)(?:.*?--!?(?=>)|.*)|[!?][^>]*+)>?"
)
# The first is twice as fast, and right unless a quoted value holds ">", which leaves that quote open.
_SIMPLE_TAG = re.compile(_ANY_TAG.format(r"[^>]*+"), re.S | re.A)
_TAG = re.compile(_ANY_TAG.format(r"""[^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+')?[^>=]*+)*+"""), re.S | re.A)
_NAME = re.compile(r"/?[^\s/>]*+")
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(["']|\S*+)))?""")
_LONG_NUMBER = re.compile(r"&#(?=\d{9})0*+(\d{1,8})?\d*+")

_BLOCKS = {
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "div", "dl", "dt",
    "fieldset", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li",
    "main", "nav", "ol", "option", "p", "pre", "section", "table", "textarea", "tr", "ul",
}  # fmt: skip
_GAPS = dict.fromkeys(_BLOCKS, "\n") | dict.fromkeys(("td", "th", "button", "input"), " ")
_RAW_TEXT = frozenset(("style", "script", "title"))
_NO_CONTENT = _RAW_TEXT | {
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "wbr",
}  # fmt: skip
_NEVER_SHOWN = frozenset(["template", "noembed", "noframes", "iframe", "datalist", "dialog"])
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
_TELLING_ATTRIBUTES = {"href", "src", "action", "style", "class", "id", *_COLOUR_ATTRIBUTES, *_FIXED_LOOKS}
_LINK_LOOK: Look = {"ink": (0, 0, 238)}


@dataclass(slots=True)
class Page:
    text: str
    hidden: str
    links: list[str]
    anchors: list[tuple[str, str]]  # a link, and the text that it is shown as
    elements: set[str]


@dataclass(slots=True, eq=False)
class _Tag:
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
    bounds_anchor: bool = field(init=False)

    def __post_init__(self) -> None:
        self.bounds_anchor = "a" in (self.opens, self.closes)


class _KnownTags(dict[str, _Tag]):
    def __missing__(self, source: str) -> _Tag:
        tag = _read_tag(source)
        if len(source) <= _LONGEST_REMEMBERED_TAG:
            if len(self) >= _MAX_REMEMBERED_TAGS:
                self.clear()
            self[source] = tag
        return tag


_tag_for = _KnownTags().__getitem__
_bounds_anchor, _css, _element, _gap, _is_cut_short, _link, _look, _selectors = map(
    attrgetter, ("bounds_anchor", "css", "element", "gap", "is_cut_short", "link", "look", "selectors")
)


def read_html(source: str) -> Page:
    for pattern in _SIMPLE_TAG, _TAG:
        pieces = pattern.split(source, MAX_TAGS)
        tags = list(map(_tag_for, pieces[1::2]))
        distinct = dict.fromkeys(tags)
        if not any(map(_is_cut_short, distinct)):
            break
    if len(tags) == MAX_TAGS:
        pieces[-1] = re.sub(r"<[^<>]*+>", "", pieces[-1])
    elements = set(map(_element, distinct))
    looks = list(filter(None, map(_look, distinct)))
    sheet = None
    if "style" in elements and (css := "".join(map(_css, distinct))):
        sheet = StyleSheet(css, {"html", "body"}.union(*map(_selectors, distinct)))
        looks += sheet.looks()
    hidden = ""
    if looks and may_hide(looks):
        pieces, hidden, distinct = _walk(tags, pieces[::2], sheet or None)
    else:
        pieces[1::2] = map(_gap, tags)
    links = list(filter(None, map(_link, distinct)))
    anchors = _anchors(tags, pieces, distinct) if "a" in elements else []
    return Page(_flowed("".join(pieces)), hidden and _flowed(hidden), links, anchors, elements)


def _anchors(tags: list[_Tag], pieces: list[str], on_show: dict[_Tag, None]) -> list[tuple[str, str]]:
    """`pieces` holds what shows of the first text, then of each tag and the text after it."""
    bounds = [*compress(count(), map(_bounds_anchor, tags)), len(tags)]
    spans = (span for span in pairwise(bounds) if tags[span[0]].link and tags[span[0]] in on_show)
    return [
        (tags[start].link, _flowed("".join(pieces[2 * start + 2 : 2 * stop + 1])))
        for start, stop in islice(spans, MAX_ANCHORS)
    ]


def _read_tag(source: str) -> _Tag:
    if source[0] in "!?":
        return _tag_for("/")
    head = _NAME.match(source)
    assert head
    if head.end() == len(source):
        return _bare_tag(source.lower())
    bare = _tag_for(head[0])
    if bare.element == "style":
        return replace(bare, css=source.partition(">")[2].rpartition("<")[0]) if "{" in source else bare
    if not bare.element or bare.element in _RAW_TEXT:
        return bare
    link = classes = identifier = ""
    look, inline = bare.look, bare.inline
    # Backwards, since the first of two attributes of one name counts.
    for name, double, single, unquoted in reversed(_ATTRIBUTE.findall(source, head.end())):
        if unquoted in ('"', "'"):
            return replace(bare, is_cut_short=True)
        if (name := name.lower()) not in _TELLING_ATTRIBUTES:
            continue
        if "&" in (value := double or single or unquoted) and ";" in value:
            value = _unescaped(value)
        if name in ("href", "src", "action"):
            link = value.replace("\r", "")  # a wrapped link is the same on the wire as in a mailbox
            look = look | _LINK_LOOK if bare.element == "a" else look
        elif name == "style":
            inline = declared(value.lower())
        elif name == "class":
            classes = value.lower()
        elif name == "id":
            identifier = value.lower()
        elif name in _COLOUR_ATTRIBUTES:
            look = effect(_COLOUR_ATTRIBUTES[name], value[:100].lower()) | look
        elif value or name == "hidden":
            look = look | _FIXED_LOOKS[name]
    if not (link or look or inline or classes or identifier):
        return bare
    selectors = bare.selectors
    if classes or identifier:
        selectors += ("#" + identifier, *["." + word for word in classes.split()[:_MAX_CLASSES]])
    return _Tag(
        bare.element, bare.opens, "", bare.ends_first, bare.gap, selectors, look | inline, inline, link
    )


def _bare_tag(name: str) -> _Tag:
    if name[0] == "/":
        closes = "" if name in ("/body", "/html") else name[1:]
        return _Tag("", "", closes, (), _GAPS.get(closes, ""), (), {}, {})
    opens = "" if name in _NO_CONTENT else name
    look: Look = {"gone": True} if name in _NEVER_SHOWN else {}
    return _Tag(name, opens, "", _ENDS_FIRST.get(name, ()), _GAPS.get(name, ""), (name,), look, {})


def _flowed(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, (_unescaped(text) if "&" in text else text).split("\n"))))


def _unescaped(text: str) -> str:
    text = text.replace("&nbsp;", " ")
    if "#" in text:  # int() refuses thousands of digits, and browsers skip leading zeros
        text = _LONG_NUMBER.sub(r"&#\1", text)
    return html.unescape(text)


def _walk(
    tags: list[_Tag], texts: list[str], sheet: StyleSheet | None
) -> tuple[list[str], str, dict[_Tag, None]]:
    """The text that can be seen, the text that cannot, and the links and pictures that are on show."""
    appearance = inside(Appearance(), sheet.look_of(("html", "body"))) if sheet else Appearance()
    shown, hidden = [texts[0] if appearance.readable else ""], []
    on_show: dict[_Tag, None] = {}
    stack: list[
        tuple[list[int], Appearance]
    ] = []  # for each open element, its name's depths and what is outside it
    depths: defaultdict[str, list[int]] = defaultdict(list)
    tables = depths["table"]
    known: dict[tuple[_Tag, Appearance], Appearance] = {}

    def closed(depth: int) -> Appearance:
        outside = appearance
        if not tables or depth >= tables[-1]:  # an end tag cannot reach out of a table
            while len(stack) > depth:
                open_at, outside = stack.pop()
                open_at.pop()
        return outside

    for tag, text in zip(tags, islice(texts, 1, None), strict=True):
        if tag.closes:
            shown.append("" if appearance.removed else tag.gap)
            if open_at := depths[tag.closes]:
                if open_at[-1] == len(stack) - 1:
                    open_at.pop()
                    appearance = stack.pop()[1]
                else:
                    appearance = closed(open_at[-1])
        else:
            for name in tag.ends_first:
                if open_at := depths[name]:
                    appearance = closed(open_at[-1])
            inner = appearance
            if tag.look or sheet:
                if (key := (tag, appearance)) not in known:
                    look = tag.look | sheet.look_of(tag.selectors) | tag.inline if sheet else tag.look
                    known[key] = inside(appearance, look) if look else appearance
                inner = known[key]
            shown.append("" if inner.removed else tag.gap)
            if tag.link and not inner.removed:
                on_show[tag] = None
            if tag.opens:
                open_at = depths[tag.opens]
                open_at.append(len(stack))
                stack.append((open_at, appearance))
                appearance = inner
        if appearance.readable or not text:
            shown.append(text)
        else:
            hidden.append(text)
            # Text in the paper's colour leaves a gap, and senders use it for one.
            shown.append("" if appearance.removed or appearance.tiny else " ")
    return shown, "".join(hidden), on_show
