"""Writes the home that the upgrade tests open, and what its release said about it.

    python tests/upgrade/write_home.py OLD_SYNSIFT tests/upgrade/home-0.1.0.tar.xz

OLD_SYNSIFT is the `synsift` command of the release.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.teaching import put, sample, samples

SETTINGS = """\
# Without concepts, a model does not carry WordNet and stays small.
features.views = ["words", "text_ngrams", "headers"]
verdict.unsure = 2.5
history.days = 36500
history.message_days = 36500
"""
SAID = {
    "history": ["history", "--json"],
    "message": ["history", "--show", "2"],
    "models": ["models", "--json"],
    "ham": ["export", "--label", "ham"],
    "spam": ["export", "--label", "spam"],
    "evaluation": ["evaluate", "--show", "last", "--json"],
}


def write(program, folder):
    def run(*words, stdin=b""):
        environment = os.environ | {"SYNSIFT_HOME": "home"}
        command = [program, *words]
        return subprocess.run(
            command, input=stdin, cwd=folder, env=environment, capture_output=True, check=True
        ).stdout

    for label in ("ham", "spam"):
        for number, raw in enumerate(samples(label, 30)):
            put(folder / label / f"{number}.eml", raw)
    put(folder / "home/synsift.toml", SETTINGS.encode())
    run("train", "--ham", "ham", "--spam", "spam")
    run("learn", "--spam", "-", stdin=sample("ham", 100))
    run("learn", "--ham", "-", stdin=sample("spam", 100))
    run("learn", "--forget", "ham/0.eml")
    run("train")
    run("models", "rollback", "1")
    for label in ("ham", "spam"):
        run("filter", stdin=sample(label, 200))
    run("evaluate", "--ham", "ham", "--spam", "spam")
    for name, words in SAID.items():
        put(folder / "said" / name, run(*words))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[2], "w:xz") as archive:
        write(sys.argv[1], Path(scratch))
        for part in ("home", "said"):
            archive.add(Path(scratch, part), part)
