import contextlib
import importlib.util
import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn

import click

from synsift.admin.site import Site
from synsift.cli import ASKING_VARIABLE
from synsift.cli.options import named_home, ssh_option, with_local_site
from synsift.common.errors import SynsiftError
from synsift.common.text import printable

_WITHOUT = "The commands do the same without a window: `synsift --help` lists them."
_LIBRARIES = (
    "On Debian or Ubuntu, `sudo apt install libegl1 libgl1 libfontconfig1 libdbus-1-3 libglib2.0-0 "
    "libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0` adds what Qt needs."
)


@click.command()
@with_local_site
@ssh_option
def gui(site: Site, ssh: str | None) -> None:
    """Open the desktop program: watch, teach, tune and evaluate.

    Closing the window never stops filtering.
    """
    from synsift.admin.transport.ssh import check_host

    if ssh is not None:
        check_host(ssh)
    require_desktop()
    show(site, ssh, named_home())


def show(site: Site, host: str | None = None, typed_home: str | None = None) -> None:
    """--home and --set hold for the machine that is opened first, and for no other."""
    from synsift.admin.transport.client import Remote, served_here
    from synsift.admin.transport.ssh import OverSsh

    def opener(chosen: str | None) -> Remote:
        named, home = (site, typed_home) if chosen == host else (Site(None), None)
        if chosen is not None:
            return OverSsh(chosen, home, named.overrides, _asking_in_dialogs(), resends=False)
        if sys.platform == "win32":
            raise SynsiftError("The filter does not run on Windows. Connect to a server.")
        return served_here(named.home.path, named.overrides)

    with contextlib.ExitStack() as resources:
        # Started first, so that it is ready by the time the screens have been imported.
        is_local = host is None and sys.platform != "win32"
        local = resources.enter_context(contextlib.closing(opener(None))) if is_local else None
        from synsift.gui.app import run

        if not run(local, host, opener, lambda text: click.ClickException(printable(text)).show()):
            sys.exit(1)


def _asking_in_dialogs() -> dict[str, str]:
    """What makes ssh put its questions to the user's own SSH_ASKPASS, or else to `answer_ssh`."""
    folders = (str(Path(sys.argv[0]).absolute().parent), sysconfig.get_path("scripts"), *os.get_exec_path())
    program = os.environ.get("SSH_ASKPASS") or shutil.which("synsift", path=os.pathsep.join(folders))
    return {"SSH_ASKPASS": program or "synsift", "SSH_ASKPASS_REQUIRE": "force", ASKING_VARIABLE: "1"}


def answer_ssh(prompt: str) -> NoReturn:
    from synsift.gui.desktop import connect

    connect(_say_why_not)
    from synsift.gui.asking import ask

    answer = ask(prompt, os.environ.get("SSH_ASKPASS_PROMPT", ""))
    sys.stdout.buffer.write(b"" if answer is None else f"{answer}\n".encode())
    sys.exit(answer is None)


def require_desktop() -> None:
    """Connect to the desktop, or say what is missing for that."""
    if not all(importlib.util.find_spec(name) for name in ("PySide6", "pyqtgraph")):
        raise SynsiftError(
            "The desktop program is not installed. In Synsift's source folder, run `pip install '.[gui]'`, "
            "or build the Debian package with `packaging/build-deb --gui`."
        )
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform not in ("darwin", "win32") and not any(os.environ.get(name) for name in displays):
        raise SynsiftError(
            f"There is no display. Run `synsift gui --ssh HOST` on your own desktop. {_WITHOUT}"
        )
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
