import random
from email.message import EmailMessage

import pytest

from support.teaching import WORDS, mail, put, sample, samples, teach, verdict_on
from synsift.filtering.judge import Judge
from synsift.learning import build
from synsift.mail import parse
from synsift.mail.headers import GTUBE
from synsift.scoring import Model
from synsift.settings import load_settings
from synsift.store.corrections import Corrections

OFFER = (
    "Dear member,\nwe have kept a seat for you at the spring seminar on growing your savings. Places are "
    "few, so answer before Friday and bring a friend.\nhttps://seminar.example.net/r/81ac"
)
CHINESE = "您好，本公司长期提供各类办公用品和电脑耗材，价格优惠，送货上门，欢迎来电咨询洽谈合作事宜。"
LIST_FOOTER = (
    "\n_______________________________________________\nThe gardening list is run by volunteers for all "
    "who grow things. To change your options or to leave the list, visit the page below.\n"
    "https://lists.example.org/gardening"
)
DISCLAIMER = (
    "\n\nThis email and its attachments are meant only for the addressee. If it has reached you by mistake, "
    "please tell the sender, delete every copy, and do not use or pass on anything that it contains."
)


def reaches(taught, other, label="spam"):
    table = Corrections()
    table.add(parse(taught), label, 0)
    return table.overruling(parse(other), "unsure") is not None


@pytest.mark.parametrize(
    "copy",
    [
        mail(OFFER, "Seminar", to="other@example.org", number=2),
        mail(OFFER, "Your place", "other@example.com"),
        mail(OFFER.replace("spring", "autumn"), "Seminar"),
        mail(OFFER.replace("Dear member", "Hello friend"), "Seminar"),
        mail(OFFER.replace("seminar.example.net/r/81ac", "go.example.com/7f"), "Seminar", "x@example.com"),
        mail(OFFER.replace(" ", "\n").upper() + "\nref 88213", "Seminar 88213"),
        mail("Good morning to you,\n" + OFFER, "Your place", "other@example.com"),
        mail("We picked this for our most loyal readers in your town.\n" + OFFER, "Seminar"),
    ],
)
def test_a_near_copy_is_reached(copy):
    assert reaches(mail(OFFER, "Seminar"), copy)


@pytest.mark.parametrize(
    ("taught", "copy"),
    [
        (mail(CHINESE, "合作"), mail(CHINESE.replace("优惠", "便宜"), "通知", "other@example.com")),
        (
            mail("Look here now https://a.example.net/1", "Hi"),
            mail("Look there now https://a.example.net/2", "Hi"),
        ),
        (mail("", ""), mail("", "", to="other@example.org")),
    ],
)
def test_so_is_one_without_spaces_or_with_few_words(taught, copy):
    assert reaches(taught, copy)


@pytest.mark.parametrize(
    ("taught", "other"),
    [
        (
            mail("Buy pills" + LIST_FOOTER, "Pills"),
            mail("Thanks all" + LIST_FOOTER, "Roses", "b@example.org"),
        ),
        (mail(LIST_FOOTER, "Pills"), mail(LIST_FOOTER, "Photo of my roses", "b@example.org")),
        (mail("Pay now" + DISCLAIMER, "Invoice"), mail("Agreed" + DISCLAIMER, "Lunch", "b@example.org")),
        (mail("Pay now\n" + OFFER, "Invoice"), mail("See you at lunch then\n" + OFFER, "Lunch")),
        (mail("", ""), mail("", "", "b@example.org")),
        (mail("", "Hello"), mail("", "Hello", "b@example.org")),
        (mail("See attached", "Invoice"), mail("See attached", "Invoice", "b@example.org")),
        (mail("Yes please", "Re: Roses"), mail("Yes please", "Re: Roses", "b@example.org")),
        (mail(OFFER, "Seminar"), mail("Is this real?\n> " + OFFER.replace("\n", "\n> "), "Re: Seminar")),
        (mail(OFFER, "Seminar"), mail("Is this real?\n" + OFFER, "Fwd: Seminar", "b@example.org")),
        (mail(OFFER, "Seminar"), mail("FYI\n-----Original Message-----\n" + OFFER, "Look", "b@example.org")),
        (mail(OFFER, "Seminar"), mail("The seminar on compilers moves to room four on Friday.", "Seminar")),
    ],
)
def test_other_mail_is_left_alone(taught, other):
    assert not reaches(taught, other)


