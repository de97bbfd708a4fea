"""Every way in follows the same rules for what a mailbox holds."""

import pytest

from support.teaching import put, samples, stored_counts
from synsift.admin.drops import teach_drop
from synsift.evaluation.corpora import load_corpus
from synsift.evaluation.plans import CorpusSource
from synsift.learning import build
from synsift.learning.folders import reconcile
from synsift.learning.teaching import learn_paths
from synsift.mail.headers import tag
from synsift.mail.verdict import Verdict
from synsift.settings import load_settings

HAM, SPAM = samples("ham", 5), samples("spam", 6)
LIVE, DELETED = b"X-Mozilla-Status: 0001\n", b"X-Mozilla-Status: 0009\n"


def put_mbox(path, live, deleted=()):
    entries = [LIVE + raw for raw in live] + [DELETED + raw for raw in deleted]
    return put(path, b"".join(b"From - Tue Mar  3 10:15:00 2026\n" + raw + b"\n" for raw in entries))


def thunderbird(root):
    put_mbox(root / "Inbox", HAM, SPAM[:3])
    put_mbox(root / "Papierkorb", SPAM[3:])
    return root, put_mbox(root / "Unerwünscht", SPAM[:3], HAM[:1])


def maildir(root):
    files = ["cur/1", "new/2", "cur/3", ".Archive/cur/4", ".Work/cur/5"]
    files += [f".Ind&AOk-sirables/cur/{n}" for n in range(3)] + [".Corbeille/cur/1", "cur/6:2,ST"]
    for name, raw in zip(files, HAM + SPAM, strict=False):
        put(root / name, raw)
    put(root / ".Work/cur/6", tag(SPAM[5], Verdict("spam", 9, 5)))
    return root, root / ".Ind&AOk-sirables"


def by_train(home, ham, spam):
    build.train(home, [ham], [spam])


def by_learn(home, ham, spam):
    learn_paths(home, load_settings(home), "spam", [spam])
    learn_paths(home, load_settings(home), "ham", [ham])


def by_drop(home, ham, spam):
    teach_drop(home, load_settings(home), "spam", [str(spam)])
    assert teach_drop(home, load_settings(home), "ham", [str(ham)]).value.counts["left out"] >= 6


def by_watching(home, ham, spam):
    reconcile(home, load_settings(home, {"watch.ham": [str(ham)], "watch.spam": [str(spam)]}))


@pytest.mark.parametrize("make", [thunderbird, maildir])
@pytest.mark.parametrize("way", [by_train, by_learn, by_drop, by_watching])
def test_deleted_and_junked_mail_is_not_ham(home, tmp_path, make, way):
    way(home, *make(tmp_path / "mail"))
    assert stored_counts(home) == (5, 3)


@pytest.mark.parametrize("make", [thunderbird, maildir])
def test_nor_in_an_evaluation(tmp_path, make):
    ham, spam = make(tmp_path / "mail")
    assert load_corpus(CorpusSource(ham=(str(ham),), spam=(str(spam),))).info.sizes == (5, 3)


def test_nor_where_the_evaluation_finds_the_classes(tmp_path):
    assert load_corpus(thunderbird(tmp_path / "mail")[0]).info.sizes == (5, 3)


def test_of_two_labels_the_one_against_our_verdict_is_the_later(home, tmp_path):
    both = [tag(SPAM[0], Verdict("ham", 0, 5)), tag(HAM[0], Verdict("spam", 9, 5)), HAM[1]]
    ham, spam = put_mbox(tmp_path / "a", both), put_mbox(tmp_path / "b", [*both, SPAM[1], SPAM[2]])
    assert build.train(home, [ham], [spam]).conflicts == 3
    assert stored_counts(home) == (2, 3)
    assert load_corpus(CorpusSource(ham=(str(ham),), spam=(str(spam),))).info.sizes == (2, 3)


def test_a_rescue_between_watched_mboxes_is_learned_before_they_are_compacted(home, tmp_path):
    inbox, junk = put_mbox(tmp_path / "Inbox", HAM[:1]), put_mbox(tmp_path / "Junk", [SPAM[0], HAM[1]])
    by_watching(home, inbox, junk)
    put_mbox(inbox, HAM[:2])
    put_mbox(junk, SPAM[:1], HAM[1:2])
    by_watching(home, inbox, junk)
    assert stored_counts(home) == (2, 1)


def test_archiving_within_a_watched_maildir_teaches(home, tmp_path):
    root = tmp_path / "mail"
    path = put(root / "cur/1", tag(HAM[0], Verdict("ham", 0, 5)))
    by_watching(home, root, root / ".Junk")
    assert stored_counts(home) == (0, 0)
    put(root / ".Archive/cur/1", path.read_bytes())
    path.unlink()
    by_watching(home, root, root / ".Junk")
    assert stored_counts(home) == (1, 0)
