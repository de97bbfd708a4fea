"""What a page of HTML shows: its visible text, what seems hidden, and where its links and pictures point.

The page is cut into tags and text by one linear scan, and no tree is built. HTML5's tree building
copies unclosed elements, which lets 12 KB of mail take hundreds of megabytes. Nesting is followed only
in a page whose styles could hide something.
"""

import re
from collections import defaultdict
from itertools import compress, count, islice, pairwise
from operator import attrgetter
from typing import Final

import msgspec

from synsift.common.patterns import regex
from synsift.mail.elements import LITERAL, Tag, attribute_value, flowed, tag_for
from synsift.mail.links import as_followed, links_in, with_links_unwrapped
from synsift.mail.styles import PLAIN, Appearance, StyleSheet, inside, may_hide

MAX_TAGS: Final = 20_000
MAX_ANCHORS: Final = 100
_MAX_ASIDE_DEPTH = 2
_LONGEST_WORD = 30
_LITTLE_TEXT = 300
_SHORTEST_CAPTION = 60

# A comment, a style sheet, a script and a title each count as one tag, with their content.
_ANY_TAG = (
    r"<(/[^>]*+|[a-ru-zA-RU-Z]{0}"
    r"|(?=.[tTcCiI])(?i:style(?![^\s/>]).*?(?:</style|\Z)|script(?![^\s/>]).*?(?:</script|\Z)"
    r"|title(?![^\s/>]).*?(?:</title|\Z))[^>]*+"
    r"|[stST]{0}|!(?=--)(?:.*?--!?(?=>)|.*)|[!?][^>]*+)>?"
)
# The first is twice as fast, and right unless a quoted value holds ">", which leaves that quote open.
_SIMPLE_TAG = regex(_ANY_TAG.format(r"[^>]*+"), re.S | re.A)
_QUOTING_TAG = _ANY_TAG.format(r"""[^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+')?[^>=]*+)*+""")
_TAG = regex(_QUOTING_TAG, re.S | re.A)
# Inside these rare elements "<" starts no tag or comment, so they too count as one tag.
_LITERAL_TAG = regex(
    "<("
    + "".join(rf"(?i:{name}(?![^\s/>]).*?(?:</{name}|\Z))[^>]*+|" for name in sorted(LITERAL))
    + _QUOTING_TAG[2:],
    re.S | re.A,
)
_XML_ONLY = regex(r"(?i)<(?:title|style|script)\b[^<>]{0,200}/>|<!\[CDATA\[|\]\]>")
_BLOCK_IN_THE_REST = regex(r"(?i)<(?=/?(?:p|br|div|t[dr]|li|h\d)\b)")
_LINK_IN_THE_REST = regex(r"""(?i)href\s*+=\s*+["']?([^\s"'<>]++)""")
_GENERATED_TEXT = regex(r"""content\s*+:\s*+["']([^"'\\]{2,}+)""")
_WORD_PART = regex(r"[^\s&;]++")
# Inside these, programs disagree on what is a comment, a title or a script, and on what ends it.
_DOUBTFUL = {
    "svg": regex(r"</?[A-Za-z]"),
    "math": regex(r"</?[A-Za-z]"),
    "noscript": regex(r"(?i)</noscript"),
    "select": regex(r"(?i)</select"),
}


class Page(msgspec.Struct):
    text: str
    veiled: str  # what its styles seem to hide
    asides: str  # what only some programs show, such as pictures' labels and comments for Outlook
    links: list[str]
    hidden_links: list[str]
    anchors: list[tuple[str, str]]  # a link, and the text that it is shown as
    elements: set[str]


_aside, _css, _element, _gap, _is_cut_short, _joins_words, _link, _look, _selectors = map(
    attrgetter, ("aside", "css", "element", "gap", "is_cut_short", "joins_words", "link", "look", "selectors")
)


