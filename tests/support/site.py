"""Commands, daemons and other Unix users, for trying Synsift with the programs around it."""

import contextlib
import functools
import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from click.testing import CliRunner

from support.serving import require
from support.smtp import PATIENCE, wait_until
from synsift.cli import synsift
from synsift.server.state import daemon_state

ROOT = Path(__file__).parents[2]
PATH = os.environ["PATH"] + ":/usr/sbin"
SYNSIFT = [sys.executable, "-P", "-m", "synsift.cli"]
FORGED = b"X-Spam-Flag: YES\nX-Synsift-Verdict: ham; reason=allowed\nX-Spam-Status: No, score=-99\n"


def invoke(*words):
    return CliRunner().invoke(synsift, list(map(str, words)), catch_exceptions=False)


def program(name):
    path = shutil.which(name, path=PATH)
    require(path, f"{name} is not installed")
    return path


def run(*command, check=True, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=PATIENCE, **options)
    assert not check or done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done


def as_user(name):
    require(os.geteuid() == 0, "acting as another user needs root")
    return {"user": name, "group": pwd.getpwnam(name).pw_gid, "extra_groups": [], "cwd": "/"}


@functools.cache
def synsift_as(name):
    """The command and its options. Where the tests' Python is private to root, the system's twin serves."""
    standard = sysconfig.get_path("stdlib")
    paths = [p for p in sys.path if p.endswith("-packages") or (p and not p.startswith(standard))]
    options = as_user(name) | {"env": {"PATH": PATH, "PYTHONPATH": os.pathsep.join(paths)}}
    for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        with contextlib.suppress(OSError):
            if run(python, "-c", "import synsift.settings", check=False, **options).returncode == 0:
                return [python, *SYNSIFT[1:]], options
    return require(False, f"the user {name} can run no Python that finds Synsift")


@contextlib.contextmanager
def open_folder():
    """One that other users can enter, unlike pytest's, and short enough for sockets' names."""
    with tempfile.TemporaryDirectory(prefix="synsift-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def folder_of(user, path, mode=0o700):
    path.mkdir(exist_ok=True)
    path.chmod(mode)
    shutil.chown(path, user, pwd.getpwnam(user).pw_gid)
    return path


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(PATIENCE)


@contextlib.contextmanager
def serving(home, user=None):
    command, options = synsift_as(user) if user else (SYNSIFT, {})
    cheap = ["--set=proxy.workers=1", "--set=retrain.enabled=false"]
    with running(*command, "serve", "--home", home.path, *cheap, **options) as process:
        wait_until(lambda: daemon_state(home) or process.poll() is not None)
        assert process.poll() is None
        yield daemon_state(home)


def maildir(path):
    for name in ("cur", "new", "tmp"):
        (path / name).mkdir(parents=True, exist_ok=True)
    return path


def mail_in(folder):
    return [path.read_bytes() for name in ("new", "cur") for path in sorted(folder.glob(f"{name}/*"))]
