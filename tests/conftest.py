import os
import signal

from synsift.settings.lists import NAME_SERVER_VARIABLE, NO_NAME_SERVER

# No test, and no program that one starts, asks this machine's name servers.
os.environ[NAME_SERVER_VARIABLE] = NO_NAME_SERVER
# Nor does the doctor look at this machine's own Postfix and Dovecot.
os.environ["MAIL_CONFIG"] = os.environ["CONFIG_FILE"] = "/nonexistent"
# A run in the background ignores Ctrl+C, and so would each command that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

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
