import gzip
import io
import tarfile
import zipfile

import pytest

from synsift.common.errors import InputError
from synsift.evaluation.corpora import files, find_message, load_corpus
from synsift.evaluation.plans import CorpusSource


def mail(text, received="Mon, 1 Jan 2024 10:00:00 +0000"):
    return f"Received: by mx.example.org; {received}\nFrom: desk@example.org\nSubject: {text}\n\n{text}\n"


def mbox(*texts):
    return "".join(f"From desk@example.org Mon Jan  1 10:00:00 2024\n{mail(text)}\n" for text in texts)


def write(root, tree):
    for name, content in tree.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def tar_bytes(tree, mode="w:gz"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as tar:
        for name, content in tree.items():
            member = tarfile.TarInfo(name)
            member.size = len(data := content.encode() if isinstance(content, str) else content)
            tar.addfile(member, io.BytesIO(data))
    return out.getvalue()


def classes_of(corpus):
    return {item.title: corpus.info.classes[item.label] for item in corpus.items}


def four(*names):
    return dict(zip(names, map(mail, ("h1", "h2", "s1", "s2")), strict=True))


EXPECTED = {"h1": "ham", "h2": "ham", "s1": "spam", "s2": "spam"}
LAYOUTS = {
    "folders": four("ham/1", "ham/spam-report.eml", "spam/1", "spam/deep/2") | {"README.txt": "About"},
    "wrapped": four("my-spam/Not Spam/1", "my-spam/Not Spam/2", "my-spam/JUNK/1", "my-spam/JUNK/2"),
    "mboxes": {"ham.mbox": mbox("h1", "h2"), "spam.mbox": mbox("s1", "s2")},
    "maildirs": four("ham/cur/1", "ham/new/2", "spam/cur/1", "spam/cur/2") | {"ham/tmp/3": mail("half")},
    "account": four("cur/1", "new/2", ".Junk/cur/1", ".Junk/cur/2") | {".Sent/cur/1": mail("sent")},
    "account below its inbox": four("cur/1", "cur/2", ".INBOX.Junk/cur/1", ".INBOX.Junk/cur/2")
    | {".INBOX.Sent/cur/1": mail("sent")},
    "named files": four("2023/ham-1.eml", "2024/ham-2.eml", "2023/spam-1.eml", "2024/spam-2.eml"),
    "spamassassin": four("easy_ham/1.a", "hard_ham/1.b", "spam/1.c", "spam_2/1.d") | {"spam/cmds": "mv a b"},
    "spamassassin archives": {
        "20030228_easy_ham.tar.bz2": tar_bytes({"easy_ham/1": mail("h1"), "easy_ham/2": mail("h2")}, "w:bz2"),
        "20030228_spam.tar.bz2": tar_bytes({"spam/1": mail("s1"), "spam/2": mail("s2")}, "w:bz2"),
    },
    "lingspam": {
        f"lingspam_public/{form}/part1/{name}.txt": f"Subject: {text}{form * (form != 'bare')}\n"
        for form in ("bare", "lemm")
        for name, text in (("3-1msg1", "h1"), ("3-2msg1", "h2"), ("spmsga1", "s1"), ("spmsga2", "s2"))
    },
    "enron": {
        f"enron1/{label}/000{text[1]}.1999-12-1{text[1]}.desk.{label}.txt": f"Subject: {text}\r\n"
        for text, label in EXPECTED.items()
    }
    | {"enron1/Summary.txt": "Legitimate"},
    "trec": four("data/inmail.1", "data/inmail.2", "data/inmail.3", "data/inmail.4")
    | {
        "delay/index": "ham ../data/inmail.1\n",
        "full/index": "".join(
            f"{label} ../data/inmail.{n}\n" for n, label in enumerate(EXPECTED.values(), 1)
        ),
    },
    "tables": {
        "a.csv": "label,text\nham,h1\nspam,s1\n",
        "b.tsv": "TEXT\tClass\nh2\t0\ns2\t1\n",
        "readme": "x",
    },
    "split": four("train/ham/1", "test/ham/1", "train/spam/1", "test/spam/1"),
}


@pytest.mark.parametrize("packing", ["folder", "tar", "zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_recognised_and_its_messages_can_be_opened_again(tmp_path, layout, packing):
    tree = LAYOUTS[layout]
    if packing == "folder":
        path = write(tmp_path, tree)
    elif packing == "tar":
        (path := tmp_path / "corpus.tar.gz").write_bytes(tar_bytes(tree))
    else:
        with zipfile.ZipFile(path := tmp_path / "corpus.zip", "w") as archive:
            for name, content in tree.items():
                archive.writestr(name, content)
    corpus = load_corpus(path)
    assert len(corpus.items) == 4
    assert classes_of(corpus) == EXPECTED
    assert corpus.info.unreadable == ()
    for item in corpus.items:
        assert item.title in find_message(corpus.info.source, item.source).text


def test_a_corpus_keeps_its_own_split(tmp_path):
    corpus = load_corpus(write(tmp_path, LAYOUTS["split"]))
    assert {item.title for item, tests in zip(corpus.items, corpus.is_test, strict=True) if tests} == {
        "h2",
        "s2",
    }


def test_an_index_named_alone_gives_the_order_and_names_what_is_missing(tmp_path):
    write(tmp_path, LAYOUTS["trec"] | {"full/index": "spam ../data/inmail.4\nham ../data/gone\n?\n"})
    with (tmp_path / "full/index").open("a") as index:
        index.write("ham ../data/inmail.2\nham ../data/inmail.1\n")
    corpus = load_corpus(tmp_path / "full/index")
    assert [corpus.items[row].title for row in corpus.times.argsort()] == ["s2", "h2", "h1"]
    assert {item.source.rpartition("/")[2] for item in corpus.info.unreadable} == {"gone", "index:3"}


def test_a_folder_for_each_class_holds_text_that_is_never_taken_for_headers(tmp_path):
    tree = {
        f"{topic}/{n}.txt": f"Review: {topic} {n}\n\nMore."
        for topic in ("golf", "chess", "polo")
        for n in (1, 2)
    }
    corpus = load_corpus(write(tmp_path, tree))
    assert corpus.info.classes == ("chess", "golf", "polo")
    assert corpus.messages.pick([0])[0].text == "Review: chess 1\n\nMore."
    assert load_corpus(CorpusSource(str(tmp_path), spam_labels=("Polo",))).info.sizes == (4, 2)
    assert load_corpus(CorpusSource(str(tmp_path), classes=("golf", "polo"))).info.classes == ("golf", "polo")
    with pytest.raises(InputError, match="no label 'pollo'"):
        load_corpus(CorpusSource(str(tmp_path), spam_labels=("pollo",)))


def test_mailboxes_may_be_named_apart_and_an_inbox_does_not_include_its_junk(tmp_path):
    write(tmp_path, LAYOUTS["account"])
    corpus = load_corpus(CorpusSource(ham=(str(tmp_path),), spam=(str(tmp_path / ".Junk"),)))
    assert (len(corpus.items), classes_of(corpus)) == (4, EXPECTED)


def test_what_is_left_out_is_named(tmp_path):
    write(tmp_path, LAYOUTS["folders"] | {"ham/empty": "", "spam/binary": b"\0\1\2", "spam/cut.zip": b"PK"})
    (tmp_path / "ham/dangling").symlink_to("nowhere")
    (tmp_path / "ham/loop").symlink_to(tmp_path)
    info = load_corpus(tmp_path).info
    assert info.sizes == (2, 2)
    assert {item.source.rpartition("/")[2] for item in info.unreadable} == {
        "empty",
        "binary",
        "cut.zip",
        "dangling",
    }
    assert info.passed_over == (str(tmp_path / "README.txt"),)


def test_time_is_that_of_receipt_and_not_the_senders_date(tmp_path):
    forged = "Date: Mon, 1 Jan 1990 10:00:00 +0000\n" + mail("s2", "Tue, 2 Jan 2024 10:00:00 +0100")
    corpus = load_corpus(write(tmp_path, LAYOUTS["folders"] | {"spam/deep/2": forged}))
    assert corpus.times.max() - corpus.times.min() == 23 * 3600


def test_copies_share_a_group_whatever_their_headers_case_and_spacing(tmp_path):
    copy = mail("S1  ", "Tue, 2 Jan 2024 10:00:00 +0000")
    corpus = load_corpus(write(tmp_path, LAYOUTS["folders"] | {"spam/copy": copy}))
    assert (corpus.info.duplicates, len(set(corpus.groups))) == (1, 4)


def test_a_path_may_lead_into_an_archive_of_several_corpora(tmp_path):
    tree = {f"mail/{name}": text for name, text in four("a/1", "a/2", "b/1", "b/2").items()}
    (path := tmp_path / "sets.tgz").write_bytes(
        tar_bytes(tree | {"sms/t.csv": "label,text\nham,a\nspam,b\n"})
    )
    assert load_corpus(path / "mail").info.classes == ("a", "b")
    with pytest.raises(InputError, match="several corpora"):
        load_corpus(path)


def test_a_name_in_an_archive_cannot_write_outside_it(tmp_path):
    target = tmp_path / "escaped"
    tree = LAYOUTS["folders"] | {f"ham/../../../..{target}": mail("out"), str(target): mail("absolute")}
    (path := tmp_path / "corpus.tgz").write_bytes(tar_bytes(tree))
    load_corpus(path)
    assert not target.exists()


def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 100)
    (path := tmp_path / "corpus.tgz").write_bytes(tar_bytes(LAYOUTS["folders"]))
    with pytest.raises(InputError, match="Unpack it yourself"):
        load_corpus(path)


@pytest.mark.parametrize(
    ("tree", "name", "complaint"),
    [
        ({}, "missing", "does not exist"),
        ({}, "", "holds no files"),
        ({"README": "x"}, "", "no labelled messages"),
        ({"cut.tar.gz": tar_bytes(LAYOUTS["folders"])[:150]}, "cut.tar.gz", "damaged archive"),
        (four("1.eml", "2.eml", "3.eml", "4.eml"), "", "has no labels"),
        (four("cur/1", "cur/2", "new/3", "new/4"), "", "only the class 'ham'"),
        ({"inbox": mbox("h1", "h2")}, "inbox", "--ham PATH --spam PATH"),
    ],
)
def test_what_is_no_corpus_is_refused_with_the_cause(tmp_path, tree, name, complaint):
    with pytest.raises(InputError, match=complaint):
        load_corpus(write(tmp_path, tree) / name)


def test_a_text_that_happens_to_be_called_spam_stays_in_its_class(tmp_path):
    tree = {
        f"{dish}/{name}.txt": f"{dish} {name}" for dish in ("soup", "pie") for name in ("leek", "egg", "cod")
    }
    corpus = load_corpus(write(tmp_path, tree | {"soup/ham.txt": "a", "pie/spam.txt": "b"}))
    assert (corpus.info.classes, corpus.info.sizes) == (("pie", "soup"), (4, 4))


TOPICS = four("golf/1", "golf/2", "offers/1", "offers/2") | {"chess/1": mail("c1"), "chess/2": mail("c2")}
TOPIC_ROWS = "label,text\ngolf,h1\ngolf,h2\noffers,s1\noffers,s2\nchess,c1\nchess,c2\n"


@pytest.mark.parametrize(
    ("tree", "classes", "spam_labels"),
    [
        (TOPICS, ("golf", "Offers"), ("offers",)),
        ({"topics.csv": TOPIC_ROWS}, ("golf", "Offers"), ("offers",)),
        (
            four("easy_ham/1", "easy_ham/2", "spam/1", "spam/2") | {"hard_ham/1": mail("x")},
            ("easy_ham", "spam"),
            (),
        ),
        (
            four("easy_ham/1", "hard_ham/2", "spam_2/1", "junk/2") | {"unsure/1": mail("x")},
            ("ham", "spam"),
            (),
        ),
        ({"a.csv": "label,text\n0,h1\n0,h2\n1,s1\n1,s2\n2,x\n2,y\n"}, ("0", "1"), ()),
        ({"a.csv": "label,text\n0,h1\n0,h2\n1,s1\n1,s2\n"}, ("ham", "spam"), ()),
    ],
)
def test_classes_are_chosen_before_they_become_ham_and_spam(tmp_path, tree, classes, spam_labels):
    corpus = load_corpus(CorpusSource(str(write(tmp_path, tree)), classes=classes, spam_labels=spam_labels))
    assert classes_of(corpus) == EXPECTED
    assert corpus.info.passed_over == corpus.info.unreadable == ()


@pytest.mark.parametrize("part", ["val", "valid", "dev", "validation"])
def test_a_validation_part_joins_training(tmp_path, part):
    tree = {
        f"{side}/{topic}/1": f"{side} {topic}" for side in ("train", part, "test") for topic in ("a", "b")
    }
    corpus = load_corpus(write(tmp_path, tree))
    assert corpus.info.classes == ("a", "b")
    assert {item.title for item, tests in zip(corpus.items, corpus.is_test, strict=True) if tests} == {
        "test a",
        "test b",
    }


def test_the_index_in_use_is_not_passed_over(tmp_path):
    index = "ham ../data/1\nham ../data/2\nspam ../data/3\nspam ../data/4\n"
    tree = four("data/1", "data/2", "data/3", "data/4") | {"full/index": index}
    assert load_corpus(write(tmp_path, tree)).info.passed_over == ()


def test_one_mailbox_is_not_taken_for_a_table(tmp_path):
    write(tmp_path, {"inbox.mbox": mbox("h1", "h2").encode() + b"caf\xe9\n"})
    with pytest.raises(InputError, match=r"is mail.*--ham PATH --spam PATH"):
        load_corpus(tmp_path / "inbox.mbox")


def test_a_zip_whose_member_ends_too_soon_is_named(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "short.zip", "w") as zipped:
        zipped.writestr("ham/1", "text")
        zipped.filelist[0].compress_size = zipped.filelist[0].file_size = 10_000
    with pytest.raises(InputError, match="damaged archive"):
        load_corpus(path)


def test_a_member_with_an_impossible_name_costs_only_itself(tmp_path):
    tree = four("ham/1", "ham/2", "spam/1", "spam/2") | {f"ham/{'x' * 300}": mail("long")}
    corpus = load_corpus(write(tmp_path, {"mail.tgz": tar_bytes(tree)}) / "mail.tgz")
    assert classes_of(corpus) == EXPECTED
    assert [skipped.reason for skipped in corpus.info.unreadable] == ["a name that no file can have"]


def test_a_compressed_table_is_not_blamed_on_its_encoding(tmp_path):
    with pytest.raises(InputError, match="Unpack it"):
        load_corpus(write(tmp_path, {"a.csv.gz": gzip.compress(TOPIC_ROWS.encode())}) / "a.csv.gz")
