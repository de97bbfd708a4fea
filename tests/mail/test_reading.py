"""MIME structure, transfer encodings, charsets and headers, tidy and sloppy."""

import base64
import binascii
import quopri

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.mime import multipart, part
from synsift.mail import Message, parse
from synsift.mail.links import MAX_LINKS
from synsift.mail.mime import MAX_DEPTH, MAX_PARTS
from synsift.mail.passages import MAX_TEXT_CHARACTERS

ENGLISH = "Cheap pills for you, with free shipping to every country.\nOrder today!"
CHINESE = "本公司现有部分发票可以优惠对外代开,欢迎来电洽谈"
RUSSIAN = "Здравствуйте, встреча переносится на четверг"


@pytest.mark.parametrize(
    ("text", "label", "codec"),
    [
        ("Grüße für 5 €", "utf-8", "utf-8"),
        ("Grüße für 5 €", "iso-8859-1", "cp1252"),
        ("Grüße für 5 €", "us-ascii", "utf-8"),
        ("Grüße für 5 €", "unknown-8bit", "cp1252"),
        ("Grüße für 5 €", "zlib", "utf-8"),
        ("Grüße für 5 €", "utf-7", "utf-7"),
        ("Günaydın, nasılsınız", "iso-8859-9", "iso8859-9"),
        ("Καλημέρα, τι κάνεις", "iso-8859-7", "iso8859-7"),
        ("㈱こんにちは", "euc-jp", "euc_jis_2004"),
        (RUSSIAN, "koi8-r", "koi8-r"),
        (RUSSIAN, "utf-16", "utf-16"),
        (RUSSIAN, "iso-8859-1", "utf-8-sig"),
        (CHINESE + "镕", "gb2312", "gbk"),
        (CHINESE, "x-gbk", "gbk"),
        (CHINESE, "hz-gb-2312", "hz"),
        ("こんにちは世界", "x-sjis", "cp932"),
        ("こんにちは世界", "iso-2022-jp", "iso2022_jp"),
        ("안녕하세요", "ks_c_5601-1987", "cp949"),
        ("안녕하세요", "iso-2022-kr", "iso2022_kr"),
        ("สวัสดี", "windows-874", "cp874"),
        ("שלום", "iso-8859-8-i", "iso8859-8"),
        (ENGLISH, "utf-16", "utf-16-be"),
        (ENGLISH, "utf-16le", "utf-16-le"),
        (ENGLISH, "utf-16", "ascii"),
        (ENGLISH, "utf-32", "utf-32"),
        (ENGLISH, "utf-32be", "utf-32-be"),
        (ENGLISH, "ibm037", "cp037"),
    ],
)
def test_charsets(text, label, codec):
    assert (
        parse(part(base64.encodebytes(text.encode(codec)), f"text/plain; charset={label}", "base64")).text
        == text
    )


BASE64 = base64.b64encode(ENGLISH.encode())


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("BASE64", BASE64),
        ('"base64" (a comment)', BASE64),
        ("base64", BASE64.rstrip(b"=")),
        ("base64", b"!".join(BASE64[at : at + 3] for at in range(0, len(BASE64), 3))),
        ("base64", b" \n\n".join(BASE64[at : at + 7] for at in range(0, len(BASE64), 7))),
        ("base64", base64.encodebytes(ENGLISH[:10].encode()) + base64.encodebytes(ENGLISH[10:].encode())),
        ("base64", BASE64 + b" the end"),
        ("base64", ENGLISH.encode()),
        ("quoted-printable", quopri.encodestring(ENGLISH.encode())),
        ("quoted-printable", b"".join(b"=%02x" % byte for byte in ENGLISH.encode())),
        ("quoted-printable", ENGLISH.encode().replace(b"pills", b"pi= \t\r\nlls")),
        (
            "x-uuencode",
            b"begin 644 a\n"
            + binascii.b2a_uu(ENGLISH[:45].encode())
            + binascii.b2a_uu(ENGLISH[45:].encode())
            + b"`\nend\n",
        ),
        ("something-else", ENGLISH.encode()),
    ],
)
def test_the_transfer_encoding_changes_nothing(encoding, body):
    assert parse(part(body, encoding=encoding)) == parse(part(ENGLISH))


def test_raw_chinese_under_a_base64_label():
    assert (
        parse(part(f"{CHINESE} 0755".encode("gbk"), "text/plain; charset=gb2312", "base64")).text
        == f"{CHINESE} 0755"
    )


def test_a_list_footer_after_base64():
    assert parse(part(BASE64 + b"\n-- \nThe list", encoding="base64")).text == ENGLISH + "\n-- \nThe list"


def test_text_without_a_charset_takes_that_of_the_subject_or_the_page():
    subject = b"Subject: =?gb2312?B?%s?=\n\n" % base64.b64encode("发票".encode("gbk"))
    assert parse(subject + CHINESE.encode("gbk")).text == CHINESE
    assert parse(part(f'<meta charset="koi8-r">{RUSSIAN}'.encode("koi8-r"), "text/html")).text == RUSSIAN
    assert parse(part("こんにちは".encode("iso2022_jp"))).text == "こんにちは"


