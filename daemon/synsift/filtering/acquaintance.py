"""The rule for senders whom the site knows: replies, correspondents, and what lessons say of a sender.

It is asked only about mail that the model does not call ham, so most wanted mail costs it nothing.
"""

import time
from dataclasses import replace
from pathlib import Path

from synsift.common.wording import DAY
from synsift.filtering.rules import OVERWHELMING_POINTS, SILENT, Case, Rule, Ruling
from synsift.mail.letters import replied_to
from synsift.mail.verdict import Reason
from synsift.store.correspondents import Correspondents
from synsift.store.hashed_tables import hashed
from synsift.store.sender_histories import Histories, History, Standing

# Anyone can copy a Message-ID from a list's archive, so a stranger's reply gets less, and not for long.
STRANGER_POINTS = 1.5
STRANGER_SECONDS = 30 * DAY


class Acquaintance:
    def __init__(self, models: Path) -> None:
        self._correspondents, self._histories = Correspondents(models), Histories(models)

    def refresh(self) -> None:
        self._correspondents.refresh()
        self._histories.refresh()

    def __call__(self, case: Case) -> Ruling:
        if case.by_model.label not in ("unsure", "spam") or not (self._correspondents or self._histories):
            return SILENT
        if not (author := case.proof.author):
            return SILENT
        history = self._histories.of(author)
        # A sender who has been taught as spam is known again once the user writes to them again.
        answered = [
            letter
            for message_id in (replied_to(case.raw) if self._correspondents else ())
            for letter in self._correspondents.written(message_id, case.recipient)
            if letter.time >= history.spam_since
        ]
        if any(letter.addressee == hashed(author) for letter in answered):
            return _spared(case, "reply", "It answers a message that the recipient wrote to its sender")
        ruling = self._by_sender(case, author, history)
        if ruling.verdict or not any(time.time() - letter.time < STRANGER_SECONDS for letter in answered):
            return ruling
        return _strangers_reply(case)

    def tempering(self, rule: Rule, case: Case) -> Ruling:
        """Whoever writes to a junked sender wants the answer."""
        ruling = rule(case)
        if (since := ruling.unless_written_since) is not None and self._correspondents:
            letters = self._correspondents.written(case.proof.author, case.recipient)
            if any(letter.time > since for letter in letters):
                return Ruling(None, f"{ruling.note} That does not count: the recipient writes to its sender.")
        return ruling

    def _by_sender(self, case: Case, author: str, history: History) -> Ruling:
        written = self._correspondents.written
        if any(letter.time >= history.spam_since for letter in written(author, case.recipient)):
            return _spared(case, "correspondent", "The recipient has written to its sender", needs_proof=True)
        if history.standing == Standing.GOOD:
            fact = f"Its sender's mail was taught as ham, last in lesson {history.lesson}"
            return _spared(case, "sender", fact, needs_proof=True)
        # One address may send both offers and receipts, so a bad name only settles what was in doubt.
        is_tipped = history.standing == Standing.BAD and case.by_model.label == "unsure"
        if is_tipped and not any(written(author, "")) and case.proof():
            verdict = replace(case.by_model, label="spam", score=case.scale.threshold, reason="sender")
            fact = f"all mail taught from its sender was spam, last in lesson {history.lesson}"
            return Ruling(verdict, f"The model is unsure of it, and {fact}.")
        return SILENT


def _spared(case: Case, reason: Reason, fact: str, needs_proof: bool = False) -> Ruling:
    if case.by_model.score >= case.scale.threshold + OVERWHELMING_POINTS:
        return Ruling(None, f"{fact}, but its content is overwhelming, as from a stolen account.")
    if needs_proof and not case.proof():
        return Ruling(None, f"{fact}. That does not count, because {case.proof.doubt}.")
    return Ruling(case.overruled("ham", reason), f"{fact}.")


def _strangers_reply(case: Case) -> Ruling:
    fact = "It answers a message of the recipient's, which was not addressed to its sender"
    if case.by_model.score >= case.scale.threshold + STRANGER_POINTS:
        return Ruling(None, f"{fact}. That is too little against its content.")
    if case.by_model.label == "unsure":
        return Ruling(None, f"{fact}.")
    verdict = replace(case.by_model, label="unsure", score=case.scale.unsure, reason="reply")
    return Ruling(verdict, f"{fact}, so it is at most unsure.")
