# ruff: noqa: E501
import email
import email.policy
from email.message import EmailMessage

import pytest

from synsift.mail import parse
from synsift.mail.identity import identity
from synsift.mail.unwrapping import originals

OUTSIDE = (
    "from mta.example.net (mta.example.net [203.0.113.9]) by mx.example.org with ESMTPS id 4A; 4 Jan 2027"
)
SUBMITTED = "from laptop ([198.51.100.7]) by mx.example.org (Postfix) with ESMTPSA id 5B; 4 Jan 2027"
DELIVERY = "from mx.example.org by mx.example.org with LMTP id 6C; 4 Jan 2027"
SCANNER = "from localhost by mx.example.org with SpamAssassin (version 4.0.1); 4 Jan 2027"
REPORT = (
    "Our scanner takes this for spam.\n\n 3.5 BAYES_99    BODY: very likely\n"
    " 1.2 LISTED_RELAY  RBL: a listed relay\n       [see https://blocks.example.com/q]\n"
)
PITCH = "Cheap watches for you at https://watches.example.com/now"
TEXT = "Claim your prize today.\nVisit https://prize.example.net/win"


def mail(sender, subject, text, route=(), to="you@example.org", enclosing=(), kind="plain"):
    message = EmailMessage()
    for hop in route:
        message["Received"] = hop
    message["From"], message["To"], message["Subject"] = sender, to, subject
    message.set_content(text, subtype=kind)
    for inner in enclosing:
        message.add_attachment(inner)
    return message


def spam(number=""):
    return mail("Sam <sam@prize.example.net>", f"You won{number}", TEXT, [OUTSIDE])


def wanted():
    return mail(
        "Lee <lee@example.org>", "Minutes", "We moved the deadline.", [SUBMITTED], "x@evil.example.net"
    )


def wrapper(inner, route=(SCANNER,), text=REPORT, sender=None):
    outer = mail(sender or inner["From"], f"***SPAM*** {inner['Subject']}", text, route, enclosing=[inner])
    outer.get_payload()[1].set_param("x-spam-type", "original")
    return outer


def taught(message, as_spam=True):
    return [identity(raw) for raw in originals(bytes(message), as_spam)]


def named(*messages):
    return [identity(bytes(message)) for message in messages]


def as_plain_text():
    outer = mail(spam()["From"], "You won", REPORT, [SCANNER])
    outer.add_attachment(bytes(spam()).decode(), params={"x-spam-type": "original"})
    return outer


@pytest.mark.parametrize("as_spam", [False, True])
@pytest.mark.parametrize(
    "outer",
    [
        wrapper(spam()),
        wrapper(spam(), route=()),
        wrapper(spam(), [DELIVERY, SCANNER], "Unerwünschte Werbung"),
        wrapper(spam(), [OUTSIDE.replace("4A", "9Z")]),  # by a milter
        wrapper(wrapper(spam())),
        as_plain_text(),
        mail(
            spam()["From"], "{Spam?} You won", "See https://help.example.com", [OUTSIDE], enclosing=[spam()]
        ),
        mail("spam-filter@example.org", "Held", "Released from quarantine.", [DELIVERY], enclosing=[spam()]),
    ],
)
def test_a_wrapper_teaches_what_is_in_it(outer, as_spam):
    assert taught(outer, as_spam) == named(spam())


@pytest.mark.parametrize("route", [(), [DELIVERY, SUBMITTED]])
def test_a_report_teaches_each_attached_message_and_a_wanted_forward_stays(route):
    note = "More of them.\n\nAnna\nhttps://network.example.com/anna"
    report = mail("Anna <anna@example.org>", "Look", note, route, enclosing=[spam(1), wrapper(spam(2))])
    report.add_attachment(bytes(spam(3)), "application", "octet-stream", filename="You won.EML")
    assert taught(report) == named(spam(1), spam(2), spam(3))
    assert taught(report, as_spam=False) == named(report)


@pytest.mark.parametrize(("kind", "opens"), [("abuse", True), ("not-spam", False), ("auth-failure", False)])
def test_a_feedback_report(kind, opens):
    raw = (
        f"Received: {OUTSIDE}\nFrom: loop@provider.example.com\nTo: abuse@example.org\nSubject: Report\n"
        "Content-Type: multipart/report; report-type=feedback-report; boundary=b\n\n--b\n\nA complaint.\n--b\n"
        f"Content-Type: message/feedback-report\n\nFeedback-Type: {kind}\n\n--b\n"
        f"Content-Type: message/rfc822\n\n{spam()}\n--b--\n"
    ).encode()
    assert taught(raw) == named(spam() if opens else raw)


