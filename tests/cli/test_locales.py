import os
import shutil
import subprocess

import pytest

from support.site import SYNSIFT
from support.teaching import mail, put

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["settings"], 0, b"ind?sirable"),
        (["models"], 0, b"ROCA"),
        (["explain", "café.eml"], 0, b"Subject"),
        (["settings", "watch.spam=indésirable"], 1, b"LC_ALL=C.UTF-8"),
    ],
)
def test_a_command_in_an_ascii_locale_ends_in_no_traceback(trained, tmp_path, arguments, status, said):
    put(tmp_path / "café.eml", mail("prix spécial", "Été €"))
    home = shutil.copytree(trained.path, tmp_path / "home", symlinks=True)
    (home / "synsift.toml").write_text('[proxy]\nsubject_tag = "[indésirable]"\n', encoding="utf-8")
    command = [*SYNSIFT, *arguments, f"--home={home}"]
    ended = subprocess.run(command, env=os.environ | ASCII, cwd=tmp_path, capture_output=True)
    assert b"Traceback" not in ended.stderr
    assert ended.returncode == status
    assert said in ended.stdout + ended.stderr
