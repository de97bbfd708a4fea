"""A site of 40 users, some of them careless, through the commands and the daemon's own rebuilds.

    python benchmarks/many_users.py CORPUS [--program SYNSIFT --site-wide] [--validate]

CORPUS holds train/ and test/, whose files' names give their order. The site is taught train/. With
--validate it is taught the first half of that, and the second half stands in for test/. --site-wide gives
every lesson as the administrator's, which is all that a program without users can do.

mistake  One user junks 300 wanted messages. Another then gets 700 more.
replay   Each message goes to a random user. Four users give a fifth of their mail the wrong label, and the
         others report half of their errors. The model follows after every 1,000 messages.
"""

import argparse
import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from synsift.mail.fields import header_start
from synsift.settings.lists import NAME_SERVER_VARIABLE, NO_NAME_SERVER

os.environ[NAME_SERVER_VARIABLE] = NO_NAME_SERVER  # for every program that is started

USERS = [f"user{number}@example.org" for number in range(40)]
CARELESS = USERS[:4]
SLIPS = 0.2
REPORTS = 0.5
BLOCK = 1000


class Site:
    def __init__(self, folder, options):
        self.folder, self.options = folder, options

    def command(self, *words):
        return [self.options.program, *map(str, words), f"--home={self.folder / 'home'}"]

    def run(self, *words):
        return subprocess.run(self.command(*words), capture_output=True, check=True, text=True).stdout

    def deliver(self, mail):
        """Each file's copy for its user, and the verdict on it."""
        inbox = Path(tempfile.mkdtemp(dir=self.folder))
        for path, user in mail:
            raw = path.read_bytes()
            (inbox / path.name).write_bytes(f"Delivered-To: {user}\n".encode() + raw[header_start(raw) :])
        found = map(json.loads, self.run("classify", "--json", inbox).splitlines())
        verdicts = {Path(one["source"]).name: one["verdict"] for one in found}
        return [(inbox / path.name, verdicts[path.name]) for path, _ in mail]

    def teach(self, user, label, copies):
        """A few at a time, as moves in a mailbox are."""
        who = [] if self.options.site_wide else ["--user", user]
        for start in range(0, len(copies), 20):
            self.run("learn", f"--{label}", *who, *copies[start : start + 20])

    def follow(self):
        serve = self.command("serve", "--listen=", "--set=spamd.listen=", "--set=retrain.quiet_seconds=0")
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as daemon:
            ended = self.folder / "home/models/rebuild.json"
            before, deadline = ended.stat().st_mtime_ns, time.monotonic() + 600
            is_due = json.loads(self.run("status", "--json"))["rebuild_due"]
            while is_due and ended.stat().st_mtime_ns == before and time.monotonic() < deadline:
                time.sleep(0.2)
            daemon.terminate()


def label_of(path):
    return path.parent.name


def mistake(site, later):
    ham = [path for path in later if label_of(path) == "ham"]
    junked, unseen = ham[:300], [(path, USERS[1]) for path in ham[300:1000]]
    print(f"before the mistake: {dict(Counter(verdict for _, verdict in site.deliver(unseen)))}")
    site.teach(USERS[0], "spam", [copy for copy, _ in site.deliver([(path, USERS[0]) for path in junked])])
    site.follow()
    print(f"after the mistake: {dict(Counter(verdict for _, verdict in site.deliver(unseen)))}")


def replay(site, later):
    rng, errors = random.Random(site.options.seed), Counter()
    for start in range(0, len(later), BLOCK):
        mail = [(path, rng.choice(USERS)) for path in later[start : start + BLOCK]]
        lessons = defaultdict(list)
        for (path, user), (copy, verdict) in zip(mail, site.deliver(mail), strict=True):
            truth, chance = label_of(path), rng.random()
            is_wrong = (verdict == "spam") != (truth == "spam")
            errors["careless" if user in CARELESS else "careful", truth] += is_wrong
            if user in CARELESS and chance < SLIPS and not is_wrong:
                lessons[user, "ham" if truth == "spam" else "spam"].append(copy)
            elif user not in CARELESS and is_wrong and chance < REPORTS:
                lessons[user, truth].append(copy)
        for (user, label), copies in lessons.items():
            site.teach(user, label, copies)
        if start + BLOCK < len(later):
            site.follow()
    for users in ("careful", "careless"):
        print(f"{users} users: {errors[users, 'ham']} ham flagged, {errors[users, 'spam']} spam missed")
    print(f"replay: {errors.total()} errors in {len(later):,} messages")


def main(options):
    taught, later = (
        sorted(options.corpus.glob(f"{part}/*/*"), key=lambda path: path.name) for part in ("train", "test")
    )
    if options.validate:
        taught, later = taught[: len(taught) // 2], taught[len(taught) // 2 :]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for path in taught:
            (folder / label_of(path)).mkdir(exist_ok=True)
            shutil.copy(path, folder / label_of(path))
        Site(folder, options).run("train", "--ham", folder / "ham", "--spam", folder / "spam")
        for trial in (mistake, replay):
            shutil.copytree(folder / "home", folder / trial.__name__ / "home", symlinks=True)
            trial(Site(folder / trial.__name__, options), later)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--program", default=str(Path(sys.executable).with_name("synsift")))
    parser.add_argument("--site-wide", action="store_true")
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    main(parser.parse_args())