SAM = "Sam <sam@prize.example.net>"
INLINE = {
    "Fwd": f"---------- Forwarded message ---------\nFrom: {SAM}\nDate: Mon\nSubject: You won\nTo: <a@example.org>\n\n\n{TEXT}",
    "FW": f"-----Original Message-----\nFrom: Sam [mailto:sam@prize.example.net]\nSent: Mon\nSubject: You won\n\n{TEXT}",
    "WG": f"________\nVon: {SAM}\nGesendet: Montag\nAn: Anna\nBetreff: [SPAM] You won\n\n{TEXT}",
    "TR": f"De\xa0: {SAM}\nEnvoyé\xa0: lundi\nÀ\xa0: Anna\nObjet\xa0: You won\n\n{TEXT}",
    "转发": f"发件人：{SAM}\n主题：You won\n\n{TEXT}",
    "Fw": "> Begin forwarded message:\n>\n" + f"> From: {SAM}\nSubject: You won\n\n{TEXT}".replace("\n", "\n> "),
    "fwd": f"----- Forwarded message -----\n\nFrom: {SAM}\nSubject: You won\n\n{TEXT}\n\n----- End forwarded message -----\n-- \nAnna",
    "fw": f"  ----- Forwarded Message ----- From: {SAM}To: Anna <anna@example.org>Sent: Monday, 4 January 2027, 10:00:00 GMTSubject: You won\n {TEXT}",
    "FWD": f"Sent from my phone-------- Original message --------From: {SAM} Date: 1/4/27  10:00  (GMT+01:00) To: anna@example.org Subject: You\nwon {TEXT}",
    "Wg": f"-------- Ursprüngliche Nachricht --------\xa0Von:\xa0{SAM} Datum: 04.01.27 10:00 An: anna@example.org Betreff: [SPAM] You won {TEXT}",
    "Ymlaen": f"Oddi wrth: {SAM}\nPwnc: You won\n\n{TEXT}",
}  # fmt: skip


@pytest.mark.parametrize("prefix", INLINE)
def test_an_inline_forward_teaches_the_quoted_message_alone(prefix):
    report = bytes(mail("anna@example.org", f"{prefix}: You won", f"Note: junk\nAnna\n\n{INLINE[prefix]}"))
    (message,) = map(parse, originals(report, True))
    assert (message.sender, message.subject, message.text) == (SAM, "You won", TEXT)
    assert originals(report, False) == [report]


@pytest.mark.parametrize("style", ["fw", "FWD"])
def test_a_forward_with_its_fields_on_one_line_may_have_any_subject(style):
    (message,) = map(
        parse, originals(bytes(mail("anna@example.org", "Junk", INLINE[style], [SUBMITTED])), True)
    )
    assert message.sender == SAM and message.text.endswith(TEXT) and "anna" not in message.text


@pytest.mark.parametrize(
    "block",
    [
        "<hr><div><b>From:</b> Sam &lt;sam@prize.example.net&gt;<br><b>Subject:</b> You won</div><div>&nbsp;</div>",
        "<table><tr><th>Subject: </th><td>You won</td></tr>\n<tr><th>From: </th>\n"
        "<td>Sam <a href='mailto:sam@prize.example.net'>&lt;sam@prize.example.net&gt;</a></td></tr></table>",
    ],
)
def test_a_forwarded_page_keeps_its_links_and_files(block):
    page = f"<p>Junk?</p>{block}<p>Get <a href='https://prize.example.net/win'>it</a></p>"
    report = mail("anna@example.org", "Fwd: You won", page, [SUBMITTED], kind="html")
    report.add_attachment(b"PK", "application", "zip", filename="prize.zip")
    (raw,) = originals(bytes(report), True)
    message = parse(raw)
    assert (message.sender, message.text, message.links) == (SAM, "Get it", ["https://prize.example.net/win"])
    assert "attachment:.zip" in message.traits
    assert originals(bytes(report), True) == originals(raw, True) == [raw]


QUOTING = "-----Original Message-----\nFrom: lee@example.org\nTo: x@evil.example.net\nSubject: Minutes\n\nWe moved it."
EVIL = "x@evil.example.net"
PRIVATE_GREETING = "from [10.0.0.1] (unknown [203.0.113.9]) by mx.example.org with ESMTP; 4 Jan 2027"


