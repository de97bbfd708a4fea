"""What a score is put down to, and that what is shown adds up."""

import random

import numpy as np
import pytest

from synsift.features import WIDTH, Extractor
from synsift.lexicon import load_lexicon
from synsift.mail import Message, parse
from synsift.mail.verdict import Verdict, label_for
from synsift.scoring import Account, Evidence, Model
from synsift.scoring.evidence import PARTS
from synsift.scoring.wording import Wording
from synsift.settings import settings_from
from synsift.training import train_model

PITCH = "WIN $9,000,000!!! CALL 555-0199 NOW!!!"
CALM = "the minutes of our meeting are attached here."


def mail(text, mailer="quill", more=""):
    head = f"From: Ann <ann@example.org>\nSubject: café\nX-Mailer: {mailer}\n{more}To: bob@example.org\n"
    return parse(f"{head}Content-Type: text/plain; charset=utf-8\n\n{text}".encode())


def trained(path, **settings):
    pipeline = settings_from({key.replace("__", "."): value for key, value in settings.items()}).pipeline
    ham = [mail(f"{CALM} n{n} http://good.example/") for n in range(12)]
    spam = [mail(f"{PITCH} n{n} http://bad.example/", "BLAST-9000/X.1") for n in range(12)]
    X = Extractor(pipeline).count(ham + spam).matrix()
    train_model(X, [False] * 12 + [True] * 12, pipeline).save(path / "model")
    return Model.load(path / "model")


@pytest.mark.parametrize(
    ("view", "label"),
    [
        ("text_shapes", f"Passage “{PITCH}”"),
        ("header_shapes", "Mail program “X-Mailer: BLAST-9000/X.1”"),
        ("header_ngrams", "Mail program “X-Mailer: BLAST-9000/X.1”"),
        ("headers", "Mail program “X-Mailer: BLAST-9000/X.1”"),
        ("links", "Links to bad.example"),
    ],
)
def test_points_go_to_the_passage_header_or_link_that_they_came_from(tmp_path, view, label):
    text = f"{'größe ' * 9}\n{PITCH}\n{CALM} http://good.example/größe http://bad.example/"
    message = mail(text, "BLAST-9000/X.1", f"X-Long: {'é' * 3000}\n" if "header" in view else "")
    evidence = trained(tmp_path, features__views=view).explain(message)
    assert max(evidence, key=lambda item: item.points).label == label


@pytest.mark.parametrize("kind", ["linear_svm", "ifs", "knn"])
def test_the_reasons_add_up_for_any_classifier_and_any_reading(tmp_path, kind):
    model = trained(tmp_path, classifier__kind=kind)
    hiding = Message(text=CALM, hidden=PITCH)
    for message in (mail(PITCH), mail(f"{CALM * 20} {PITCH * 9}", "BLAST-9000/X.1"), hiding, Message()):
        evidence = model.explain(message)
        moved = sum(item.points for item in evidence)
        assert model.start + moved == pytest.approx(model.points([message])[0], abs=2e-3)
        assert kind != "linear_svm" or not any("none alone" in item.name for item in evidence)
    assert f"Hidden text “{PITCH}”" in [item.label for item in model.explain(hiding)]


@pytest.mark.parametrize(
    ("text", "meant", "label"),
    [
        ("AAA", {}, "AAA"),
        ("samba", {}, "samba"),
        ("Went going", {}, "Went, going"),
        ("car automobile", {}, "car, automobile"),
        ("Viagra cialis", {}, "Viagra, cialis (virility drug)"),
        ("money Kohle", {"kohle": "money"}, "money, Kohle"),
        ("Gewinn", {"gewinn": "prize"}, "Gewinn (prize)"),
        ("Gift", {"gift": "poison"}, "Gift (poison)"),
    ],
)
def test_the_own_word_comes_first_and_a_concept_only_if_it_adds_something(text, meant, label):
    wording, words = Wording(text, np.zeros(WIDTH, np.uint32)), text.lower().split()
    synsets = [load_lexicon().senses(meant.get(word, word))[0] for word in words]
    wording.add_concepts(synsets, words, [1.0] * len(words))
    assert [item.label for item in wording.evidence()] == [label]


def test_a_phrase_is_spelt_as_in_the_message():
    wording = Wording("by E-mail", np.zeros(WIDTH, np.uint32))
    wording.add_concepts(load_lexicon().senses("email")[:1], ["e mail"], [1.0])
    wording.add_words(["mail"], [0.5])
    assert list(map(str, wording.evidence())) == ["E-mail +1.50"]


def test_a_contraction_is_one_word():
    wording = Wording("Don't", np.zeros(WIDTH, np.uint32))
    wording.add_words(["don", "t"], [1.0, 0.5])
    assert list(map(str, wording.evidence())) == ["Don't +1.50"]


def test_the_figures_shown_add_up_and_none_is_a_negative_zero():
    rng = random.Random(0)
    for _ in range(500):
        points = sorted((rng.gauss(0, rng.choice([0.004, 1])) for _ in range(rng.randrange(12))), key=abs)
        evidence = [Evidence("words", "w", (), one, rng.choice(list(PARTS))) for one in reversed(points)]
        account = Account(rng.choice([3.3049, 4.997 - sum(points), -0.001 - sum(points)]), evidence)
        score, reason = rng.choice([(account.start + sum(points), "model"), (10.0, "blocked")])
        lines = account.lines(Verdict(label_for(score, 5, 3), score, 5, reason), rng.randrange(4))
        *terms, total = (float(line.figure) for line in lines if line.kind != "reason")
        assert sum(terms) == pytest.approx(total, abs=1e-9)
        assert total == pytest.approx(score, abs=0.01)
        assert (total >= 5) == (score >= 5)
        assert (lines[-2].kind == "rule") == (reason != "model")
        assert "-0.00" not in [line.figure for line in lines]
        unexplained = 0
        for line in lines[1:]:
            assert line.kind == "reason" or unexplained == 0
            unexplained += line.hundredths * {"part": 1, "reason": -1}.get(line.kind, 0)


def test_a_sentence_is_shown_before_a_stronger_header():
    header = Evidence("headers", "From header", (), 2.0, "who", "From: a@far.net")
    fact = Evidence("identity", "Replies go elsewhere.", (), 1.0, "who")
    lines = Account(3, [header, fact]).lines(Verdict("spam", 6, 5, "model"), 6)
    assert [line.evidence for line in lines if line.kind == "reason"] == [fact, header]
