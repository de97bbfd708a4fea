"""Correspondents, replies and senders' histories, from what is taught to the verdict."""

import email.utils
import shutil
import time

import pytest

from support.signing import NameServer, signed
from support.site import invoke
from support.teaching import mail, put, sample, stored_counts, teach
from synsift.filtering.judge import Judge
from synsift.learning import build, teaching
from synsift.learning.folders import reconcile
from synsift.mail.envelope import Envelope
from synsift.mail.letters import filed_letter, submitted_letter
from synsift.mail.verdict import Verdict, label_for
from synsift.proxy.envelopes import envelope_of
from synsift.settings import Home, load_settings, settings_from
from synsift.store import correspondents, senders
from synsift.store.messages import open_store

SAM, KIM, PAT = "sam@example.org", "kim@example.org", "pat@example.com"
RECEIVED = b"Received: from out.example.com by mx.example.org; Mon, 4 Jan 2027 10:00:00 +0000\n"


@pytest.fixture
def home(trained):
    return trained


def letter(to=PAT, head="", days_ago=0):
    date = email.utils.formatdate(time.time() - days_ago * 86400)
    return f"{head}From: Sam <{SAM}>\nTo: {to}\nDate: {date}\nMessage-ID: <ours@example.org>\n\nHi\n".encode()


def send(home, raw):
    senders.keep_letters(home, [filed_letter(raw)])


def offer(sender=PAT, number=99):
    return mail(sample("spam", number).partition(b"\n\n")[2].decode(), sender=sender, number=number)


def verified(raw, domain="example.com"):
    return (
        b"Authentication-Results: mx.example.org; dkim=pass header.d=%s\n" % domain.encode() + RECEIVED + raw
    )


def reply(sender=PAT):
    return b"In-Reply-To: <ours@example.org>\n" + offer(sender)


def explained(home, raw, to=(SAM,), over=1.0, name_server="none"):
    """With a model whose score lies `over` the threshold."""
    judge = Judge(home, settings_from({"lists.name_server": name_server}), looks_up=True)
    judge._by_model = lambda messages: [Verdict(label_for(5 + over, 5, 3), 5 + over, 5)]
    return judge.explain(raw, True, Envelope(recipients=to))


def outcome(*arguments, **options):
    verdict = explained(*arguments, **options).verdict
    return f"{verdict.label} {verdict.reason}"


def test_proved_mail_from_a_correspondent_is_spared_for_whoever_wrote(home):
    send(home, letter())
    assert outcome(home, verified(offer()), to=("Sam+shop@example.org",)) == "ham correspondent"
    assert outcome(home, verified(offer()), to=(KIM, SAM)) == "ham correspondent"
    assert outcome(home, verified(offer()), to=()) == "ham correspondent"
    assert outcome(home, verified(offer()), to=(KIM,)) == "spam model"
    assert outcome(home, verified(offer("lee@example.com"))) == "spam model"
    forged, stolen = explained(home, offer()), explained(home, verified(offer()), over=3)
    assert forged.verdict.label == stolen.verdict.label == "spam"
    assert "does not count" in forged.note and "overwhelming" in stolen.note


def test_a_reply_needs_no_proof_and_a_harvested_id_earns_less(home):
    send(home, letter())
    stranger = reply("lee@example.net")
    assert outcome(home, reply(), over=2) == "ham reply"
    assert outcome(home, stranger) == "unsure reply"
    assert outcome(home, reply(), over=3) == outcome(home, stranger, over=2) == "spam model"
    assert outcome(home, reply(), to=(KIM,)) == "spam model"


def test_an_old_id_serves_only_its_addressees(home):
    send(home, letter(days_ago=40))
    assert (outcome(home, reply()), outcome(home, reply("lee@example.net"))) == ("ham reply", "spam model")


@pytest.mark.parametrize(
    "raw",
    [
        letter(head="Auto-Submitted: auto-replied (vacation)\n"),
        letter(head="Precedence: Bulk\n"),
        letter(head="X-Autoreply: yes\n"),
        letter(head="Content-Type: multipart/report; report-type=disposition-notification\n"),
        letter(head="Resent-From: kim@example.org\n"),
        letter(head="Return-Path: <x@example.net>\nDelivered-To: sam+Sent@example.org\n"),
        letter(to=SAM),
        letter(to=", ".join(f"u{n}@example.com" for n in range(51))),
    ],
)
def test_what_makes_no_correspondent(raw):
    assert filed_letter(raw) is None


