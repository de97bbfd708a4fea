"""As much of CSS as decides whether text can be seen.

A look is what an element's attributes and the style sheets say about that. An appearance is the looks
of an element and its ancestors, combined. It is a guess, and may be a rough one: text that
it wrongly takes for hidden still counts against a message.
"""

import functools
import re
from itertools import chain

import msgspec
import webcolors

from synsift.common.patterns import regex

Colour = tuple[int, int, int]
Look = dict[str, bool | Colour | None]

_TINY_PIXELS = 3.0
_FAR_OFF_PIXELS = -500.0
_FAINT_OPACITY = 0.1
_SAME_COLOUR_DISTANCE = 48  # summed over red, green and blue
_PIXELS = {"pt": 1.33, "em": 16.0, "rem": 16.0, "%": 0.16, "in": 96.0, "cm": 38.0, "mm": 3.8, "vw": 8.0}
_MAX_RULES_A_NAME = 8
_MAX_SELECTORS = 5000
_LONGEST_REMEMBERED = 600
_WHITE: Colour = (255, 255, 255)
_BLACK: Colour = (0, 0, 0)
_COLOUR_NAMES = frozenset(webcolors.names())
_NO_INK: Colour = (-1, -1, -1)

_COMMENT = regex(r"/\*.*?(?:\*/|\Z)", re.S)
_RULES_FOR_OTHER_SCREENS = regex(
    r"@media[^{@]{0,200}?(?:print|dark|max-[a-z-]*+\s*+:\s*+\d{1,3}+\D)[^{@]*+\{(?:[^{}@]*+\{[^{}]*+\})*+"
)
_DISPLAYED = regex(r"(?:-[a-z]++-)?(?:block|inline|table|flex|grid|box|list-item|contents|flow|in[hi]|unset)")
_LENGTH = regex(r"([-+]?(?:\d++\.?\d*+|\.\d++))([a-z%]*)")
_COLOUR = regex(r"#?\b([0-9a-f]{6}|[0-9a-f]{3})\b|rgba?\(([^()]*)\)|hsla?\(([^()]*)\)|([a-z]{3,20})")
_UNDERSTOOD = regex(r"\s*+(?:[.#]?[\w-]++[\s>]*+)++")
_SIMPLE = regex(r"[.#]?[\w-]+")
_NOTHING_SHOWN = regex(r"rect\((?:[01](?:px)?[ ,]*){4}\)|scale[xy]?\(0\)|(?:inset\((?:50|100)%|circle\(0)\)")
_SIZES = frozenset(("height", "max-height", "width", "max-width"))
_OFFSETS = frozenset(("left", "top", "right", "text-indent", "margin-left", "margin-top"))
_PROPERTIES = _SIZES | _OFFSETS | {
    "display", "visibility", "opacity", "overflow", "font-size", "font", "color", "background",
    "background-color", "background-image", "clip", "clip-path", "transform",
}  # fmt: skip
_DECLARATION = regex(rf";\s*+({'|'.join(sorted(_PROPERTIES))})\s*+:\s*+([^;]{{0,100}})")
_HIDING = frozenset((key, True) for key in ("gone", "faint", "away", "invisible", "tiny"))


class Appearance(msgspec.Struct, frozen=True, eq=False):
    """Made by `_appearance`, so equal ones are mostly one object."""

    removed: bool  # for good: no descendant can undo it
    invisible: bool
    tiny: bool
    ink: Colour | None
    paper: Colour | None  # None over a picture
    readable: bool


_appearance = functools.lru_cache(1024)(Appearance)
PLAIN = _appearance(False, False, False, _BLACK, _WHITE, True)


class StyleSheet:
    """The rules of a page that bear on visibility, filed under a name that their elements must have."""

    def __init__(self, css: str, in_page: set[str]) -> None:
        """`in_page` holds the page's element names, classes and ids, spelt as selectors."""
        self._rules: dict[str, list[tuple[frozenset[str], Look]]] = {}
        css = _RULES_FOR_OTHER_SCREENS.sub("", _COMMENT.sub("", css.lower())).replace("<!--", "")
        order = 0
        for rule in css.split("}", _MAX_SELECTORS)[:-1]:
            before, _, declarations = rule.rpartition("{")
            look = None
            for selector in before.rpartition("{")[2].rpartition(";")[2].split(","):
                if (order := order + 1) > _MAX_SELECTORS:
                    return
                if not (in_page.issuperset(_SIMPLE.findall(selector)) and _UNDERSTOOD.fullmatch(selector)):
                    continue
                look = declared(declarations) if look is None else look
                *ancestors, subject = selector.replace(">", " ").split()
                names = _SIMPLE.findall(subject)
                # Ancestry is not followed: a rule that needs it applies only by a class or an id.
                if look and (not ancestors or names[-1][0] in ".#"):
                    rules = self._rules.setdefault(names[-1], [])
                    rules.append((frozenset(names), look))
                    del rules[:-_MAX_RULES_A_NAME]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def looks(self) -> list[Look]:
        return [look for rules in self._rules.values() for _, look in rules]

    def look_of(self, selectors: tuple[str, ...]) -> Look:
        """Later selectors outrank earlier ones. No finer order of precedence is kept."""
        look: Look = {}
        for name in filter(self._rules.__contains__, selectors):
            for needed, given in self._rules[name]:
                if needed.issubset(selectors):
                    look |= given
        return look


