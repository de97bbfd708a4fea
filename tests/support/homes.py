"""Fixtures: homes, and commands run on them."""

import shutil

import pytest
from click.testing import CliRunner

from support.teaching import trained_home
from synsift.cli import synsift
from synsift.settings import Home


@pytest.fixture
def home(tmp_path):
    return Home.open(tmp_path / "home")


@pytest.fixture(scope="session")
def trained_original(tmp_path_factory):
    """Only for other fixtures to copy."""
    return trained_home(tmp_path_factory.mktemp("trained") / "home", 40)


@pytest.fixture
def trained(trained_original, tmp_path):
    """A home of its own with model 1, from 40 messages a class."""
    return Home(shutil.copytree(trained_original.path, tmp_path / "trained", symlinks=True))


@pytest.fixture
def run():
    def invoke(home, command, *arguments, stdin=None, status=0):
        words = [command, f"--home={home.path}", *map(str, arguments)]
        result = CliRunner().invoke(synsift, words, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke
