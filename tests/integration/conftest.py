import pytest

from support.teaching import trained_home


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Shared, so tests change nothing in it."""
    return trained_home(tmp_path_factory.mktemp("integration") / "a home")
