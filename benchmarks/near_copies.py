"""How far a correction reaches: to near copies of its message, and to mail that it should leave alone.

    python benchmarks/near_copies.py FOLDER...    # each holds ham/ and spam/

Every message is taught as spam at once, a far denser table than corrections ever fill. Each ham is then
looked up among the real spam, and among the other ham as if a user had marked all of those by mistake.
"""

import argparse
import dataclasses
import random
import re
import time
from pathlib import Path

from synsift.mail import parse
from synsift.mail.mailboxes import read_messages
from synsift.store.corrections import Corrections


def changed_word(message, rng):
    words = list(re.finditer(r"[A-Za-z]{3,}|[\u4e00-\u9fff]", message.text[:2000]))
    if not words:
        return message
    word = rng.choice(words)
    return dataclasses.replace(
        message, text=f"{message.text[: word.start()]}zebra{message.text[word.end() :]}"
    )


def tracking_link(message, rng):
    link = f"https://click.example.net/t/{rng.getrandbits(60):x}"
    return dataclasses.replace(message, text=f"{message.text}\n{link}\n", links=[*message.links, link])


def greeting(message, rng):
    return dataclasses.replace(message, text=f"Dear customer {rng.getrandbits(20)},\n{message.text}")


def other_sender(message, rng):
    return dataclasses.replace(message, sender="Offers <offers@example.net>")


def other_subject(message, rng):
    return dataclasses.replace(message, subject="Something else entirely")


def word_link_and_sender(message, rng):
    return other_sender(tracking_link(changed_word(message, rng), rng), rng)


CHANGES = (changed_word, tracking_link, greeting, other_sender, other_subject, word_link_and_sender)


def table_of(messages):
    table = Corrections()
    for message in messages:
        table.add(message, "spam", 0)
    return table


def measure(folder, show):
    ham, spam = ([parse(raw) for _, raw in read_messages([folder / label])] for label in ("ham", "spam"))
    print(f"{folder}: {len(ham):,} ham, {len(spam):,} spam")
    rng = random.Random(0)
    for name, messages in (("spam", spam), ("ham", ham)):
        sample = [(message, table_of([message])) for message in rng.sample(messages, min(500, len(messages)))]
        for change in CHANGES:
            caught = sum(bool(table.overruling(change(message, rng), "ham")) for message, table in sample)
            print(f"  copies of {name} with {change.__name__}: {caught / len(sample):.1%} reached")

    table = table_of(spam)
    hit = [(m, spam[match.number]) for m in ham if (match := table.overruling(m, "ham"))]
    print(f"  ham reached by any of the spam: {len(hit)}")
    table, others = Corrections(), []
    for message in ham:
        if match := table.overruling(message, "ham"):
            others.append((message, ham[match.number], match.likeness))
        table.add(message, "spam", 0)
    strangers = [(one, other) for one, other, _ in others if one.sender != other.sender]
    print(f"  ham reached by an earlier ham: {len(others)}, from another sender {len(strangers)}")
    for pair in hit + strangers if show else ():
        print(
            *(f"    {m.sender[:30]!r} {m.subject[:50]!r} {' '.join(m.text.split())[:90]!r}\n" for m in pair),
            sep="",
        )

    for size in (0, 20, 1000):
        table, start = table_of(spam[:size]), time.process_time()
        for message in ham:
            table.overruling(message, "ham")
        print(f"  {(time.process_time() - start) / len(ham) * 1e6:.1f} µs a message with {size} corrections")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print the doubtful pairs")
    arguments = parser.parse_args()
    for corpus in arguments.folders:
        measure(corpus, arguments.show)
