"""How much unmarked spam is caught when all the taught spam was wrapped, forwarded or marked.

    python benchmarks/marks.py CORPUS... [--most 1500] [--validate] [--only FORM]

CORPUS holds train/ and test/, each with ham/ and spam/. For each form, a new home is taught the ham as it
is and the spam in that form, and judges test/ as it is. `--validate` judges a third of train/ instead.
"""

import argparse
import html
import random
import re
import tempfile
from email.message import EmailMessage
from pathlib import Path

from synsift.filtering.judge import Judge
from synsift.learning import build, teaching
from synsift.mail import parse
from synsift.mail.fields import header_start
from synsift.mail.headers import header_values
from synsift.mail.mailboxes import RawMessage, read_messages
from synsift.mail.mime import Splitter
from synsift.settings import Home, load_settings

USER = (
    b"Received: from laptop ([198.51.100.7]) by mail.site.example with ESMTPSA; 4 Jan 2027 10:00 +0000\n"
    b"From: Anna <anna@site.example>\nTo: it@site.example\n"
)
NOTE = "Another one.\n\nKind regards,\nAnna\nOffice Manager\n"
BANNER = "Avis : ce courriel ne vient pas de chez nous, soyez prudents avec les liens et les fichiers."


def field(raw, name):
    return b"".join(header_values(raw, name)[:1])


def enclosing(head, note, raw, parameter=b""):
    return (
        b"%sContent-Type: multipart/mixed; boundary=_cover_\n\n--_cover_\n\n%s\n--_cover_\n"
        b"Content-Type: message/rfc822%s\n\n%s\n--_cover_--\n" % (head, note.encode(), parameter, raw)
    )


def wrapped(raw, rng):
    head = b"Received: from localhost by mail.site.example with SpamAssassin; 4 Jan 2027 10:00 +0000\n"
    head += b"From: %s\nSubject: ***SPAM*** %s\n" % (field(raw, "From"), field(raw, "Subject"))
    note = f"This looks like spam.\n\n {rng.uniform(5, 9):.1f} BAYES_99   Very likely\n"
    return enclosing(head, note, raw, b"; x-spam-type=original")


def attached(raw, rng):
    return enclosing(USER + b"Subject: Fwd: %s\n" % field(raw, "Subject"), NOTE, raw)


def inline(raw, rng):
    message, parts, pages = parse(raw), [Splitter([]).message(raw, False)], []
    for part in parts:
        parts += part.children
        pages += [part.content(2**20).decode(errors="replace")] * (part.kind == "text/html")
    cover = f"{NOTE}\n-----Original Message-----\nFrom: {message.sender}\nSubject: {message.subject}\n\n"
    body = EmailMessage()
    if pages:
        body.set_content(html.escape(cover).replace("\n", "<br>") + pages[0], "html")
    else:
        body.set_content(cover + message.text)
    return USER + f"Subject: FW: {message.subject}\n".encode() + bytes(body)


def tagged(raw, rng):
    score = b"%.1f" % rng.uniform(5, 30)
    raw = re.sub(rb"(?im)^subject: *", b"Subject: [Grot %s] " % score, raw, count=1)
    return b"X-Grot-Analysis: rubbish; points=%s; node=%x\n%s" % (score, rng.getrandbits(32), raw)


def through_gateway(raw, rng):
    hop = b"Received: from relay ([10.0.0.2]) by gate.site.example with ESMTP id %X\n" % rng.getrandbits(40)
    head, _, body = raw.replace(b"\r\n", b"\n").partition(b"\n\n")
    if b"multipart" not in head.lower() and b"base64" not in head.lower():
        banner = f"<p>{BANNER}</p>" if b"text/html" in head.lower() else BANNER
        body = f"{banner}\n\n".encode() + body
    return hop + head + b"\n\n" + body


FORMS = {
    "unmarked": lambda raw, rng: raw,
    "wrapped": wrapped,
    "attached": attached,
    "inline": inline,
    "tagged": tagged,
    "gateway": through_gateway,
}


def load(folder, most):
    raws = [one.raw[header_start(one.raw) :] for one in read_messages([folder])]
    return [raws[at] for at in sorted(random.Random(0).sample(range(len(raws)), min(most, len(raws))))]


def flagged(taught, judged):
    with tempfile.TemporaryDirectory() as folder:
        home = Home.open(Path(folder) / "home")
        for label, raws in taught.items():
            messages = [RawMessage("-", raw) for raw in raws]
            teaching.learn(home, load_settings(home), label, messages, channel="train")
        build.train(home)
        judge = Judge(home, load_settings(home))
        return [sum(one.verdict.label == "spam" for one in judge.judge(raws)) for raws in judged.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--most", type=int, default=1500, help="messages of each class")
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--only", choices=FORMS)
    arguments = parser.parse_args()
    print(
        "| Corpus | Taught spam | Ham flagged | Spam caught | Of the unmarked catch |\n|---|---|--:|--:|--:|"
    )
    for corpus in arguments.corpora:
        taught = {label: load(corpus / "train" / label, arguments.most) for label in ("ham", "spam")}
        if arguments.validate:
            judged = {label: raws[::3] for label, raws in taught.items()}
            taught = {label: [raw for at, raw in enumerate(raws) if at % 3] for label, raws in taught.items()}
        else:
            judged = {label: load(corpus / "test" / label, arguments.most) for label in taught}
        unmarked = 0
        for name in ("unmarked", arguments.only) if arguments.only else FORMS:
            rng = random.Random(0)
            ham, spam = flagged(taught | {"spam": [FORMS[name](raw, rng) for raw in taught["spam"]]}, judged)
            unmarked = unmarked or spam
            print(f"| {corpus.name} | {name} | {ham} | {spam} | {spam / max(unmarked, 1):.1%} |", flush=True)


if __name__ == "__main__":
    main()
