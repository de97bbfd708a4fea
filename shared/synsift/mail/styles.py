"""As much of CSS as decides whether text can be seen.

A look is what an element's attributes and the style sheets say about that. An appearance is the looks
of an element and its ancestors, combined. What is not understood leaves text visible.
"""

import functools
import html
import re
from collections.abc import Iterable
from typing import NamedTuple

import webcolors

Colour = tuple[int, int, int]
Look = dict[str, bool | Colour | None]

_TINY_PIXELS = 3.0
_FAR_OFF_PIXELS = -500.0
_FAINT_OPACITY = 0.1
_SAME_COLOUR_DISTANCE = 48  # summed over red, green and blue
_PIXELS = {"pt": 1.33, "em": 16.0, "rem": 16.0, "%": 0.16, "in": 96.0, "cm": 38.0, "mm": 3.8, "vw": 8.0}
_MAX_RULES_A_NAME = 16
_MAX_SELECTORS = 5000
_WHITE: Colour = (255, 255, 255)
_NO_INK: Colour = (-1, -1, -1)
_LINK_BLUE: Colour = (0, 0, 238)

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_CONDITIONAL_RULES = re.compile(r"@media(?:[^{(@]*+\(|\s*+print)[^{@]*+\{(?:[^{}@]*+\{[^{}]*+\})*+")
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))["']?)?""")
_LENGTH = re.compile(r"([-+]?(?:\d++\.?\d*+|\.\d++))([a-z%]*)")
_COLOUR = re.compile(r"#?\b([0-9a-f]{6}|[0-9a-f]{3})\b|rgba?\(([^()]*)\)|hsla?\(([^()]*)\)|([a-z]{3,20})")
_COMPOUND = re.compile(r"(?:[.#]?[\w-]++)++|\*")
_SIMPLE = re.compile(r"[.#]?[\w-]+")
_NOTHING_SHOWN = re.compile(
    r"rect\((?:[01](?:px)?[ ,]*){4}\)|scale[xy]?\(0\)|(?:inset\((?:50|100)%|circle\(0)\)"
)
_PRESENTATIONAL = {"color": "color", "text": "color", "bgcolor": "background-color"}
_SIZES = frozenset(("height", "max-height", "width", "max-width"))
_OFFSETS = frozenset(("left", "top", "right", "text-indent", "margin-left", "margin-top"))
_PROPERTIES = _SIZES | _OFFSETS | {
    "display", "visibility", "opacity", "overflow", "font-size", "font", "color", "background", "background-color",
    "background-image", "clip", "clip-path", "transform",
}  # fmt: skip


class Appearance(NamedTuple):
    removed: bool = False  # for good: no descendant can undo it
    invisible: bool = False
    tiny: bool = False
    ink: Colour | None = (0, 0, 0)
    paper: Colour | None = _WHITE  # None over a picture
    readable: bool = True


class StyleSheet:
    """The rules of a page that bear on visibility, filed under a name that their elements must have."""

    def __init__(self, css: str, names_in_page: str) -> None:
        self._rules: dict[str, list[tuple[tuple[int, int, int], frozenset[str], Look]]] = {}
        css = _CONDITIONAL_RULES.sub("", _COMMENT.sub("", css.lower())).replace("<!--", "")
        present = set(_SIMPLE.findall(names_in_page)) if css else set()
        order = 0
        for rule in css.split("}"):
            before, _, declarations = rule.rpartition("{")
            if not (look := _declared(declarations)):
                continue
            for selector in before.rpartition("{")[2].rpartition(";")[2].split(","):
                if (order := order + 1) > _MAX_SELECTORS:
                    return
                self._add(selector, look, order, present)

    def _add(self, selector: str, look: Look, order: int, present: set[str]) -> None:
        compounds = selector.replace(">", " ").split()
        if not compounds or not all(map(_COMPOUND.fullmatch, compounds)):
            return
        names = _SIMPLE.findall(compounds[-1])
        # Ancestry is not followed: a rule that needs it applies if it names a class or id, and all exist.
        if not names or (len(compounds) > 1 and names[-1][0] not in ".#"):
            return
        if all(name.lstrip(".#") in present for name in _SIMPLE.findall(selector)):
            rules = self._rules.setdefault(names[-1], [])
            rules.append(((selector.count("#"), selector.count("."), order), frozenset(names), look))
            del rules[:-_MAX_RULES_A_NAME]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def looks(self) -> list[Look]:
        return [look for rules in self._rules.values() for _, _, look in rules]

    def look_of(self, element: str, attributes: str) -> Look:
        names, presentational, inline = _styling(attributes)
        look: Look = {"ink": _LINK_BLUE} if element == "a" and "href" in attributes.lower() else {}
        look |= presentational
        if self._rules:
            names |= {element}
            matching = [rule for name in names for rule in self._rules.get(name, ()) if rule[1] <= names]
            for _, _, declared in sorted(matching, key=lambda rule: rule[0]):
                look |= declared
        return look | inline