def test_a_ham_correction_does_not_let_an_imitation_in():
    taught, elsewhere = mail(OFFER, "Seminar"), OFFER.replace("example.net", "example.test")
    assert reaches(taught, mail(OFFER, "Seminar", "bounce7@example.org"), "ham")
    assert not reaches(taught, mail(elsewhere, "Seminar", "sender@example.test"), "ham")


@pytest.mark.parametrize(("was", "taught"), [("ham", "spam"), ("spam", "ham")])
def test_a_correction_reaches_a_running_judge_and_can_be_forgotten(trained, was, taught):
    judge, raw = Judge(trained, load_settings(trained)), sample(was, 105)
    raws = [raw, raw.replace(b"user@", b"other@") + b"https://example.net/t/1\n", *samples(was, 20, 106)]

    def labels():
        judge.refresh()
        return [verdict.label for verdict, _ in judge.judge(raws)]

    before = labels()
    assert before[:2] == [was, was]
    item = teach(trained, taught, [raw], scored=True).taught[0]
    assert (item.before.label, item.after.label, item.after.reason) == (was, taught, "correction")
    assert labels() == [taught, taught, *before[2:]]
    assert f"taught as {taught}" in judge.explain(raw).note
    teach(trained, "forget", [raw])
    assert labels() == before


def test_of_near_copies_with_different_labels_each_keeps_its_own(trained):
    one, other = mail(OFFER, "Seminar"), mail(OFFER.replace("spring", "autumn"), "Seminar")
    teach(trained, "spam", [one])
    teach(trained, "ham", [other])
    assert [verdict_on(trained, raw).label for raw in (one, other)] == ["spam", "ham"]


def test_a_mailbox_taught_in_bulk_does_not_push_corrections_out(trained):
    trained.settings_file.write_text("store.near_copies = 5")
    teach(trained, "spam", [sample("ham", 100)])
    teach(trained, "ham", samples("ham", 30, 200))
    assert len(Judge(trained, load_settings(trained)).corrections) == 5
    assert verdict_on(trained, sample("ham", 100)).label == "spam"


def test_without_a_model_only_gtube_is_flagged(home):
    teach(home, "spam", [mail(OFFER)])
    verdicts = [verdict_on(home, mail(body)) for body in (GTUBE, OFFER, OFFER.replace("spring", "autumn"))]
    assert [(v.label, v.reason) for v in verdicts] == [
        ("spam", "gtube"), ("unscanned", "untrained"), ("unscanned", "untrained"),
    ]  # fmt: skip


def test_a_damaged_model_or_table_lets_mail_through(trained, caplog):
    judge = Judge(trained, load_settings(trained))
    for name in ("1.model", "corrections"):
        (trained.models / name).unlink(missing_ok=True)
        (trained.models / name).write_bytes(b"damaged")
    before = sorted(trained.models.iterdir())
    judge.refresh()
    verdict = judge.judge([sample("spam", 100)])[0].verdict
    assert (verdict.label, verdict.reason) == ("unscanned", "error")
    assert len(caplog.records) == 2
    assert sorted(trained.models.iterdir()) == before  # judging writes nothing


def test_one_message_that_cannot_be_scored_spoils_no_other(trained, monkeypatch):
    points = Model.points

    def choking(model, messages):
        assert all(message.subject != "choke" for message in messages)
        return points(model, messages)

    monkeypatch.setattr(Model, "points", choking)
    judged = Judge(trained, load_settings(trained)).judge([mail("", "choke"), sample("spam", 105)])
    assert [verdict.label for verdict, _ in judged] == ["unscanned", "spam"]


