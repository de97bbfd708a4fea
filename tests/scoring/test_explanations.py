"""What a score is put down to, and that what is shown adds up."""

import random
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pytest

from synsift.features import WIDTH, Extractor
from synsift.lexicon import load_lexicon
from synsift.mail import Message, parse
from synsift.mail.verdict import Verdict, label_for
from synsift.scoring import Account, Evidence, Model
from synsift.scoring.evidence import PARTS, gathered
from synsift.scoring.meanings import header_evidence, trait_evidence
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
        ("text_shapes", f"How its text is typed: “{PITCH}”"),
        ("header_shapes", "The program that sent it: “BLAST-9000/X.1”"),
        ("header_ngrams", "The program that sent it: “BLAST-9000/X.1”"),
        ("headers", "The program that sent it: “BLAST-9000/X.1”"),
        ("links", "Links to: bad.example"),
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
        ("Went going", {}, "Went/going"),
        ("car automobile", {}, "car/automobile"),
        ("Viagra cialis", {}, "Viagra/cialis (virility drug)"),
        ("money Kohle", {"kohle": "money"}, "money/Kohle"),
        ("whispered mumbled", {}, "whispered/mumbled"),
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
        places = [(part, topic) for part in PARTS for topic in ("", part)]
        evidence = [
            Evidence("words", "w", (), one, part, topic=topic)
            for one, (part, topic) in zip(reversed(points), rng.choices(places, k=len(points)), strict=True)
        ]
        account = Account(rng.choice([3.3049, 4.997 - sum(points), -0.001 - sum(points)]), evidence)
        score, reason = rng.choice([(account.start + sum(points), "model"), (10.0, "blocked")])
        verdict = Verdict(label_for(score, 5, 3), score, 5, reason)
        lines = account.lines(verdict, rng.randrange(4), rng.randrange(3))
        *terms, total = (float(line.figure) for line in lines if not line.depth)
        assert sum(terms) == pytest.approx(total, abs=1e-9)
        assert total == pytest.approx(score, abs=0.01)
        assert (total >= 5) == (score >= 5)
        assert (lines[-2].kind == "rule") == (reason != "model")
        assert "-0.00" not in [line.figure for line in lines]
        for at, line in enumerate(lines):
            below = list(takewhile(lambda other, line=line: other.depth > line.depth, lines[at + 1 :]))
            if below or line.kind == "part":
                assert line.hundredths == sum(one.hundredths for one in below if one.depth == line.depth + 1)


def test_reasons_stand_in_the_order_of_their_points_and_a_header_is_quoted_in_detail():
    header = replace(header_evidence(b"From: A <a@far.net>"), points=2.0)
    fact = Evidence("identity", "Replies go elsewhere.", (), 1.0, "who")
    lines = Account(3, [header, fact]).lines(Verdict("spam", 6, 5, "model"), 6, 6)
    assert list(map(str, lines[1:5])) == [
        " +3.00  Who sent it",
        "        +2.00  The sender, compared with taught mail: a@far.net",
        "               +2.00  “From: A <a@far.net>”",
        "        +1.00  Replies go elsewhere.",
    ]


def test_words_make_one_reason_each_way():
    wording = Wording("Win CASH now at the meeting", np.zeros(WIDTH, np.uint32))
    wording.add_words(["win", "cash", "now", "meeting"], [1.0, 2.0, 0.125, -0.5])
    assert [(reason.label, reason.points) for reason in gathered(wording.evidence())] == [
        ("Words that speak for spam: CASH, Win (and 1 more)", 3.125),
        ("Words that speak for ham: meeting", -0.5),
    ]


def test_a_reason_names_only_what_goes_its_way():
    headers = {b"X-Mailer: Quill": -1.0, b"Message-ID: <1@far.net>": 0.75, b"Date: today": 0.5}
    [reason] = gathered(replace(header_evidence(line), points=points) for line, points in headers.items())
    assert reason.points == 0.25
    assert reason.label.endswith(": its kind of message ID at far.net, its way of writing dates (and 1 more)")


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        (b"Received: from bank.com (x.net [192.0.2.7]) by mx.b.org", "192.0.2.7 calling itself bank.com"),
        (b"Received: from unknown [192.0.2.7]", "came through: 192.0.2.7"),
        (b"Received: from localhost ([127.0.0.1]) by mx.example.org", "a hop within example.org"),
        (b"LIST-ID: Talk <talk.example.org>", "bulk mail: the list talk.example.org"),
        (b"List-Unsubscribe: <mailto:leave.now@Lists.example.org>", "unsubscribe at example.org"),
        (b"Errors-To: owner@example.org", "bounces to owner@example.org"),
        (b'From: "help@bank.com" <x@far.net>', "taught mail: x@far.net"),
        (b"DKIM-Signature: v=1; bh=d=; d=far.net; s=a", "in the name of far.net"),
        (b"Cc:", "Addressed to: an empty Cc"),
        (b"X-Originating-IP: []", "came through: X-Originating-Ip"),
        (b"X-Odd: 1", "Other headers: X-Odd"),
    ],
)
def test_a_header_is_told_by_what_it_means(line, ending):
    assert header_evidence(line).label.endswith(ending)


def test_a_trait_is_told_in_words_and_a_senders_braces_stay_text():
    labels = [trait_evidence(trait).label for trait in ("type:text/html", "attachment:{0}", "styled-letters")]
    assert labels == [
        "Its format: HTML",
        "Its attachments: a file of type {0}",
        "Irregularities: styled letters",
    ]


@pytest.mark.parametrize(
    ("sender", "address"), [("bank.com <x@far.net>", "x@far.net"), ("bank.com", "missing")]
)
def test_a_name_that_does_not_fit_the_address_is_one_reason(tmp_path, sender, address):
    evidence = trained(tmp_path).explain(replace(mail(CALM), sender=sender))
    said = [item.name for item in evidence if item.name.startswith("The name")]
    assert said == [f"The name shows bank.com, but the address is {address}."]
