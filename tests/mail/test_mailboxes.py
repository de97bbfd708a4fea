import gzip
import io
import random
import sys

import pytest

from synsift.common.errors import InputError
from synsift.mail import mailboxes
from synsift.mail.mailboxes import read_messages, write_mbox

ONE = b"Subject: one\n\nGr\xc3\xbc\xc3\x9fe\nFrom here on\n>From there\n"
TWO = b"Subject: two\n\nbody\n"
SEPARATOR = b"From sender@example.org Thu Jan  1 10:00:00 2026\n"


def put(path, data=TWO):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def sources(*paths):
    return [message.source for message in read_messages(paths)]


def raws(path):
    return [message.raw for message in read_messages([path])]


def mbox_of(messages):
    write_mbox(file := io.BytesIO(), messages)
    return file.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        ONE,
        b"\xef\xbb\xbf" + ONE,
        b"\r\n\n" + ONE,
        ONE.decode().encode("utf-16"),
        ONE.replace(b"\n", b"\r"),
        gzip.compress(ONE),
        b"%d  \n%s<?xml version='1.0'?><plist></plist>\n" % (len(ONE), ONE),
    ],
    ids=["plain", "byte order mark", "blank lines", "utf-16", "cr", "gzip", "emlx"],
)
def test_a_message_file_however_it_was_saved(saved, tmp_path):
    path = put(tmp_path / "mail", saved)
    assert list(read_messages([path])) == [(str(path), ONE)]


def test_a_maildir_gives_its_own_finished_mail(tmp_path):
    for name in (
        "cur/1:2,S",
        "new/2",
        "tmp/3",
        ".Junk/cur/4",
        "dovecot-uidlist",
        "dovecot.index",
        ".DS_Store",
    ):
        put(tmp_path / name)
    assert sources(tmp_path) == [f"{tmp_path}/cur/1:2,S", f"{tmp_path}/new/2"]
    assert sources(tmp_path / ".Junk") == [f"{tmp_path}/.Junk/cur/4"]


def test_a_tree_is_read_in_order_and_once(tmp_path):
    for name in ("b.eml", "a/tmp/c.eml", "a/Inbox.msf"):
        put(tmp_path / name)
    put(tmp_path / "empty", b"")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert sources(tmp_path) == [f"{tmp_path}/a/tmp/c.eml", f"{tmp_path}/b.eml"]


@pytest.mark.parametrize("piece_bytes", [7, 100, 65536])
def test_an_mbox_gives_back_what_was_written(piece_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(mailboxes, "_PIECE_BYTES", piece_bytes)
    messages = [ONE, TWO + SEPARATOR + TWO, b"text without headers\n", b"\nno fields\n", TWO]
    path = put(tmp_path / "box", mbox_of(messages))
    assert raws(path) == messages
    assert sources(path) == [f"{path}:{number}" for number in range(1, 6)]


def test_an_mbox_as_other_programs_write_it(tmp_path):
    unquoted = b"Subject: one\n\nFrom 10:00 until noon\nwe meet\n"
    box = SEPARATOR + unquoted + b"\n" + SEPARATOR + TWO
    assert raws(put(tmp_path / "lf", box)) == [unquoted, TWO]
    assert raws(put(tmp_path / "gz", gzip.compress(box[:60]) + gzip.compress(box[60:]))) == [unquoted, TWO]
    assert raws(put(tmp_path / "crlf", box.replace(b"\n", b"\r\n")))[0] == unquoted.replace(b"\n", b"\r\n")
    assert sources(put(tmp_path / "single", SEPARATOR + TWO)) == [f"{tmp_path}/single"]


@pytest.mark.parametrize(
    "line",
    [
        "From\xa0a@example.org\xa0Mon\xa0Jan\xa0\xa04\xa010:00:00\xa02027\n".encode(),
        "From a@example.org\xa0Mon\xa0Jan 4\xa010:00 2027\n".encode("cp1252"),
        "From - Di Mär 03 10:00:00 2026\n".encode(),
        b"From a@example.org 2026-03-03 10:00:00 +0000\n",
    ],
)
def test_an_mbox_with_other_spaces_or_dates(line, tmp_path):
    agenda = b"Subject: one\n\nFrom 10:00 until noon\nPlace: here\n"
    assert raws(put(tmp_path / "box", line + agenda + b"\n" + line + TWO)) == [agenda, TWO]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ONE)))
    assert list(read_messages(["-"])) == [("-", ONE)]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"PK\x03\x04", "zip archive"),
        (b"!BDN", "Outlook"),
        (b"\1\1\1\1\n" + TWO, "MMDF"),
        (b"\x7fELF\2\1\1\0\0", "binary file"),
        (b"GIF89a\n" + random.Random(0).randbytes(500), "binary file"),
        (gzip.compress(ONE)[:-12], "cut short"),
        (gzip.compress(TWO + bytes(300_000)), "message of over"),
    ],
    ids=["zip", "pst", "mmdf", "program", "any other binary", "broken gzip", "too large"],
)
def test_what_is_not_mail_is_named(data, why, tmp_path, monkeypatch):
    monkeypatch.setattr(mailboxes, "MAX_MESSAGE_BYTES", 200_000)
    put(tmp_path / "a", data)
    put(tmp_path / "b")
    with pytest.raises(InputError, match=why):
        raws(tmp_path)
    skipped = []
    assert len(list(read_messages([tmp_path], lambda source, _: skipped.append(source)))) == 1
    assert skipped == [f"{tmp_path}/a"]


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        raws(tmp_path / "gone")


def test_a_message_named_like_a_servers_file_is_read_but_not_half_a_download(tmp_path):
    mail = ["courier notice", "cyrus.eml", "dovecot-question.eml"]
    for name in (*mail, "courierimapuiddb", "cyrus.index", "a.eml.part", "a.eml.crdownload"):
        put(tmp_path / name)
    assert sources(tmp_path) == [f"{tmp_path}/{name}" for name in mail]


@pytest.mark.parametrize("raw", [b"X-1:a\n\n" + bytes(100), "件名のない手紙".encode("iso-2022-jp")])
def test_control_bytes_in_mail_or_text_do_not_make_it_binary(raw, tmp_path):
    assert raws(put(tmp_path / "mail", raw)) == [raw]