BANNER = (
    "WARNING: this came from outside the company. Take care with links and attachments, and tell the desk at "
    "https://desk.example.org/report if anything looks odd. We never ask for your password by mail.\n\n"
)
LONG_BANNER = BANNER + " ".join(f"clause {a}{b} applies" for a in "abcdef" for b in "abcdefg") + "\n\n"
SIGNATURE = (
    "Robin Example\nHead of purchasing and supplies for the northern region\nExample Works, Mill Lane, "
    "Exampleton\nPlease think of the forests before you print this message\n\n"
)
BOUNCE = (
    "This is the mail system. Your message could not be delivered to one or more of its recipients. It is "
    "attached below. For further help, write to the postmaster and include this report.\n\n"
)
NOTICE = (
    "Your monthly statement is ready. Sign in to read it, and check that your details are still right. "
    "We will never ask for your code by telephone.\n{}"
)


@pytest.mark.parametrize("label", ["spam", "ham"])
@pytest.mark.parametrize("subjects", [("Favour", "Thursday"), ("Hi", "Hi"), ("A quick question",) * 2])
@pytest.mark.parametrize(
    "frame",
    [
        BANNER + "{}",
        LONG_BANNER + "{}",
        "{}\n\n" + BANNER,
        BANNER + "{}\n\n" + SIGNATURE,
        SIGNATURE + "Begin forwarded message:\n\n{}",
        SIGNATURE + "---------- Forwarded message ---------\n{}",
        BOUNCE + "{}",
    ],
    ids=["banner", "long", "below", "both", "apple", "forward", "bounce"],
)
def test_shared_text_identifies_nothing(frame, subjects, label):
    taught = mail(frame.format("Are you free? I need gift cards."), subjects[0], "boss@example.net")
    assert not reaches(taught, mail(frame.format("Ten works for me."), subjects[1], "b@example.com"), label)
    assert reaches(taught, taught.replace(b"user@", b"other@").replace(b"free?", b"free??"), label)


@pytest.mark.parametrize("real", ["Northbank <alerts@northbank.example>", "alerts@mail.northbank.example"])
@pytest.mark.parametrize(
    ("sender", "lure"),
    [
        (None, "https://login.example.net/s"),
        (None, "https://www.northbank.example/s or call +1 202 555 0100"),
        ("Northbank <x@example.net>", "https://login.example.net/s"),
        ("x@example.net", "https://northbank.example.lure.example/s"),
        ("alerts@n0rthbank.example", "https://n0rthbank.example/s"),
        ("service@northbank-secure.example", "https://northbank-secure.example/s"),
        ("Northbank <x@example.net>", "https://www.northbank.example/s"),
    ],
)
def test_an_imitation_taught_as_spam_reaches_its_copies_and_not_the_real_notice(real, sender, lure):
    fake = mail(NOTICE.format(lure), "Your statement", sender or real)
    assert not reaches(fake, mail(NOTICE.format("https://www.northbank.example/s"), "Your statement", real))
    assert reaches(fake, fake.replace(b"monthly", b"latest"))


def shared(who, what, number, name="Files"):
    text = NOTICE.format(f"Open {what} from {who} at the link below today\nhttps://files.example/d/{number}")
    return mail(text, "A file was shared with you", f"{name} <notify@files.example>", number=number)


@pytest.mark.parametrize("how", ["trained", "learned"])
def test_a_scam_sent_through_a_wanted_service_reaches_none_of_its_other_notices(trained, tmp_path, how):
    wanted = mail("Welcome. See https://files.example/start", "Welcome", "notify@files.example")
    scam, notices = shared("Sam", "prize", 1), [shared("Kim", "prize", 2), shared("Sam", "prize", 3)]
    assert all(reaches(scam, notice) for notice in notices)
    if how == "trained":
        build.train(trained, [put(tmp_path / "wanted.eml", wanted)])
    teach(trained, "spam", [scam])
    if how == "learned":
        teach(trained, "ham", [wanted])
    found = [verdict_on(trained, raw).reason for raw in (scam.replace(b"user@", b"other@"), *notices)]
    assert found == ["correction", "model", "model"]


