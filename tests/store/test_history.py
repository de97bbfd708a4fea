import json
import time

import pytest

from support.teaching import mail, sample, stored_counts, teach, verdict_on
from synsift.admin import history as history_calls
from synsift.admin.review import unsure_mail
from synsift.common.wording import DAY
from synsift.mail import parse
from synsift.mail.verdict import Verdict
from synsift.settings import load_settings
from synsift.settings.history import HistorySettings
from synsift.store.history import FILE_NAME, HistoryEntry, Query
from synsift.store.history_recorder import HistoryRecorder


def entry(raw, label="ham", score=0.0, age=0.0, sender="sender@example.org"):
    verdict = Verdict(label, score, 5, "model", "1")
    return HistoryEntry(
        time.time() - age, sender, ["user@example.org"], "Q1", parse(raw).subject, verdict, raw
    )


def record(home, entries, **limits):
    recorder = HistoryRecorder(home.path, HistorySettings(**limits))
    for one in entries:
        recorder.record(one)
    recorder.close()
    return recorder


def found(home, limit=100, **query):
    return [scan.id for scan in history_calls.search_history(home, Query(**query), limit)]


def kept(home):
    return [(scan.id, scan.has_message) for scan in history_calls.search_history(home, Query())]


def test_search_by_words_in_any_case_verdict_time_and_page(home):
    subjects = ["Привет 100%", "Budget_plan", "budget cut", "it's"]
    record(
        home,
        [entry(mail("", s), "spam" if n == 2 else "ham", age=40 - 10 * n) for n, s in enumerate(subjects)],
    )
    assert found(home, text="ПРИВЕТ") == found(home, text="%") == [1]
    assert found(home, text="BUDGET user@") == [3, 2]
    assert found(home, text="'") == [4]
    assert found(home, text="budget", verdicts=["spam"]) == [3]
    assert found(home, since=time.time() - 3600) == [4, 3, 2, 1]
    assert found(home, since=time.time()) == []
    assert found(home, until=time.time() - 25) == [2, 1]
    assert found(home, 2, before_id=4) == [3, 2]
    assert history_calls.listing(home, Query(after_id=1), history_calls.Order(), 1).ids() == [4, 3, 2]


def test_sorting_goes_by_what_is_shown_and_senders_are_counted_by_address(home):
    authors = ["Zed <a@example.org>", "c@example.org", "Abe <B@example.org> ", "A@example.org"]
    entries = [entry(mail("", s), score=n) for s, n in zip("bCad", (2, -1, 9, 2), strict=True)]
    for one, author in zip(entries, authors, strict=True):
        one.author = author
    record(home, entries)

    def ids(*order):
        return history_calls.listing(home, Query(), history_calls.Order(*order), 0).ids()

    assert ids("from", False) == [4, 1, 3, 2]
    assert ids("subject", False) == [3, 1, 2, 4]
    assert ids("score", True) == [3, 4, 1, 2]
    assert history_calls.top_senders(home, 0, 1) == [("a@example.org", 2, 2, 0, 0)]


def test_messages_expire_before_their_entries(home):
    record(home, [entry(sample("ham", n), age=days * DAY) for n, days in enumerate((100, 8, 6))])
    record(home, [entry(sample("ham", 3))])
    assert kept(home) == [(4, True), (3, True), (2, False)]


def test_it_is_bounded_in_entries_and_in_size(home):
    record(home, [entry(mail("x" * 400_000, number=n)) for n in range(5)], max_entries=3, max_megabytes=1)
    assert kept(home) == [(5, True), (4, True), (3, False)]
    assert (home.path / FILE_NAME).stat().st_size < 1_200_000


def test_it_can_keep_no_messages_or_be_off(home):
    record(home, [entry(mail("unmistakable"))], enabled=False)
    assert not (home.path / FILE_NAME).exists()
    record(home, [entry(mail("unmistakable"))], message_days=0)
    assert kept(home) == [(1, False)]
    assert b"unmistakable" not in (home.path / FILE_NAME).read_bytes()


