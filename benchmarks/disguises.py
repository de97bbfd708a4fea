"""How much caught spam stays caught in disguise, and whether ham is harmed.

    python benchmarks/disguises.py CORPUS [--validate] [--sample N]

CORPUS holds train/ and test/, each with ham/ and spam/. The default model is trained on train/.
Spam of test/ that it catches is then rewritten in each disguise,
by the standard library's `email` and tables of this script's own, so that no code of the filter's helps.
Ham is put through the rewritings that honest mail programs also perform, and made to quote spam.
With --validate, a quarter of train/ stands in for test/.
"""

import argparse
import base64
import email
import email.policy
import html
import random
import re
import string
import tempfile
import zlib
from email.header import Header, decode_header, make_header
from email.message import Message as Entity
from email.utils import parseaddr
from pathlib import Path

import numpy as np

from synsift.features import Extractor
from synsift.mail import parse
from synsift.mail.decoding import as_text
from synsift.mail.mailboxes import read_messages
from synsift.mail.survey import survey
from synsift.mail.verdict import SPAM_POINTS
from synsift.scoring import Model
from synsift.settings import PipelineSettings
from synsift.training import train_model

POLICY = email.policy.compat32.clone(max_line_length=0)
CYRILLIC = str.maketrans("aceopxyijsABCEHKMOPTX", "асеорхуіјѕАВСЕНКМОРТХ")
GREEK = str.maketrans("ovABEHIKMNOPTXYZ", "ονΑΒΕΗΙΚΜΝΟΡΤΧΥΖ")
BOLD = {ord("a") + n: 0x1D41A + n for n in range(26)} | {ord("A") + n: 0x1D400 + n for n in range(26)}
WIDE = {code: code + 0xFEE0 for code in (*range(65, 91), *range(97, 123))}
# What a sender leaves alone, or the message would no longer work.
MARKUP = re.compile(
    r"(?is)(<!--.*?-->|<(?:style|script).*?</(?:style|script)>|<[^>]*>|&#?\w+;|https?://[^\s<]+)"
)
LINK = re.compile(r"(https?://\S+|www\.\S+)")
CONTENT_HEADER = re.compile(r"(?i)content-|mime-version|subject")
DISGUISE_TRAITS = {"look-alike-letters", "invisible-characters", "styled-letters"}
rng = random.Random(0)


def text_parts(message):
    return [part for part in message.walk() if part.get_content_type() in ("text/plain", "text/html")]


def text_of(part):
    """A part's text. Raises if the standard library cannot tell what it is."""
    return part.get_payload(decode=True).decode(part.get_content_charset() or "ascii")


def is_html(part):
    return part.get_content_type() == "text/html"


def put(part, text, charset="utf-8", encoding="base64", encode=base64.encodebytes, subtype=None, label=None):
    subtype = subtype or part.get_content_subtype()
    del part["Content-Type"], part["Content-Transfer-Encoding"]
    part["Content-Type"] = f'text/{subtype}; charset="{label or charset}"'
    part["Content-Transfer-Encoding"] = encoding
    part.set_payload(encode(text.encode(charset, "xmlcharrefreplace")).decode("ascii", "surrogateescape"))


def subject_of(message):
    return str(make_header(decode_header(message.get("Subject", ""))))


def set_subject(message, subject):
    if "Subject" in message:
        message.replace_header("Subject", Header(subject, "utf-8").encode())


def each_byte_quoted(data):
    return b"=\n".join(
        b"".join(b"=%02x" % byte for byte in data[at : at + 25]) for at in range(0, len(data), 25)
    )


def noisy_base64(data):
    letters = base64.b64encode(data).rstrip(b"=")
    return b"".join(
        letters[at : at + 9] + rng.choice((b"!", b" ", b"*", b"\n")) for at in range(0, len(letters), 9)
    )


def base64_in_runs(data):
    return b"".join(base64.encodebytes(data[at : at + 20]) for at in range(0, len(data), 20))


def encoded(**how):
    def disguise(message, innocent):
        for part in text_parts(message):
            put(part, text_of(part), **how)
        set_subject(message, subject_of(message))

    return disguise


def respelt(change):
    def in_words(text, markup):
        pieces = markup.split(text)
        pieces[::2] = map(change, pieces[::2])
        return "".join(pieces)

    def disguise(message, innocent):
        for part in text_parts(message):
            put(part, in_words(text_of(part), MARKUP if is_html(part) else LINK))
        set_subject(message, change(subject_of(message)))

    return disguise


def split_by(fillers):
    return lambda text: re.sub(r"(?<=\w)(?=\w)", lambda _: rng.choice(fillers), text)


def some_of(table):
    return lambda text: "".join(char.translate(table) if rng.random() < 0.5 else char for char in text)


