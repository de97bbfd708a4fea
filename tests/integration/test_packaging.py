import importlib.metadata
import re
import runpy
import shlex
import signal
import socket
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from support.site import PATH, ROOT, SYNSIFT, program, run, running
from support.smtp import PATIENCE
from synsift.cli import COMMANDS

PACKAGING = ROOT / "packaging"
UNIT = (PACKAGING / "synsift.service").read_text()
SCRIPTS = sysconfig.get_path("scripts")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    runpy.run_path(str(PACKAGING / "manuals.py"))["main"](folder)
    return folder


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "synsift.service"
    unit.write_text(UNIT.replace("/usr/bin/synsift", f"{SCRIPTS}/synsift"))
    done = run(program("systemd-analyze"), "verify", "--man=no", unit)
    assert b"synsift.service" not in done.stderr


def unit_says(key):
    return re.search(f"(?m)^{key}=(.*)", UNIT)[1]


def test_the_unit_starts_before_every_unit_that_runs_a_mail_server():
    program("postfix"), program("dovecot")
    units = (path for name in ("postfix*", "dovecot*") for path in Path("/lib/systemd/system").glob(name))
    servers = {
        path.name.replace("@.", "@-.")
        for path in units
        if re.search(r"(?m)^ExecStart=.*/(postmulti|postfix|dovecot) ", path.read_text())
    }
    assert len(servers) >= 2 and servers <= set(unit_says("Before").split())


def test_reloading_needs_only_the_shell():
    with subprocess.Popen(["sleep", str(PATIENCE)]) as daemon:
        command = shlex.split(unit_says("ExecReload").replace("${MAINPID}", str(daemon.pid)))
        run(*command, env={"PATH": "/nonexistent"}, check=False)
        daemon.terminate()
    assert (command[0], daemon.returncode) == ("/bin/sh", -signal.SIGHUP)


def test_the_units_command_reports_that_it_is_ready(tmp_path):
    words = shlex.split(unit_says("ExecStart").replace("/var/lib/synsift", shlex.quote(str(tmp_path))))[1:]
    cheap = ["--listen=127.0.0.1:0", f"--relay=unix:{tmp_path}/none", "--set=proxy.workers=1"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")
        manager.settimeout(PATIENCE)
        environment = {"NOTIFY_SOCKET": "@" + manager.getsockname()[1:].decode()}
        with running(*SYNSIFT, *words, *cheap, env=environment) as daemon:
            assert manager.recv(100) == b"READY=1"
    assert daemon.returncode == 0


def test_the_desktop_entry_is_valid_and_has_its_icon():
    done = run(program("desktop-file-validate"), PACKAGING / "synsift.desktop")
    assert not done.stdout and (PACKAGING / "synsift.svg").read_text().startswith("<svg")


def test_the_man_page_describes_every_command(prefix):
    done = run(program("man"), "--warnings", "-l", prefix / "share/man/man1/synsift.1", env={"PATH": PATH})
    lines = [line.strip() for line in done.stdout.decode().splitlines()]
    assert not done.stderr and {*COMMANDS, "--into DIRECTORY"} <= set(lines)


def test_bash_completes_from_the_commands(prefix):
    script = f"""source {prefix}/share/bash-completion/completions/synsift
        COMP_WORDS=(synsift init dov) COMP_CWORD=2; _synsift_completion synsift
        echo "${{COMPREPLY[@]}}"; complete -p synsift"""
    done = run(program("bash"), "-c", script, env={"PATH": f"{SCRIPTS}:{PATH}"})
    offered, registered = done.stdout.decode().splitlines()
    assert offered == "dovecot dovecot-2.4" and "-o default" in registered


def test_every_imported_library_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = project["dependencies"] + extras["gui"] + extras["research"] + ["distributed"]
    declared = {_canonical(re.match(r"[\w-]+", requirement)[0]) for requirement in wanted}
    sources = "\n".join(path.read_text() for path in ROOT.glob("*/synsift/**/*.py"))
    imports = re.findall(r"(?m)^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?$)", sources)
    libraries = {first or second for first, second in imports} - sys.stdlib_module_names
    providers = importlib.metadata.packages_distributions()
    assert "numpy" in libraries
    assert {
        name for name in libraries if not declared & set(map(_canonical, providers.get(name, [name])))
    } == set()


def _canonical(name):
    return name.lower().replace("_", "-")