def test_a_service_that_speaks_for_someone_else_sends_no_copy():
    assert not reaches(shared("Sam", "prize", 1, "Sam via Files"), shared("Kim", "prize", 2, "Kim via Files"))


def with_file(sender, subject, text, kind, seed):
    message = EmailMessage()
    message["From"], message["Subject"] = sender, subject
    message.set_content(text)
    message.add_attachment(random.Random(seed).randbytes(900), *kind.split("/"), filename=f"{subject}.dat")
    return bytes(message)


@pytest.mark.parametrize("kind", ["application/pdf", "image/png"])
@pytest.mark.parametrize("ham_has_it", [None, "trained", "learned"])
def test_the_same_file_is_a_copy_unless_ham_carries_it(trained, tmp_path, kind, ham_has_it):
    wanted = with_file("a@example.org", "Minutes", WORDS["ham"], kind, 1)
    if ham_has_it == "trained":
        build.train(trained, [put(tmp_path / "wanted.eml", wanted)])
    teach(trained, "spam", [with_file("x@example.net", "Notes", "", kind, 1)])
    if ham_has_it == "learned":
        teach(trained, "ham", [wanted])
    same, other = (
        with_file("y@example.com", "Agenda", "meeting draft review", kind, seed) for seed in (1, 2)
    )
    assert (verdict_on(trained, same).reason == "correction") == (not ham_has_it)
    assert verdict_on(trained, other).reason == "model"


def test_text_that_stored_ham_shares_identifies_nothing(trained, tmp_path):
    def under_it(subject, sender, link):
        return mail(f"{link}\n{SIGNATURE}{WORDS['ham']}", subject, sender)

    taught = under_it("Look", "x@example.net", "https://a.example.test/")
    other = under_it("Look", "b@partner.example", "https://b.example.com/")
    assert reaches(taught, other)
    for subject in ("Budget", "Lunch", "Release"):
        put(tmp_path / "more" / subject, under_it(subject, "c@example.org", ""))
    build.train(trained, [tmp_path / "more"])
    teach(trained, "spam", [taught])
    assert [verdict_on(trained, raw).label for raw in (taught, other)] == ["spam", "ham"]


def page(shown, hidden, sender="a@example.org"):
    html = f'<p>{shown}</p><div style="display:none">{hidden}</div>'
    return mail(html, "News", sender).replace(b"text/plain", b"text/html")


def test_what_seems_hidden_can_tell_messages_apart():
    assert not reaches(page("Hello there", OFFER), page("Hello there", BOUNCE))
    lure = '<a href="https://lure.example.test/">Sign in</a>'
    assert reaches(page(BOUNCE, ""), page(BOUNCE, "Preview", "b@example.org"), "ham")
    assert not reaches(page(BOUNCE, ""), page(BOUNCE, lure, "b@example.org"), "ham")


@pytest.mark.parametrize("frame", ["{banner}\n\n{link}", "{link}\n\n{banner}"])
def test_a_banner_and_a_bare_link_identify_nothing(frame):
    banner = "Diese Nachricht kommt nicht von einem Kollegen. Klicken Sie nur, wenn Sie den Absender kennen."
    lure, agenda = (
        frame.format(banner=banner, link=f"https://{host}.example/a") for host in ("lure", "docs")
    )
    assert not reaches(mail(lure, "Urgent", "a@example.net"), mail(agenda, "Agenda", "b@example.com"))
    assert reaches(mail(lure, "Urgent", "a@example.net"), mail(lure, "Agenda", "b@example.com"))
