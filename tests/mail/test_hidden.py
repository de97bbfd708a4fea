"""No text is lost: what is not taken as shown is kept as hidden."""

import pytest

from support.mime import multipart, part
from synsift.mail import parse
from synsift.mail.body import MAX_TEXT_PART_BYTES
from synsift.mail.markup import MAX_TAGS
from synsift.mail.passages import MAX_TEXT_CHARACTERS

HELLO = part("<p>Hello", "text/html")


def page(source):
    return parse(part("<p>Hello</p>" + source, "text/html"))


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "source",
    [
        '<td style="display:none"><p>Cheap</p><p>pills',
        '<div style="background:hsl(220,80%,20%);color:#fff">Cheap<br>pills</div>',
        'C<i style="left:-9999px">h</i>e<i style="left:-9999px">ap pi</i>lls',
        '<div style="display:none;display:x">Cheap pills</div>',
        '<style>.a{display:none!important}</style><p class=a style="display:block">Cheap pills',
        "<style>@media (min-width:1px){.a{display:none}}</style><p class=a>Cheap pills",
        "<style>p::after{content:'Cheap pills'}</style>",
        "<!--[if mso]><p>Cheap <b>pills</b></p><![endif]-->",
        "<!--[if mso]><xml><o:A>96</o:A></xml>Cheap pills<![endif]-->",
        "<!-- Cheap pills",
        "<title/>Cheap pills",
        "<svg><style><p>Cheap pills</style></svg>",
        "<noscript><!--</noscript>Cheap pills-->",
        "<iframe>Cheap pills</iframe>",
        "<ul><li hidden><ul><li>Cheap pills</ul></ul>",
        "<video>Cheap pills</video>",
        '<img src="a" alt="Cheap pills">',
        '<input type=submit value="Cheap pills">',
    ],
)
def test_what_only_some_programs_show_is_hidden(source):
    message = page(source)
    assert "Cheap pills" in words(message.hidden)
    assert "pills" not in message.text


@pytest.mark.parametrize(
    "source",
    [
        "<xmp><!--</xmp>Cheap pills",
        "<textarea><a b='</textarea>Cheap pills'>",
        "<xmp><!-- Cheap pills --></xmp>",
        "<iframe><!--</iframe>Cheap pills",
        "<svg><title/></svg>Cheap pills",
        "<svg><text><![CDATA[Cheap]]></text><text>pills</text></svg>",
        '<div style="display:inline">Che</div><div style="display:inline">ap</div> pills',
        '<b style="display:block">Cheap</b><b style="display:block">pills</b>',
        "&nbsp; " * MAX_TEXT_CHARACTERS + "Cheap pills",
        " " * 2 * MAX_TEXT_PART_BYTES + "Cheap pills",
        '<img src="data:image/png;base64,' + "A" * 2 * MAX_TEXT_PART_BYTES + '">Cheap pills',
        "<i>" * MAX_TAGS + "Cheap<br>pills",
    ],
    ids=lambda source: source[:40],
)
def test_markup_does_not_swallow_what_is_shown(source):
    assert "Cheap pills" in words(page(source).text)


@pytest.mark.parametrize(
    "raw",
    [
        multipart(part("Hello\nCheap pills"), HELLO, kind="alternative"),
        multipart(HELLO, part("Cheap pills"), kind="related"),
        multipart(HELLO, part("Cheap pills", disposition="attachment")),
        multipart(HELLO, part("<font color=white>Cheap pills", "text/html")),
        multipart(HELLO) + b"Cheap pills",
        part("--c\n\nCheap pills\n--b\n\nHello\n--b--", "multipart/mixed; boundary=b"),
        multipart(part("Subject: Cheap pills\n\nHello", "message/rfc822")),
    ],
    ids=["alternative", "resource", "attachment", "blank page", "epilogue", "preamble", "inner subject"],
)
def test_parts_that_are_not_shown_are_hidden(raw):
    message = parse(raw)
    assert (message.text, message.hidden.removeprefix("--c").strip()) == ("Hello", "Cheap pills")


def test_ordinary_mail_has_nothing_hidden():
    plain = part("*Hello*, see [1]\n\n[1] https://a.test/x")
    html = part(
        '<title>News</title><!-- top --><b>Hello</b>, <a href="https://a.test/x">see</a>', "text/html"
    )
    raw = multipart(plain, html, kind="alternative").replace(b"\n\n--b", b"\n\nThis is MIME.\n--b", 1)
    message = parse(raw)
    assert (message.text, message.hidden, message.hidden_links) == ("Hello, see", "", [])


def test_a_newsletters_picture_names_and_its_source_as_plain_text_add_nothing():
    caption = "Cheap pills " * 6 + "now"
    source = f"<html><p>{'Minutes of the meeting. ' * 20}<img alt=Logo><img alt='{caption}'>"
    assert parse(part(source, "text/html")).hidden == caption
    source = "<html><b class=large>Hello</b>"
    assert parse(multipart(part(source), part(source, "text/html"), kind="alternative")).hidden == ""


def test_scripts_and_style_sheets_are_not_text():
    assert page("<style><!-- b {} --></style><script>if (a<b) c()</script><noscript></noscript>").hidden == ""


def test_the_root_of_related_parts_may_be_named():
    parts = part("Cheap pills"), b"Content-ID: <a>\n" + HELLO
    assert parse(multipart(*parts, kind='related; start="<a>"')).text == "Hello"


@pytest.mark.parametrize(
    "padding", ["minutes " * 20_000, "<!--" + "a " * MAX_TEXT_PART_BYTES + "-->"], ids=len
)
def test_the_end_of_a_text_past_a_limit_is_hidden(padding):
    message = page(padding + "Cheap pills")
    assert "Cheap pills" in message.hidden
    assert len(message.hidden) <= MAX_TEXT_CHARACTERS


def test_links_that_seem_hidden_are_kept_apart():
    message = page(
        '<a href="http://a.test">a</a><td hidden><a href="http://a.test"><a href="http://b.test">b'
    )
    assert (message.links, message.hidden_links) == (["http://a.test"], ["http://b.test"])


def test_links_past_the_tag_limit_are_read():
    assert page("<i>" * MAX_TAGS + '<a href="http://a.test">a').links == ["http://a.test"]


@pytest.mark.parametrize("end", ["", "\n-----END PGP SIGNATURE-----"])
def test_armour_does_not_swallow_prose(end):
    message = parse(part(f"-----BEGIN PGP SIGNATURE-----\nComment: Act now\n\n{'iQ' * 32}\nCheap pills{end}"))
    assert message.text == f"-----BEGIN PGP SIGNATURE-----\nCheap pills{end}"
    assert message.hidden == "Comment: Act now"
