"""Learning correspondents from mail that was named as sent."""

from collections.abc import Sequence
from typing import NamedTuple

from synsift.common.errors import InputError
from synsift.mail.imap.logins import Logins, Passwords
from synsift.mail.intake import Reading, Unreadable
from synsift.mail.letters import filed_letter
from synsift.progress import Progress, silent
from synsift.settings import Home
from synsift.store import senders
from synsift.store.messages import open_store


class Sent(NamedTuple):
    messages: int
    letters: int
    """The messages that a person wrote to someone else."""
    correspondents: int
    unreadable: list[Unreadable]


def learn_sent(
    home: Home, paths: Sequence[str], user: str = "", progress: Progress = silent, passwords: Passwords = None
) -> Sent:
    with open_store(home.path) as store:
        if senders.serves_another_home(store, home.models):
            raise InputError("This home serves the models folder of a trainer. Give the sent mail to that.")
    reading, letters, count = Reading(None, paths, (), Logins(home.path, passwords)), [], 0
    for count, message in enumerate(reading, 1):
        progress("Reading sent mail", count, 0)
        if letter := filed_letter(message.raw):
            letters.append(letter)
    senders.keep_letters(home, letters, user)
    addressees = {addressee for letter in letters for addressee in letter.addressees}
    return Sent(count, len(letters), len(addressees), reading.account.unreadable)
