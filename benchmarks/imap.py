"""Time an import over IMAP beside the same from disk, and a move's way to a lesson. Needs root and Dovecot.

    python benchmarks/imap.py CORPUS [--messages 10000]

CORPUS holds train/ham and train/spam, whose messages are repeated under new Message-IDs. Both sides read one
Maildir. Dovecot runs on this machine, with TLS, and has not indexed it before the first run.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from loopback import serving

from learning import renamed, repeated, run
from synsift.mail.identity import identity
from synsift.mail.mailboxes import read_messages
from synsift.settings import Home
from synsift.settings.editing import save_settings
from synsift.store.messages import open_store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.dovecot import MARKED, Account, dovecot
from support.site import maildir
from support.smtp import free_port
from support.teaching import wait_until

MOVES = 10


def fill(account, mail, count):
    for label, folder in (("ham", account.maildir), ("spam", account.maildir / ".Junk")):
        maildir(folder)
        for number, raw in enumerate(repeated(mail[label], count // 2)):
            (folder / "cur" / f"{1_700_000_000 + number}.M{number}.{label}:2,S").write_bytes(raw)
    for path in (account.maildir.parent, *account.maildir.parent.rglob("*")):
        shutil.chown(path, "nobody")


def time_imports(server, mail, count):
    fill(account := Account(server), mail, count)
    sources = {
        "IMAP": (account.url("INBOX"), account.url("Junk")),
        "disk": (account.maildir, account.maildir / ".Junk"),
    }
    for command in ("train", "learn"):
        for name, (ham, spam) in sources.items():
            with tempfile.TemporaryDirectory() as folder:
                server.admit(home := Home.open(Path(folder)), account)
                if command == "train":
                    runs = [run(home, "train", "--ham", ham, "--spam", spam)]
                else:
                    runs = [run(home, "learn", "--ham", ham), run(home, "learn", "--spam", spam)]
                with open_store(home.path) as store:
                    stored = sum(store.counts().values())
            wall, cpu = (sum(figures[column] for figures in runs) for column in (0, 1))
            print(
                f"{command} from {name}: {wall:.1f} s, {cpu:.1f} s of our CPU, {stored:,} stored", flush=True
            )


def time_moves(server, mail, title):
    with tempfile.TemporaryDirectory() as folder:
        account = Account(server, home := Home.open(Path(folder)))
        account.put("Nope", mail["spam"][:1])
        save_settings(home, {"watch.ham": [account.url()], "watch.spam": [account.url()]})
        waits = []

        def has(raw, label):
            with open_store(home.path, create=True) as store:
                return (labelling := store.labelling(identity(raw))) and labelling.label == label

        with serving(home, argparse.Namespace(port=free_port()), proxy_workers="1"):
            for number in range(MOVES):
                account.put(
                    "INBOX", [raw := renamed(mail["spam"][number + 1], f"moved{number}").replace(b"\r", b"")]
                )
                wait_until(lambda raw=raw: has(raw, "ham"))
                account.move("INBOX", "Nope")
                start = time.perf_counter()
                wait_until(lambda raw=raw: has(raw, "spam"))
                waits.append(time.perf_counter() - start)
    print(f"A move {title}: median {statistics.median(waits):.2f} s, worst {max(waits):.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--messages", type=int, default=10_000)
    arguments = parser.parse_args()
    mail = {
        label: [raw for _, raw in read_messages([arguments.corpus / "train" / label])]
        for label in ("ham", "spam")
    }
    with dovecot() as server:
        time_imports(server, mail, arguments.messages)
        time_moves(server, mail, "with IDLE")
    with dovecot(f"{MARKED}imap_capability = IMAP4rev1 MOVE\n") as server:
        time_moves(server, mail, "without IDLE")


if __name__ == "__main__":
    main()
