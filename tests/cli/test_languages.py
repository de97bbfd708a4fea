import hashlib
import json
import os
import shutil
import socket
import zipfile
from pathlib import Path

import pytest

from support.languages import add_language, synset
from support.teaching import mail, put, teach
from synsift.admin.languages import definitions_of, languages_to_add
from synsift.learning import build
from synsift.learning.trigger import why_due
from synsift.mail import parse
from synsift.scoring import Model
from synsift.settings import load_settings

DEBIANS_WORDNET = Path("/usr/share/wordnet")
GERMAN_SPAM = mail(
    "Sie sind der Sieger in der Lotterie, und Ihr Gewinn ist Bargeld oder ein Darlehen", "Hallo"
)
GERMAN_HAM = mail("Der Entwurf für den Haushalt ist auf der Tagesordnung der Sitzung", "Hallo")


@pytest.fixture(autouse=True)
def _no_real_index(monkeypatch):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NLTK_DOWNLOAD_URL", f"http://127.0.0.1:{own.getsockname()[1]}/index.xml")
        yield


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """An index of NLTK's kind. It is in files, since NLTK's downloader refuses servers on loopback."""
    if not DEBIANS_WORDNET.exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("WordNet is not installed: apt-get install wordnet-base")
    nouns = (DEBIANS_WORDNET / "index.noun").read_text().splitlines()
    fields = next(line for line in nouns if line.startswith("lottery ")).split()
    tab = f"# Test\tdeu\thttps://example.org/\tCC0\n{fields[-int(fields[2])]}-n\tdeu:lemma\tLotterie\n"
    packages = {
        "wordnet": {path.name: path.read_bytes() for path in DEBIANS_WORDNET.iterdir()}
        | {"lexnames": "".join(f"{number} file{number} 0\n" for number in range(45))},
        "omw-1.4": {"README": ""},
        "extended_omw": {
            "wikt/wn-wikt-deu.tab": "\ufeff" + tab.replace("\n", "\r\n"),
            "wikt/LICENSE": "Be kind.",
        },
    }
    (folder := tmp_path / "mirror").mkdir()
    entries = []
    for name, files in packages.items():
        with zipfile.ZipFile(path := folder / f"{name}.zip", "w") as packed:
            for inner, content in files.items():
                packed.writestr(f"{name}/{inner}", content)
            unzipped = sum(member.file_size for member in packed.infolist())
        data = path.read_bytes()
        entries.append(
            f'<package id="{name}" url="{path.as_uri()}" subdir="corpora" unzip="0" size="{len(data)}" '
            f'unzipped_size="{unzipped}" checksum="{hashlib.md5(data).hexdigest()}" '
            f'sha256_checksum="{hashlib.sha256(data).hexdigest()}"/>'
        )
    (folder / "index.xml").write_text(f"<nltk_data><packages>{''.join(entries)}</packages></nltk_data>")
    monkeypatch.setenv("NLTK_DATA", str(folder))
    monkeypatch.setenv("NLTK_DOWNLOAD_URL", (folder / "index.xml").as_uri())


@pytest.mark.usefixtures("mirror")
def test_a_language_is_fetched_compiled_listed_and_removed(home, run):
    assert "Licence: CC0" in run(home, "languages", "add", "DEU")
    assert "Be kind." in run(home, "languages", "--licences")
    listed = json.loads(run(home, "languages", "list", "--json"))
    assert (listed["code"], listed["words"], listed["in_model"]) == ("deu", 1, False)
    assert definitions_of(home)[synset("lottery")].startswith("something that is regarded as a chance event")
    assert "Only English" in run(home, "languages", "remove", "deu")


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("add", 2, "Name the languages"),
        ("add de", 1, "Did you mean deu?"),
        ("remove ../deu", 1, "not a three-letter code"),
        ("remove fra", 1, "Not added: fra"),
        ("add deu", 1, "Could not fetch wordnet from http://127.0.0.1"),
        ("add deu --from {folder}/corpora/extended_omw", 1, "no NLTK data folder"),
        ("add fra --from {folder}", 1, "no wordnet of fra. Those at hand are deu"),
        ("add deu --from {folder}", 1, "no corpora/wordnet"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(home, run, tmp_path, arguments, status, said):
    put(tmp_path / "corpora/extended_omw/wikt/wn-wikt-deu.tab", b"")
    assert said in run(home, "languages", *arguments.format(folder=tmp_path).split(), status=status)
    assert not (home.path / "languages").exists()


def test_english_lessons_catch_german_wherever_the_model_goes(trained, run, tmp_path):
    home, settings = trained, load_settings(trained)

    def gap():
        model = Model.load(shutil.copy(home.models / "active", tmp_path / f"{os.urandom(4).hex()}.model"))
        spam, ham = model.points([parse(GERMAN_SPAM), parse(GERMAN_HAM)])
        return spam - ham

    before = gap()
    add_language(home, "deu")
    assert why_due(home, settings) == "the languages have changed"
    assert build.rebuild_if_due(home, settings).outcome == "activated"
    assert not why_due(home, settings)
    assert "Gewinn (prize)" in run(home, "explain", put(tmp_path / "spam.eml", GERMAN_SPAM))
    assert json.loads(run(home, "languages", "--json"))["in_model"]
    assert "added languages: deu" in run(home, "evaluate", "--jobs", "1")
    run(home, "languages", "remove", "deu")
    assert gap() > before + 0.5
    listed = run(home, "languages")
    assert "The active model reads deu" in listed and "Only English" not in listed
    assert build.rebuild_if_due(home, settings).outcome == "activated"
    assert gap() == pytest.approx(before)
    assert "Only English" in run(home, "languages")


def test_the_languages_of_the_taught_mail_are_offered_until_added(trained):
    teach(trained, "spam", [GERMAN_SPAM + str(number).encode() for number in range(5)])
    assert [found.code for found in languages_to_add(trained)] == ["deu"]
    add_language(trained, "deu")
    assert not languages_to_add(trained)