def test_a_failure_to_write_is_logged_and_never_raised(home, caplog):
    (home.path / FILE_NAME).write_bytes(b"damaged" * 1000)
    assert record(home, [entry(mail(""))]).lost == 1
    assert "History is not being recorded" in caplog.text


def test_a_kept_message_reads_as_it_did_on_arrival_despite_a_forged_mark(home):
    raw = b"X-Mailer: bulk\nX-Synsift-Verdict: ham\n" + sample("spam", 0)
    record(home, [entry(raw, sender="\udcff@example.org")])
    assert parse(history_calls.scanned_message(home, load_settings(home), 1)) == parse(raw, arriving=True)


def test_of_a_huge_message_both_ends_are_kept(home):
    record(home, [entry(mail("first\n" + "filler line\n" * 300_000 + "last"))])
    raw = history_calls.scanned_message(home, load_settings(home), 1)
    assert len(raw) < 2_100_000 and b"\nfirst\n" in raw and raw.endswith(b"\nlast\n")


def test_counts_over_time_and_the_threshold_preview(home):
    scans = [("ham", 1, 5400), ("unsure", 4, 1800), ("spam", 6, 1700), ("spam", 9, 1600)]
    record(home, [entry(sample("ham", n), *scan) for n, scan in enumerate(scans)])
    periods = history_calls.verdicts_over_time(home, 3600, 3, time.time())
    assert [period.counts for period in periods] == [{}, {"ham": 1}, {"unsure": 1, "spam": 2}]
    changes = history_calls.would_change(
        history_calls.search_history(home, Query(reason="model")), threshold=7, unsure=5
    )
    assert [(scan.id, label) for scan, label in changes] == [(3, "unsure"), (2, "ham")]


def test_the_command_searches_and_teaches(trained, run):
    raw = sample("ham", 100)
    record(trained, [entry(raw), entry(mail("", "[red]\x1b[2J odd"))])
    listing = run(trained, "history", "odd", "--since", "1h")
    assert "[red]" in listing and "\x1b" not in listing
    assert "Spam: 1 added" in run(trained, "history", "--spam", 1)
    assert verdict_on(trained, raw).label == "spam"
    assert [json.loads(line)["taught"] for line in run(trained, "history", "--json").splitlines()] == [
        None,
        "spam",
    ]
    assert run(trained, "history", "--show", 1).endswith(raw.decode())
    assert teach(trained, "spam", [raw]).taught[0].outcome == "known"


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--spam", 1], 1, "no longer kept"),
        (["--spam", 7], 1, "no entry 7"),
        (["--spam", 1, "--ham", 1], 2, "two labels"),
        (["--spam", 1, 2], 2, "--spam 1 --spam 2"),
        (["--since", "01/02/2027"], 2, "is no time"),
    ],
)
def test_the_command_names_what_is_wrong(home, run, arguments, status, said):
    record(home, [entry(mail(""))], message_days=0)
    assert said in run(home, "history", *arguments, status=status)
    assert stored_counts(home) == (0, 0)


def test_review_groups_near_copies_and_drops_what_is_settled(trained, run):
    trained.settings_file.write_text("[verdict]\nunsure = 0\nthreshold = 1000")
    single, campaign = sample("spam", 100), sample("spam", 101)
    raws = [single, campaign, campaign.replace(b"user@", b"other@"), sample("spam", 102)]
    record(trained, [entry(raw, "unsure" if n < 3 else "spam", 4) for n, raw in enumerate(raws)])
    assert [(item.scan.id, item.copies) for item in unsure_mail(trained, load_settings(trained))] == [
        (3, 2),
        (1, 1),
    ]
    run(trained, "review", "--spam", 3)
    assert [json.loads(line)["id"] for line in run(trained, "review", "--json").splitlines()] == [1]
