#!/usr/bin/python3 -u
"""What try-upgrade runs inside its container. It installs packages and rewrites /etc: run it nowhere else."""

import contextlib
import imaplib
import json
import mailbox
import os
import re
import smtplib
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

MAILDIR = Path("/home/ann/Maildir")
SAMPLES = [
    path.read_bytes() for kind in ("ham", "spam") for path in sorted(Path("/mnt/mail", kind).iterdir())[:9]
]


def sh(script: str, status: int = 0) -> str:
    done = subprocess.run(["sh", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != status:
        sys.exit(f"FAILED with {done.returncode}: {script}\n{done.stdout}")
    return done.stdout


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"FAILED to see that {what}")
        time.sleep(1)


def set_up_site() -> None:
    sh(r"""
        useradd --create-home ann; echo ann:secret | chpasswd
        postconf -e myhostname=mx.example.org mydestination=example.org default_transport=error \
            mailbox_transport=lmtp:unix:private/dovecot-lmtp smtpd_peername_lookup=no
        printf '%s\n' 'mail_location = maildir:~/Maildir' 'auth_username_format = %Ln' 'service lmtp {' \
            'unix_listener /var/spool/postfix/private/dovecot-lmtp {' 'user = postfix' '}' '}' \
            >/etc/dovecot/conf.d/98-site.conf
        grep -v '^smtp  *inet' /etc/postfix/master.cf >/etc/postfix/master.bare
        systemctl start multi-user.target
        apt-get install -y /mnt/old.deb
        synsift train --ham /mnt/mail/ham --spam /mnt/mail/spam
        synsift init postfix dovecot >/dev/null
    """)
    apply_snippets()


def apply_snippets() -> None:
    sh("""
        synsift init postfix | cat /etc/postfix/master.bare - >/etc/postfix/master.cf
        sed -n 's/^# *postconf /postconf /p' /etc/postfix/master.cf | sh
        postfix reload
        rm -rf /etc/dovecot/synsift
        synsift init dovecot --into /etc/dovecot/synsift
        ln -sf /etc/dovecot/synsift/dovecot.conf /etc/dovecot/conf.d/99-synsift.conf
        doveadm reload; sleep 2
        sievec -c /etc/dovecot/dovecot.conf /etc/dovecot/synsift
    """)


@contextlib.contextmanager
def mail_flowing() -> Iterator[None]:
    """Afterwards each message must have arrived once, with a verdict."""
    sent, stop = [], threading.Event()

    def send() -> None:
        while not stop.wait(0.25):
            mark, sample = str(time.time_ns()), SAMPLES[len(sent) % len(SAMPLES)]
            lines = [b"X-Trial: " + mark.encode(), *re.sub(rb"\AFrom .*\n", b"", sample).splitlines()]
            sent.append(mark)
            with smtplib.SMTP("127.0.0.1", local_hostname="client.example.com") as client:
                kept = (line for line in lines if not line.startswith(b"Delivered-To:"))
                client.sendmail("sender@example.com", "ann@example.org", b"\r\n".join(kept))

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    time.sleep(3)
    yield
    time.sleep(3)
    has_failed = not sender.is_alive()
    stop.set()
    sender.join()
    wait_until("the queue empties", lambda: not sh("postqueue -f; sleep 2; postqueue -j"))
    inbox = mailbox.Maildir(MAILDIR)
    folders = (inbox, *map(inbox.get_folder, inbox.list_folders()))
    arrived = [message for folder in folders for message in folder if message["X-Trial"] in sent]
    verdicts = Counter(str(message["X-Synsift-Verdict"]).partition(";")[0] for message in arrived)
    print(f"{len(sent)} sent, {len(arrived)} delivered: {dict(verdicts)}")
    is_whole = sorted(message["X-Trial"] for message in arrived) == sent
    if has_failed or not is_whole or verdicts.keys() - {"ham", "unsure", "spam"}:
        sys.exit("FAILED: mail was refused, lost, doubled or left unscanned")


def move_to_junk() -> None:
    with imaplib.IMAP4("127.0.0.1") as client:
        client.login("ann", "secret")
        client.create("Junk")
        client.select()
        client.xatom("MOVE", "1", "Junk")


def stored() -> tuple[int, int, int]:
    status = json.loads(sh("synsift status --json"))
    return status["ham"], status["spam"], status["corrections"]


def main() -> None:
    set_up_site()
    with mail_flowing():
        move_to_junk()
    before = stored()
    with mail_flowing():
        # Among many packages, minutes pass between unpacking and setting up. A lesson then starts a rebuild.
        sh("dpkg --unpack /mnt/new.deb")
        move_to_junk()
        time.sleep(20)
        sh("apt-get install -y --fix-broken")
        wait_until("the model is rebuilt", lambda: "Model " in sh("synsift doctor | grep '^ok' || true"))
    if stored() != (before[0] - 1, before[1] + 1, before[2] + 1):
        sys.exit(f"FAILED: ham, spam and corrections were {before}, and after a lesson are {stored()}")
    print(sh("synsift doctor"))

    apply_snippets()
    with mail_flowing():
        move_to_junk()
        sh("synsift lessons --by ann | grep spam")
        sh("systemctl reload synsift; sleep 2; systemctl restart synsift; sleep 2")
        sh("systemctl kill --signal=KILL --kill-who=main synsift; sleep 1")
        wait_until("systemd restarts it", lambda: "=running" in sh("systemctl show -p SubState synsift"))
    print(sh("synsift status --check; cd /; sudo -u synsift synsift status --check"))
    sh("synsift settings spamd.listen=127.0.0.1:783,unix:/run/synsift/spamd.sock; sleep 3; spamc -K")
    sh("mkdir /tmp/mail; install -d -o synsift /srv/spool")
    print(sh("synsift doctor --set watch.ham=/tmp/mail | grep 'unit hides'"))
    print(sh("synsift doctor --set proxy.spool_folder=/srv/spool | grep ReadWritePaths"))
    print(sh("systemctl stop synsift; synsift status --check", 2))
    sh("apt-get purge -y synsift; test -e /var/lib/synsift/messages.db; test ! -e /usr/lib/synsift")
    print("PASSED")


if __name__ == "__main__":
    if sys.argv[0] != "/mnt/trial.py":
        sys.exit(__doc__)
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    try:
        main()
    finally:
        print(sh("journalctl --no-pager --quiet -o cat -u synsift | grep -v ' info message ' | tail -n 60"))
