"""Making a stranger's text safe to show."""


def printable(text: str) -> str:
    """The text on one line, with no control, escape or direction character left to act."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)