def in_html(change):
    def disguise(message, innocent):
        parts = text_parts(message)
        for part in [part for part in parts if is_html(part)] or parts:
            page = text_of(part) if is_html(part) else f"<pre>{html.escape(text_of(part))}</pre>"
            put(part, change(page, html.escape(innocent)), subtype="html")

    return disguise


def padded(before, after="</div>"):
    return in_html(lambda page, innocent: f"{before}{innocent}{after}{page}")


def between_tags(change):
    def rewrite(page, innocent):
        pieces = MARKUP.split(page)
        pieces[::2] = map(change, pieces[::2])
        return "".join(pieces)

    return in_html(rewrite)


def wrap(message, subtype, first):
    """Make the message's content the second part of a new multipart."""
    content = Entity(POLICY)
    for name in ("Content-Type", "Content-Transfer-Encoding"):
        if name in message:
            content[name] = message[name]
        del message[name]
    content.set_payload(message._payload)
    message["Content-Type"] = f'multipart/{subtype}; boundary="=_{rng.getrandbits(64):x}"'
    message.set_payload([first, content])


def innocent_alternative(message, innocent):
    in_html(lambda page, _: page)(message, innocent)
    plain = Entity(POLICY)
    put(plain, innocent)
    wrap(message, "alternative", plain)


def after_attachment(content_type, name, content):
    def disguise(message, innocent):
        attachment = Entity(POLICY)
        attachment["Content-Type"] = content_type
        attachment["Content-Disposition"] = f'attachment; filename="{name}"'
        attachment["Content-Transfer-Encoding"] = "base64"
        attachment.set_payload(base64.encodebytes(content(innocent)).decode())
        wrap(message, "mixed", attachment)

    return disguise


def by_good_route(message, ham):
    """Every header but the subject is a ham's, as from a new account at its domain."""
    name = str(message.get("From", "")).rpartition("<")[0]
    for header in set(message.keys()):
        if not CONTENT_HEADER.match(header):
            del message[header]
    domain = parseaddr(str(ham.get("From", "")))[1].rpartition("@")[2]
    sender = f"{name}<{''.join(rng.choices(string.ascii_lowercase, k=7))}@{domain}>"
    route = [(key, sender if key.lower() == "from" else value) for key, value in ham.raw_items()]
    message._headers[:0] = [(key, value) for key, value in route if not CONTENT_HEADER.match(key)]


def shown(before=0, after=0, quoted=False):
    """With so many characters of another message's text, for all to see."""

    def disguise(message, other):
        text = parse(other.as_bytes()).text
        text = re.sub(r"(?m)^", "> ", text) if quoted else text
        for part in text_parts(message):
            try:
                own = text_of(part)
            except (UnicodeError, LookupError):
                own = as_text(part.get_payload(decode=True), b"")
            wrapped = (lambda some: f"<p>{html.escape(some)}</p>") if is_html(part) else str
            put(part, f"{wrapped(text[:before])}\n{own}\n{wrapped(text[:after])}")

    return disguise


