"""Compiles WordNet 3.0 into the table that ships in `synsift.lexicon`. The same input gives the same table.

apt-get install wordnet-base wordnet-sense-index
python scripts/build_wordnet.py [FOLDER]

If words then map to other synsets, raise `FEATURE_VERSION`, so that models are rebuilt. The tests compare
the table with NLTK's reader where wordnet-base is installed, and require it when CI=true.
"""

import argparse
import io
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import nltk
import numpy as np
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from synsift.lexicon.morphology import SUFFIX_RULES, VERB, plain_spelling
from synsift.lexicon.table import PART_ENDS, TABLE, Lexicon

DEBIAN_FOLDER = Path("/usr/share/wordnet")
PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
LONGEST_PHRASE = 3
ENTITY = 0


class DebianWordNet(WordNetCorpusReader):
    """NLTK's reader, without the two things that it expects of NLTK's own download."""

    def __init__(self, folder: Path = DEBIAN_FOLDER) -> None:
        nltk.data.path.append(str(folder))  # NLTK reads only below the folders on this list
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            super().__init__(str(folder), None)

    def open(self, file):
        if file == "lexnames":  # The 45 lexicographer files of lexnames(5WN); the table omits their names.
            return io.StringIO("".join(f"{number} file{number} 0\n" for number in range(45)))
        return super().open(file)

    def map_wn(self, version="wordnet"):
        return None

    def records(self, file: str) -> Iterator[list[str]]:
        with self.open(file) as stream:
            return (line.split() for line in stream.read().splitlines() if not line.startswith(" "))


def number_synsets(wordnet: DebianWordNet) -> dict[tuple[str, int], int]:
    """From (part of speech, offset) to our number."""
    keys = []
    for (part, suffix), end in zip(PARTS.items(), PART_ENDS, strict=True):
        keys += [(part, int(fields[0])) for fields in wordnet.records(f"data.{suffix}")]
        if len(keys) != end:
            raise SystemExit(f"data.{suffix} is not that of WordNet 3.0.")
    return {key: number for number, key in enumerate(keys)}


def read_synsets(wordnet: DebianWordNet, numbers: dict) -> tuple[list[list[str]], list[int]]:
    """Lemmas and parents, from the wndb(5WN) records: NLTK's synsets forget their pointers' order."""
    synonyms, parents = [], []
    for part, suffix in PARTS.items():
        for fields in wordnet.records(f"data.{suffix}"):
            start = 5 + 2 * int(fields[3], 16)
            synonyms.append([plain_spelling(lemma.partition("(")[0]) for lemma in fields[4 : start - 1 : 2]])
            pointers = [fields[at : at + 2] for at in range(start, start + 4 * int(fields[start - 1]), 4)]
            above = [numbers[part, int(to)] for kind in ("@", "@i") for mark, to in pointers if mark == kind]
            parents.append(above[0] if above and above[0] != ENTITY else -1)
    for synset, parent in enumerate(parents):
        if parent >= 0 and parents[parent] == synset:  # "restrain" and "inhibit" name each other
            parents[synset] = -1
    return synonyms, parents


def read_senses(wordnet: DebianWordNet, numbers: dict) -> dict[str, dict[int, int]]:
    """Per plain spelling, its synsets in WordNet's order with their tag counts."""
    tag_counts = {}
    for key, offset, _, count in wordnet.records("index.sense"):
        lemma, kind = key.split("%")
        tag_counts[lemma, "nvara"[int(kind[0]) - 1], int(offset)] = int(count)
    senses = defaultdict(dict)
    index = wordnet._lemma_pos_offset_map
    for lemma in sorted(index):  # "calif" sorts before "calif.", and so do its senses
        for part in PARTS:
            for offset in index[lemma].get(part, ()):
                listed, synset = senses[plain_spelling(lemma)], numbers[part, offset]
                listed[synset] = listed.get(synset, 0) + tag_counts.get((lemma, part, offset), 0)
    return dict(sorted(senses.items()))


