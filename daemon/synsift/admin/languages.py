"""Adding, listing and removing the languages whose words a model reads as concepts."""

import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from synsift.admin.interface import Paths, call
from synsift.common.errors import InputError
from synsift.lexicon.languages import (
    ENGLISH,
    GRAMMARS,
    PACKAGES,
    Language,
    Source,
    grammar_of,
    likely_language,
)
from synsift.mail import parse
from synsift.progress import Progress, silent
from synsift.settings import Home
from synsift.store.languages import LanguageFiles, checksums_of
from synsift.store.messages import open_store
from synsift.store.versions import Versions

_FETCHED = ("wordnet", "omw-1.4", "extended_omw")
_MESSAGES_SAMPLED = 300
_CHARACTERS_SAMPLED = 1500
_LEAST_SHARE_OFFERED = 0.02


class Added(NamedTuple):
    code: str
    name: str
    words: int
    sources: list[Source]
    in_model: bool
    """The active model was built with it."""

    @property
    def credit(self) -> str:
        return ", ".join(f"{source.name} ({source.licence})" for source in self.sources)


class Found(NamedTuple):
    code: str
    name: str
    share: float
    """Of the taught mail."""


def packages_in(folder: Path) -> list[str]:
    """What `add_languages` reads of an NLTK data folder, so that the rest need not be sent."""
    corpora = folder / "corpora" if (folder / "corpora").is_dir() else folder
    paths = [corpora / f"{package}{suffix}" for package in PACKAGES for suffix in ("", ".zip")]
    if not (found := [str(path) for path in paths if path.exists()]):
        raise InputError(f"{folder} is no NLTK data folder: it has no corpora/wordnet.", path=str(folder))
    return found


@call("reads")
def list_languages(home: Home) -> list[Added]:
    versions, stored = Versions(home.models), LanguageFiles(home.path).read()
    active, checksums = versions.get(versions.active_number()), checksums_of(stored)
    added = []
    for code, packed in stored:
        dictionary = Language(code, packed).unpacked()
        in_model = active is not None and active.languages.get(code) == checksums[code]
        added.append(Added(code, grammar_of(code).name, dictionary.lemmas, dictionary.sources, in_model))
    return added


@call("reads")
def languages_only_in_model(home: Home) -> list[str]:
    """The codes of those removed since it was built, or brought with it from another home."""
    versions, files = Versions(home.models), LanguageFiles(home.path)
    active = versions.get(versions.active_number())
    return [code for code in (active.languages if active else ()) if not files.file(code).exists()]


@call("writes", apart=True)
def add_languages(
    home: Home, codes: Sequence[str], packages: Paths = (), progress: Progress = silent
) -> list[str]:
    """From `packages_in` a folder, or else fetched. All or none. English adds only the definitions."""
    from synsift.lexicon.wordnets import Wordnets, fetch

    codes = _checked(codes)
    foreign = [code for code in codes if code != ENGLISH]
    with tempfile.TemporaryDirectory(prefix="synsift-") as folder:
        if not packages:
            fetch(_FETCHED if foreign else _FETCHED[:1], Path(folder), progress)
        wordnets = Wordnets(list(map(Path, packages or packages_in(Path(folder)))))
        if missing := [code for code in foreign if code not in wordnets.codes()]:
            offered = ", ".join(wordnets.codes()) or "none: they come in omw-1.4 and extended_omw"
            raise InputError(f"There is no wordnet of {', '.join(missing)}. Those at hand are {offered}.")
        progress("Reading WordNet", 0, 0)
        definitions = "\n".join(wordnets.definitions())
        compiled: list[Language] = []
        for code in foreign:
            progress(f"Compiling {grammar_of(code).name}", len(compiled), len(foreign))
            compiled.append(wordnets.compiled(code))
    files = LanguageFiles(home.path)
    files.write(files.definitions, zlib.compress(definitions.encode()))
    for language in compiled:
        files.write(files.file(language.code), language.packed)
    return codes


@call("writes")
def remove_languages(home: Home, codes: Sequence[str]) -> list[str]:
    files, codes = LanguageFiles(home.path), _checked(codes)
    if ENGLISH in codes:
        raise InputError("English is built in, and cannot be removed.")
    if missing := [code for code in codes if not files.file(code).exists()]:
        raise InputError(f"Not added: {', '.join(missing)}. `synsift languages list` shows what is.")
    for code in codes:
        files.file(code).unlink()
    return codes


@call("reads", apart=True)
def languages_to_add(home: Home) -> list[Found]:
    """Those of a sample of the taught mail that the home lacks, the commonest first."""
    with open_store(home.path) as store:
        listed = store.listing()[1][:_MESSAGES_SAMPLED]  # The order is that of their hashes.
        messages = (parse(store.raw(one.identity) or b"") for one in listed)
        counts = Counter(likely_language(f"{m.subject} {m.text[:_CHARACTERS_SAMPLED]}") for m in messages)
    known = {ENGLISH, *LanguageFiles(home.path).checksums()}
    return [
        Found(code, grammar_of(code).name, count / len(listed))
        for code, count in counts.most_common()
        if code and code not in known and count >= _LEAST_SHARE_OFFERED * len(listed)
    ]


def definitions_of(home: Home) -> list[str]:
    """By synset. There are none until WordNet has been fetched."""
    try:
        return zlib.decompress(LanguageFiles(home.path).definitions.read_bytes()).decode().split("\n")
    except (FileNotFoundError, zlib.error):
        return []


def _checked(codes: Sequence[str]) -> list[str]:
    codes = list(dict.fromkeys(code.lower() for typed in codes for code in typed.replace(",", " ").split()))
    for code in codes:
        if not re.fullmatch("[a-z]{3}", code):
            meant = [known for known, it in GRAMMARS.items() if code in (it.name.lower(), it.stop_list)]
            hint = f"Did you mean {meant[0]}?" if meant else "German, for example, is deu."
            raise InputError(f"{code} is not a three-letter code of ISO 639-3. {hint}")
    return codes
