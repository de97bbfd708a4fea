"""`erase`."""

import base64
import json

import pytest

from support.serving import Daemon
from support.smtp import NextHop, send
from support.teaching import mail, put, sample, samples, scanned, stored_counts, teach, verdict_on, wait_until
from synsift.learning import build, quality_gate, teaching
from synsift.learning.folders import reconcile
from synsift.learning.trigger import why_due
from synsift.mail.identity import identity
from synsift.mail.mailboxes import RawMessage, messages_in, write_mbox
from synsift.progress import Cancelled
from synsift.settings import load_settings
from synsift.store import people, senders
from synsift.store.hashed_tables import hashed
from synsift.store.history import Query, open_history
from synsift.store.messages import open_store
from synsift.store.versions import Versions
from synsift.upkeep.erasure import erase
from synsift.upkeep.person import Person

ANN = "ann@example.org"


def hers(number, sender="doctor@example.net", to=ANN):
    raw = mail(f"zebrasecret {number} diagnosis " * 40, f"zebrasecret {number}", sender, to, number)
    return raw.replace(b"Jan 2027", b"Jan 2021")


def holders(home, *words):
    """The files in which her address or her mail can be read."""
    words = words or (b"ann@", b"ann+", b"zebrasecret")
    files = (path for path in home.path.rglob("*") if path.is_file())
    return sorted(path.name for path in files if any(word in path.read_bytes().lower() for word in words))


def erased(home, **options):
    return erase(home, load_settings(home), ANN, **options)


def learned(home, number):
    return dict(quality_gate.labels_of(quality_gate.load_scores(Versions(home.models).scores_file(number))))


@pytest.mark.parametrize(
    "text",
    [
        "ANN@Example.ORG",
        "<ann+x@example.org>",
        "'ann@example.org'",
        '"ann"@example.org',
        "to ann@example.org.",
        "?u=ann%40example.org&",
        "to=ann@example.org",
    ],
)
def test_an_address_is_found_however_it_is_written(text):
    assert Person("Ann+news@example.org").is_named_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "joann@example.org",
        "jo.ann@example.org",
        "mary-ann@example.org",
        "o'ann@example.org",
        "bob+ann@example.org",
        "ann@example.org.uk",
        "ann@example.organic",
        "ann@example-org",
        "anna@example.org",
        "ann@example.com",
    ],
)
def test_a_namesake_is_not_her(text):
    assert not Person(ANN).is_named_in(text)


def test_encoded_text_and_other_scripts_are_read():
    encoded = b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(b"Write to ann@example.org today")
    assert Person(ANN).is_named_in_mail(encoded)
    for written in ("JOSÉ@Bücher.example", "josé@xn--bcher-kva.example"):
        assert Person("josé@bücher.example").is_named_in(written.encode())


def test_nothing_of_hers_can_be_read_afterwards_and_the_rest_stays(trained, run):
    bcc = hers(3, to="undisclosed-recipients:;")
    teach(trained, "ham", [hers(1), hers(2, "Ann <ANN+x@example.org>", "bob@example.org"), bcc])
    teach(trained, "spam", [hers(4, to="list@example.net")], teacher=ANN)
    teach(trained, "spam", [sample("ham", 1)], teacher=ANN)
    for number in range(0, 300, 30):
        scanned(trained, [hers(100 + number + n) for n in range(20)], ["Ann+a@example.org"])
        scanned(trained, samples("ham", 10, number), ["bob@example.org"])
    scanned(trained, [bcc], [ANN])
    scanned(trained, [hers(4, to="list@example.net")], [])
    put(trained.ham / "a.eml", hers(5))
    put(trained.ham / ".Trash" / "cur" / "b", hers(6))
    with (trained.spam / "box").open("wb") as file:
        write_mbox(file, [sample("spam", 200), hers(7), sample("spam", 201)])
    (trained.path / "daemon.log.1").write_text("1 to=bob@example.org\n2 to=ann@example.org\n3 end\n")
    build.train(trained)
    run(trained, "evaluate")
    run(trained, "backup", trained.path.parent / "backup")
    run(trained, "restore", trained.path.parent / "backup", "--yes")
    build.train(trained)

    plan = run(trained, "erase", "--address", ANN, status=1)
    assert all(said in plan for said in ("on them: 6", "history: 202", "evaluations: 1", "--yes"))
    assert len(holders(trained)) > 5
    assert "Model 4 is active" in run(trained, "erase", "--address", "Ann+y@Example.org", "--yes")

    assert holders(trained) == []
    assert holders(trained, *(identity(raw).lower() for raw in (hers(1), bcc, hers(5)))) == ["messages.db"]
    assert stored_counts(trained) == (40, 42)
    assert Versions(trained.models).numbers() == [4, 1] and not list(trained.path.glob("evaluations/*"))
    assert verdict_on(trained, hers(4, to="list@example.net")).reason == "model"
    assert verdict_on(trained, sample("ham", 1)).label == "ham"
    assert [one.raw for one in messages_in(trained.spam / "box")] == samples("spam", 2, 200)
    assert (trained.path / "daemon.log.1").read_text().split() == ["1", "to=bob@example.org", "3", "end"]
    with open_history(trained.path) as history:
        assert history.count(Query()) == history.count(Query("bob@")) == 100
    assert "Nothing of" in run(trained, "erase", "--address", ANN)


