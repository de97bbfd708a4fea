"""What a page of HTML shows: its visible text, and where its links and pictures point.

The page is cut into tags and text by one linear scan, and no tree is built. HTML5's tree building
copies unclosed elements, which lets 12 KB of mail take hundreds of megabytes.
"""

import re
from collections import defaultdict
from itertools import repeat
from typing import Final, NamedTuple

from synsift.mail.styles import Appearance, Look, StyleSheet, inside, may_hide, unescaped

MAX_TAGS: Final = 50_000

_ATTRIBUTES = r"""[^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+')?[^>=]*+)*+"""
# Splitting on this gives, after the first text, four pieces for each tag: see `read_html`.
_TAG = re.compile(
    r"<(?:(?=[sStT][tTcCiI])((?i:style|script|title))(?![^\s/>])(?:[^<]++|<(?!/(?i:\1)))*+(?:<[^>]*+>?)?"
    rf"|(/?[a-zA-Z][^\s/>]*+)({_ATTRIBUTES})>?"
    r"|!(?=--)(?:.*?--!?>|.*)|[!?/][^>]*+>?)",
    re.S | re.A,
)
_STYLE_SHEET = re.compile(r"<(?i:style)[^>]*+>?((?:[^<]++|<(?!/))*+)")
_TARGET = re.compile(
    r"""=(?i:(?<=href=)|(?<=src=)|(?<=action=)|(?<=background=))\s*+(?:"([^"]++)|'([^']++)|([^\s"']++))"""
)
_STYLING = re.compile(r"(?i)style|color|hidden|text=")
_LINE_ENDS = re.compile(r" ?\x00[ \x00]*+")

_BLOCKS = frozenset(
    "address article aside blockquote body br caption center dd div dl dt fieldset figure footer form h1 h2 h3 h4"
    " h5 h6 header hr li main nav ol option p pre section table textarea tr ul".split()
)
# What parts the text on either side of a tag. NUL stands for a line end until white space is collapsed.
_GAPS = {
    slash + spelling: gap
    for names, gap in ((_BLOCKS, "\0"), (("td", "th", "button", "input"), " "))
    for name in names
    for spelling in (name, name.upper(), name.title())
    for slash in ("", "/")
}
_VOID = frozenset("area base br col embed hr img input link meta param source wbr".split())
_NEVER_SHOWN = frozenset("template noembed noframes iframe datalist dialog".split())
_ENDS_FIRST = {
    **dict.fromkeys(_BLOCKS - {"br", "body", "table", "option", "textarea"}, ("p",)),
    **dict.fromkeys(("td", "th"), ("td", "th")),
    "tr": ("tr", "td", "th"), "li": ("li", "p"), "a": ("a",), "option": ("option",),
}  # fmt: skip


class Page(NamedTuple):
    text: str
    hidden: str
    links: list[str]
    elements: list[str]


def read_html(source: str) -> Page:
    pieces = _TAG.split(source.replace("\0", ""), MAX_TAGS)
    if len(pieces) > 4 * MAX_TAGS:
        pieces[-1] = re.sub(r"<[^<>]*+>", "", pieces[-1])
    texts, unshown, names, attribute_lists = pieces[::4], pieces[1::4], pieces[2::4], pieces[3::4]
    spellings = dict.fromkeys(filter(None, names))
    elements = dict.fromkeys(
        name.lower() for name in (*spellings, *filter(None, set(unshown))) if name[0] != "/"
    )
    distinct = dict.fromkeys(filter(None, attribute_lists))
    css = "".join(_STYLE_SHEET.findall(source)) if "style" in elements else ""
    sheet = StyleSheet(css, " ".join((*elements, "body html", *distinct)).lower() if css else "")

    hidden: list[str] = []
    if not _NEVER_SHOWN.isdisjoint(elements) or may_hide(sheet, filter(_STYLING.search, distinct)):
        shown, hidden, distinct = _walk(texts, names, attribute_lists, sheet)
    else:
        shown = [""] * (2 * len(texts) - 1)
        shown[::2], shown[1::2] = texts, map(_GAPS.get, names, repeat(""))
    links = [
        unescaped(link) if "&" in link else link
        for link in map("".join, _TARGET.findall("\n".join(distinct)))
    ]
    return Page(_flowed(shown), _flowed(hidden), links, sorted(elements))


def _flowed(pieces: list[str]) -> str:
    text = "".join(pieces)
    return _LINE_ENDS.sub("\n", " ".join((unescaped(text) if "&" in text else text).split())).strip()


def _walk(
    texts: list[str], names: list[str | None], attribute_lists: list[str], sheet: StyleSheet
) -> tuple[list[str], list[str], dict[str, None]]:
    """The text that can be seen, the text that cannot, and the attributes of the elements on show."""
    appearance = inside(inside(Appearance(), sheet.look_of("html", "")), sheet.look_of("body", ""))
    shown, hidden = [texts[0]], []
    on_show: dict[str, None] = {}
    stack: list[tuple[str, Appearance]] = []  # each open element, with the appearance outside it
    depths: defaultdict[str, list[int]] = defaultdict(list)
    tables = depths["table"]
    known: dict[tuple[Appearance, str, str], Appearance] = {}

    def close(name: str, current: Appearance) -> Appearance:
        depth = depths[name][-1]
        if not tables or depth >= tables[-1]:  # an end tag cannot reach out of a table
            while len(stack) > depth:
                closed, current = stack.pop()
                depths[closed].pop()
        return current

    for name, attributes, text in zip(names, attribute_lists, texts[1:], strict=True):
        if name:
            name = name.lower()
            if name[0] == "/":
                if name in _GAPS and not appearance.removed:
                    shown.append(_GAPS[name])
                if depths.get(name := name[1:]):
                    appearance = close(name, appearance)
            else:
                for ended in _ENDS_FIRST.get(name, ()):
                    if depths.get(ended):
                        appearance = close(ended, appearance)
                key = appearance, name, attributes
                inner = known.get(key)
                if inner is None:
                    look: Look = {"gone": True} if name in _NEVER_SHOWN else sheet.look_of(name, attributes)
                    inner = known[key] = inside(appearance, look) if look else appearance
                if not inner.removed:
                    on_show[attributes] = None
                    if name in _GAPS:
                        shown.append(_GAPS[name])
                if name not in _VOID:
                    depths[name].append(len(stack))
                    stack.append((name, appearance))
                    appearance = inner
        if appearance.readable:
            shown.append(text)
        elif text:
            hidden.append(text)
            # Text in the paper's colour leaves a gap, and senders use it for one.
            if not (appearance.removed or appearance.tiny):
                shown.append(" ")
    return shown, hidden, on_show
