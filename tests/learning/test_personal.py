"""A user's lesson counts at once for that user, and only within bounds for the others."""

import json
import time

import pytest

from support.teaching import mail, put, sample, samples, stored_counts, teach
from synsift.filtering.judge import Judge
from synsift.learning import build, teaching
from synsift.learning.folder_policy import owner_of
from synsift.learning.folders import reconcile
from synsift.mail.body import Body
from synsift.mail.envelope import Envelope
from synsift.mail.letters import Letter
from synsift.mail.verdict import Verdict, label_for
from synsift.scoring import Model
from synsift.server.policy import refusal
from synsift.settings import load_settings
from synsift.settings.history import HistorySettings
from synsift.settings.proxy import ProxySettings
from synsift.store import senders
from synsift.store.history import HistoryEntry, open_history
from synsift.store.influence import LONE_WEIGHT, MOST_LONE, Opinion, influences
from synsift.store.messages import open_store

ONE, TWO, THREE, FOUR = (f"user{number}@example.org" for number in range(1, 5))
PROVED = b"Authentication-Results: mx; dkim=pass header.d=news.example\nReceived: from a by mx\n"


def issue(number, sender="editor@news.example", list_id="weekly.news.example", label="ham"):
    """No two are near copies."""
    raw = sample(label, 1000 + number)
    rest = raw[raw.index(b"\n") :]
    return (f"List-Id: <{list_id}>\n" if list_id else "").encode() + f"From: {sender}".encode() + rest


def verdict(home, raw, *recipients):
    judge = Judge(home, load_settings(home))
    return judge.judge([raw], False, [Envelope(recipients=recipients)])[0].verdict


def labels(home, raw, *recipients):
    return [verdict(home, raw, recipient).label for recipient in recipients]


def scanned(home, raw, *recipients):
    with open_history(home.path, create=True) as history:
        entries = [
            HistoryEntry(time.time(), "", [to], "", "", Verdict("ham", 0, 5), raw) for to in recipients
        ]
        history.add(entries, HistorySettings())


def weights(home):
    with open_store(home.path) as store:
        return sorted(one.weight for one in store.listing()[1])


def test_he_gets_no_later_issue_and_his_colleagues_get_them_all(trained):
    for number in range(5):
        assert labels(trained, issue(number), ONE, TWO, THREE) == ["spam" if number else "ham", "ham", "ham"]
        teach(trained, "spam", [issue(number)], teacher=ONE)
        teach(trained, "ham", [issue(number)], teacher=TWO)
        build.train(trained)


def test_it_counts_with_no_model_for_any_spelling_of_the_address(home):
    teach(home, "spam", [issue(0)], teacher=ONE)
    assert labels(home, issue(1), "User1+news@Example.ORG", TWO) == ["spam", "unscanned"]
    teach(home, "spam", [issue(0)], teacher="login@localhost")
    assert labels(home, issue(1), "login@example.net") == ["spam"]


def test_it_reaches_copies_the_sender_and_the_list_and_nothing_else(trained):
    teach(trained, "spam", [issue(0)], teacher=ONE)
    reached = [issue(0, "other@elsewhere.example", ""), issue(1, list_id=""), issue(2, "guest@news.example")]
    assert [verdict(trained, raw, ONE).reason for raw in reached] == ["personal"] * 3
    assert verdict(trained, issue(3, "billing@news.example", ""), ONE).reason == "model"


def test_one_junked_post_does_not_end_a_list_that_was_wanted(trained):
    teach(trained, "ham", [issue(0, "member@a.example")], teacher=ONE)
    teach(trained, "spam", [issue(1, "intruder@b.example")], teacher=ONE)
    assert labels(trained, issue(2, "member@c.example"), ONE) == ["ham"]


@pytest.mark.parametrize("sender", ["{}@a.example", "{} via Weekly <list@news.example>"])
def test_reporting_spam_on_a_list_junks_none_of_its_other_posts(trained, monkeypatch, sender):
    for teacher in (ONE, TWO, THREE):
        teach_at(
            trained, monkeypatch, 3.5, "spam", [issue(0, sender.format("intruder"), label="spam")], teacher
        )
    post, again = issue(1, sender.format("member")), issue(2, sender.format("intruder"))
    assert [scoring(trained, post, 0, user).label for user in (ONE, FOUR)] == ["ham", "ham"]
    assert scoring(trained, post, 4, ONE).label == scoring(trained, again, 0, ONE).label == "spam"


