"""Text as the eye takes it: through look-alike letters, invisible characters and HTML."""

import base64

import pytest

from support.mime import part
from synsift.mail import parse
from synsift.mail.markup import MAX_TAGS


def page(source):
    return parse(part(source, "text/html"))


@pytest.mark.parametrize(
    ("text", "trait"),
    [
        ("B\u200buy a ch\xadea\u2060p co\ufe0fpy\U000e0020", "invisible-characters"),
        ("B\0uy a che\x01ap copy", "invisible-characters"),
        ("Buy a \u202epaehc\u202c copy", "invisible-characters"),
        ("Вuу а сhеар сору", "look-alike-letters"),
        ("Βυy α chεαρ cορy", "look-alike-letters"),
        ("Bᴜʏ ᴀ ᴄʜᴇᴀᴘ ᴄᴏᴘʏ", "look-alike-letters"),
        ("𝐁𝐮𝐲 ⓐ 𝓬𝓱𝓮𝓪𝓹 𝚌𝚘𝚙𝚢", "styled-letters"),
        ("Ｂｕｙ\u3000ａ\xa0ｃｈｅａｐ copy", None),
        ("B\u0336u\u0336y\u0336 a cheap copy", None),
    ],
)
def test_disguised_letters(text, trait):
    message = parse(b"Subject: =?utf-8?b?%s?=\n\n%s" % (base64.b64encode(text.encode()), text.encode()))
    assert message.text == message.subject == "Buy a cheap copy"
    assert message.headers == b"Subject: Buy a cheap copy\n"
    assert message.traits == ["type:text/plain", *([trait] if trait else [])]


@pytest.mark.parametrize(
    "text",
    [
        "Привет! Я оставил сор у ворот, а ключ от сарая у соседа. Отчёт в Excel, он на сервере.",
        "Καλημέρα, το νέο αρχείο PDF είναι στο γραφείο και το κοιτάω τώρα.",
        "Günaydın, ılık bir sabah; İstanbul'daki toplantı yarına ertelendi.",
        "明天下午三点开会。请带上PPT和报告。",
        "Բարեւ ձեզ, ինչպես եք այսօր",
        "ᎣᏏᏲ, ᏙᎯᏧ? ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ",
        "Xin chào, tôi đã nhận được thư của bạn.",
        "We met in Москва, where 5 μs and α = 0.05 came up. Brand™ costs ½ as much.",
        "Привет, напиши мне SMSку завтра днём.",
    ],
)
def test_real_languages_are_left_alone(text):
    message = parse(part(text))
    assert (message.text, message.traits) == (text, ["type:text/plain"])


def test_a_mixed_word_in_russian_goes_to_the_alphabet_that_can_spell_it():
    assert parse(part("Дeшёвaя paccылкa для вас и Vіаgrа")).text == "Дешёвая рассылка для вас и Viagra"


def test_a_little_russian_does_not_shield_disguised_english():
    assert parse(part("The lowest rаtе on a cаsh loan, apply today. Жди")).text.startswith(
        "The lowest rate on a cash"
    )


def test_a_separate_accent_joins_its_letter():
    assert parse(part("cafe\u0301 и\u0306")).text == "café й"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("<P>one</p><div>two<br/>three</div>", "one\ntwo\nthree"),
        ("<table><tr><td>one<td>two<tr><td>three", "one two\nthree"),
        ("p<b>i</b>l<!-- <p>x --><xyz>l<span hidden>q</span>s", "pills"),
        ("&#112;&#x69;&#000000000108;ls&nbsp;&amp; &lt;more&gt; 1 < 2", "pills & <more> 1 < 2"),
        ("&#" + "9" * 5000 + ";", "\ufffd"),
        (
            "<head><TITLE>a</TITLE><style>p { x: 1 }</style></head><script>if (a<b) c('<p>d')</script>pills",
            "pills",
        ),
        ("<img alt=\"> minutes\">pills<a title='><!--'> now", "pills now"),
        ("<!--[if !mso]><!-->pills<!--<![endif]--><!-- never closed", "pills"),
        ("<font face=it's>pills</font> don't <b>wait", "pills don't wait"),
    ],
)
def test_html_gives_the_text_on_show(source, text):
    assert page(source).text == text


