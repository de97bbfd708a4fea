"""What a page of HTML shows: its visible text, what seems hidden, and where its links and pictures point.

The page is cut into tags and text by one linear scan, and no tree is built. HTML5's tree building
copies unclosed elements, which lets 12 KB of mail take hundreds of megabytes. Nesting is followed only
in a page whose styles could hide something.
"""

import functools
import html
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from html.entities import html5
from itertools import compress, count, islice, pairwise
from operator import attrgetter
from typing import Final

from synsift.mail.links import as_followed, links_in, with_links_unwrapped
from synsift.mail.styles import PLAIN, Appearance, Look, StyleSheet, declared, effect, inside, may_hide

MAX_TAGS: Final = 20_000
MAX_ANCHORS: Final = 100
_MAX_CLASSES = 16
_MAX_ASIDE_DEPTH = 2
_LONGEST_WORD = 30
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
_QUOTING_TAG = _ANY_TAG.format(r"""[^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+')?[^>=]*+)*+""")
_TAG = re.compile(_QUOTING_TAG, re.S | re.A)
# Inside these rare elements "<" starts no tag or comment, so they too count as one tag.
_SHOWN_AS_WRITTEN = ("xmp", "textarea", "plaintext")
_LITERAL = frozenset((*_SHOWN_AS_WRITTEN, "iframe", "noembed", "noframes"))
_LITERAL_TAG = re.compile(
    "<("
    + "".join(rf"(?i:{name}(?![^\s/>]).*?(?:</{name}|\Z))[^>]*+|" for name in sorted(_LITERAL))
    + _QUOTING_TAG[2:],
    re.S | re.A,
)
_XML_ONLY = re.compile(r"(?i)<(?:title|style|script)\b[^<>]{0,200}/>|<!\[CDATA\[|\]\]>")
_BLOCK_IN_THE_REST = re.compile(r"(?i)<(?=/?(?:p|br|div|t[dr]|li|h\d)\b)")
_LINK_IN_THE_REST = re.compile(r"""(?i)href\s*+=\s*+["']?([^\s"'<>]++)""")
_REFERENCE = re.compile(r"&(?:#\w++;?|(\w++;))", re.A)
_TEXT_IN_COMMENT = re.compile(r">\s*+[^\s<]")
_GENERATED_TEXT = re.compile(r"""content\s*+:\s*+["']([^"'\\]{2,}+)""")
_DISPLAY = re.compile(r"display\s*+:\s*+(block|inline)(?![\w-])")
_REFRESH = re.compile(r"""(?i)\s*+[\d.]++\s*+[;,]\s*+(?:url\s*+=\s*+)?['"]?([^'"]++)""")
_WORD_PART = re.compile(r"[^\s&;]++")
_NAME = re.compile(r"/?[^\s/>]*+")
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(["']|\S*+)))?""")
_REFERENCE_IN_TEXT = re.compile(r"(&#?[0-9A-Za-z]{1,40}+;?)")
_LONG_NUMBER = re.compile(r"&#(?=[0-9]{9}|[xX]0{9})([xX]?)0*+(\d{1,8})?\d*+")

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
# Where one of these is, programs disagree on what is a comment, a title or a script.
_DOUBTFUL = frozenset(("svg", "math", "noscript", "select"))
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


@dataclass(slots=True)
class Page:
    text: str
    veiled: str  # what its styles seem to hide
    asides: str  # what only some programs show, such as pictures' labels and comments for Outlook
    links: list[str]
    hidden_links: list[str]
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
    aside: str = ""  # markup that some programs show
    content: str = ""  # of a comment, title, script or style sheet
    joins_words: bool = False  # though its element is a block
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
_aside, _bounds_anchor, _css, _element, _gap, _is_cut_short, _joins_words, _link, _look, _selectors = map(
    attrgetter,
    ("aside", "bounds_anchor", "css", "element", "gap", "is_cut_short", "joins_words", "link", "look",
     "selectors"),
)  # fmt: skip


def read_html(source: str, runs_scripts: bool = False, depth: int = 0) -> Page:
    """`runs_scripts` is for a file that a browser opens, where a script may lead the reader on."""
    pieces, tags, distinct = _cut(source, _SIMPLE_TAG)
    if any(map(_is_cut_short, distinct)):
        pieces, tags, distinct = _cut(source, _TAG)
    elements = set(map(_element, distinct))
    if "svg" in elements or not _LITERAL.isdisjoint(elements):
        pieces, tags, distinct = _cut(
            _XML_ONLY.sub("", source) if "svg" in elements else source, _LITERAL_TAG
        )
        elements = set(map(_element, distinct))
    more_links = []
    if len(tags) == MAX_TAGS:
        more_links = [
            as_followed(_attribute(link)) for link in _LINK_IN_THE_REST.findall(pieces[-1])[:MAX_TAGS]
        ]
        pieces[-1] = re.sub(r"<[^<>]*+>", "", _BLOCK_IN_THE_REST.sub("\n<", pieces[-1]))
    if runs_scripts:
        scripts = "\n".join([tag.content for tag in distinct if tag.element == "script"])
        more_links += map(as_followed, links_in(scripts.replace("\\/", "/"))[:MAX_TAGS])
    asides = list(filter(None, map(_aside, distinct)))
    if not _DOUBTFUL.isdisjoint(elements):
        asides += [tag.content for tag in distinct if "<" in tag.content and not tag.aside]
    looks = list(filter(None, map(_look, distinct)))
    sheet = None
    if "style" in elements and (css := "".join(map(_css, distinct))):
        sheet = StyleSheet(css, {"html", "body"}.union(*map(_selectors, distinct)))
        looks += sheet.looks()
        asides += _GENERATED_TEXT.findall(css)
    pieces[1::2] = map(_gap, tags)
    veiled, on_show = "", distinct
    if looks and (may_hide(looks) or any(map(_joins_words, distinct))):
        pieces, veiled, on_show = _walk(tags, distinct, pieces, sheet or None)
    page = Page(
        _flowed("".join(pieces)),
        veiled and _flowed(veiled),
        "",
        [*filter(None, map(_link, on_show)), *more_links],
        [] if on_show is distinct else [tag.link for tag in filter(_link, distinct) if tag not in on_show],
        _anchors(tags, pieces, on_show) if "a" in elements else [],
        elements,
    )
    if markup := "\n".join(dict.fromkeys(asides)):
        if "<" in markup and depth < _MAX_ASIDE_DEPTH:
            inner = read_html(markup.replace("<!--", ""), runs_scripts, depth + 1)
            page.asides = "\n".join(filter(None, (inner.text, inner.veiled, inner.asides)))
            page.hidden_links += inner.links + inner.hidden_links
        else:
            page.asides = _flowed(markup)
    return page


def _cut(source: str, pattern: re.Pattern[str]) -> tuple[list[str], list[_Tag], dict[_Tag, None]]:
    pieces = pattern.split(source, MAX_TAGS)
    tags = list(map(_tag_for, pieces[1::2]))
    return pieces, tags, dict.fromkeys(tags)


def _anchors(tags: list[_Tag], pieces: list[str], on_show: dict[_Tag, None]) -> list[tuple[str, str]]:
    """`pieces` holds what shows of the first text, then of each tag and the text after it."""
    bounds = [*compress(count(), map(_bounds_anchor, tags)), len(tags)]
    spans = (span for span in pairwise(bounds) if tags[span[0]].link and tags[span[0]] in on_show)
    return [
        (tags[start].link, with_links_unwrapped(_flowed("".join(pieces[2 * start + 2 : 2 * stop + 1]))))
        for start, stop in islice(spans, MAX_ANCHORS)
    ]


def _read_tag(source: str) -> _Tag:
    if source[0] in "!?":
        return _comment(source)
    head = _NAME.match(source)
    assert head
    if head.end() == len(source):
        return _bare_tag(source.lower())
    bare = _tag_for(head[0])
    if not bare.element:
        return bare
    if bare.element in _RAW_TEXT or (bare.element in _LITERAL and ">" in source):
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
            value = _attribute(value)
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
    tag = _Tag(bare.element, bare.opens, "", bare.ends_first, gap, selectors, look | inline, inline, link)
    tag.aside, tag.joins_words = aside, bool(bare.gap and not gap)
    return tag


def _comment(source: str) -> _Tag:
    content = source[3:].removesuffix("--") if source.startswith("!--") else ""
    if not content:
        return _tag_for("/")
    aside = ""
    if content[:3].lower() == "[if":  # Outlook shows it. Most hold layout alone.
        if _TEXT_IN_COMMENT.search(content) and "<xml>" not in content[:100]:
            aside = content.partition(">")[2]
    elif not source.endswith(("--", "--!")):
        aside = content
    return _Tag("", "", "", (), "", (), {}, {}, aside=aside, content=content)


def _attribute(value: str) -> str:
    """Unlike text, it keeps "&copy=1" as it is (HTML 13.2.5.73)."""
    if value.count("&") == value.count("&amp;"):
        return value.replace("&amp;", "&")
    if ";" not in value and "&#" not in value:
        return value
    return _REFERENCE.sub(
        lambda found: html5.get(found[1], found[0]) if found[1] else _unescaped(found[0]), value
    )


def _bare_tag(name: str) -> _Tag:
    if name[0] == "/":
        closes = "" if name in ("/body", "/html") else name[1:]
        return _Tag("", "", closes, (), _GAPS.get(closes, ""), (), {}, {})
    opens = "" if name in _NO_CONTENT else name
    look: Look = {"gone": True} if name in _SELDOM_SHOWN else {}
    return _Tag(name, opens, "", _ENDS_FIRST.get(name, ()), _GAPS.get(name, ""), (name,), look, {})


def _flowed(text: str) -> str:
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


def _walk(
    tags: list[_Tag], distinct: dict[_Tag, None], whole: list[str], sheet: StyleSheet | None
) -> tuple[list[str], str, dict[_Tag, None]]:
    """What can be seen of the pieces in `whole`, the text that cannot, and the tags of links on show."""
    looks = {tag: tag.look | sheet.look_of(tag.selectors) | tag.inline for tag in distinct} if sheet else {}
    settings = {tag: frozenset(looks.get(tag, tag.look).items()) for tag in distinct}
    appearance = inside(PLAIN, frozenset(sheet.look_of(("html", "body")).items() if sheet else ()))
    shown = whole.copy()
    hidden: list[int] = []  # places in `whole`
    if not appearance.readable:
        shown[0], hidden = "", [0]
    on_show: dict[_Tag, None] = {}
    # For each open element: the depths of its name, what is outside it, and its tag.
    stack: list[tuple[list[int], Appearance, _Tag]] = []
    depths: defaultdict[str, list[int]] = defaultdict(list)
    tables = depths["table"]

    def closed(depth: int, outside: Appearance) -> Appearance:
        if not tables or depth >= tables[-1]:  # an end tag cannot reach out of a table
            while len(stack) > depth:
                open_at, outside, _ = stack.pop()
                open_at.pop()
        return outside

    at = 0  # the place of the text after the tag
    for tag in tags:
        at += 2
        if tag.closes:
            if appearance.removed:
                shown[at - 1] = ""
            if open_at := depths[tag.closes]:
                if stack[-1][0] is open_at:
                    open_at.pop()
                    _, appearance, opener = stack.pop()
                    if opener.joins_words:
                        shown[at - 1] = whole[at - 1] = ""
                else:
                    appearance = closed(open_at[-1], appearance)
        else:
            for name in tag.ends_first:
                if open_at := depths[name]:
                    appearance = closed(open_at[-1], appearance)
            inner = inside(appearance, look) if (look := settings[tag]) else appearance
            if inner.removed:
                shown[at - 1] = ""
            elif tag.link:
                on_show[tag] = None
            if tag.opens:
                open_at = depths[tag.opens]
                open_at.append(len(stack))
                stack.append((open_at, appearance, tag))
                appearance = inner
        if not appearance.readable and (text := whole[at]):
            if not text.isspace():
                hidden.append(at)
            # Text in the paper's colour leaves a gap, and senders use it for one.
            shown[at] = "" if appearance.removed or appearance.tiny else " "
    return shown, _veiled_text(whole, hidden) if hidden else "", on_show


def _veiled_text(whole: list[str], places: list[int]) -> str:
    """The texts at these places as they would read if shown, so with the rest of any word that they split."""
    pieces: list[str] = []
    for before, after in pairwise([-1, *places, len(whole)]):
        between = "".join(whole[before + 1 : after])
        if between and not between.isspace():
            ending = _WORD_PART.match(between, 0, _LONGEST_WORD) if before >= 0 else None
            opening = _WORD_PART.match(between[: -_LONGEST_WORD - 1 : -1]) if after < len(whole) else None
            if not (ending and opening and ending[0] == between):
                between = f"{ending[0] if ending else ''}\n{opening[0][::-1] if opening else ''}"
        pieces += between, whole[after] if after < len(whole) else ""
    return "".join(pieces)