def test_outgoing_mail_needs_a_login_and_goes_by_its_envelope():
    def addressees(**envelope):
        found = submitted_letter(letter(head="Auto-Submitted: no\n"), Envelope(recipients=(KIM,), **envelope))
        return found and found.addressees

    assert addressees(user="sam", sender=SAM) == (KIM,)
    assert addressees(sender=SAM) is addressees(user="sam", sender="") is None


def test_the_proxy_believes_only_its_mail_servers_own_word_on_a_login():
    def user(head, forwarded=True):
        return envelope_of("::1", "mx", {"ADDR": "192.0.2.1"} if forwarded else {}, SAM, [PAT], head).user

    line = (
        b"Received: from pc (unknown [192.0.2.1])%s\r\n\tby mx (Postfix) with %s id 1\r\n\tfor <%s>; Mon\r\n"
    )
    ours = line % (b"", b"ESMTPSA", b"a@b")
    assert user(ours) == SAM
    assert user(line % (b"\r\n\t(Authenticated sender: u12)", b"ESMTPA", b"a@b")) == "u12"
    assert user(ours, forwarded=False) == user(line % (b"", b"ESMTPS", b"a@b") + ours) == ""
    assert user(line % (b"", b"ESMTPS", b'"a+ by mx (Postfix) with ESMTPSA id"@b')) == ""


@pytest.mark.parametrize("way", ["learn", "train", "watch"])
def test_a_mailboxs_sent_folder_gives_correspondents_and_no_ham(home, tmp_path, way):
    put(tmp_path / "box/cur/1.a:2,S", sample("ham", 77))
    put(tmp_path / "box/.Sent Items/cur/2.a:2,S", letter())
    if way == "learn":
        teaching.learn_paths(home, load_settings(home), "ham", [tmp_path / "box"])
    elif way == "train":
        build.train(home, [tmp_path / "box"])
    else:
        reconcile(home, settings_from({"watch.ham": [str(tmp_path / "box")]}))
    assert stored_counts(home) == (41, 40)
    assert outcome(home, verified(offer())) == "ham correspondent"


def test_a_folder_named_as_sent_counts_for_its_owner_and_teaches_no_label(home, tmp_path):
    put(tmp_path / "out/1.eml", letter())
    put(tmp_path / "out/2.eml", letter("lee@example.com", "Auto-Submitted: auto-replied\n"))
    said = invoke("learn", "--sent", tmp_path / "out", "--user", "u12", "--home", home.path).output
    assert "Correspondents: 1, from 1 of 2" in said
    assert outcome(home, verified(offer()), to=("u12",)) == "ham correspondent"
    assert stored_counts(home) == (40, 40)


def test_forgetting_a_sent_message_forgets_whom_it_went_to(home):
    send(home, raw := letter())
    assert teach(home, "forget", [raw]).counts == {"forgotten": 1}
    assert outcome(home, verified(reply())) == "spam model"


def test_a_rescue_reaches_the_senders_later_mail_until_it_is_undone(home):
    (taught,) = teach(home, "ham", [verified(mail("About Friday", sender=PAT))]).taught
    spared = explained(home, verified(offer()), to=(KIM,))
    assert (spared.verdict.label, spared.verdict.reason) == ("ham", "sender")
    assert f"lesson {taught.lesson}" in spared.note
    assert outcome(home, offer()) == outcome(home, verified(offer("lee@example.com"))) == "spam model"
    teaching.undo(home, load_settings(home), [taught.lesson])
    assert outcome(home, verified(offer())) == "spam model"