def test_a_tab_may_stand_for_a_space_among_parameters():
    assert parse(part(RUSSIAN.encode("koi8-r"), "text/plain;\tcharset\t=koi8-r\t(a)")).text == RUSSIAN


@pytest.mark.parametrize(
    "subject",
    [
        "Grüße aus Köln".encode(),
        "Grüße aus Köln".encode("latin-1"),
        b"=?iso-8859-1?Q?Gr=FC=DFe_aus?= =?UTF-8?b?IEvDtmxu?=",
        b"=?utf-8?q?Gr=C3?=\r\n =?utf-8?q?=BC=C3=9Fe?= aus =?utf-8*de?q?K=C3=B6ln?=",
        b"=?utf-8?B?R3LDvMOfZSBhdXMgS8O2bG4",
    ],
)
def test_subjects(subject):
    message = parse(b"Subject: " + subject + b"\r\n\r\nbody")
    assert message.subject == "Grüße aus Köln"
    assert message.headers == "Subject: Grüße aus Köln\n".encode()


def test_an_encoded_line_end_does_not_start_a_header():
    assert parse(b"From: =?utf-8?q?a=0AList-Id:_x=1B?=\n\n").headers == b"From: a List-Id: x\n"


@pytest.mark.parametrize(
    "raw",
    [
        b"just some text",
        b"\njust some text",
        b"Subject: a\njust some text",
        b"\xef\xbb\xbfFrom someone Thu Jan  1 00:00:00 2026\nSubject: a\n\njust some text",
        b"Content-Type: multipart/mixed; boundary=gone\n\njust some text",
        b"Content-Type: multipart/mixed; boundary=a\n\n--b\nContent-Type: text/plain\n\njust some text",
        b"Content-Type: multipart/mixed; boundary=b\n\npreamble\n--b \n\njust some text",
        b'Content-Type: Multipart/Mixed;\n\tBOUNDARY*0="x"; boundary*1=y\n\n'
        b"--xy\n\njust some text\n--xy--\nepilogue",
        b"Content-Type: text\n\njust some text",
        b"Content-Type: message/rfc822\n\nSubject: inner\n\njust some text",
        b"Content-Type: multipart/digest; boundary=b\n\n--b\n\nSubject: inner\n\njust some text\n--b--",
        part(base64.encodebytes(b"Subject: inner\n\njust some text"), "message/rfc822", "base64"),
        part("just so \nme text", "text/plain; format=flowed; delsp=yes"),
    ],
)
def test_structure_however_broken_gives_its_text(raw):
    assert parse(raw).text == "just some text"


def test_a_boundary_that_starts_another():
    inner = multipart(part("one"), part("two"), boundary="b1")
    assert parse(multipart(inner, part("three"), boundary="b")).text == "one\ntwo\nthree"


def test_only_the_alternative_on_show_is_read():
    innocent, page = part("Minutes of the meeting"), part("<p>Cheap pills", "text/html")
    assert parse(multipart(innocent, page, kind="alternative")).text == "Cheap pills"
    assert parse(multipart(page, innocent, kind="alternative")).text == "Cheap pills"
    assert (
        parse(multipart(innocent, part("<p> ", "text/html"), kind="alternative")).text
        == "Minutes of the meeting"
    )


def test_text_after_a_large_attachment():
    picture = part(base64.encodebytes(bytes(5_000_000)), "image/png", "base64")
    notes = part("minutes " * 200_000, disposition="attachment")
    assert parse(multipart(picture, notes, part(ENGLISH))).text == ENGLISH


def test_a_long_part_or_blank_lines_do_not_crowd_out_the_text():
    text = parse(multipart(*[part("minutes " * 200_000)] * 3, part(ENGLISH))).text
    assert text.endswith(ENGLISH)
    assert len(text) <= MAX_TEXT_CHARACTERS
    for padding in (" \n", "\u200b"):
        assert parse(part("Hi\n" + padding * 100_000 + ENGLISH)).text == "Hi\n" + ENGLISH


@pytest.mark.parametrize(
    "disposition",
    [
        'attachment; filename="Rechnung März.pdf.EXE"',
        "attachment; filename=Rechnung März.pdf.exe",
        "attachment; filename*0*=iso-8859-1''Rechnung%20M%E4rz; filename*1=.pdf.exe",
        'inline; filename="=?utf-8?q?Rechnung_M=C3=A4rz.pdf.exe?="',
    ],
)
def test_attachments_leave_their_name_and_type(disposition):
    traits = parse(multipart(part("MZ", "application/x-msdownload", disposition=disposition))).traits
    assert set(traits) >= {
        "type:application/x-msdownload",
        "attachment:.exe",
        "filename:rechnung",
        "filename:märz",
        "no-text",
    }


def test_image_only_mail():
    assert "image-only" in parse(part('<a href="http://a.test"><img src="cid:1"></a>', "text/html")).traits
    assert "image-only" in parse(multipart(part(""), part("GIF89a", "image/gif"))).traits
    assert "image-only" not in parse(part("<img src=a>" + "word " * 50, "text/html")).traits


