"""WordNet and the Open Multilingual Wordnet as NLTK distributes them: fetched and read by NLTK itself."""

import os
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree.ElementTree import ParseError

import nltk.data
from nltk.corpus.reader import CorpusReader, WordNetCorpusReader
from nltk.corpus.reader.wordnet import WordNetError
from nltk.downloader import Downloader, ErrorMessage

from synsift.common.errors import InputError, SynsiftError
from synsift.lexicon.dictionaries import Lemmas, compile_dictionary
from synsift.lexicon.languages import PACKAGES, Language, Source
from synsift.lexicon.table import SYNSETS
from synsift.progress import Progress

_PARTS_IN_ORDER = {"n": 0, "v": 1, "a": 2, "s": 2, "r": 3}
_UNREADABLE = (
    OSError,
    ValueError,
    LookupError,
    AssertionError,
    StopIteration,
    WordNetError,
    zipfile.BadZipFile,
)


def fetch(packages: Sequence[str], folder: Path, progress: Progress) -> None:
    """Into an NLTK data folder, from NLTK's index or the mirror that NLTK_DOWNLOAD_URL names."""
    downloader = Downloader(os.environ.get("NLTK_DOWNLOAD_URL"), str(folder))
    nltk.data.path.append(str(folder))
    for done, package in enumerate(packages):
        try:
            for message in downloader.incr_download(package):
                progress(f"Fetching {package}", done, len(packages))
                if isinstance(message, ErrorMessage):
                    raise ValueError(message.message)
        except (OSError, ValueError, ParseError) as error:
            raise SynsiftError(
                f"Could not fetch {package} from {downloader.url}: {error}\nOn a machine that can, run "
                f"`python -m nltk.downloader -d FOLDER {' '.join(packages)}`, and then add --from FOLDER."
            ) from error


class _Reader(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """NLTK would look for a second WordNet, to map 3.0 to this one. This one is 3.0."""


class Wordnets:
    """The packages among some paths, each a folder or a ZIP file. The first of a name counts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = {p.name.removesuffix(".zip"): p.resolve() for p in reversed(paths) if p.exists()}
        # NLTK reads only below the folders on this list.
        nltk.data.path += {str(path.parent) for path in self._paths.values()}

    def codes(self) -> list[str]:
        return sorted({code for code, _, _ in self._files()})

    def definitions(self) -> list[str]:
        return [synset.definition() for synset in self._synsets]

    def compiled(self, code: str) -> Language:
        """From all the wordnets that there are of it."""
        wordnets = dict(
            self._read(code, corpus, name) for found, corpus, name in self._files() if found == code
        )
        english = {number: synset.lemma_names() for number, synset in enumerate(self._synsets)}
        return Language.of(code, compile_dictionary(code, wordnets, english))

    def _files(self) -> Iterator[tuple[str, Any, str]]:
        """Unicode's CLDR is left out: it has only the names of places, languages and dates."""
        seen: set[str] = set()
        for package in filter(self._paths.__contains__, PACKAGES[1:]):
            corpus = CorpusReader(
                self._root(package), r".*/wn-(data|wikt)-[a-z]{3}\.tab", encoding="utf-8-sig"
            )
            for name in sorted(set(corpus.fileids()) - seen):
                yield name[-7:-4], corpus, name
            seen.update(corpus.fileids())

    def _read(self, code: str, corpus: Any, name: str) -> tuple[Source, Lemmas]:
        reader, synsets, key = self._reader, self._synsets, f"{code}_{name}"
        try:
            with corpus.open(name) as file, warnings.catch_warnings(action="ignore"):
                heading = re.fullmatch(r"#\s*(.*?)\t.*?\t(.*?)\t(.*?)\s*", file.readline())
                file.seek(0)
                reader.custom_lemmas(file, key)
            lemmas = {n: names for n, synset in enumerate(synsets) if (names := synset.lemma_names(key))}
        except _UNREADABLE as error:
            raise InputError(f"NLTK cannot read the wordnet {name}: {error}") from error
        if not lemmas:
            raise InputError(f"The wordnet {name} has no words.")
        try:
            with corpus.open(str(PurePosixPath(name).with_name("LICENSE"))) as file:
                text = file.stream.read().decode(errors="replace")
        except OSError:
            text = ""
        title, url, licence = heading.groups() if heading else (name, "", "not stated")
        return Source(title, url, licence, text), lemmas

    def _root(self, package: str) -> Any:
        path = self._paths[package]
        try:
            return str(path) if path.is_dir() else nltk.data.ZipFilePathPointer(str(path), f"{package}/")
        except _UNREADABLE as error:
            raise InputError(f"NLTK cannot read {path.name}: {error}") from error

    @cached_property
    def _reader(self) -> Any:
        if PACKAGES[0] not in self._paths:
            raise InputError("That folder has no corpora/wordnet, which NLTK needs to read the others.")
        try:
            with warnings.catch_warnings(action="ignore"):
                return _Reader(self._root(PACKAGES[0]), None)
        except _UNREADABLE as error:
            raise InputError(f"NLTK cannot read that folder's WordNet: {error}") from error

    @cached_property
    def _synsets(self) -> list[Any]:
        """In the order that numbers them."""
        try:
            synsets = sorted(self._reader.all_synsets(), key=lambda s: (_PARTS_IN_ORDER[s.pos()], s.offset()))
        except _UNREADABLE as error:
            raise InputError(f"NLTK cannot read that folder's WordNet: {error}") from error
        if len(synsets) != SYNSETS:
            raise InputError(f"That WordNet has {len(synsets):,} synsets. Version 3.0 has {SYNSETS:,}.")
        return synsets
