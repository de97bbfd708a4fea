import contextlib
import importlib.util
import os
import sys

import click

from synsift.admin.site import Site
from synsift.cli.options import with_site
from synsift.common.errors import SynsiftError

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
    show(site)


def show(site: Site) -> None:
    from synsift.admin.transport.client import served_here

    # Started first, so that it is ready by the time the screens have been imported.
    with contextlib.closing(served_here(site.home.path, site.overrides)) as admin:
        from synsift.gui.app import run

        run(admin)


def require_desktop() -> None:
    """Connect to the desktop, or say what is missing for that."""
    if not all(importlib.util.find_spec(name) for name in ("PySide6", "pyqtgraph")):
        raise SynsiftError(
            "The desktop program is not installed. In Synsift's source folder, run `pip install '.[gui]'`, "
            "or build the Debian package with `packaging/build-deb --gui`."
        )
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform != "darwin" and not any(os.environ.get(name) for name in displays):
        raise SynsiftError(f"There is no display. Run this on a desktop, or log in with `ssh -X`. {_WITHOUT}")
    try:
        from synsift.gui.desktop import connect
    except ImportError as error:
        raise SynsiftError(f"Qt cannot be loaded: {error}. {_LIBRARIES}") from error
    connect(_say_why_not)


def _say_why_not(said: list[str]) -> None:
    why = f"Qt cannot open a window: {said[0].splitlines()[0].rstrip('.')}. {_LIBRARIES}"
    if any("could not connect to display" in text for text in said):
        why = f"The display {os.environ.get('DISPLAY', '')} does not answer. Check DISPLAY. {_WITHOUT}"
    click.ClickException(why).show()
