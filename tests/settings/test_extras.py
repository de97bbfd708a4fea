import sys

import pytest

from support.teaching import put, sample, stored_counts
from synsift.settings import load_settings
from synsift.settings.presets import PRESETS

SDRS = "reduction.method=sdrs"


@pytest.fixture(autouse=True)
def server(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymoo", None)


def test_a_missing_extra_is_named_before_anything_changes(home, run, tmp_path):
    put(tmp_path / "ham" / "1", sample("ham", 1))
    put(tmp_path / "spam" / "1", sample("spam", 1))
    mail = ["--ham", tmp_path / "ham", "--spam", tmp_path / "spam"]
    before = stored_counts(home)
    for words in (["settings", SDRS], ["train", *mail, "--set", SDRS], ["evaluate", *mail, "--set", SDRS]):
        assert "pip install '.[research]'" in run(home, *words, status=1)
    assert stored_counts(home) == before
    assert not home.settings_file.exists()


def test_a_model_that_was_built_with_an_extra_goes_on_scoring(trained, run):
    trained.settings_file.write_text('reduction.method = "sdrs"')
    assert run(trained, "classify", "--json", "-", stdin=sample("spam", 100)).count('"model"') == 1
    run(trained, "settings", "reduction.method=esdrs")
    assert load_settings(trained).reduction.method == "esdrs"


@pytest.mark.parametrize("preset", PRESETS)
def test_no_preset_needs_an_extra(home, run, preset):
    run(home, "settings", f"preset={preset}")
    assert load_settings(home).preset == preset
