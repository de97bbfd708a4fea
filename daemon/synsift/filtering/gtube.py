"""A message that is spam to every filter, trained or not, for trying a set-up."""

import email.utils

from synsift.mail.headers import GTUBE


def gtube_message(sender: str = "sender@example.org", recipient: str = "recipient@example.org") -> bytes:
    lines = [
        f"From: {sender}",
        f"To: {recipient}",
        "Subject: A test of the spam filter",
        f"Date: {email.utils.formatdate(localtime=True)}",
        f"Message-ID: {email.utils.make_msgid(domain='synsift.test')}",
        "",
        "The next line is the standard test string, so this message should arrive tagged as spam.",
        GTUBE,
        "",
    ]
    return "\r\n".join(lines).encode()