def test_a_forged_sender_neither_borrows_a_rescue_nor_shuts_the_real_one_out(trained):
    teach(trained, "ham", [PROVED + issue(0, list_id="")], teacher=ONE)
    assert verdict(trained, issue(1, list_id="", label="spam"), ONE).reason == "model"
    assert verdict(trained, PROVED + issue(1, list_id="", label="spam"), ONE).reason == "personal"
    teach(trained, "spam", [issue(2, list_id="", label="spam"), issue(3, TWO, "", "spam")], teacher=TWO)
    assert (
        labels(trained, PROVED + issue(4, list_id=""), TWO)
        == labels(trained, issue(5, TWO, ""), TWO)
        == ["ham"]
    )


def test_the_mildest_verdict_wins_and_a_users_lesson_refuses_nothing(trained):
    teach(trained, "spam", [issue(0)], teacher=ONE)
    assert verdict(trained, issue(1), ONE, TWO).label == "ham"
    for teacher in (TWO, THREE):
        teach(trained, "spam", [issue(0)], teacher=teacher)
    for recipient in (ONE, FOUR):
        found = verdict(trained, issue(1), recipient)
        assert found.label == "spam" and not refusal(found, ProxySettings(reject_score=5))


def scoring(home, raw, points, recipient):
    """The verdict if the model gave it that score."""
    judge = Judge(home, load_settings(home))
    judge._by_model = lambda _: [Verdict(label_for(points, 5, 3), points, 5)]
    return judge.judge([raw], False, [Envelope(recipients=(recipient,))])[0].verdict


def teach_at(home, monkeypatch, said, label, raws, teacher):
    monkeypatch.setattr(Model, "points", lambda *_: [said])
    teach(home, label, raws, teacher=teacher)
    monkeypatch.undo()


@pytest.mark.parametrize("said", [1, 4, 6])
def test_a_junked_sender_or_list_is_not_junked_for_a_colleague(trained, monkeypatch, said):
    teach_at(trained, monkeypatch, said, "spam", [issue(n, f"member{n}@a.example") for n in range(12)], ONE)
    teach_at(trained, monkeypatch, 8, "spam", [issue(12, "member0@a.example")], ONE)  # as the model follows
    assert sum(weights(trained)) <= 80.001 + LONE_WEIGHT
    same, other = issue(20, "member0@a.example"), issue(21, "guest@b.example")
    found = [scoring(trained, raw, points, TWO).label for raw in (same, other) for points in (7, 9)]
    assert found == ["unsure", "unsure", "unsure", "spam"]


def test_a_lesson_that_the_model_expected_refuses_nothing_and_can_be_contested(trained, monkeypatch):
    teach_at(trained, monkeypatch, 8, "spam", [issue(0)], ONE)
    found = scoring(trained, issue(1), 11, TWO)
    assert found.label == "spam" and not refusal(found, ProxySettings(reject_score=10))
    teach_at(trained, monkeypatch, 8, "ham", [issue(1)], TWO)
    assert sum(weights(trained)) < 81


def test_a_lesson_given_before_the_first_model_junks_nothing_for_others(home):
    teach(home, "spam", [issue(0)], teacher=ONE)
    assert scoring(home, issue(1), 8, TWO).label == "unsure"


def test_several_users_reach_everyone_until_one_disagrees(trained):
    for number, teacher in enumerate((ONE, TWO, THREE)):
        assert labels(trained, issue(9), FOUR) == ["ham"]
        teach(trained, "spam", [issue(number)], teacher=teacher)
    assert labels(trained, issue(9), FOUR) == ["spam"]
    teach(trained, "ham", [issue(8)], teacher="user5@example.org")
    assert labels(trained, issue(9), FOUR, ONE) == ["ham", "spam"]


def test_users_agree_on_a_campaign_from_many_senders_but_not_on_a_forgeable_address(trained):
    for number, teacher in enumerate((ONE, TWO, THREE)):
        teach(
            trained,
            "spam",
            [issue(0, f"s{number}@spam.example", ""), issue(number + 1, "chief@example.org", "")],
            teacher=teacher,
        )
    assert labels(trained, issue(0, "new@spam.example", ""), FOUR) == ["spam"]
    assert labels(trained, issue(7, "chief@example.org", ""), FOUR) == ["ham"]


def test_an_alias_is_learned_from_history_and_a_shared_one_takes_the_mildest(trained):
    scanned(trained, issue(0), "info@example.org")
    teach(trained, "spam", [issue(0)], teacher=ONE, channel="spamd")
    assert labels(trained, issue(1), "info@example.org") == ["unsure"]
    teach(
        trained,
        "ham",
        [b"X-Original-To: info@example.org\n" + sample("ham", 500)],
        teacher=TWO,
        channel="spamd",
    )
    assert labels(trained, issue(1), "info@example.org", ONE) == ["ham", "spam"]


