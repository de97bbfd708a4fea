import sqlite3

import pytest

from support.teaching import mail, put, sample, samples, stored_counts, teach, verdict_on
from synsift.admin.drops import teach_drop
from synsift.evaluation.corpora import load_corpus
from synsift.filtering.judge import Judge
from synsift.learning import build
from synsift.mail import parse
from synsift.mail.identity import identity
from synsift.mail.survey import survey
from synsift.settings import Home, load_settings
from synsift.store.messages import open_store
from synsift.store.messages_schema import MIGRATIONS

BANNER = "Achtung: diese Nachricht stammt nicht aus dem Haus,\nbitte vorsichtig sein mit Anlagen."


def enclosing(*raws, sender="anna@example.org", subject="Fwd: junk"):
    parts = b"".join(b"\n--b\nContent-Type: message/rfc822\n\n" + raw for raw in raws)
    head = (
        f"From: {sender}\nTo: user@example.org\nSubject: {subject}\nContent-Type: multipart/mixed; boundary=b"
    )
    return f"{head}\n\n--b\n\nThis is spam.".encode() + parts + b"\n--b--\n"


def wrapped(raw):
    return enclosing(raw, sender=parse(raw).sender, subject=parse(raw).subject)


def received(raw, server, number=1):
    client = f"mta{number}.example.net (mta.example.net [203.0.113.{number}])"
    return f"Received: from {client}\n\tby {server} (Postfix) with ESMTPS id {number}F; Mon\n".encode() + raw


def found(ham, spam):
    return survey(ham, spam, lambda raws: list(map(parse, raws)), identity)


@pytest.mark.parametrize(
    "subject",
    [
        "[Possible Spam] Offer", "[SPAM:####] [EXTERNAL] Offer",
        "=?utf-8?b?KioqU1BBTSoqKiBPZmZlcg==?=",
        "=?koi8-r?b?W/Pw4e1d?= Offer", "Offer [SPAM]", "++SPAM++ Offer", "(junk 93%) Offer",
        "【迷惑メール】Offer",
        "*****SPAM(6.1)***** Offer", "[ Spam-Verdacht ] Offer",
    ],
)  # fmt: skip
def test_a_known_tag_changes_nothing(subject):
    assert parse(mail("text", subject)) == parse(mail("text", "Offer"))


@pytest.mark.parametrize(
    "subject",
    [
        "Spam is up",
        "[spamassassin-talk] Rules",
        "[Bulk order] Nails",
        "[Text] A",
        "[" + "spam" * 40,
        "[spam" + "suspected" * 40,
    ],
)
def test_a_subject_that_only_speaks_of_spam_stays(subject):
    assert parse(mail("text", subject)).subject == subject


def test_unmarked_mail_has_no_marks():
    assert not found(samples("ham", 40), samples("spam", 40)).described()


@pytest.mark.parametrize("label", ["ham", "spam"])
@pytest.mark.parametrize(
    "mark",
    [
        lambda raw, n: b"X-Zork: %d\n" % n + raw,
        lambda raw, n: raw.replace(b"Subject: ", b"Subject: <<Zork %d.5>> " % n),
        lambda raw, n: raw.replace(b"Subject: ", b"Subject: Held by Zork - "),
        lambda raw, n: raw.replace(b"\nDate", b" {zork}\nDate"),
        lambda raw, n: raw.replace(b"\n\n", b"\n\n%s\n\n" % BANNER.encode().replace(b"\n", b" \n"[n % 2 :])),
        lambda raw, n: raw + b"\nChecked by Zork, see https://zork.example.com/about\n",
    ],
)
def test_an_unknown_mark_on_one_class_is_read_away(label, mark):
    mails = {one: samples(one, 40) for one in ("ham", "spam")}
    marks = found(**mails | {label: [mark(raw, n) for n, raw in enumerate(mails[label])]})
    assert marks.without(parse(mark(sample(label, 99), 99))) == parse(sample(label, 99))


def test_a_header_on_both_classes_can_hold_the_verdict():
    ham, spam = (
        [b"X-Zork: %s\n" % label.encode() + raw for raw in samples(label, 40)] for label in ("ham", "spam")
    )
    assert found(ham, spam).headers == ("x-zork",)


def test_a_warning_of_outside_mail_is_known_untaught_but_hides_no_pitch():
    warning = (
        "CAUTION: This email came from outside the company. Do not open links unless you know the sender."
    )
    assert found([], []).without(parse(mail(f"{warning} Buy pills."))).text == "Buy pills."
    pitch = "Buy cheap pills and win free money at the link below."
    for text in f"This email is external. {pitch}", f"This email from outside says {pitch}":
        assert pitch in found([], []).without(parse(mail(text))).text


def test_a_banner_may_name_the_sender_and_hide_a_link():
    def marked(raw, n):
        head, _, text = raw.partition(b"\n\n")
        banner = (
            b"<p>You seldom hear from a%d@example.net (risk %d.5). <a href=https://why.example>Why?</a><p>"
        )
        return b"Content-Type: text/html\n%s\n\n%s%s" % (head, banner % (n, n), text)

    marks = found(samples("ham", 40), [marked(raw, n) for n, raw in enumerate(samples("spam", 40))])
    read, plain = marks.without(parse(marked(sample("ham", 99), 99))), parse(sample("ham", 99))
    assert (read.text, read.links, read.anchors) == (plain.text, plain.links, [])


def test_a_campaign_is_no_banner():
    text = "I have recorded you through your camera.\nSend the money to my wallet by tomorrow."
    campaign = [mail(text, f"a{'b' * n} c", f"s{n}@example.net") for n in range(30)]
    assert not found(samples("ham", 40), samples("spam", 40) + campaign).banners


