import os
import sys

import click

from synsift.cli.options import Site, with_site
from synsift.errors import SynsiftError

_WITHOUT = "The commands do the same without a window: `synsift --help` lists them."
_LIBRARIES = (
    "On Debian or Ubuntu, `sudo apt install libegl1 libgl1 libfontconfig1 libdbus-1-3 libglib2.0-0 "
    "libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0` adds what Qt needs."
)


@click.command()
@with_site
def gui(site: Site) -> None:
    """Open the desktop program: watch, teach, tune and evaluate.

    Closing the window never stops filtering.
    """
    require_desktop()
    from synsift.gui.app import run

    run(site.home, site.overrides)


def require_desktop() -> None:
    """Connect to the desktop, or say what is missing where Qt would only abort."""
    import importlib.util

    if not all(importlib.util.find_spec(name) for name in ("PySide6", "pyqtgraph")):
        raise SynsiftError("The desktop program is not installed. Add it with `pip install 'synsift[gui]'`.")
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform != "darwin" and not any(os.environ.get(name) for name in displays):
        raise SynsiftError(f"There is no display. Run this on a desktop, or log in with `ssh -X`. {_WITHOUT}")
    try:
        from PySide6 import QtCore, QtWidgets
    except ImportError as error:
        raise SynsiftError(f"Qt cannot be loaded: {error}. {_LIBRARIES}") from error
    said: list[str] = []

    def relay(kind: QtCore.QtMsgType, _: object, text: str) -> None:
        said.append(text)
        if kind == QtCore.QtMsgType.QtFatalMsg:
            # Qt aborts when this returns, and an exception cannot pass through it.
            click.echo(f"Error: {_no_window(said)}", err=True)
            os._exit(1)

    QtCore.qInstallMessageHandler(relay)
    QtWidgets.QApplication(["synsift"], applicationName="Synsift", desktopFileName="synsift")
    QtCore.qInstallMessageHandler(None)


def _no_window(said: list[str]) -> str:
    if any("could not connect to display" in text for text in said):
        return f"The display {os.environ.get('DISPLAY', '')} does not answer. Check DISPLAY. {_WITHOUT}"
    return f"Qt cannot open a window: {said[0].splitlines()[0].rstrip('.')}. {_LIBRARIES}"