def test_one_reader_junks_an_alias_only_if_it_is_known_to_be_theirs(trained, run):
    def through(alias, number, teacher=ONE):
        teach(trained, "spam", [f"X-Original-To: {alias}\n".encode() + issue(number)], teacher=teacher)
        return labels(trained, issue(9), alias)

    assert through("info@example.org", 0) == labels(trained, issue(0), "info@example.org") == ["unsure"]
    assert scoring(trained, issue(9), 8, "info@example.org").label == "unsure"
    assert through("user1@example.net", 1) == ["spam"]
    assert through("first.last@example.org", 2) == ["unsure"]
    run(trained, "settings", 'lists.own_aliases=["*.*@Example.org"]')
    assert labels(trained, issue(9), "first.last@example.org", "info@example.org") == ["spam", "ham"]
    through("info@example.org", 4)
    assert through("info@example.org", 3, TWO) == ["spam"]


@pytest.mark.parametrize("others", [[""], [TWO, THREE]])
def test_one_readers_report_does_not_shelter_an_alias_from_what_the_site_has_decided(trained, others):
    teach(trained, "spam", [b"X-Original-To: info@example.org\n" + issue(0)], teacher=ONE)
    for teacher in others:
        teach(trained, "spam", [issue(0)], teacher=teacher)
    assert labels(trained, issue(0), FOUR, "info@example.org") == ["spam", "spam"]


def test_the_only_person_of_a_site_junks_the_mail_of_their_alias(trained):
    scanned(trained, mail("anything"), *[ONE] * 50)
    teach(trained, "spam", [b"X-Original-To: info@example.org\n" + issue(0)], teacher=ONE)
    assert labels(trained, issue(1), "info@example.org") == ["spam"]


def test_a_login_and_its_address_are_one_person(trained, run):
    login, through = "user1@localhost", b"X-Original-To: info@example.org\n"
    teach(trained, "ham", [issue(0, "shop@a.example", "", "spam")], teacher=login)
    for number, teacher in enumerate((login, ONE, TWO)):
        teach(trained, "spam", [(b"" if teacher == TWO else through) + issue(number + 1)], teacher=teacher)
    assert labels(trained, issue(8, "shop@a.example", "", "spam"), ONE) == ["ham"]
    assert labels(trained, issue(9), ONE, FOUR, "info@example.org") == ["spam", "ham", "unsure"]
    run(trained, "lessons", "--ignore", ONE)
    listed = run(trained, "lessons", "--by", ONE, "--since", "1w", "--json").splitlines()
    assert [json.loads(line)["reach"] for line in listed if line.startswith("{")] == ["ignored"] * 3


def test_whoever_teaches_under_a_login_is_nobodys_alias(trained):
    teach(trained, "ham", [f"X-Original-To: {TWO}\n".encode() + issue(0)], teacher=ONE)
    teach(trained, "spam", [issue(1)], teacher="user2@localhost")
    assert labels(trained, issue(2), TWO) == ["spam"]


@pytest.mark.parametrize("words", [["--by", ""], ["--by", "administrator", "--since", ""]])
def test_an_unset_variable_undoes_nothing(trained, run, words):
    run(trained, "lessons", *words, "--undo", "--yes", status=2 if "--since" in words else 1)
    assert stored_counts(trained) == (40, 40)


def test_an_uploaded_header_does_not_make_a_colleague_an_alias(trained):
    teach(trained, "spam", [f"X-Original-To: {TWO}\n".encode() + issue(0)], teacher=ONE, channel="spamd")
    assert labels(trained, issue(1), TWO) == ["ham"]
    teach(trained, "spam", [b"X-Original-To: info@example.org\n" + issue(2)], teacher=ONE)
    assert labels(trained, issue(1), "info@example.org") == ["unsure"]


def test_the_account_that_scans_everyones_mail_is_nobodys_alias(trained, run):
    scanned(trained, issue(0), *["nobody"] * 50)
    for number in range(2):
        teach(trained, "spam", [issue(number)], teacher=ONE, channel="spamd")
    assert labels(trained, issue(2), "nobody") == ["ham"] and sum(weights(trained)) < 81
    assert "names no recipient" in run(trained, "status")
    scanned(trained, issue(2), TWO)
    assert "names no recipient" not in run(trained, "status")


def test_a_colleague_whose_mail_once_reached_the_teacher_keeps_other_mail(trained):
    teach(trained, "ham", [f"X-Original-To: {TWO}\n".encode() + sample("ham", 500)], teacher=ONE)
    teach(trained, "spam", [issue(0)], teacher=ONE)
    assert labels(trained, issue(1), ONE, TWO) == labels(trained, issue(0), ONE, TWO) == ["spam", "ham"]


