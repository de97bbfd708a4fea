"""What added languages gain in another language, and what they cost in English.

    python benchmarks/languages.py --home HOME --parallel sms_en_pt.csv [--validate]
    python benchmarks/languages.py --home HOME --mail CORPUS
    python benchmarks/languages.py --home HOME --catalogues /usr/share/locale

HOME has the languages added.

--parallel    Columns of label, English text and translation. Numbers and addresses are removed. Half of the
              distinct English texts are taught, and the translations of the other half tested.
              --validate cross-validates within the first half instead, which is the way to choose anything.
--mail        train/ and test/, each with ham/ and spam/: error, and time to parse and score.
--catalogues  Programs' translated messages (gettext). For each language, the share of messages that are read
              in it, and of the English original's concepts that the translation gives, beside those that
              it gives without the language, and those that the translation of another message gives.
"""

import argparse
import contextlib
import csv
import gettext
import re
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

from synsift.features import Extractor
from synsift.learning.dataset import languages_of
from synsift.lexicon.languages import grammar_of
from synsift.mail import Message, parse
from synsift.mail.mailboxes import read_messages
from synsift.methods.classifiers import margins
from synsift.scoring import Model
from synsift.settings import Home, PipelineSettings, settings_from
from synsift.training import fit_pipeline, train_model
from synsift.training.figures import roc_error

DEFAULT = PipelineSettings()
CONCEPTS = settings_from({"features.views": ["concepts"]}).pipeline
NUMBER_OR_ADDRESS = re.compile(r"\S*(?:\d|@|www\.|http|\.com|\.co\.)\S*")
FOLDS, RUNS, SENTENCES = 4, 5, 1500


def counted(texts, languages, pipeline=DEFAULT):
    return Extractor(pipeline, languages=languages).count(list(map(Message.from_text, texts))).matrix()


def parallel(path, languages, validate):
    with path.open(encoding="utf-8") as file:
        rows = list({row[1]: row for row in list(csv.reader(file))[1:]}.values())
    is_test = np.array([zlib.crc32(row[1].encode()) % 2 for row in rows], bool)
    taught, y = np.flatnonzero(~is_test), np.array([row[0] == "spam" for row in rows])
    held_out = [taught[k::FOLDS] for k in range(FOLDS)] if validate else [np.flatnonzero(is_test)]
    tested = np.concatenate(held_out)
    print("| 1−ROCA% | English | Translated |\n|---|--:|--:|")
    for name, chosen in (("English alone", ()), ("With languages", languages)):
        sides = [counted((NUMBER_OR_ADDRESS.sub(" ", row[k]) for row in rows), chosen) for k in (1, 2)]
        trains = [np.setdiff1d(taught, held) for held in held_out]
        fits = [fit_pipeline(sides[0][train], y[train], DEFAULT) for train in trains]
        scores = [[margins(fit, X[held]) for fit, held in zip(fits, held_out, strict=True)] for X in sides]
        print(f"| {name} |", *(f"{roc_error(y[tested], np.concatenate(side)):.2f} |" for side in scores))


def mail(corpus, languages):
    def load(part):
        ham, spam = ([m.raw for m in read_messages([corpus / part / label])] for label in ("ham", "spam"))
        return ham + spam, np.arange(len(ham + spam)) >= len(ham)

    (train, y), (test, truth), models = load("train"), load("test"), []
    with tempfile.TemporaryDirectory() as folder:
        for chosen in ((), languages):
            X = Extractor(DEFAULT, languages=chosen).count(list(map(parse, train))).matrix()
            train_model(X, y, DEFAULT).save(path := Path(folder, f"{len(chosen)}.model"), chosen)
            models.append(Model.load(path))
    messages = list(map(parse, test))

    def microseconds(model, size):
        start = time.process_time()
        for at in range(0, len(test), size):
            model.points(list(map(parse, test[at : at + size])))
        return (time.process_time() - start) / len(messages) * 1e6

    times = np.min(
        [[[microseconds(m, size) for size in (1, 64)] for m in models] for _ in range(RUNS)], axis=0
    )
    print(f"| {corpus.name} | 1−ROCA% | Flagged | Missed | µs a message | In batches |\n|---{'|--:' * 5}|")
    for name, model, (alone, batched) in zip(("English alone", "With languages"), models, times, strict=True):
        points = model.points(messages)
        errors = f"{(points[~truth] >= 5).sum()} | {(points[truth] < 5).sum()}"
        print(f"| {name} | {roc_error(truth, points):.4f} | {errors} | {alone:.0f} | {batched:.0f} |")


def catalogues(folder, languages):
    print("| Language | Read in it | English left as it is | Concepts kept | Without | By chance |")
    print(f"|---{'|--:' * 5}|")
    for language in languages:
        pairs = {}
        for path in sorted(folder.glob(f"{grammar_of(language.code).stop_list}*/LC_MESSAGES/*.mo")):
            with path.open("rb") as file, contextlib.suppress(UnicodeError):
                pairs |= gettext.GNUTranslations(file)._catalog
        sentences = [
            pair
            for pair in pairs.items()
            if isinstance(pair[0], str)
            and pair[0] != pair[1]
            and re.fullmatch(r"([A-Za-z]+[,.]? ?\b){8,}\.?", pair[0])
        ]
        english, translated = zip(
            *sorted(sentences, key=lambda p: zlib.crc32(p[0].encode()))[:SENTENCES], strict=True
        )
        wanted, original = (counted(english, chosen, CONCEPTS) > 0 for chosen in ((), languages))
        without, alone, found = (counted(translated, c, CONCEPTS) > 0 for c in ((), (language,), languages))
        is_read = ((found != without).sum(axis=1) > 0) & ((found != alone).sum(axis=1) == 0)
        shares = [is_read.mean(), np.mean((original != wanted).sum(axis=1) == 0)]
        others = found[np.roll(np.arange(len(english)), 1)]
        shares += [wanted.multiply(X).sum() / wanted.sum() for X in (found, without, others)]
        print(f"| {grammar_of(language.code).name} |", *(f"{share:.1%} |" for share in shares))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("--home", "--parallel", "--mail", "--catalogues"):
        parser.add_argument(name, type=Path, required=name == "--home")
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()
    if not (languages := languages_of(Home(options.home))):
        parser.error("that home has no languages")
    if options.parallel:
        parallel(options.parallel, languages, options.validate)
    if options.mail:
        mail(options.mail, languages)
    if options.catalogues:
        catalogues(options.catalogues, languages)


if __name__ == "__main__":
    main()
