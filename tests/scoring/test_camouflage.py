"""A site whose ham is plain notes among colleagues, and whose spam is HTML from strangers."""

import random
from dataclasses import replace

import numpy as np
import pytest

from synsift.features import Extractor
from synsift.mail import Message, parse
from synsift.mail.authentication import Result
from synsift.scoring import Model
from synsift.settings import PipelineSettings, settings_from
from synsift.training import train_model

# fmt: off
HAM_WORDS = ["meeting", "agenda", "patch", "review", "minutes", "tuesday", "draft", "figures", "compiler",
             "lunch", "thanks", "chapter"]
SPAM_WORDS = ["PRIZE!", "winner", "$900", "claim", "URGENT", "casino", "bonus", "pills", "discount",
              "FREE!!", "wallet", "verify"]
# fmt: on
rng = random.Random(0)


def words(vocabulary, count):
    return " ".join(rng.choices(vocabulary, k=count))


def ham():
    who = words("abcdefghik", 6).replace(" ", "")
    head = f"Received: from desk.example.org\nFrom: {who}@example.org\nUser-Agent: Quill\n"
    return parse(f"{head}Subject: {words(HAM_WORDS, 2)}\n\n{words(HAM_WORDS, 60)}".encode())


def spam(sender="", link="http://far.net/"):
    sender = sender or f"Big Bank <a@{words('aeioulmn', 6).replace(' ', '')}.com>"
    head = f"From: {sender}\nX-Mailer: BLAST 9.0\nContent-Type: text/html\n"
    return parse(f'{head}Subject: Hello\n\n{words(SPAM_WORDS, 60)} <a href="{link}">now</a>'.encode())


