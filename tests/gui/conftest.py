import os

import pytest

from support.teaching import trained_home
from synsift.settings.editing import save_settings

os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(scope="session")
def trained_original(tmp_path_factory):
    """To be copied. It rebuilds nothing by itself, which would cost each test seconds."""
    home = trained_home(tmp_path_factory.mktemp("gui") / "home")
    save_settings(home, {"retrain.enabled": False})
    return home


@pytest.fixture(scope="module")
def window(qapp, trained_original, tmp_path_factory):
    from support.gui import copy_of, opened

    with opened(copy_of(trained_original, tmp_path_factory.mktemp("window"))) as shown:
        yield shown