def inside(outer: Appearance, look: Look) -> Appearance:
    removed = outer.removed or any(map(look.get, ("gone", "faint", "far", "shrunk"))) or _clipped(look)
    invisible, tiny = bool(look.get("invisible", outer.invisible)), bool(look.get("tiny", outer.tiny))
    ink, paper = look.get("ink", outer.ink), look.get("paper", outer.paper)
    assert not isinstance(ink, bool) and not isinstance(paper, bool)
    return Appearance(
        removed, invisible, tiny, ink, paper, not (removed or invisible or tiny or _blends(ink, paper))
    )


def may_hide(sheet: StyleSheet, attribute_lists: Iterable[str]) -> bool:
    """Whether any nesting of these elements could hide text. If not, the page need not be walked."""
    looks = sheet.looks()
    for attributes in attribute_lists:
        looks += _styling(attributes)[1:]
    settings = {setting for look in looks for setting in look.items()}
    if any(value is True and key != "flat" for key, value in settings):
        return True
    inks = [(0, 0, 0), *(value for key, value in settings if key == "ink" and isinstance(value, tuple))]
    papers = [_WHITE, *(value for key, value in settings if key == "paper" and isinstance(value, tuple))]
    return len(inks) * len(papers) > 100 or any(_blends(ink, paper) for ink in inks for paper in papers)


def _clipped(look: Look) -> bool:
    return bool(look.get("flat") and look.get("clips"))


def _blends(ink: Colour | None, paper: Colour | None) -> bool:
    if ink is None or paper is None:
        return ink == _NO_INK
    distance = abs(ink[0] - paper[0]) + abs(ink[1] - paper[1]) + abs(ink[2] - paper[2])
    return distance <= _SAME_COLOUR_DISTANCE or ink == _NO_INK


def _styling(attributes: str) -> tuple[frozenset[str], Look, Look]:
    """An element's class and id selectors, its look by HTML attributes, and its look by `style`."""
    return _remembered_styling(attributes) if len(attributes) < 500 else _read_styling(attributes)


def _read_styling(attributes: str) -> tuple[frozenset[str], Look, Look]:
    names: list[str] = []
    presentational: Look = {}
    inline: Look = {}
    # Backwards, since the first of two attributes of one name counts.
    for name, double, single, bare in reversed(_ATTRIBUTE.findall(attributes.lower())):
        value = double or single or bare
        if name == "style":
            inline = _declared(_COMMENT.sub("", unescaped(value)) if "&" in value or "/*" in value else value)
        elif name == "class":
            names += ["." + word for word in value.split()]
        elif name == "id":
            names.append("#" + value)
        elif name in _PRESENTATIONAL:
            presentational |= _effect(_PRESENTATIONAL[name], value[:100])
        elif name == "hidden":
            presentational["gone"] = True
        elif name == "size":
            presentational["tiny"] = False
    if "background=" in attributes.lower():
        presentational["paper"] = None
    return frozenset(names), presentational, inline


_remembered_styling = functools.lru_cache(4096)(_read_styling)


def unescaped(text: str) -> str:
    """HTML's character references decoded."""
    text = text.replace("&nbsp;", " ")
    if "&#" in text:  # int() refuses thousands of digits, and browsers skip leading zeros
        text = _LONG_NUMBER.sub(r"&#\1", text)
    return html.unescape(text)


_LONG_NUMBER = re.compile(r"&#(?=\d{9})0*+(\d{1,8})?\d*+")


def _declared(declarations: str) -> Look:
    look: Look = {}
    for declaration in declarations.split(";"):
        name, _, value = declaration.partition(":")
        if (name := name.strip()) in _PROPERTIES:
            look |= _effect(name, value[:100])
    return look


@functools.lru_cache(4096)
def _effect(name: str, value: str) -> Look:
    value = value.partition("!")[0].strip()
    match name:
        case "display":
            return {"gone": value == "none"}
        case "visibility":
            return {"invisible": value in ("hidden", "collapse")}
        case "overflow":
            return {"clips": value in ("hidden", "clip")}
        case "clip" | "clip-path" | "transform":
            return {"shrunk": True} if _NOTHING_SHOWN.search(value) else {}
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
        return {"flat": True} if pixels <= 1 and length[2] != "%" or pixels == 0 else {}
    if name in _OFFSETS:
        return {"far": True} if pixels <= _FAR_OFF_PIXELS else {}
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
        if word in webcolors.names():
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