@functools.lru_cache(4096)
def inside(outer: Appearance, settings: frozenset[tuple[str, bool | Colour | None]]) -> Appearance:
    """The appearance within an element, given the items of its look."""
    look = dict(settings)
    clipped = look.get("flat") and look.get("clips")
    removed = bool(outer.removed or clipped or any(map(look.get, ("gone", "faint", "away"))))
    invisible, tiny = bool(look.get("invisible", outer.invisible)), bool(look.get("tiny", outer.tiny))
    ink, paper = look.get("ink", outer.ink), look.get("paper", outer.paper)
    assert not isinstance(ink, bool) and not isinstance(paper, bool)
    readable = not (removed or invisible or tiny or _blends(ink, paper))
    return _appearance(removed, invisible, tiny, ink, paper, readable)


def may_hide(looks: list[Look]) -> bool:
    """Whether some nesting of elements with these looks would hide text."""
    settings = set(chain.from_iterable(map(dict.items, looks)))
    if not _HIDING.isdisjoint(settings) or (("flat", True) in settings and ("clips", True) in settings):
        return True
    inks, papers = [_BLACK], [_WHITE]
    for key, value in settings:
        if isinstance(value, tuple):
            (inks if key == "ink" else papers).append(value)
    return len(inks) * len(papers) > 100 or any(_blends(ink, paper) for ink in inks for paper in papers)


def _blends(ink: Colour | None, paper: Colour | None) -> bool:
    if ink is None or paper is None:
        return ink == _NO_INK
    distance = abs(ink[0] - paper[0]) + abs(ink[1] - paper[1]) + abs(ink[2] - paper[2])
    return distance <= _SAME_COLOUR_DISTANCE or ink == _NO_INK


def declared(declarations: str) -> Look:
    """The look that a list of lower-case CSS declarations gives."""
    return (_remembered if len(declarations) <= _LONGEST_REMEMBERED else _declared)(declarations)


def _declared(declarations: str) -> Look:
    if "/*" in declarations:
        declarations = _COMMENT.sub("", declarations)
    look: Look = {}
    for name, value in _DECLARATION.findall(";" + declarations):
        look |= effect(name, value)
    return look


_remembered = functools.lru_cache(4096)(_declared)  # a page gives its many links one style


@functools.lru_cache(4096)
def effect(name: str, value: str) -> Look:
    value, important, _ = value.partition("!")
    value = value.strip()
    match name:
        case "display":
            if _DISPLAYED.match(value):
                return {"gone": False}
            return {"away" if important else "gone": True} if value else {}
        case "visibility":
            return {"invisible": value in ("hidden", "collapse")}
        case "overflow":
            return {"clips": value in ("hidden", "clip")}
        case "clip" | "clip-path" | "transform":
            return {"away": True} if _NOTHING_SHOWN.search(value) else {}
        case "color":
            return {} if value in ("inherit", "") else {"ink": _colour(value)}
        case "background" | "background-color" | "background-image":
            if "url(" in value or "gradient(" in value:
                return {"paper": None}
            return {"paper": colour} if (colour := _colour(value)) and colour != _NO_INK else {}
    length = _LENGTH.search(value) if name != "font" else _font_size(value)
    if not length:
        return {"tiny": False} if name == "font-size" and value != "inherit" else {}
    if name == "opacity":
        return {"faint": float(length[1]) / (100 if length[2] else 1) <= _FAINT_OPACITY}
    pixels = float(length[1]) * _PIXELS.get(length[2], 1.0)
    if name in _SIZES:
        return {"flat": True} if (pixels <= 1 and length[2] != "%") or pixels == 0 else {}
    if name in _OFFSETS:
        return {"away": True} if pixels <= _FAR_OFF_PIXELS else {}
    if pixels < 0 or (pixels > _TINY_PIXELS and length[2] in ("em", "%")):
        return {}
    # Without a unit, only zero is a size: old mail writes font-size:2 for <font size=2>.
    return {"tiny": pixels <= _TINY_PIXELS and (bool(length[2]) or pixels == 0)}


def _font_size(shorthand: str) -> re.Match[str] | None:
    """The size in `font: bold 700 12px/1.5 serif`: the first length that is no weight."""
    return next((length for length in _LENGTH.finditer(shorthand) if length[2] or length[1] == "0"), None)


def _colour(value: str) -> Colour | None:
    for digits, rgb, hsl, word in _COLOUR.findall(value):
        if digits:
            return webcolors.hex_to_rgb("#" + digits)
        if word == "transparent":
            return _NO_INK
        if word in _COLOUR_NAMES:
            return webcolors.name_to_rgb(word)
        numbers = _LENGTH.findall(rgb or hsl)
        if len(numbers) > 3 and float(numbers[3][0]) / (100 if numbers[3][1] else 1) <= _FAINT_OPACITY:
            return _NO_INK
        if len(numbers) >= 3 and rgb:
            red, green, blue = (
                min(255, max(0, int(float(n) * (2.55 if unit else 1)))) for n, unit in numbers[:3]
            )
            return red, green, blue
        if len(numbers) >= 3 and float(numbers[2][0]) >= 97:  # so light that the hue does not matter
            return _WHITE
    return None