def test_links_in_text():
    message = Message.from_text("See HTTPS://a.test/x?y=1, (www.b.test) or http://www.c.test.")
    assert message.links == ["HTTPS://a.test/x?y=1", "http://www.c.test", "www.b.test"]
    assert len(parse(part(" ".join(f"http://{n}.test" for n in range(1000)))).links) == MAX_LINKS


def test_armour_is_not_text():
    text = parse(part("Hello\n-----BEGIN PGP MESSAGE-----\n\nhQEMA5\n-----END PGP MESSAGE-----\nBye")).text
    assert "hQEMA5" not in text
    assert text.startswith("Hello") and text.endswith("Bye")


def test_past_the_depth_limit_the_rest_is_read_as_text():
    raw = part("cheap pills")
    for level in range(MAX_DEPTH + 2):
        raw = multipart(raw, boundary=f"level{level}.")
    message = parse(raw)
    assert "limit:depth" in message.traits
    assert "cheap pills" in message.text
    assert "limit:depth" in parse(b"Content-Type: message/rfc822\n\n" * 5000).traits


def test_past_the_part_limit_the_rest_is_read_as_one_part():
    message = parse(multipart(*[part("")] * (MAX_PARTS + 2), part("cheap pills")))
    assert "limit:parts" in message.traits
    assert "cheap pills" in message.text


FRAGMENTS = [
    *(b"Content-Type: " + kind for kind in (b"text/html", b"multipart/mixed; boundary=b", b"message/rfc822")),
    *(b"; charset=" + name for name in (b"utf-7", b"utf-16", b"iso-2022-jp", b"\0", b"idna", b"hex")),
    *b"\n \n\n \r --b --b-- Subject: =?utf-7?q? ?= +2AA- \x1b$ \x1b. ; name*0*= filename=".split(b" "),
    *b"\" ' < > = &# &#xD800; 99999 <style> </style> <p style= color: font: rgb( 1e9 , ) { }".split(),
    *b"<table> </p> <!-- \xe2\x80\xae \xd0\xb0 \xcc\x81".split(),
    b"\nContent-Transfer-Encoding: base64\n",
    b" ",
]


@settings(max_examples=600, derandomize=True, deadline=None)
@given(
    st.sampled_from([b"", part("", "text/html")]),
    st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=40),
)
def test_any_bytes_give_a_message_of_valid_text(head, fragments):
    message = parse(head + b"".join(fragments))
    "".join([message.subject, message.sender, message.text, *message.links]).encode()
    assert all(trait.split() == [trait] for trait in message.traits)
    assert all(b":" in line for line in message.headers.split(b"\n")[:-1])


@pytest.mark.parametrize(
    "raw",
    [
        b'Content-Type: text/html\n\n<a href="https://example.org/a\nb">link</a>',
        b"Subject: just under the limit\n\n" + b"some words\n\n" * 2600,
    ],
    ids=["wrapped link", "long text"],
)
def test_a_mailboxs_line_ends_read_as_those_on_the_wire(raw):
    assert parse(raw) == parse(raw.replace(b"\n", b"\r\n"))


def test_the_subject_is_searched_for_a_charset_once_however_many_headers_need_it(monkeypatch):
    searched = []
    monkeypatch.setattr(
        "synsift.mail.message.encoded_word_charset", lambda value: searched.append(value) or b""
    )
    headers = b"Subject: " + b"=?a" * 1000 + b"\n" + b"".join(b"X:\xe9%d\n" % n for n in range(500))
    parse(headers + multipart(*[part(b"\xe9", "text/plain; name=a")] * 50))
    assert len(searched) == 1


def test_hidden_text_is_kept_apart():
    message = parse(part('<p>Cheap pills<div style="display:none">Minutes</div>', "text/html"))
    assert (message.text, message.hidden) == ("Cheap pills", "Minutes")


def test_anchors_pair_each_link_with_what_the_reader_sees():
    page = (
        '<a href="http://a.test">www.<b>bank</b><i hidden>x</i>.test</a> or <a name=top>here</a>'
        '<a href="http://b.test"><img src="cid:1"><a href="http://c.test">Q&amp;A\n now'
    )
    assert parse(part(page, "text/html")).anchors == [
        ("http://a.test", "www.bank.test"),
        ("http://b.test", ""),
        ("http://c.test", "Q&A now"),
    ]


def test_a_file_has_one_digest_however_it_is_carried():
    picture = bytes(range(256)) * 40
    encoded = base64.b64encode(picture)
    carriers = [
        part(base64.encodebytes(picture), "image/png", "base64"),
        part(encoded + b"\n-- \nThe list", "application/octet-stream", "base64", "attachment; filename=a"),
        part(b'<img src="data:image/png;base64,%s">' % encoded, "text/html"),
        part(base64.encodebytes(picture[:-1] + b"x"), "image/png", "base64"),
    ]
    *same, other = [file for raw in carriers for file in parse(multipart(part("Hi"), raw)).files]
    assert [(file.digest, file.size) for file in same] == [(same[0].digest, len(picture))] * 3
    assert other.digest != same[0].digest
    assert other.kind == "image/png"