@pytest.mark.parametrize(
    "message",
    [
        mail(EVIL, "Fwd: Minutes", "", [OUTSIDE], enclosing=[wanted()]),
        mail(EVIL, "Fwd: Minutes", PITCH, enclosing=[wanted()]),
        mail(EVIL, "Fwd: Minutes", "", [OUTSIDE], "spam@example.org", [wanted()]),
        mail("anna@example.org", "Fwd: Minutes", "", [OUTSIDE, SUBMITTED], enclosing=[wanted()]),
        mail("anna@example.org", "Fwd: Minutes", "", [PRIVATE_GREETING], enclosing=[wanted()]),
        mail("anna@example.org", "Fwd: Minutes", PITCH, [SUBMITTED], enclosing=[wanted()]),
        mail("anna@example.org", "FW: Minutes", QUOTING, [DELIVERY, OUTSIDE]),
        mail(EVIL, "Your reward", QUOTING, [OUTSIDE], "phishing@example.org"),
        mail("anna@example.org", "RE: Minutes", QUOTING, [SUBMITTED]),
        mail("MAILER-DAEMON@example.org", "Returned", "No such user.", [DELIVERY], enclosing=[wanted()]),
        wrapper(wanted(), [OUTSIDE, SCANNER]),
        wrapper(wanted(), [OUTSIDE], sender=EVIL),
        wrapper(spam(), [OUTSIDE.replace("4A", "9Z"), SCANNER], f"{PITCH}\n{REPORT}"),
        wrapper(spam(), (), PITCH),
    ],
)
def test_a_sender_gains_nothing_by_dressing_up(message):
    assert originals(bytes(message), True) == [bytes(message)]


def test_a_wrapped_bounce_is_unwrapped_once():
    bounce = mail("MAILER-DAEMON@example.net", "Undeliverable", "No user.", [OUTSIDE], enclosing=[wanted()])
    outer = wrapper(bounce)
    assert [parse(raw).subject for raw in originals(bytes(outer), True)] == ["Undeliverable"]


def test_any_start_of_a_report_teaches_something():
    raw = bytes(mail("anna@example.org", "Fwd: You won", INLINE["Fwd"], enclosing=[wrapper(spam())]))
    assert all(originals(raw[:size], True) for size in range(0, len(raw), 7))
    assert email.message_from_bytes(originals(raw, True)[0], policy=email.policy.default)["From"] == SAM


@pytest.mark.parametrize(
    ("subject", "text"),
    [
        *((subject, INLINE["Fwd"]) for subject in ("", "Is this spam?", "You won (fwd)", "[sam: You won]")),
        ("Fwd: You won", f"From: {SAM}\n\nSent: Mon\n\nTo: Anna\n\nSubject: You won\n\n{TEXT}"),
        ("Fwd: You won", f"From: {SAM}\nSubject: You won\n\n> " + TEXT.replace("\n", "\n> ")),
        ("Fwd: You won", f">>> {SAM} 3/3/2026 10:00 AM >>>\n{TEXT}"),
        (
            "Fwd: You won",
            f"03.03.2026, 10:00, {SAM}:\n\n{TEXT}\n-------- Конец пересылаемого сообщения --------",
        ),
        ("Fwd: You won", f"{INLINE['Fwd']}\n\n-- \nAnna Berg\nOffice manager"),
        ("Fwd: You won", f"A. B., https://people.example.com/ab\n\n{INLINE['Fwd']}"),
        ("Fwd: You won", f"Get Outlook for iOS<https://aka.ms/o0ukef>\n{INLINE['WG']}"),
    ],
)
def test_a_users_forward_under_any_subject_and_signature(subject, text):
    (message,) = map(parse, originals(bytes(mail("anna@example.org", subject, text, [SUBMITTED])), True))
    assert (message.subject, message.text) == ("You won", TEXT)
    assert "sam@prize.example.net" in message.sender


def test_a_signature_below_a_forwarded_page_goes_only_if_it_is_the_reporters():
    for signer, text in ("Anna", "Win"), ("Sam", "Win\n--\nSam"):
        page = (
            f"From: sam@example.net<br>Subject: You won<br><br><p>Win</p><span>-- </span><div>{signer}</div>"
        )
        report = mail("anna@example.org", "Fwd: You won", page, [SUBMITTED], kind="html")
        assert parse(originals(bytes(report), True)[0]).text == text


@pytest.mark.parametrize("kind", ["application/octet-stream", "text/plain", "text/rfc822"])
def test_an_attached_message_is_known_by_its_content(kind):
    report = mail("anna@example.org", "Look", "Junk", [SUBMITTED])
    report.add_attachment(bytes(spam()), *kind.split("/"), filename="message.txt")
    assert taught(report) == named(spam())


def test_a_wrapper_under_the_same_received_line_may_have_any_type_and_subject():
    outer = mail(SAM, "Held", "See inside.", [OUTSIDE], enclosing=[spam()])
    raw = bytes(outer).replace(b"multipart/mixed", b"multipart/report; report-type=spam-notification")
    assert taught(raw, False) == named(spam())
