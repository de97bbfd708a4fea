import bz2
import gzip
import lzma
import shutil
import subprocess
import tempfile
from pathlib import Path

import lz4.frame
import msgspec
import pytest

from support.teaching import put, sample, samples
from synsift.mail.intake import Account, Reading
from synsift.mail.roles import role_of

RAW = sample("ham", 0)


def mbox(*raws):
    return b"".join(b"From - Tue Mar  3 10:15:00 2026\n" + raw + b"\n" for raw in raws)


def outcome(label, *paths, others=()):
    """How many were taken, and how many left out for each reason."""
    reading, left_out = Reading(label, paths, others), {}
    taken = len(list(reading))
    for folder in reading.account.folders.values():
        for reason, count in folder.left_out.items():
            left_out[reason] = left_out.get(reason, 0) + count
    assert taken == sum(folder.taken for folder in reading.account.folders.values())
    return taken, left_out


@pytest.mark.parametrize(
    ("path", "role"),
    [
        (".INBOX.Junk", "junk"),
        ("Junk E-Mail", "junk"),
        ("Junk-1", "junk"),
        ("Learn Spam", "junk"),
        (".Courrier ind&AOk-sirable", "junk"),
        ("Inde\u0301sirables", "junk"),
        ("&BCEEPwQwBDw-", "junk"),
        ("&j,dg0TDhMPww6w-", "junk"),
        ("İstenmeyen", "junk"),
        ("Archive/Spam", "junk"),
        ("Junk/2025", "junk"),
        ("Junk/Not spam", "not_junk"),
        ("Gel&APY-schte Elemente", "trash"),
        ("[Gmail].sbd/Papierkorb", "trash"),
        ("Deleted Messages.mbox/mbox", "trash"),
        ("Trash.sbd/Inbox", "trash"),
        ("Sent Items", "sent"),
        (".Entw&APw-rfe", "drafts"),
        (".Archives.2024", "archive"),
        ("INBOX", "inbox"),
        ("All mail Including Spam and Trash.mbox", None),
        ("Lists/spamassassin", None),
        ("Birmingham/R&D-2/Consent", None),
    ],
)
def test_a_folders_role(path, role):
    assert role_of(path.split("/")) == role


@pytest.mark.parametrize("layout", ["{}/cur/1:2,S", ".{}/cur/1:2,S", ".INBOX.{}/new/1", "{}", "{}.mbox/mbox"])
def test_every_layout_gives_the_same_ham(layout, tmp_path):
    for name in ("Archive", "Work", "Pourriel", "Papierkorb", "Sent", "Drafts"):
        put(tmp_path / layout.format(name), RAW if "1" in layout else mbox(RAW))
    assert outcome("ham", tmp_path) == (2, {"junk": 1, "trash": 1, "sent": 1, "drafts": 1})


def test_what_is_named_is_taken_at_its_word(tmp_path):
    folder = put(tmp_path / "Trash/cur/1", RAW).parent.parent
    files = [put(tmp_path / "cur/2:2,ST", RAW), put(tmp_path / "a", mbox(b"X-Mozilla-Status: 0009\n" + RAW))]
    assert outcome("ham", folder, *files) == (3, {})
    assert outcome("ham", tmp_path) == (0, {"trash": 1, "deleted": 2})
    assert outcome(None, tmp_path) == (3, {})


def test_a_messages_file_name_is_no_role(tmp_path):
    for name in ("Junk", "spam.eml", "cur/1.M2.spam.example.org:2,S"):
        put(tmp_path / name, RAW if name == "Junk" else mbox(RAW))
    assert outcome("ham", tmp_path) == (3, {})


@pytest.mark.parametrize("label", ["ham", "spam"])
@pytest.mark.parametrize(
    ("mark", "is_deleted"),
    [
        ("X-Mozilla-Status: 000B", True),
        ("X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000", True),
        ("Status: RO\nX-Status: AD", True),
        ("X-Evolution: 0000002a-0012", True),
        ("X-Mozilla-Status: 8001\nX-Mozilla-Status2: 10000000", False),
        ("X-Mozilla-Status: 0001\nX-Mozilla-Status: 0008", False),
        ("Status: Delivered", False),
        ("X-Mozilla-Status: deleted", False),
    ],
)
def test_an_mboxs_deleted_marks(label, mark, is_deleted, tmp_path):
    box = mbox(f"{mark}\n".encode() + RAW, RAW + b"X-Status: D\n")
    for ending in (b"\n", b"\r\n"):
        path = put(tmp_path / "box", box.replace(b"\n", ending))
        assert outcome(label, path) == ((1, {"deleted": 1}) if is_deleted else (2, {}))


def test_spam_cannot_mark_itself_deleted(tmp_path):
    put(tmp_path / "cur/1", b"X-Mozilla-Status: 0008\nX-Gmail-Labels: Inbox\n" + RAW)
    assert outcome("spam", tmp_path) == (1, {})


def test_one_takeout_file_gives_both_classes(tmp_path):
    labels = [
        "Inbox,Opened", 'Archived,"Spam, about"', "Sent,Inbox", "Spam reports",
        "Unread,\n Spam", "=?UTF-8?B?0KHQv9Cw0Lw=?=",
        "Opened,Papierkorb", "Sent", "=?UTF-8?Q?Entw=C3=BCrfe?=",
    ]  # fmt: skip
    box = mbox(*(f"X-GM-THRID: 1\nX-Gmail-Labels: {names}\n".encode() + RAW for names in labels))
    path = put(tmp_path / "All mail Including Spam and Trash.mbox", box)
    for given in (path, tmp_path):
        left_out = {"labelled_spam": 2, "trash": 1, "sent": 1, "drafts": 1}
        assert outcome("ham", given, others=[given]) == (4, left_out)
        assert outcome("spam", given, others=[given]) == (2, {"not_labelled_spam": 6, "trash": 1})