def test_a_false_signature_or_a_copied_list_id_borrows_little_from_a_rescue(trained, monkeypatch):
    signed = b"DKIM-Signature: v=1; a=rsa-sha256; d=news.example; s=a; h=from:subject; bh=AA; b=AA\n"
    teach_at(trained, monkeypatch, 6, "ham", [signed + issue(0)], ONE)
    for raw in (signed + issue(1), issue(1), PROVED + issue(1, "other@news.example")):
        assert [scoring(trained, raw, points, ONE).label for points in (8, 9)] == ["ham", "spam"]
    assert scoring(trained, PROVED + issue(1), 12, ONE).label == "ham"


def via(client, protocol="ESMTP"):
    return f"Received: from out (out [{client}]) by mx.example.org with {protocol}\n".encode()


@pytest.mark.parametrize(
    ("first", "near", "far"),
    [("192.0.2.1", "192.0.2.77", "198.51.100.1"), ("2001:db8:1::1", "2001:db8:1:2::5", "2001:db8:2::1")],
)
def test_an_unsigned_rescue_counts_in_full_only_from_the_same_network(trained, monkeypatch, first, near, far):
    teach_at(trained, monkeypatch, 6, "ham", [via(first) + issue(0, list_id="")], ONE)
    later = issue(1, list_id="")
    assert scoring(trained, via(near) + later, 12, ONE).label == "ham"
    for forged in (via(far) + later, via(far) + via(first) + later, later):
        assert [scoring(trained, forged, points, ONE).label for points in (8, 9)] == ["ham", "spam"]


def test_junking_a_forged_colleague_keeps_none_of_their_real_mail_out(trained):
    teach(trained, "spam", [via("192.0.2.1") + issue(0, TWO, "", "spam")], teacher=ONE)
    routes = via("198.51.100.1"), via("198.51.100.1", "ESMTPSA"), via("127.0.0.1")
    assert [verdict(trained, route + issue(1, TWO, ""), ONE).label for route in routes] == [
        "spam",
        "ham",
        "ham",
    ]


def test_whoever_writes_to_a_junked_sender_gets_the_answer(trained):
    def write(user, when):
        senders.keep_letters(trained, [Letter(user, user, ("editor@news.example",), b"", when)])

    write(ONE, time.time() - 60)
    write(FOUR, time.time() - 60)
    for number, teacher in enumerate((ONE, TWO, THREE)):
        teach(trained, "spam", [issue(number)], teacher=teacher)
    assert labels(trained, issue(9), ONE, TWO, FOUR) == ["spam", "spam", "ham"]
    write(ONE, time.time() + 60)
    assert labels(trained, issue(9), ONE, TWO) == ["ham", "spam"]
    assert labels(trained, issue(0), ONE) == ["spam"]


def test_a_users_lesson_leaves_the_tables_that_grow_with_the_store_to_the_rebuild(trained, monkeypatch):
    published = []
    monkeypatch.setattr(teaching.senders, "publish", lambda *_: published.append(True))
    teach(trained, "spam", [issue(0)], teacher=ONE)
    assert not published and labels(trained, issue(1), ONE) == ["spam"]
    assert build.rebuild_if_due(trained, load_settings(trained)) and published


def test_a_users_lesson_reads_its_message_once(trained, monkeypatch):
    read, real = [], Body.read
    monkeypatch.setattr(Body, "read", lambda *given: read.append(1) or real(*given))
    teach(trained, "spam", [issue(0), issue(1)], teacher=ONE)
    assert len(read) == 2


def test_training_mends_damaged_files_of_people(trained):
    teach(trained, "spam", [issue(0)], teacher=ONE)
    for path in (trained.models / "people").iterdir():
        path.write_bytes(b"damaged")
    assert labels(trained, issue(1), ONE) == ["ham"]
    build.train(trained)
    assert verdict(trained, issue(1), ONE).reason == "personal"


def test_a_burst_waits_for_review_and_is_undone_by_one_command(trained, run):
    teach(trained, "spam", samples("ham", 60, 100), teacher=ONE)
    assert weights(trained) == [1] * 80
    assert f"60 lessons of {ONE}" in run(trained, "status")
    listed = [
        json.loads(line)
        for line in run(trained, "lessons", "--by", ONE, "--since", "1d", "--json").splitlines()
    ]
    assert [(one["teacher"], one["reach"]) for one in listed] == [(ONE, "held")] * 60
    run(trained, "lessons", "--by", ONE, "--undo", stdin="n\n", status=1)
    run(trained, "lessons", "--undo", "--yes", status=2)
    assert "60 lessons taken back" in run(trained, "lessons", "--by", ONE, "--undo", "--yes")
    assert stored_counts(trained) == (40, 40)
    assert verdict(trained, sample("ham", 100), ONE).reason == "model"
    assert "No lesson" in run(trained, "lessons", "--by", ONE)


