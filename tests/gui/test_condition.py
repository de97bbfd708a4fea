import dataclasses
import shutil
from types import SimpleNamespace

from support.teaching import outdate
from synsift.admin.status import read_status
from synsift.gui.condition import condition
from synsift.settings import Home, load_settings


def test_mail_is_said_to_wait_during_an_upgrade(trained, tmp_path):
    home = Home(shutil.copytree(trained.path, tmp_path / "home", symlinks=True))
    outdate(home)
    status = dataclasses.replace(read_status(home, load_settings(home)), daemon="running")
    backend = SimpleNamespace(connection=SimpleNamespace(problem=""))
    assert condition(SimpleNamespace(status=status, switching="", backend=backend)).title == "Mail is waiting"
