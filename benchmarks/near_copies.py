"""How far a correction reaches: to near copies of its message, and to mail that it should leave alone.

    python benchmarks/near_copies.py FOLDER... [--bounces FOLDER]    # each FOLDER holds ham/ and spam/

Every message is taught as spam at once, a far denser table than corrections ever fill. Each ham is then
looked up among the real spam, and among the other ham as if a user had marked all of those by mistake.
The same is done with every message cut to a few words under one banner, and with bounces. The table knows
nothing of stored ham here, so the banner is new to it.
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

BANNER = (
    "NOTICE: the sender of this message is not a member of staff. Think before you follow a link, open an "
    "attachment or answer, and never give anyone your password. If in doubt, ask the service desk, or read "
    "https://help.example.org/mail for advice.\n\n"
)


def under_banner(message, words=None):
    text = " ".join(message.text.split()[:words]) if words else message.text
    links = [link for link in message.links if not words or link in text]
    return dataclasses.replace(
        message,
        subject=f"[EXT] {message.subject}",
        text=BANNER + text,
        links=["https://help.example.org/mail", *links],
    )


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


def reached_by_earlier(messages):
    table, pairs = Corrections(), []
    for message in messages:
        if match := table.overruling(message, "ham"):
            pairs.append((message, messages[match.number]))
        table.add(message, "spam", 0)
    return pairs


def print_pairs(pairs):
    for pair in pairs:
        for m in pair:
            text = " ".join(m.text.removeprefix(BANNER).split())
            print(f"    {m.sender[:30]!r} {m.subject[:50]!r} {text[:90]!r}")
        print()


def measure_bounces(folder, show):
    bounces = list({m.text: m for m in (parse(raw) for _, raw in read_messages([folder]))}.values())
    pairs = reached_by_earlier(bounces)
    print(f"{folder}: {len(pairs)} of {len(bounces)} different bounces reached by an earlier one")
    print_pairs(pairs if show else [])


def measure(folder, show):
    ham, spam = ([parse(raw) for _, raw in read_messages([folder / label])] for label in ("ham", "spam"))
    print(f"{folder}: {len(ham):,} ham, {len(spam):,} spam")
    rng = random.Random(0)
    for name, messages in (("spam", spam), ("ham", ham)):
        sample = [(message, table_of([message])) for message in rng.sample(messages, min(300, len(messages)))]
        for change in CHANGES:
            caught = sum(bool(table.overruling(change(message, rng), "ham")) for message, table in sample)
            print(f"  copies of {name} with {change.__name__}: {caught / len(sample):.1%} reached")

    print(f"  spam reached by an earlier spam: {len(reached_by_earlier(spam))}")
    caught = sum(
        bool(table_of([under_banner(m)]).overruling(under_banner(word_link_and_sender(m, rng)), "ham"))
        for m in spam[:300]
    )
    print(f"  copies of spam under a banner: {caught / len(spam[:300]):.1%} reached")
    for name, change in (("as it is", lambda m: m), ("8 words under a banner", lambda m: under_banner(m, 8))):
        wanted, unwanted = list(map(change, ham)), list(map(change, spam))
        table = table_of(unwanted)
        hit = [(m, unwanted[match.number]) for m in wanted if (match := table.overruling(m, "ham"))]
        others = reached_by_earlier(wanted)
        strangers = [(one, other) for one, other in others if one.sender != other.sender]
        print(f"  {name}: ham reached by any of the spam: {len(hit)}")
        print(f"    by an earlier ham: {len(others)}, from another sender {len(strangers)}")
        print_pairs(hit + strangers if show else [])
        for size in (20, 1000):
            table, start = table_of(unwanted[:size]), time.process_time()
            for message in wanted:
                table.overruling(message, "ham")
            print(f"    {(time.process_time() - start) / len(ham) * 1e6:.0f} µs a look-up among {size}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--bounces", type=Path, help="a folder of bounces")
    parser.add_argument("--show", action="store_true", help="print the doubtful pairs")
    arguments = parser.parse_args()
    for corpus in arguments.folders:
        measure(corpus, arguments.show)
    if arguments.bounces:
        measure_bounces(arguments.bounces, arguments.show)
