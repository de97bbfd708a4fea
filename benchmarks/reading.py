"""CPU time to read ordinary mail, and how it grows on mail crafted to be costly.

    python benchmarks/reading.py PATH...

The standard library's parser, which decodes nothing and reads no HTML, is timed beside ours as a yardstick.
"""

import argparse
import email
import time

from synsift.mail import parse
from synsift.mail.identity import identity
from synsift.mail.mailboxes import read_messages

HTML = b"Content-Type: text/html\n\n"
MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n"
CRAFTED = {
    "a large attachment": (MIXED + b"--b\nContent-Type: image/png\n\n", b"QUJD" * 19 + b"\n"),
    "many parts": (MIXED, b"--b\n\ntext\n"),
    "many parameters": (MIXED, b"--b\nContent-Type: text/plain" + b";a*1=b" * 1000 + b"\n\n"),
    "nested messages": (b"", b"Content-Type: message/rfc822\n\n"),
    "many headers": (b"", b"A: =?utf-8?q?b?=\n"),
    "nested hidden elements": (HTML, b"<div hidden>"),
    "unclosed elements": (HTML, b"<b id=1><p>x"),
    "character references": (HTML, b"&a"),
    "style rules": (HTML + b"<a><style>", b"a{color:white}"),
    "wrapped links": (b"\n", b"https://urldefense.com/v3/__http://a*__;QA!! "),
    "invitations": (b"Content-Type: text/calendar\n\n", b"SUMMARY:a\n"),
    "combining marks": (b"\n", "\u0301\u0316".encode()),
}
BATCH = 100


def seconds(function, raws):
    start = time.process_time()
    for raw in raws:
        function(raw)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", metavar="PATH")
    for path in parser.parse_args().paths:
        start = time.process_time()
        raws = [message.raw for message in read_messages([path])]
        totals = {"read": time.process_time() - start, "parse": 0, "identity": 0, "yardstick": 0}
        # By turns, so that a busy machine slows each alike.
        for at in range(0, len(raws), BATCH):
            for name, function in (
                ("parse", parse),
                ("identity", identity),
                ("yardstick", email.message_from_bytes),
            ):
                totals[name] += seconds(function, raws[at : at + BATCH])
        each = ", ".join(f"{name} {total / len(raws) * 1e6:.0f}" for name, total in totals.items())
        print(f"{path}, {len(raws)} messages, CPU µs each: {each}")
    print(f"\n{'CPU ms to parse':24}{'0.25 MB':>9}{'2.5 MB':>9}{'25 MB':>9}")
    for name, (head, unit) in CRAFTED.items():
        times = (
            seconds(parse, [head + unit * (size // len(unit))]) for size in (250_000, 2_500_000, 25_000_000)
        )
        print(f"{name:24}" + "".join(f"{1000 * taken:9.1f}" for taken in times))


if __name__ == "__main__":
    main()
