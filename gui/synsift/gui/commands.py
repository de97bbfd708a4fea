"""Messages that were written for the command line, reworded for the window."""

import re

# The options that have a field in the window.
FIELDS = {
    "spam-label": "Spam labels",
    "ham-label": "Ham labels",
    "text-column": "Text column",
    "label-column": "Label column",
    "encoding": "Encoding",
}
_FIELD = re.compile(rf"(?<![\w-])--({'|'.join(FIELDS)})(?:=(.+?)(?=\.?$)| ((?:utf|cp)[\w-]+))?")
# The commands that a screen stands in for.
_SCREENS = {
    r"`synsift init [\w-]+`": "Set-up",
    r"`synsift history`": "History",
    r"when `synsift train` runs": "when you rebuild the model",
    r"Run `synsift settings ([\w.]+)=([^` ]+)`": r"Set \1 to \2",
}
_COMMAND = re.compile(r"`synsift |(?<!\S)--[a-z]")


def without_commands(text: str) -> str:
    """An option becomes its field and a command its screen. Other advice for the command line goes."""
    for command, screen in _SCREENS.items():
        text = re.sub(command, screen, text)
    text = _FIELD.sub(_field, text).replace("--protocol kfold", "folds, under “How to test”")
    cause, *advice = re.split(r"(?<=\.) (?=[A-Z`])", text)
    return " ".join([cause, *filter(None, map(_usable_part, advice))])


def _field(found: re.Match[str]) -> str:
    value, name = found[2] or found[3], FIELDS[found[1]]
    return f"{value} under “{name}”" if value else f"“{name}”"


def _usable_part(sentence: str) -> str:
    if not _COMMAND.search(sentence):
        return sentence
    ways = [way for way in sentence.removesuffix(".").split(", or ") if not _COMMAND.search(way)]
    return (kept := ", or ".join(ways)) and f"{kept[0].upper()}{kept[1:]}."