def test_others_keep_their_entry_of_a_shared_copy(trained):
    naming, silent = mail("hello", to=f"{ANN}, bob@example.org"), sample("ham", 1)
    scanned(trained, [naming, silent], ["ANN@example.org", "bob@example.org"])
    teach(trained, "ham", [naming])
    done = erased(trained)
    assert (done.messages, done.messages_shared, done.entries, done.entries_shared) == (1, 1, 0, 2)
    with open_history(trained.path) as history:
        found = [(one.recipients, one.has_message) for one in history.search(Query("bob"), 9)]
    assert found == [("bob@example.org", True), ("bob@example.org", False)]
    assert holders(trained) == [] and stored_counts(trained) == (40, 40)
    assert Versions(trained.models).numbers() == [1]


@pytest.mark.parametrize("is_pinned", [False, True])
def test_the_new_model_has_neither_her_mail_nor_the_lessons_that_were_kept_out(trained, run, is_pinned):
    teach(trained, "ham", [hers(1)])
    build.train(trained)
    teach(trained, "spam", samples("ham", 60, 300))
    teach(trained, "ham", samples("spam", 60, 300))
    if is_pinned:
        build.train(trained)
        run(trained, "models", "rollback")
    else:
        assert build.rebuild_if_due(trained, load_settings(trained)).outcome == "refused"
    erased(trained)
    versions = Versions(trained.models)
    assert (versions.numbers(), versions.active_number(), versions.pinned) == ([4, 1], 4, is_pinned)
    assert learned(trained, 4) == learned(trained, 1)


def test_an_old_model_that_knows_her_address_goes_although_her_mail_was_forgotten(trained, run):
    teach(trained, "ham", [letter := hers(1, ANN, "bob@example.org")])
    build.train(trained)
    run(trained, "learn", "--forget", "-", stdin=letter)
    build.train(trained)
    assert not erase(trained, load_settings(trained), "stranger@example.org").models
    assert erased(trained).models == [2] and Versions(trained.models).numbers() == [3, 1]


def test_with_too_little_left_no_model_stays(trained):
    done = erase(trained, load_settings(trained), "user@example.org")
    assert done.active is None and "unscanned" in done.notes[-1]
    assert not list(trained.models.glob("[0-9]*")) and holders(trained, b"user@") == []


def test_an_interrupted_erasure_is_finished_by_the_next(trained, run):
    teach(trained, "ham", [hers(1)])
    build.train(trained)

    def interrupt(step, done, total):
        if step == "Loading features":
            raise Cancelled

    with pytest.raises(Cancelled):
        erased(trained, progress=interrupt)
    assert verdict_on(trained, sample("spam", 900)).label == "spam"
    assert json.loads(run(trained, "erase", "--address", ANN, "--json", "--yes").split("\n")[1])[
        "models"
    ] == [2]
    assert Versions(trained.models).numbers() == [3, 1] and not why_due(trained, load_settings(trained))