def test_a_bad_name_settles_only_doubt_and_only_from_the_sites_proved_lessons(home):
    def junk(numbers, prove=verified, **options):
        teach(home, "spam", [prove(mail(f"Item {n}", sender=PAT, number=n)) for n in numbers], **options)

    junk([1, 2], signed)
    for user, numbers in ((SAM, [3]), (KIM, [4, 5])):
        junk(numbers, teacher=user)
    others = ("lee@example.org",)
    assert outcome(home, verified(offer()), to=others, over=-1).startswith("unsure")
    junk([6, 7])
    assert outcome(home, verified(offer()), to=others, over=-1) == "spam sender"
    assert outcome(home, verified(offer()), to=others, over=-3) == "ham model"
    assert outcome(home, offer(), to=others, over=-1) == "unsure model"


def test_the_sites_spam_lesson_ends_a_correspondence_but_another_users_does_not(home):
    send(home, letter(days_ago=1))
    teach(home, "ham", [sample("ham", 78)], teacher=SAM)
    teach(home, "spam", [verified(mail("Item 1", sender=PAT))], teacher=KIM)
    assert outcome(home, verified(offer()), over=2.2) == "ham correspondent"
    teach(home, "spam", [verified(mail("Item 2", sender=PAT, number=2))])
    assert outcome(home, verified(offer()), over=2.2) == "unsure reported"  # by Kim
    send(home, letter())
    assert outcome(home, verified(offer())) == "ham correspondent"


def test_a_key_is_looked_up_only_where_the_verdict_depends_on_it(home):
    send(home, letter())
    with NameServer() as server:
        at = {"name_server": server.address}
        assert outcome(home, signed(offer()), over=-3, **at) == "ham model"
        assert outcome(home, signed(offer()), over=3, **at) == "spam model"
        assert outcome(home, signed(offer("lee@example.com")), **at) == "spam model"
        assert outcome(home, verified(signed(offer())), **at) == "ham correspondent"
        settings = settings_from({"lists.name_server": server.address, "lists.allow": [PAT]})
        teaching.learn_paths(home, settings, "spam", [put(home.path / "x", signed(offer(number=5)))], True)
        teach(home, "forget", [signed(offer(number=5))])
        assert not server.asked
        assert outcome(home, signed(offer()), **at) == "ham correspondent"
        assert "does not hold" in explained(home, signed(offer()) + b"More\n", **at).note
        assert "no key" in explained(home, signed(offer(), selector="gone"), **at).note


def test_the_models_folder_is_enough_and_names_nobody(home, tmp_path):
    send(home, letter())
    teach(home, "ham", [verified(mail("About Friday", sender=PAT))])
    proxy = Home.open(tmp_path / "proxy")
    shutil.copytree(home.models, proxy.models, symlinks=True, dirs_exist_ok=True)
    send(proxy, letter(to="lee@example.net"))
    assert outcome(proxy, verified(offer())) == "ham correspondent"
    assert not any(b"example" in (home.models / name).read_bytes() for name in ("correspondents", "senders"))


@pytest.mark.parametrize("address", [SAM, PAT])
def test_erasing_either_party_leaves_nothing(home, address):
    send(home, letter())
    invoke("lists", "allow", PAT, "--user", SAM, "--home", home.path)
    assert (
        "who wrote to whom: 3" in invoke("erase", "--address", address, "--yes", "--home", home.path).output
    )
    assert not any((home.models / name).exists() for name in ("correspondents", "lists"))


def test_a_flood_pushes_out_only_its_writers_rows_and_old_rows_expire(home, monkeypatch):
    monkeypatch.setattr(correspondents, "MOST_A_USER", 3)
    send(home, letter(days_ago=9))
    send(home, letter(to="a@x.test, b@x.test, c@x.test").replace(b"sam@", b"kim@"))
    with open_store(home.path) as store:
        counts = []
        for years in (0, 2, 4):
            correspondents.expire(store.db, time.time() + years * 365 * 86400)
            counts += store.db.execute("SELECT count(*) FROM correspondence").fetchone()
    assert counts == [5, 4, 0]


def test_a_damaged_table_costs_only_its_rule_and_is_mended(home):
    send(home, letter())
    (home.models / "correspondents").write_bytes(b"junk")
    assert outcome(home, verified(offer())) == "spam model"
    teach(home, "ham", [sample("ham", 78)])
    assert outcome(home, verified(offer())) == "ham correspondent"
