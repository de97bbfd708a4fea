import pytest

from synsift.mail.imap.folders import choose, folders_from
from synsift.mail.imap.urls import Url, parse_url


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("imaps://ann@mx.example.org", Url(True, "ann", "mx.example.org", 993)),
        ("IMAP://a%40example.org@MX/INBOX/", Url(False, "a@example.org", "mx", 143, ("INBOX",))),
        (
            "imaps://a@example.org@[::1]:1993/a%2Fb/c d",
            Url(True, "a@example.org", "::1", 1993, ("a/b", "c d")),
        ),
        ("imaps://a@mx/[Gmail]/Entwu\u0308rfe", Url(True, "a", "mx", 993, ("[Gmail]", "Entwürfe"))),
        ("imaps://a@mx/From b@example.org: 50%", Url(True, "a", "mx", 993, ("From b@example.org: 50%",))),
        ("imaps://a@mx/Junk;UIDVALIDITY=4/;UID=20", Url(True, "a", "mx", 993, ("Junk",), 4, 20)),
    ],
)
def test_a_url_is_read_as_typed_and_written_so_that_it_reads_back(text, url):
    assert parse_url(text) == url == parse_url(str(url))


@pytest.mark.parametrize(
    "url",
    [
        "imaps://ann:hunter2@localhost/INBOX",
        "imap://ann@example.org:hunter2@localhost",
        "imaps://ann:x@hunter2@localhost",
        "imaps://ann:hunter2/x@localhost/INBOX",
        "imaps://ann@example.org:hunter2/x@localhost/INBOX",
        "imaps:/ann:hunter2@localhost",
    ],
)
def test_a_password_in_a_url_is_refused_and_not_repeated(url, home, run):
    for words in (["train", "--ham"], ["learn", "--spam"], ["classify"], ["explain"], ["evaluate"]):
        said = run(home, *words, url, status=1)
        assert "imaps://USER@HOST/FOLDER" in said and "hunter2" not in said
    for value in (f'["{url}"]', f'["{url}", 1]'):
        home.settings_file.write_text(f"[watch]\nham = {value}\n")
        assert "hunter2" not in run(home, "settings", status=1)


def test_a_whole_account_leaves_out_views_and_other_peoples_folders():
    marks = {"INBOX": "", "[Gmail]": "\\Noselect", "[Gmail]/Starred": "\\Flagged", "Shared/bob/INBOX": ""}
    folders = folders_from((([mark], "/", name) for name, mark in marks.items()), ["Shared/"])

    def taken(url):
        return [one.folder.name for one in choose(folders, parse_url(url), "ham") if not one.why_not]

    assert taken("imaps://a@mx/") == ["INBOX"]
    assert taken("imaps://a@mx/Shared/bob/INBOX") == ["Shared/bob/INBOX"]