def test_watched_folders_do_not_bring_her_mail_back_and_are_not_changed(trained, tmp_path):
    inbox, junk = tmp_path / ANN / "inbox", tmp_path / ANN / "junk"
    trained.settings_file.write_text(f'watch.ham = ["{inbox}"]\nwatch.spam = ["{junk}"]\n')
    settings = load_settings(trained)
    moved = put(inbox / "1", hers(1, to="list@example.net"))
    put(inbox / "2", hers(2))
    junk.mkdir()
    assert len(reconcile(trained, settings).taught) == 2
    (trained.ham / "link").symlink_to(inbox / "2")
    assert "names the address" in erased(trained).notes[0]
    assert holders(trained) == ["link", "synsift.toml"]
    moved.rename(junk / "1")
    put(inbox / "3", hers(3, to="Ann+old@example.org"))
    assert not reconcile(trained, settings).taught
    put(inbox / "4", hers(4).replace(b"Jan 2021", b"Jan 2121"))
    assert len(reconcile(trained, settings).taught) == 1


def test_what_is_left_of_an_mbox_undoes_no_later_lesson(trained):
    with (trained.spam / "box").open("wb") as file:
        write_mbox(file, [sample("spam", 200), hers(7)])
    reconcile(trained, load_settings(trained), settle_seconds=0)
    teach(trained, "ham", [sample("spam", 200)])
    erased(trained)
    assert not reconcile(trained, load_settings(trained), settle_seconds=0).taught


def test_other_files_that_may_hold_her_are_named(trained, run):
    (trained.path / "notes.txt").write_text("Ask ann@example.org")
    run(trained, "backup", trained.path / "kept")
    assert [note.split()[0].rpartition("/")[2] for note in erased(trained).notes] == ["kept", "notes.txt"]
    assert "is no user" in run(trained, "erase", "--address", "@example.org", "--yes", status=1)


def test_it_works_while_the_daemon_runs(trained, tmp_path, run):
    teach(trained, "ham", [hers(1)])
    build.train(trained)
    (site := tmp_path / "site").mkdir()
    log = trained.path.rename(site / "home") / "mail.log"
    with NextHop() as hop, Daemon(site, {"log.file": log}, relay=hop.address) as daemon:
        home = daemon.home
        send(daemon.address, hers(2).replace(b"\n", b"\r\n"), recipients=[ANN.encode()])
        wait_until(lambda: "zebrasecret" in run(home, "history"))
        with open_store(home.path) as idle:  # so that no write-ahead log goes by itself
            idle.counts()
            assert {"history.db-wal", "mail.log"} <= set(holders(home))
            run(home, "erase", "--address", ANN, "--yes")
            assert holders(home) == []
        send(daemon.address)
        assert b"model=3" in hop.deliveries[-1].content
        assert all(json.loads(line)["event"] for line in log.read_text().splitlines())


def test_her_view_of_shared_mail_goes_and_a_colleagues_stays(trained):
    issue, for_her = sample("ham", 800), sample("ham", 801)
    scanned(trained, [issue], ["sales@example.org"])
    scanned(trained, [for_her], [ANN, ANN])
    teach(trained, "spam", [issue], teacher=ANN)
    teach(trained, "ham", [issue, for_her], teacher="bob@example.org")
    with open_store(trained.path, create=True) as store, store.writing():
        store.opinions.set_ignored(ANN, True)
    assert "sales@example.org" in erased(trained).notes[0]
    with open_store(trained.path) as store:
        assert [lesson.teacher for lesson in store.lessons_on(identity(issue))] == ["bob@example.org"]
    assert holders(trained) == [] and not people.file_of(trained.models, hashed(ANN)).exists()


def test_a_model_that_took_her_word_for_a_label_goes(trained):
    with open_store(trained.path, create=True) as store, store.writing():
        teaching.record(store, RawMessage("-", sample("ham", 1)), "spam", "learn", True, teacher=ANN)
    build.train(trained)
    assert learned(trained, 2)[identity(sample("ham", 1))] == "spam"
    assert erased(trained).models == [2]
    assert learned(trained, 3).get(identity(sample("ham", 1))) != "spam"


def test_a_watched_sent_folder_does_not_make_her_a_correspondent_again(trained, tmp_path):
    letter = put(tmp_path / "mail" / "Sent" / "1", hers(1, "bob@example.org", f"{ANN}, eve@example.net"))
    trained.settings_file.write_text(f'watch.ham = ["{tmp_path / "mail"}"]\n')
    reconcile(trained, load_settings(trained))
    assert erased(trained).ties
    letter.rename(letter.with_name("2"))
    assert reconcile(trained, load_settings(trained)).letters
    with open_store(trained.path) as store:
        assert not senders.count_naming(store, ANN) and senders.count_naming(store, "eve@example.net")