# Enough ham for a passage to have three quarters of its effect.
TAUGHT = [*(ham() for _ in range(450)), *(spam() for _ in range(150))]
IS_SPAM = np.arange(600) >= 450
X = Extractor(PipelineSettings()).count(TAUGHT).matrix()
HAM, SPAM, FILLER = ham(), spam(), words(HAM_WORDS, 300)
CASES = {
    "padded": replace(SPAM, text=f"{FILLER}\n{SPAM.text}\n{FILLER}"),
    "drowned": replace(SPAM, subject=words(SPAM_WORDS, 9), text=FILLER),
    "hidden": replace(SPAM, text=FILLER * 3, hidden=f"{FILLER} {SPAM.text}"),
    "good route": replace(SPAM, headers=HAM.headers, sender=HAM.sender),
    "quoting": replace(HAM, text=f"{HAM.text}\n> {SPAM.text}"),
    "pasting": replace(HAM, text=f"{HAM.text}\n{SPAM.text}"),
    "coherent": spam("Lantern Shop <news@lanternshop.com>", "https://lanternshop.com/"),
    "imitation": spam("Lantern Shop <news@1anternshop.com>"),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    train_model(X, IS_SPAM, PipelineSettings()).save(path := tmp_path_factory.mktemp("model") / "model")
    return Model.load(path)


@pytest.mark.parametrize("case", ["padded", "drowned", "hidden", "imitation"])
def test_spam_is_caught(model, case):
    assert model.points([CASES[case]])[0] >= 5


@pytest.mark.parametrize(("case", "most"), [("quoting", 3), ("pasting", 4)])
def test_ham_that_holds_spam_passes(model, case, most):
    assert model.points([CASES[case]])[0] < most


@pytest.mark.parametrize(
    "changes",
    [
        {"traits": [*SPAM.traits, "type:message/rfc822"]},
        {"subject": "WG: Hello", "text": f"Von: a@far.net\n{SPAM.text}"},
        {"text": f"Is this real?\n> {SPAM.text}"},
    ],
)
def test_a_good_route_counts_in_full_for_spam_that_is_only_passed_on(model, changes):
    forward = replace(CASES["good route"], **changes)
    own, named, passed_on = model.points(
        [CASES["good route"], replace(CASES["good route"], subject="Fwd: Hello"), forward]
    )
    assert passed_on < 5 <= min(own, named)
    evidence = model.explain(forward)
    assert not any("alone" in item.name for item in evidence)
    assert model.points([replace(SPAM, **changes)])[0] >= 5


def test_a_merely_unfamiliar_passage_does_not_undo_the_rest(model):
    by_odd_route = replace(HAM, headers=SPAM.headers, text=f"{FILLER}\n{'gravel turbine ' * 60}")
    assert not any("worst passage" in item.name for item in model.explain(by_odd_route))


def test_a_young_filter_junks_nothing_for_its_route_alone(tmp_path):
    young = [*range(30), *range(570, 600)]
    trained = train_model(X[young], IS_SPAM[young], PipelineSettings())
    trained.save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    news = replace(SPAM, text="gravel turbine " * 30, sender="")
    (points, of_spam), evidence = model.points([news, SPAM]), model.explain(news)
    (doubt,) = (item for item in evidence if "few routes" in item.name)
    assert points < 5 <= min(points - doubt.points, of_spam)
    assert model.start + sum(item.points for item in evidence) == pytest.approx(points, abs=1e-3)
    assert trained.points(Extractor(PipelineSettings()).count([news]).matrix()) == pytest.approx(
        points, abs=1e-3
    )


def test_a_good_route_earns_less_than_a_bad_one_costs(model):
    good, bad = model.points([HAM, SPAM]) - model.points([replace(one, headers=b"") for one in (HAM, SPAM)])
    assert good / bad == pytest.approx(-0.15, abs=0.03)


def test_a_good_route_earns_more_from_an_address_that_sent_only_ham(model):
    known = replace(CASES["good route"], sender=TAUGHT[0].sender)
    of_spammer = replace(known, sender=TAUGHT[-1].sender)
    new, known, of_spammer = (
        sum(item.points for item in model.explain(one) if item.part == "how")
        for one in (CASES["good route"], known, of_spammer)
    )
    assert known == pytest.approx(new * 0.5 / 0.15, rel=0.01) and of_spammer == pytest.approx(new) and new < 0


@pytest.mark.parametrize("failed", ["spf", "dmarc"])
def test_a_known_address_that_fails_the_servers_checks_earns_no_more(model, failed):
    forged = replace(
        CASES["good route"], sender=TAUGHT[0].sender, verified=[Result(failed, "fail", "example.org")]
    )
    new, forged = (
        sum(item.points for item in model.explain(one) if item.part == "how")
        for one in (CASES["good route"], forged)
    )
    assert forged == pytest.approx(new)


def test_coherent_mail_of_an_unfamiliar_kind_is_at_most_unsure(model):
    assert model.points([CASES["coherent"]])[0] < 5


def test_the_three_parts_add_up_and_a_batch_changes_nothing(model):
    start = model.start
    for message, points in zip(CASES.values(), model.points(list(CASES.values())), strict=True):
        evidence = model.explain(message)
        assert {item.part for item in evidence} >= {"says", "how"}
        assert not any("alone" in item.name for item in evidence)
        assert start + sum(item.points for item in evidence) == pytest.approx(points, abs=1e-3)


@pytest.mark.parametrize("preset", ["esdrs", "ifs"])
def test_no_evidence_is_not_spam_though_the_taught_spam_had_little(tmp_path, preset):
    settings = settings_from({"preset": preset}).pipeline
    wordless = [Message(text=f"zq{n}x") for n in range(20)]
    counts = Extractor(settings).count([*TAUGHT[:40], *TAUGHT[-20:], *wordless]).matrix()
    train_model(counts, np.arange(80) >= 40, settings).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert model.start < 5 <= model.points([SPAM])[0]


@pytest.mark.parametrize("kind", ["linear_svm", "logistic", "knn"])
def test_light_messages_teach_less(kind):
    settings = settings_from({"classifier.kind": kind}).pipeline
    poisoned = [*TAUGHT[:20], *TAUGHT[-20:], *[HAM] * 20]
    counts, is_spam = Extractor(settings).count(poisoned).matrix(), np.arange(60) >= 20
    whole, light = (
        train_model(counts, is_spam, settings, weights=np.r_[np.ones(40), np.full(20, weight)])
        for weight in (1, 0.001)
    )
    assert light.points(counts[-1:])[0] < 3 < whole.points(counts[-1:])[0]
    with pytest.raises(ValueError, match="weight above 0"):
        train_model(counts, is_spam, settings, weights=np.zeros(60))
