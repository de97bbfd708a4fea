"""Colours, type and icons, in a light and a dark form. Whatever paints itself asks here each time."""

import functools
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontInfo, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

FOLDER = Path(__file__).parent
CHOICES = ("system", "light", "dark")
GAP = 12

# Light, then dark. Ham is teal rather than green, to stay apart from spam's red for more eyes.
COLORS = {
    "window": ("#f6f7f9", "#15171c"),
    "sidebar": ("#eef0f4", "#101216"),
    "surface": ("#ffffff", "#1d2027"),
    "hover": ("#e9ecf2", "#272b34"),
    "selection": ("#dfe6fb", "#28324f"),
    "border": ("#e1e4ea", "#2b2f39"),
    "edge": ("#c9ced8", "#404653"),
    "text": ("#1b1f29", "#e7e9ee"),
    "muted": ("#5a6272", "#9ea5b4"),
    "faint": ("#9299a7", "#6a7180"),
    "accent": ("#3654c4", "#8fa8ff"),
    "button": ("#4263d8", "#4263d8"),
    "pressed": ("#3654c4", "#5173e6"),
    "ham": ("#0b7a6d", "#45c2b0"),
    "unsure": ("#96620a", "#e3b04e"),
    "spam": ("#c5343f", "#f6838b"),
    "unscanned": ("#697182", "#9ea5b4"),
}
# Areas need less contrast than letters do, and look muddy with as much.
_FILLS = {"ham": "#2a9d8f", "unsure": "#e9a93a", "spam": "#dd5560"}
SERIES = ("accent", "ham", "unsure", "spam", "muted")
_SIZES = {"small": 0.9, "heading": 1.15, "figure": 1.75, "title": 1.65}

_Role = QPalette.ColorRole
_ROLES = {
    "window": (_Role.Window,),
    "surface": (_Role.Base, _Role.AlternateBase, _Role.Button, _Role.ToolTipBase),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText, _Role.HighlightedText),
    "faint": (_Role.PlaceholderText,),
    "selection": (_Role.Highlight,),
    "accent": (_Role.Link, _Role.Accent),
}


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.choice = ""
        self.is_dark = False
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        # Where the platform names no scheme, its own palette tells.
        self._began_dark = QApplication.palette().window().color().lightness() < 128
        QApplication.setStyle("Fusion")

    def choose(self, choice: str) -> None:
        scheme = QApplication.styleHints().colorScheme()
        system = self._began_dark if scheme == Qt.ColorScheme.Unknown else scheme == Qt.ColorScheme.Dark
        is_dark = {"light": False, "dark": True}.get(choice, system)
        is_applied = bool(self.choice) and is_dark == self.is_dark
        self.choice, self.is_dark = choice, is_dark
        if not is_applied:
            self._apply()

    def _follow_system(self) -> None:
        self.choose(self.choice)

    def _apply(self) -> None:
        palette = QPalette(color("surface"), color("window"))
        for name, roles in _ROLES.items():
            for role in roles:
                palette.setColor(role, color(name))
        points = QApplication.font().pointSizeF()
        values = {name: pair[self.is_dark] for name, pair in COLORS.items()}
        values |= {name: f"{points * factor:.1f}pt" for name, factor in _SIZES.items()}
        sheet = Template((FOLDER / "style.qss").read_text().partition("\n")[2])
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setPalette(palette)
        application.setStyleSheet(sheet.substitute(values, images=(FOLDER / "images").as_posix()))
        self.changed.emit()


@functools.cache
def theme() -> Theme:
    return Theme()


def color(name: str, opacity: float = 1.0) -> QColor:
    found = QColor(COLORS[name][theme().is_dark])
    found.setAlphaF(opacity)
    return found


def fill(name: str) -> QColor:
    return QColor(_FILLS[name]) if name in _FILLS else color(name)


def em(count: float) -> int:
    """A length in lines of the user's font."""
    return round(count * 1.25 * QFontInfo(QApplication.font()).pixelSize())


def icon(name: str, tone: str = "muted") -> QIcon:
    return QIcon(_Tinted(name, tone))


def draw_icon(painter: QPainter, area: QRect, name: str, tone: str) -> None:
    _renderer(name, color(tone).name()).render(painter, area)


@functools.cache
def _renderer(name: str, hex_color: str) -> QSvgRenderer:
    drawing = (FOLDER / "images" / f"{name}.svg").read_text()
    return QSvgRenderer(drawing.replace("currentColor", hex_color).encode())


class _Tinted(QIconEngine):
    def __init__(self, name: str, tone: str) -> None:
        super().__init__()
        self._name, self._tone = name, tone

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        tone = {QIcon.Mode.Selected: "accent", QIcon.Mode.Disabled: "faint"}.get(mode, self._tone)
        draw_icon(painter, rect, self._name, tone)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return _Tinted(self._name, self._tone)