@pytest.mark.parametrize(
    "hiding",
    [
        '<div style="display:none"><p style="display:block">{}</p></div>',
        "<div STYLE='DISPLAY : /* x */ NONE !important'>{}</div>",
        '<div style="display&#58;none"><div>{}</div>and more</div>',
        '<div style="visibility:hidden">{}</div>',
        '<div style="opacity:.01">{}</div>',
        '<span style="font-size:0">{}</span>',
        '<span style="font: 700 1px/2 serif"><b style="font-size:110%">{}</b></span>',
        '<div style="max-height:0;overflow:hidden">{}</div>',
        '<div style="position:absolute;left:-9999px">{}</div>',
        '<div style="clip:rect(0,0,0,0)">{}</div>',
        "<font color=white>{}</font>",
        '<font color="FDFDFD">{}</font>',
        '<span style="color:rgb(100%, 255, 255)">{}</span>',
        '<span style="color:rgba(0,0,0,0)">{}</span>',
        '<span style="color:hsl(0, 0%, 100%)">{}</span>',
        '<table bgcolor=navy><tr><td><p style="color:#000080">{}</table>',
        '<div style="background:#000">{}</div>',
        "<div hidden>{}</div>",
        "<template>{}</template>",
        "<style><!-- .a, .b {{ display: none }} --></style><p class='x b'>{}</p>",
        "<style>@media screen {{ div #a {{ font-size: 1px }} }}</style><div><p id=a>{}</p></div>",
        "<style>q {{ color: #fff }}</style><q>{}</q>",
        '<div style="display:none"><table><tr><td></div>{}</table></div>',
    ],
)
def test_hidden_text_is_no_evidence(hiding):
    message = page(hiding.format("Minutes of the <b>meeting</b>. " * 20) + "<p>Cheap pills")
    assert message.text == "Cheap pills"
    assert "hidden-text" in message.traits


@pytest.mark.parametrize(
    "showing",
    [
        "<table bgcolor=black><tr><td><font color=white>{}</table>",
        '<div style="background:url(a.png);color:#fff">{}</div>',
        '<div style="font-size:0"><div style="font-size:14px">{}</div></div>',
        '<div style="visibility:hidden"><b style="visibility:visible">{}</b></div>',
        '<p style="display:none"><p>{}',
        '<img style="display:none">{}',
        "<table><tr><td><font color=white><td>{}</table>",
        '<font color=white><a href="http://a.test">{}</a></font>',
        '<font size=1 style="font-size:2">{}</font>',
        "<style>@media (max-width: 600px) {{ .a {{ display: none }} }}</style><p class=a>{}",
        "<style>.absent .a, .a:hover, .a.b {{ display: none }}</style><p class=a>{}<i class=b>",
        '<style>.a {{ display: none }}</style><p class=a style="display:block">{}',
    ],
)
def test_text_that_only_seems_hidden_is_read(showing):
    assert page("<p>Hello</p>" + showing.format("Cheap pills")).text == "Hello\nCheap pills"


def test_a_page_with_nothing_but_hidden_text_is_read():
    assert page("<font color=white>Cheap pills").text == "Cheap pills"


def test_links_are_targets_on_show():
    message = page(
        '<A HREF = "http://a.test/?x=1&amp;y=2">http://bank.test</a><img src=//b.test/i.gif><img src="cid:1">'
        '<img src="data:image/png;base64,AAAA"><div hidden><a href="http://innocent.test">x</a></div>'
    )
    assert message.links == [
        "http://a.test/?x=1&y=2",
        "//b.test/i.gif",
        "data:image/png;base64",
        "http://bank.test",
    ]


def test_past_the_tag_limit_the_text_is_still_read():
    assert page("<div>" * (MAX_TAGS + 10) + "Cheap <b>pills</b>").text == "Cheap pills"
