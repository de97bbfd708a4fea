"""Fixtures: one daemon that all tests share, and a next hop for each."""

import pytest

from support.serving import Daemon, train
from support.smtp import NextHop
from synsift.settings import Home


@pytest.fixture(scope="session")
def shared_daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    train(Home.open(folder / "home"))
    with Daemon(folder) as daemon:
        yield daemon


@pytest.fixture
def hop():
    with NextHop() as hop:
        yield hop


@pytest.fixture
def serve(shared_daemon, hop):
    """Give the shared daemon, which has a model, new workers with these settings and `hop` as next hop."""
    return lambda settings=None, **proxy: shared_daemon.configure(settings, **{"relay": hop.address} | proxy)


@pytest.fixture
def daemon(serve):
    return serve()
