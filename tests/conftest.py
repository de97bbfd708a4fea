import os

import pytest

from support.teaching import trained_home
from synsift.settings.lists import NAME_SERVER_VARIABLE, NO_NAME_SERVER

# No test, and no program that one starts, asks this machine's name servers.
os.environ[NAME_SERVER_VARIABLE] = NO_NAME_SERVER
# Nor does the doctor look at this machine's own Postfix and Dovecot.
os.environ["MAIL_CONFIG"] = os.environ["CONFIG_FILE"] = "/nonexistent"

pytest_plugins = ["support.homes", "support.daemons", "support.sshd"]

# pytest-qt stops the whole run where Qt cannot load, as on a server without graphics libraries.
try:
    import PySide6.QtWidgets  # noqa: F401
except ImportError as error:
    if os.environ.get("CI") == "true":
        raise
    collect_ignore = ["gui"]
    _left_out = f"tests/gui is left out, because Qt cannot load: {error}"

    def pytest_terminal_summary(terminalreporter):
        terminalreporter.write_line(_left_out)
else:
    pytest_plugins.append("pytestqt.plugin")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Shared, so tests change nothing in it."""
    return trained_home(tmp_path_factory.mktemp("shared") / "a home")