def test_a_mark_stays_from_one_rebuild_to_the_next(home):
    teach(home, "ham", samples("ham", 40))
    teach(home, "spam", samples("spam", 40))
    marked = [b"X-Zork: 1\n" + raw for raw in samples("spam", 6, 100)]
    for lessons in marked, samples("spam", 6, 200):
        teach(home, "spam", lessons)
        build.train(home)
        assert Judge(home, load_settings(home)).model.info.marks.headers == ("x-zork",)


def test_a_new_server_speaks_for_neither_class_and_a_milter_scores_the_same(home, run):
    for label in ("ham", "spam"):
        teach(home, label, [received(raw, "mx.old.example", n) for n, raw in enumerate(samples(label, 60))])
    moved = [received(raw, "in.new.example", n) for n, raw in enumerate(samples("spam", 12, 100))]
    teach(home, "spam", [b"X-Zork-Node: seven\n" + raw for raw in moved])
    output = run(home, "train")
    assert "header X-Zork-Node; Received lines of new.example; Received lines of old.example" in output
    raw = sample("ham", 200)
    copies = [
        b"X-Zork-Node: seven\n" + received(raw, "in.new.example"),
        received(raw, "mx.old.example"),
        b"Received: from mta1.example.net [203.0.113.1]\n" + raw,
    ]
    assert len(set(Judge(home, load_settings(home)).model.points(list(map(parse, copies))))) == 1


def test_a_new_servers_line_is_no_evidence_from_the_first_lesson():
    marks = found(
        *([received(raw, "mx.old.example") for raw in samples(label, 40)] for label in ("ham", "spam"))
    )
    below = received(sample("ham", 1), "out.example.net", 2)
    read = marks.without(parse(received(below, "in.new.example")))
    assert read.headers == b"Received: from mta1.example.net [203.0.113.1]\n" + parse(below).headers


def test_headers_are_not_compared_if_one_class_lost_them():
    quoted = [b"From: a@example.net\n" + raw[raw.index(b"\n\n") + 1 :] for raw in samples("spam", 40)]
    assert found(samples("ham", 40), quoted).without(parse(sample("ham", 1))).headers == b""


def test_the_later_lesson_on_a_forward_ends_the_earlier(home):
    report = enclosing(*samples("spam", 2))
    for action, counts in (("spam", (0, 2)), ("ham", (1, 0)), ("spam", (0, 2)), ("forget", (0, 0))):
        teach(home, action, [report])
        assert stored_counts(home) == counts


def test_learn_says_what_it_unwrapped(home, run):
    output = run(home, "learn", "--spam", "-", stdin=enclosing(sample("spam", 1)))
    assert "1 added, 1 taken out of a wrapper or forward" in output


def test_a_drop_on_the_window_is_unwrapped_and_lists_the_originals(home, tmp_path):
    put(tmp_path / "report.eml", enclosing(*samples("spam", 2)))
    drop = teach_drop(home, load_settings(home), "spam", [str(tmp_path / "report.eml")]).value
    assert [one.identity for one in drop.listed] == list(map(identity, samples("spam", 2)))


def test_a_wanted_forward_leaves_what_was_taught_of_its_content(home):
    teach(home, "spam", [sample("spam", 1)])
    teach(home, "ham", [enclosing(sample("spam", 1))])
    assert stored_counts(home) == (1, 1)


def test_train_watched_folders_and_evaluate_unwrap_alike(home, tmp_path):
    for n in range(2):
        put(tmp_path / "mail" / "ham" / f"{n}", wrapped(sample("ham", n)))
        put(tmp_path / "mail" / "spam" / f"{n}", enclosing(sample("spam", n)))
    put(home.spam / "1", enclosing(sample("spam", 2), sample("spam", 3)))
    build.train(home, [tmp_path / "mail" / "ham"], [tmp_path / "mail" / "spam"])
    with open_store(home.path) as store:
        assert {one.identity for one in store.listing()[1]} == set(
            map(identity, samples("ham", 2) + samples("spam", 4))
        )
    read = {message.headers for message in load_corpus(tmp_path / "mail").messages}
    assert read == {parse(raw).headers for raw in samples("ham", 2) + samples("spam", 2)}


def test_a_rebuild_mends_a_store_of_version_1_and_loses_nothing(home, tmp_path):
    bare = Home.open(tmp_path / "bare")
    teach(bare, "ham", samples("ham", 30))
    teach(bare, "spam", samples("spam", 32))
    build.train(bare)
    spam = [*map(wrapped, samples("spam", 30)), enclosing(*samples("spam", 2, 30)), sample("spam", 0)]
    db = sqlite3.connect(home.path / "messages.db")
    db.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version = 1")
    for row, (label, raw) in enumerate(
        [*(("ham", one) for one in samples("ham", 30)), *(("spam", s) for s in spam)]
    ):
        db.execute(
            "INSERT INTO messages VALUES (?, ?, ?, ?, 'train', 1, 0, 0)",
            (row, identity(raw), len(raw), label),
        )
        db.execute("INSERT INTO bodies VALUES (?, ?)", (row, raw))
    db.commit()
    db.close()
    build.train(home)
    assert stored_counts(home) == (30, 32)
    assert verdict_on(home, sample("spam", 100)).score == verdict_on(bare, sample("spam", 100)).score
    with open_store(home.path) as store:
        assert set(spam) <= set(store.raws("spam"))
    assert teach(home, "spam", [spam[5], sample("spam", 6)]).counts == {"known": 2}
    assert teach(home, "forget", spam[:1]).counts == {"forgotten": 1}
    with open_store(home.path) as store:
        assert spam[0] not in store.raws("spam")
