"""Invitations, and attached pages, messages, winmail.dat and PDFs."""

import base64
import sys

import compressed_rtf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.documents import attached, pdf, tnef, tnef_property
from support.mime import multipart, part
from synsift.mail import parse
from synsift.mail.documents import may_be_costly

LINK, WORDS = "https://login.test/", "Verify your password"
PAGE = f'<html><a href="{LINK}">{WORDS}</a>'.encode()
RTF = rb'{\rtf1{\fonttbl{\f0 Arial;}}{\field{\*\fldinst{HYPERLINK "%s"}}{\fldrslt{%s}}}}' % (
    LINK.encode(),
    WORDS.encode(),
)


def invitation(*lines):
    return "\r\n".join(
        ["BEGIN:VCALENDAR", "BEGIN:VEVENT", "UID:1", *lines, "END:VEVENT", "END:VCALENDAR"]
    ).encode()


DOCUMENTS = {
    "html": PAGE,
    "svg": f'<?xml version="1.0"?><svg xmlns="http://w3.test"><a xlink:href="{LINK}"><text>{WORDS}'.encode(),
    "htm": f'<script>location = "{LINK}"</script>{WORDS}'.encode(),
    "shtml": f'<meta http-equiv=refresh content="0; url={LINK}">{WORDS}'.encode(),
    "eml": b"From: a@b.test\n" + part(PAGE, "text/html"),
    "mht": b"MIME-Version: 1.0\n" + attached(PAGE, text=""),
    "ics": invitation(f"SUMMARY:{WORDS}", f"URL:{LINK}"),
    "ical": invitation(f"ATTACH;ENCODING=BASE64;X-FILENAME=a.html:{base64.b64encode(PAGE).decode()}"),
    "pdf": pdf(),
    "html.dat": tnef(tnef_property(0x1013, 0x102, PAGE)),
    "rtf.dat": tnef(tnef_property(0x1009, 0x102, compressed_rtf.compress(RTF))),
    "file.dat": tnef((0x18010, b"a.pdf\0"), (0x6800F, pdf())),
}


@pytest.mark.parametrize("extension", DOCUMENTS)
@pytest.mark.parametrize("kind", ["application/octet-stream", "image/png", "text/plain"])
def test_a_document_is_read_whatever_its_name_and_type(extension, kind):
    for name in "a", f"a.{extension}":
        raw = attached(DOCUMENTS[extension], name, kind)
        message = parse(raw)
        assert (message.text, message.links) == (f"See attached\n{WORDS}", [LINK])
        assert may_be_costly(raw) == extension.endswith(("pdf", "dat"))


@pytest.mark.parametrize("extension", ["html", "eml", "pdf", "html.dat", "ics"])
@pytest.mark.parametrize("text", ["Cheap pills. " * 20 + "Now", f"Pills: {LINK}"])
def test_a_document_is_hidden_behind_a_message_that_has_its_own_text(extension, text):
    message = parse(attached(DOCUMENTS[extension], text=text))
    assert (message.text, message.hidden, message.links) == (text, WORDS, [LINK])


def test_a_pdf_is_not_opened_for_a_message_that_says_much():
    message = parse(attached(pdf(), text="Minutes of the meeting. " * 50))
    assert (message.hidden, message.links) == ("", [])


def test_an_invitation_is_shown_once_beside_the_text():
    calendar = invitation(
        "SUMMARY;LANGUAGE=de:Grüße",
        'DESCRIPTION;ALTREP="cid:a":Claim\\, now\\nyour pr',
        " ize",
        "LOCATION;ENCODING=QUOTED-PRINTABLE:K=C3=B6=",
        "ln",
    )
    alternatives = multipart(part("Grüße"), part(calendar, "text/calendar"), kind="alternative", boundary="c")
    raw = multipart(alternatives, part(calendar, "application/ics", disposition="attachment"))
    assert parse(raw).text == "Grüße\nClaim, now\nyour prize\nKöln"


@pytest.mark.parametrize("line_end", [b"\n", b"\r"])
def test_an_invitation_may_have_any_line_ends(line_end):
    calendar = invitation("SUMMARY:Your pr", " ize").replace(b"\r\n", line_end)
    assert parse(attached(calendar, text="")).text == "Your prize"


def test_many_properties_do_not_crowd_out_the_last():
    assert WORDS in parse(part(invitation(*["COMMENT:"] * 500, f"SUMMARY:{WORDS}"), "text/calendar")).text


def test_winmail_has_its_own_code_page_and_files():
    records = (
        (0x69007, b"\xe3\4\0\0"),
        (0x2800C, "Привет\0".encode("cp1251")),
        (0x18010, b"a.exe\0"),
        (0x6800F, b"MZ"),
    )
    message = parse(attached(tnef(*records), text=""))
    assert message.text == "Привет"
    assert "attachment:.exe" in message.traits


@pytest.mark.parametrize(
    "crafted",
    [pdf(b"q " * 20_000_000), pdf(b"/X Do " * 5000, form=b"BT (a) Tj ET " * 5000)],
    ids=["unpacks to much", "draws much"],
)
def test_a_crafted_pdf_is_given_up_and_keeps_its_links(crafted, monkeypatch):
    monkeypatch.setattr("synsift.mail.documents.pdf._MAX_STEPS", 100_000)
    message = parse(attached(crafted))
    assert "unreadable:pdf" in message.traits
    assert message.links == [LINK]
    assert message == parse(attached(crafted))
    assert sys.getprofile() is None


def test_documents_within_documents_end_at_a_limit():
    data = PAGE
    for _ in range(10):
        data = tnef((0x6800F, data))
    assert "limit:files" in parse(attached(data)).traits


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(DOCUMENTS.values())), st.integers(4, 700), st.integers(0, 9), st.binary(max_size=6)
)
def test_a_damaged_document_leaves_the_message_readable(data, at, length, noise):
    at %= len(data)
    message = parse(attached(data[:at] + noise + data[at + length :]))
    assert message.text.startswith("See attached")
    "".join([message.text, message.hidden, *message.links]).encode()
