"""Made-up mail with two easily told classes, and homes that have learned it."""

import os
import random
import time

from synsift.filtering.judge import Judge
from synsift.learning import build, teaching
from synsift.mail import parse
from synsift.mail.mailboxes import RawMessage
from synsift.mail.verdict import Verdict
from synsift.settings import Home, load_settings
from synsift.store.history import HistoryEntry, open_history
from synsift.store.messages import open_store

WORDS = {
    "ham": "meeting agenda minutes draft review budget schedule patch release server notes lunch project "
    "report branch office slides question deadline summary",
    "spam": "winner prize casino pills cheap bonus jackpot loan offer million lottery discount urgent claim "
    "cash unlimited luxury watches miracle profit",
}
COMMON = "the a for with your our this that today please and will from about now"


def mail(body, subject="A note", sender="sender@example.org", to="user@example.org", number=0):
    return (
        f"From: {sender}\nTo: {to}\nSubject: {subject}\nDate: Mon, 4 Jan 2027 10:00:00 +0000\n"
        f"Message-ID: <{number}@example.org>\nContent-Type: text/plain; charset=utf-8\n\n{body}\n"
    ).encode()


def sample(label, number):
    rng = random.Random(f"{label}{number}")
    words = rng.choices(f"{WORDS[label]} {COMMON}".split(), k=45)
    return mail(
        " ".join(words[4:]), " ".join(words[:4]), f"role{rng.randrange(9)}@example.org", number=number
    )


def samples(label, count, start=0):
    return [sample(label, number) for number in range(start, start + count)]


def put(path, raw):
    """Write a message file that has long since settled."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    draft.write_bytes(raw)
    os.utime(draft, (time.time() - 60,) * 2)
    draft.rename(path)
    return path


def teach(home, action, raws, **options):
    return teaching.learn(
        home, load_settings(home), action, [RawMessage("-", raw) for raw in raws], **options
    )


def trained_home(path, count=30):
    """A home with model 1, built from `count` messages a class, whose files lie beside it."""
    home, folders = Home.open(path), {label: path.with_name(f"{path.name}-{label}") for label in WORDS}
    for label, folder in folders.items():
        for number, raw in enumerate(samples(label, count)):
            put(folder / f"{number}.eml", raw)
    build.train(home, [folders["ham"]], [folders["spam"]])
    return home


def verdict_on(home, raw):
    return Judge(home, load_settings(home)).judge([raw])[0].verdict


def stored_counts(home):
    with open_store(home.path) as store:
        counts = store.counts()
    return counts["ham"], counts["spam"]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def outdate(home):
    """Give the active model the format number of another release."""
    path = (home.models / "active").resolve()
    content = path.read_bytes()
    path.with_name("other").write_bytes(content[:8] + b"\x63" + content[9:])
    path.with_name("other").replace(path)


def scanned(home, raws, to=("user@example.org",), label="ham", age=60, reason="model"):
    """Put them in the history."""
    verdict, when = Verdict(label, 0, 5, reason, "1"), time.time() - age
    entries = [HistoryEntry(when, "", to, "Q", parse(r).subject, verdict, r, parse(r).sender) for r in raws]
    with open_history(home.path, create=True) as history:
        history.add(entries, load_settings(home).history)