def test_a_maildir_given_as_spam_does_not_bring_its_other_mailboxes(tmp_path):
    for name in ("cur/1", ".Archive/cur/2", ".Junk/cur/3", "Not spam/4"):
        put(tmp_path / name, RAW)
    assert outcome("spam", tmp_path) == (2, {"separate": 1, "not_junk": 1})


def test_the_account_names_each_folder_and_can_travel(tmp_path):
    for name in ("cur/1", "new/2", ".Archive/cur/3", ".Odd/cur/4", ".notes/5"):
        put(tmp_path / name, RAW)
    put(tmp_path / "Trash/a.pdf", b"%PDF-1.4")
    reading = Reading("ham", [f"{tmp_path}/"], [tmp_path / ".Odd"])
    list(reading)
    account = msgspec.json.decode(msgspec.json.encode(reading.account), type=Account)
    assert {path: (found.taken, found.left_out) for path, found in account.folders.items()} == {
        str(tmp_path): (2, {}),
        f"{tmp_path}/.Archive": (1, {}),
        f"{tmp_path}/.Odd": (0, {"other_label": 1}),
    }
    assert (account.hidden, account.unreadable) == ([f"{tmp_path}/.notes"], [])


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, lz4.frame.compress])
def test_a_compressed_mbox_is_read_and_a_damaged_one_is_named(pack, tmp_path):
    raws = samples("ham", 300)
    packed = pack(mbox(*raws[:100])) + pack(mbox(*raws[100:]))
    assert [raw for _, raw in Reading("ham", [put(tmp_path / "box", packed)])] == raws
    reading = Reading("ham", [put(tmp_path / "box", packed[:-30])])
    assert {raw for _, raw in reading} <= set(raws)
    assert "cut short" in reading.account.unreadable[0].reason


@pytest.fixture
def doveadm():
    """Runs it on a mailbox in `doveadm.home`, which Dovecot's user can reach."""
    if not shutil.which("doveadm"):
        pytest.skip("Dovecot is not installed")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        home.chmod(0o777)
        user = "mail_uid = nobody\nmail_gid = nogroup" if home.stat().st_uid == 0 else ""

        def run(settings, *arguments, given=b""):
            (home / "conf").write_text(f"ssl = no\nbase_dir = {home}/run\n{user}\n{settings}\n")
            command = [shutil.which("doveadm"), "-c", home / "conf", *arguments]
            subprocess.run(command, input=given, env={"USER": "user", "HOME": folder}, check=True)

        run.home = home
        yield run


@pytest.mark.parametrize(
    ("setting", "method"),
    [("gz", "gzip"), ("bz2", "bzip2"), ("lz4", "LZ4"), ("zstd", "zstd"), ("deflate", "deflate")],
)
def test_a_maildir_that_dovecot_compressed(doveadm, setting, method):
    raw = RAW + b"".join(b"line %d\n" % number for number in range(30_000))
    settings = f"mail_location = maildir:~/mail\nmail_plugins = zlib\nplugin {{\nzlib_save = {setting}\n}}"
    doveadm(settings, "save", given=raw)
    reading = Reading("ham", [doveadm.home / "mail"])
    assert [message.raw for message in reading] == [raw]
    assert reading.account.compressed == {method: 1}


def next_step(reading):
    command = reading.account.unreadable[0].reason.split("`")[1]
    return command.replace("-u USER", "").replace("FOLDER", "~/copy").split()[1:]


@pytest.mark.parametrize("kind", ["mdbox", "sdbox"])
def test_a_dbox_is_refused_with_a_step_that_works(doveadm, kind):
    doveadm(f"mail_location = {kind}:~/mail", "save", given=RAW)
    for path in ("mail", "mail/mailboxes/INBOX"):
        reading = Reading("ham", [doveadm.home / path])
        assert not list(reading)
        assert {kind in why and "doveadm backup" in why for _, why in reading.account.unreadable} == {True}
    doveadm(f"mail_location = {kind}:~/mail", *next_step(reading))
    assert [message.raw for message in Reading("ham", [doveadm.home / "copy"])] == [RAW]


def test_so_is_encrypted_mail(doveadm):
    key, public = doveadm.home / "key", doveadm.home / "public"
    curve = ["-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    subprocess.run(["openssl", "genpkey", *curve, "-out", key], check=True)
    subprocess.run(["openssl", "pkey", "-in", key, "-pubout", "-out", public], check=True)
    key.chmod(0o644)
    settings = (
        "mail_location = maildir:~/mail\nmail_plugins = mail_crypt\nplugin {\nmail_crypt_save_version = 2\n"
        f"mail_crypt_global_private_key = <{key}\nmail_crypt_global_public_key = <{public}\n}}"
    )
    doveadm(settings, "save", given=RAW)
    reading = Reading("ham", [doveadm.home / "mail"])
    assert not list(reading)
    doveadm(settings, *next_step(reading))
    assert [message.raw for message in Reading("ham", [doveadm.home / "copy"])] == [RAW]


def test_what_mh_deleted_is_left_out(tmp_path):
    for name in "1", ",2", "#3":
        (tmp_path / name).write_bytes(b"Subject: a\n\nb\n")
    assert [message.source for message in Reading("ham", [tmp_path])] == [f"{tmp_path}/1"]


def test_a_folders_name_may_be_run_together():
    assert {role_of([name]) for name in ("Junkmail", "Spambox", "caughtspam")} == {"junk"}
