"""What the program keeps from one time to the next, on the user's own machine."""

from PySide6.QtCore import QSettings

from synsift.gui.theme import theme


def users_memory() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "synsift", "gui")


def choose_theme(memory: QSettings) -> None:
    theme().choose(str(memory.value("window/theme", "system")))
