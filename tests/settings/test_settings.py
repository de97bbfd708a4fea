import json
import re
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from synsift.cli import synsift
from synsift.common.errors import SettingsError, SynsiftError
from synsift.settings import Home, Settings, load_settings, parse_assignments, settings_from
from synsift.settings import home as home_module
from synsift.settings.catalogue import catalogue, flatten
from synsift.settings.describing import commented_file, reference_page
from synsift.settings.editing import save_settings


@pytest.fixture
def home(tmp_path):
    return Home.open(tmp_path / "home")


def test_the_command_line_beats_the_file_which_beats_the_preset(home):
    home.settings_file.write_text('preset = "esdrs"\n[esdrs]\nmd = 2\nrs = 0.9\nunseen = "ancestor"\n')
    settings = load_settings(home, parse_assignments(["esdrs.md = 4"]))
    assert settings.features.views == ("concepts",)
    assert (settings.esdrs.md, settings.esdrs.rs, settings.esdrs.unseen) == (4, 0.9, "ancestor")


@pytest.mark.parametrize(
    ("assignment", "value"),
    [
        ("esdrs.rs=.9", 0.9),
        ("history.enabled=false", False),
        ("features.views=words, links", ("words", "links")),
        ('features.views=["words", "links"]', ("words", "links")),
        ("spamd.teachers=127.0.0.1", ("127.0.0.1",)),
        ("proxy.listen=[::1]:25", ("[::1]:25",)),
    ],
)
def test_values_as_people_type_them(assignment, value):
    assert flatten(settings_from(parse_assignments([assignment])))[assignment.partition("=")[0]] == value


@pytest.mark.parametrize(
    ("assignment", "complaint"),
    [
        ("esdrs.mdd=2", "no setting 'esdrs.mdd'. Did you mean esdrs.md?"),
        ("threshold=2", "Did you mean verdict.threshold?"),
        ("esdrs.rs=0.4", "esdrs.rs cannot be '0.4'"),
        ("esdrs.rs=nan", "esdrs.rs cannot be 'nan'"),
        ("preset=best", "preset cannot be 'best'. Choose from coevolution, default"),
        ("verdict.unsure=6", "unsure must not be above threshold"),
        ("esdrs.md", "has no value"),
    ],
)
def test_a_wrong_key_or_value_is_refused_by_name(assignment, complaint):
    with pytest.raises(SettingsError, match=re.escape(complaint)):
        settings_from(parse_assignments([assignment]))


def test_a_file_saved_on_windows_is_read(home):
    home.settings_file.write_bytes(b"\xef\xbb\xbf[esdrs]\r\nmd = 2\r\n")
    assert load_settings(home).esdrs.md == 2


@pytest.mark.parametrize(
    ("content", "complaint"), [(b"[esdrs]\nmd = \n", "line 2"), (b"\xff\xfe[\0", "not UTF-8")]
)
def test_a_broken_file_is_refused_with_the_cause(home, content, complaint):
    home.settings_file.write_bytes(content)
    with pytest.raises(SettingsError, match=complaint):
        load_settings(home)


def test_saving_keeps_comments_and_a_refused_change_saves_nothing(home):
    home.settings_file.write_text("# mine\n[esdrs]\nmd = 2  # tried\nrs = 0.9\n")
    save_settings(home, {"esdrs.md": "4", "esdrs.rs": None, "preset": "ifs"})
    saved = home.settings_file.read_text()
    assert tomllib.loads(saved) == {"preset": "ifs", "esdrs": {"md": 4}}
    assert "# mine" in saved and "md = 4  # tried" in saved
    with pytest.raises(SettingsError):
        save_settings(home, {"esdrs.md": 0})
    assert home.settings_file.read_text() == saved


def test_the_commented_file_shows_every_default():
    values = flatten(tomllib.loads(re.sub(r"(?m)^#(?=\w+ = )", "", commented_file())))
    assert values.keys() == catalogue().keys()
    assert settings_from(values) == Settings()


def test_the_reference_page_is_current():
    assert (Path(__file__).parents[2] / "docs/settings.md").read_text() == reference_page(), "run make docs"


def test_the_settings_command_saves_shows_and_resets(home):
    def run(*words):
        return json.loads(
            CliRunner().invoke(synsift, ["settings", "--json", f"--home={home.path}", *words]).output
        )

    assert run("esdrs.md=2") == {"esdrs.md": 2}
    assert run("esdrs")["esdrs.md"] == 2
    assert run("--reset", "esdrs.md") == {"esdrs.md": 3}


def test_a_new_home_is_owner_only(home):
    assert {path.stat().st_mode & 0o777 for path in (home.path, home.ham, home.spam, home.models)} == {0o700}


def test_the_system_home_is_used_where_it_exists_and_never_replaced_by_another(tmp_path, monkeypatch):
    monkeypatch.delenv("SYNSIFT_HOME", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(home_module, "SYSTEM_HOME", tmp_path / "system")
    assert Home.open().path == tmp_path / "data/synsift"
    (tmp_path / "system").mkdir()
    assert Home.open().path == tmp_path / "system"
    monkeypatch.setattr("os.access", lambda path, mode: False)
    with pytest.raises(SynsiftError, match=r"no access.*sudo -u"):
        Home.open()