def read_html(source: str, runs_scripts: bool = False, depth: int = 0) -> Page:
    """`runs_scripts` is for a file that a browser opens, where a script may lead the reader on."""
    pieces, tags, distinct = _cut(source, _SIMPLE_TAG)
    if any(map(_is_cut_short, distinct)):
        pieces, tags, distinct = _cut(source, _TAG)
    elements = set(map(_element, distinct))
    if "svg" in elements or not LITERAL.isdisjoint(elements):
        pieces, tags, distinct = _cut(
            _XML_ONLY.sub("", source) if "svg" in elements else source, _LITERAL_TAG
        )
        elements = set(map(_element, distinct))
    more_links = []
    if len(tags) == MAX_TAGS:
        more_links = [
            as_followed(attribute_value(link)) for link in _LINK_IN_THE_REST.findall(pieces[-1])[:MAX_TAGS]
        ]
        pieces[-1] = re.sub(r"<[^<>]*+>", "", _BLOCK_IN_THE_REST.sub("\n<", pieces[-1]))
    if runs_scripts:
        scripts = "\n".join([tag.content for tag in distinct if tag.element == "script"])
        more_links += map(as_followed, links_in(scripts.replace("\\/", "/"))[:MAX_TAGS])
    asides: list[str] = []
    for element in sorted(elements.intersection(_DOUBTFUL)):
        endings = (
            _DOUBTFUL[element].search(tag.content) for tag in distinct if tag.content and not tag.aside
        )
        asides += [ending.string[ending.start() :] for ending in endings if ending]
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
        flowed("".join(pieces)),
        veiled and flowed(veiled),
        "",
        [*filter(None, map(_link, on_show)), *more_links],
        [] if on_show is distinct else [tag.link for tag in filter(_link, distinct) if tag not in on_show],
        _anchors(tags, distinct, pieces, on_show) if "a" in elements else [],
        elements,
    )
    # Among a newsletter's text, the names of its pictures are noise that resembles spam.
    shortest = _SHORTEST_CAPTION if len(page.text) > _LITTLE_TEXT else 0
    asides += [
        tag.aside
        for tag in filter(_aside, distinct)
        if tag.element not in ("img", "area") or len(tag.aside) >= shortest
    ]
    if markup := "\n".join(dict.fromkeys(asides)):
        if "<" in markup and depth < _MAX_ASIDE_DEPTH:
            inner = read_html(markup.replace("<!--", ""), runs_scripts, depth + 1)
            page.asides = "\n".join(filter(None, (inner.text, inner.veiled, inner.asides)))
            page.hidden_links += inner.links + inner.hidden_links
        else:
            page.asides = flowed(markup)
    return page


def _cut(source: str, pattern: re.Pattern[str]) -> tuple[list[str], list[Tag], dict[Tag, None]]:
    pieces = pattern.split(source, MAX_TAGS)
    tags = list(map(tag_for, pieces[1::2]))
    return pieces, tags, dict.fromkeys(tags)


def _anchors(
    tags: list[Tag], distinct: dict[Tag, None], pieces: list[str], on_show: dict[Tag, None]
) -> list[tuple[str, str]]:
    """`pieces` holds what shows of the first text, then of each tag and the text after it."""
    bounding = {tag for tag in distinct if tag.opens == "a" or tag.closes == "a"}
    bounds = [*compress(count(), map(bounding.__contains__, tags)), len(tags)]
    spans = (span for span in pairwise(bounds) if tags[span[0]].link and tags[span[0]] in on_show)
    return [
        (tags[start].link, with_links_unwrapped(flowed("".join(pieces[2 * start + 2 : 2 * stop + 1]))))
        for start, stop in islice(spans, MAX_ANCHORS)
    ]


def _walk(
    tags: list[Tag], distinct: dict[Tag, None], whole: list[str], sheet: StyleSheet | None
) -> tuple[list[str], str, dict[Tag, None]]:
    """What can be seen of the pieces in `whole`, the text that cannot, and the tags of links on show."""
    settings = {tag: frozenset(tag.look.items()) for tag in filter(_look, distinct)}
    if sheet:
        for tag in distinct:
            if given := sheet.look_of(tag.selectors):
                settings[tag] = frozenset((tag.look | given | tag.inline).items())
    appearance = inside(PLAIN, frozenset(sheet.look_of(("html", "body")).items() if sheet else ()))
    shown = whole.copy()
    hidden: list[int] = []  # places in `whole`
    if not appearance.readable:
        shown[0], hidden = "", [0]
    on_show: dict[Tag, None] = {}
    # For each open element: the depths of its name, what is outside it, and its tag.
    stack: list[tuple[list[int], Appearance, Tag]] = []
    depths: defaultdict[str, list[int]] = defaultdict(list)
    tables = depths["table"]

    def closed(depth: int, outside: Appearance) -> Appearance:
        if not tables or depth >= tables[-1]:  # an end tag cannot reach out of a table
            while len(stack) > depth:
                open_at, outside, _ = stack.pop()
                open_at.pop()
        return outside

    def is_in_inner_list(depth: int) -> bool:
        return max(depths["ul"][-1:] + depths["ol"][-1:], default=-1) > depth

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
                if (open_at := depths[name]) and not (name == "li" and is_in_inner_list(open_at[-1])):
                    appearance = closed(open_at[-1], appearance)
            inner = inside(appearance, look) if (look := settings.get(tag)) else appearance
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