def read_irregular(wordnet: DebianWordNet) -> list[dict[str, list[str]]]:
    """Per part of speech, from inflection to base forms."""
    irregular = [defaultdict(list) for _ in PARTS]
    for listed, part in zip(irregular, PARTS, strict=True):
        for inflection, bases in wordnet._exception_map[part].items():
            listed[plain_spelling(inflection)] += map(plain_spelling, bases)
    return irregular


def inflections(base: str, part: int) -> list[str]:
    return [base.removesuffix(new) + old for old, new in SUFFIX_RULES[part] if base.endswith(new)]


def spellings(senses: dict[str, dict[int, int]], irregular: list[dict[str, list[str]]]) -> set[str]:
    """All that the morphology might resolve, found by running it backwards."""
    irregular_verbs = defaultdict(list)
    for inflection, bases in irregular[VERB].items():
        for base in bases:
            irregular_verbs[base].append(inflection)
    found = set(senses).union(*irregular)
    for lemma, synsets in senses.items():
        for part in set(np.searchsorted(PART_ENDS, list(synsets), side="right")):
            found.update(inflections(lemma, part))
            if part == VERB and " " in lemma:
                verb, rest = lemma.split(" ", 1)
                found.update(f"{form} {rest}" for form in inflections(verb, VERB) + irregular_verbs[verb])
    return {form for form in found if form.count(" ") < LONGEST_PHRASE and form == plain_spelling(form)}


def as_lines(lines: Iterable[str]) -> np.ndarray:
    return np.frombuffer("\n".join(lines).encode("ascii"), np.uint8)


def as_planes(numbers: Iterable[int]) -> np.ndarray:
    return np.fromiter(numbers, "<i4").view(np.uint8).reshape(-1, 4).T.copy()


def compile_table(wordnet: DebianWordNet) -> dict[str, np.ndarray]:
    numbers = number_synsets(wordnet)
    synonyms, parents = read_synsets(wordnet, numbers)
    senses, irregular = read_senses(wordnet, numbers), read_irregular(wordnet)
    line_of = {lemma: line for line, lemma in enumerate(senses)}
    table = {
        "parents": as_planes(parents),
        "lemmas": as_lines(senses),
        "sense_totals": as_planes(map(len, senses.values())),
        "senses": as_planes(synset for listed in senses.values() for synset in listed),
        "tag_counts": as_planes(count for listed in senses.values() for count in listed.values()),
        "irregular": as_lines(
            ",".join([str(part), inflection, *bases])
            for part, listed in enumerate(irregular)
            for inflection, bases in listed.items()
        ),
    }
    lexicon = Lexicon(table.__getitem__)
    forms = {
        form: found[0] for form in sorted(spellings(senses, irregular)) if (found := lexicon.senses(form))
    }

    def everyday_name(synset: int) -> str:
        """The most used of the lemmas that mean this before anything else, or else of them all."""
        return max(synonyms[synset], key=lambda lemma: (forms.get(lemma) == synset, senses[lemma][synset]))

    return table | {
        "names": as_planes(line_of[everyday_name(synset)] for synset in range(len(synonyms))),
        "forms": as_lines(forms),
        "form_senses": as_planes(forms.values()),
    }


def pack(table: dict[str, np.ndarray]) -> bytes:
    """An .npz file without time stamps, which carries Princeton's notice as its licence asks."""
    members = {"LICENSE": TABLE.with_name("WORDNET-LICENSE").read_bytes()}
    for name, array in table.items():
        np.save(buffer := io.BytesIO(), array)
        members[f"{name}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=9)
    return packed.getvalue()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=DEBIAN_FOLDER, help="WordNet's dict folder")
    TABLE.write_bytes(pack(compile_table(DebianWordNet(parser.parse_args().folder))))
    print(f"Wrote {TABLE} ({TABLE.stat().st_size:,} bytes)")