def test_the_administrator_confirms_and_the_explanation_names_the_lesson(trained, run, tmp_path):
    later = put(tmp_path / "later.eml", issue(1))
    run(trained, "learn", "--spam", "--user", "User1@example.org", stdin=issue(0))
    assert "sender as spam in lesson 81" in run(trained, "explain", later, "--recipient", ONE)
    assert json.loads(run(trained, "classify", later, "--recipient", TWO, "--json"))["verdict"] == "ham"
    run(trained, "lessons", "81", "--confirm", "--yes")
    assert json.loads(run(trained, "classify", later, "--recipient", TWO, "--json"))["verdict"] == "spam"
    assert weights(trained) == [1] * 81


def test_an_ignored_teacher_teaches_only_their_own_mail(trained, run):
    teach(trained, "spam", [issue(0, label="spam"), issue(1)], teacher=ONE)
    run(trained, "lessons", "--ignore", ONE)
    assert len(weights(trained)) == 80 and labels(trained, issue(2), ONE) == ["spam"]
    run(trained, "lessons", "--heed", ONE)
    assert len(weights(trained)) == 82


def test_a_user_neither_relabels_nor_removes_what_the_administrator_taught(trained):
    teach(trained, "spam", [sample("ham", 0)], teacher=ONE)
    assert stored_counts(trained) == (40, 40) and labels(trained, sample("ham", 0), ONE, TWO) == [
        "spam",
        "ham",
    ]
    assert teach(trained, "forget", [sample("ham", 0)], teacher=ONE).taught[0].outcome == "forgotten"
    assert stored_counts(trained) == (40, 40) and labels(trained, sample("ham", 0), ONE) == ["ham"]


def test_the_only_person_of_a_site_teaches_it_in_full(trained):
    scanned(trained, mail("anything"), *[ONE] * 50)
    teach(trained, "spam", [*samples("ham", 30, 100), sample("ham", 0)], teacher=ONE)
    assert weights(trained) == [1] * 110 and stored_counts(trained) == (39, 71)


def test_erasing_a_teacher_leaves_what_others_taught(trained):
    teach(trained, "spam", [issue(0), issue(1), sample("ham", 0)], teacher=ONE)
    teach(trained, "ham", [issue(1)], teacher=TWO)
    with open_store(trained.path) as store:
        with store.writing():
            teaching.erase_teacher(store, ONE)
        teaching.settle(store, trained, load_settings(trained), teaching.Report())
    assert stored_counts(trained) == (41, 40) and labels(trained, issue(2), ONE) == ["ham"]


def test_one_users_disputes_weigh_only_so_much_together():
    lessons = [Opinion(b"%d" % n, ONE, "spam", n, n * 86400, 4.0, True, n, None, False) for n in range(500)]
    assert sum(one.weight for one in influences(lessons, ()).values()) == pytest.approx(
        LONE_WEIGHT * MOST_LONE
    )


@pytest.mark.parametrize(
    ("path", "owner"),
    [
        ("/var/vmail/example.org/office/Maildir/.Junk", "office@example.org"),
        ("/var/mail/vhosts/example.org/first.last/.Junk", "first.last@example.org"),
        ("/srv/mail/Office@example.org/.Junk", "office@example.org"),
        ("/home/first.last/Maildir/.Junk", "first.last@localhost"),
        ("/var/mail/office", "office@localhost"),
        ("/srv/training/spam", ""),
    ],
)
def test_the_owner_of_a_folder(path, owner):
    assert owner_of(path) == owner


def test_watched_folders_teach_for_their_owners_once_there_are_several(trained, tmp_path):
    junk = [tmp_path / f"example.org/user{number}/Junk" for number in (1, 2)]
    put(junk[0] / "1", issue(0))
    reconcile(trained, load_settings(trained, {"watch.spam": list(map(str, junk))}))
    assert labels(trained, issue(1), ONE, TWO) == ["spam", "ham"]
    put(junk[0] / "2", sample("ham", 700))
    reconcile(trained, load_settings(trained, {"watch.spam": [str(junk[0])]}))
    assert verdict(trained, sample("ham", 700), TWO).reason == "correction"
