import pytest


@pytest.fixture
def trained(own_trained):
    return own_trained