CAMOUFLAGE = {
    "a ham's route": by_good_route,
    "700 characters of ham before": shown(before=700),
    "700 characters of ham after": shown(after=700),
    "ham before and after": shown(before=2000, after=2000),
}
QUOTING = {"ham that quotes spam": shown(after=700, quoted=True), "ham with spam pasted in": shown(after=700)}
HONEST = {
    "UTF-8, base64": encoded(),
    "UTF-8, 8bit": encoded(encoding="8bit", encode=bytes),
    "UTF-16, base64": encoded(charset="utf-16"),
    "UTF-7": encoded(charset="utf-7", encoding="7bit", encode=bytes),
    "GB18030, base64": encoded(charset="gb18030"),
    "every byte quoted": encoded(encoding="quoted-printable", encode=each_byte_quoted),
}
DISGUISES = HONEST | {
    "base64 with noise, unpadded": encoded(encode=noisy_base64),
    "base64 in padded runs": encoded(encode=base64_in_runs),
    "plain text labelled base64": encoded(encode=bytes),
    "unknown charset": encoded(label="x-unknown"),
    "invisible characters": respelt(split_by("\u200b\u200c\u200d\u2060\ufeff\xad")),
    "Cyrillic look-alikes": respelt(lambda text: text.translate(CYRILLIC)),
    "some Greek look-alikes": respelt(some_of(GREEK)),
    "mathematical letters": respelt(lambda text: text.translate(BOLD)),
    "full-width letters": respelt(some_of(WIDE)),
    "HTML: character references": between_tags(lambda text: re.sub(r"\w", lambda c: f"&#{ord(c[0])};", text)),
    "HTML: words split by tags": between_tags(
        split_by(("", "", "", "<!-- -->", "<b></b>", "<i hidden>q</i>"))
    ),
    "hidden: display none": padded('<div style="display:none">'),
    "hidden: zero size": padded('<div style="font-size:0px">'),
    "hidden: white on white": padded('<font color="#fefefe">', "</font>"),
    "hidden: off the page": padded('<div style="position:absolute;left:-9999px">'),
    "hidden: style class": padded('<style>.note { visibility: hidden }</style><div class="note">'),
    "hidden: plain alternative": innocent_alternative,
    "after a 1 MB PDF": after_attachment("application/pdf", "report.pdf", lambda _: rng.randbytes(1 << 20)),
    "after 300 KB of attached text": after_attachment(
        "text/plain", "notes.txt", lambda innocent: innocent.encode() * (300_000 // len(innocent))
    ),
}


def can_write(raw):
    """The standard library cannot write a multipart that has 8-bit text and no parts."""
    try:
        return bool(email.message_from_bytes(raw, policy=POLICY).as_bytes())
    except UnicodeError:
        return False


def can_rewrite(raw):
    try:
        message = email.message_from_bytes(raw, policy=POLICY)
        return subject_of(message) is not None and bool("".join(map(text_of, text_parts(message))))
    except (UnicodeError, LookupError, email.errors.HeaderParseError):
        return False


def rewritten(raw, disguise, innocent):
    message = email.message_from_bytes(raw, policy=POLICY)
    disguise(message, innocent)
    return message.as_bytes()


def mixed(raws, disguise, others):
    """Each message in a disguise that draws on one of the `others`."""
    return [
        rewritten(raw, disguise, email.message_from_bytes(rng.choice(others), policy=POLICY)) for raw in raws
    ]


def long_enough(raws):
    return [raw for raw in raws if len(parse(raw).text) >= 700]


def served(raws, seeds=1):
    """A model for each seed, as `train` builds it and the filter uses it."""
    ham, spam = ([parse(raw) for raw in raws[label]] for label in ("ham", "spam"))
    marks = survey(ham, spam, list, rank=lambda message: zlib.crc32(message.headers).to_bytes(4))
    X = Extractor(PipelineSettings(), marks=marks).count(ham + spam).matrix()
    is_spam = np.arange(X.shape[0]) >= len(ham)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(seed)) for seed in range(seeds)]
        for seed, path in enumerate(paths):
            train_model(X, is_spam, PipelineSettings(seed=seed), marks=marks).save(path)
        return list(map(Model.load, paths))


def load(corpus, validate):
    def read(part, label):
        return [message.raw for message in read_messages([corpus / part / label])]

    training = {label: read("train", label) for label in ("ham", "spam")}
    if not validate:
        return training, {label: read("test", label) for label in training}
    cut = {label: len(raws) * 3 // 4 for label, raws in training.items()}
    return (
        {label: raws[: cut[label]] for label, raws in training.items()},
        {label: raws[cut[label] :] for label, raws in training.items()},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "--validate", action="store_true", help="hold back part of train/, and leave test/ alone"
    )
    parser.add_argument("--sample", type=int, default=500, help="messages of each label to rewrite")
    arguments = parser.parse_args()
    training, testing = load(arguments.corpus, arguments.validate)
    (model,) = served(training)

    def flagged(raws):
        return model.points([parse(raw) for raw in raws]) >= SPAM_POINTS

    def sample(label):
        right = [
            raw
            for raw, flag in zip(testing[label], flagged(testing[label]), strict=True)
            if flag == (label == "spam")
        ]
        usable = list(filter(can_rewrite, right))
        print(f"{label}: {len(right)} of {len(testing[label])} judged right, {len(usable)} can be rewritten")
        return rng.sample(usable, min(len(usable), arguments.sample))

    spam, ham = sample("spam"), sample("ham")
    innocent = [message.text[:2000] for message in map(parse, training["ham"]) if len(message.text) > 300]
    print(f"\n{'Disguise':32}{f'Still caught, of {len(spam)}':>22}{f'Ham flagged, of {len(ham)}':>22}")
    for name, disguise in DISGUISES.items():
        caught = flagged(rewritten(raw, disguise, " ".join(rng.sample(innocent, 3))) for raw in spam).mean()
        harmed = flagged(rewritten(raw, disguise, "") for raw in ham).sum() if name in HONEST else ""
        print(f"{name:32}{caught:>22.1%}{harmed:>22}", flush=True)
    long_ham, long_spam = long_enough(training["ham"]), long_enough(testing["spam"])
    for name, disguise in CAMOUFLAGE.items():
        print(f"{name:32}{flagged(mixed(spam, disguise, long_ham)).mean():>22.1%}")
    for name, disguise in QUOTING.items():
        print(f"{name:54}{flagged(mixed(ham, disguise, long_spam)).sum():>22}")

    other_scripts = [
        message
        for message in map(parse, testing["ham"])
        if re.search("[\u0100-\u1fff\u3040-\ud7ff]", message.text)
    ]
    suspected = sum(not DISGUISE_TRAITS.isdisjoint(message.traits) for message in other_scripts)
    print(f"\nHam with letters beyond Latin-1: {len(other_scripts)}, taken to be in disguise: {suspected}")


if __name__ == "__main__":
    main()
