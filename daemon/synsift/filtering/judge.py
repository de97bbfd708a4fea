"""The one way from a message and its envelope to a verdict: the rules, in the order of `_rules`.

Nothing in a message and nothing wrong in the home makes it raise: the verdict is then `unscanned`.
It only reads the home's `models` folder, writes nothing, needs no daemon, and makes no look-up unasked.
"""

import errno
import logging
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from synsift.common.errors import OutdatedModel
from synsift.common.files import stamp
from synsift.filtering import rules
from synsift.filtering.acquaintance import Acquaintance
from synsift.filtering.lists import SenderLists
from synsift.filtering.personal import People
from synsift.filtering.rules import Case, Rule
from synsift.mail import Message, parse
from synsift.mail.addresses import mailbox_of
from synsift.mail.envelope import Envelope, recorded_envelope
from synsift.mail.proof import Keys, Proof
from synsift.mail.verdict import Reason, Verdict, label_for
from synsift.scoring import Account, Model
from synsift.settings import Home, Settings
from synsift.store import corrections
from synsift.store.corrections import Corrections
from synsift.store.list_entries import PublishedLists
from synsift.store.versions import Versions

if TYPE_CHECKING:
    from synsift.filtering.key_lookup import KeyLookup

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)

log = logging.getLogger(__name__)


class Judgement(NamedTuple):
    verdict: Verdict
    message: Message


class Explanation(NamedTuple):
    verdict: Verdict
    message: Message
    account: Account | None
    """None if no model scored it."""
    note: str
    """Why the verdict is not simply the model's, if it is not."""


class Judge:
    """`settings` may be replaced at any time. `problem` says why the active model cannot be used.

    If `must_wait`, that will pass, and mail that is on its way must wait until it has.
    That is so while the model `is_outdated`, which is no fault, and while files or memory are short.
    `keys_for` is given a message and the names of the DKIM keys on which its verdict depends. With
    `looks_up` it waits for the DNS.
    """

    def __init__(self, home: Home, settings: Settings, looks_up: bool = False) -> None:
        self.settings = settings
        self.keys_for: Callable[[bytes, Sequence[str]], Keys] | None = None
        if looks_up:
            self.keys_for = lambda _, names: self.key_lookup.fetch_now(names)
        self.model: Model | None = None
        self.model_name = ""
        self.problem = ""
        self.must_wait = self.is_outdated = False
        self.corrections = Corrections()
        self._versions = Versions(home.models)
        self._table = home.models / corrections.FILE_NAME
        self._model_stamp: tuple[int, ...] | None = None
        self._table_stamp: tuple[int, ...] | None = None
        self._people = People(home.models)
        self._published_lists = PublishedLists(home.models)
        self._lists = SenderLists(settings.lists, self._published_lists)
        self._acquaintance = Acquaintance(home.models)
        self.refresh()

    @cached_property
    def key_lookup(self) -> "KeyLookup":
        from synsift.filtering.key_lookup import KeyLookup

        return KeyLookup(self.settings.lists)

    def refresh(self) -> None:
        """Pick up a new model or new lessons. A few `stat` calls if there are none."""
        for published in (self._people, self._published_lists, self._acquaintance):
            published.refresh()
        if (now := stamp(self._versions.active_link)) != self._model_stamp:
            self._model_stamp = now
            self._load_model(present=now is not None)
        if (now := stamp(self._table)) != self._table_stamp:
            self._table_stamp = now
            try:
                self.corrections = Corrections.decode(self._table.read_bytes()) if now else Corrections()
            except (OSError, ValueError) as error:
                if not self.is_outdated:  # else it is converted with the model
                    log.error(
                        "%s cannot be used: %s. The next `learn` or `train` mends it.", self._table, error
                    )

    def judge(
        self, raws: Sequence[bytes], arriving: bool = False, envelopes: Sequence[Envelope] | None = None
    ) -> list[Judgement]:
        """`arriving` says that the mail has not been through us yet, so any mark of ours is forged.

        Without `envelopes`, each message's is what its delivery noted in it.
        """
        in_order = self._rules()
        return [
            Judgement(self._decide(case, in_order)[0], case.message)
            for case in self._cases(raws, arriving, envelopes)
        ]

    def explain(self, raw: bytes, arriving: bool = False, envelope: Envelope | None = None) -> Explanation:
        (case,) = self._cases([raw], arriving, None if envelope is None else [envelope])
        verdict, notes = self._decide(case, self._rules())
        if self.problem:
            notes = [note for note in notes if note != rules.NOTES["error"]] + [self.problem]
        is_scored = "error" not in (verdict.reason, case.by_model.reason)
        model = self.model if is_scored else None
        account = Account(model.start, model.explain(case.message)) if model else None
        return Explanation(verdict, case.message, account, " ".join(filter(None, notes)))

    def unscanned(self, reason: Reason) -> Verdict:
        return Verdict("unscanned", 0.0, self.settings.verdict.threshold, reason, self.model_name)

    def _rules(self) -> list[Rule]:
        tempering = self._acquaintance.tempering
        return [
            rules.gtube,
            *self._list_rule(),
            partial(tempering, partial(rules.personal, self._people, self.settings.lists.own_aliases)),
            rules.once(partial(rules.corrected, self.corrections)),
            partial(tempering, rules.once(partial(rules.agreed, self._people))),
            self._acquaintance,
            rules.once(partial(rules.reported, self._people)),
            rules.scored,
        ]

    def _list_rule(self) -> list[Rule]:
        settings = self.settings.lists
        if not (settings.allow or settings.block or self._published_lists):
            return []
        if self._lists.settings is not settings:
            self._lists = SenderLists(settings, self._published_lists)
        return [partial(rules.listed, self._lists)]

    def _cases(
        self, raws: Sequence[bytes], arriving: bool, envelopes: Sequence[Envelope] | None
    ) -> list[Case]:
        messages = [parse(raw, arriving) for raw in raws]
        lists = self.settings.lists
        known = map(recorded_envelope, raws) if envelopes is None else envelopes
        return [
            Case(
                raw,
                message,
                envelope,
                arriving,
                verdict,
                self.settings.verdict,
                Proof(raw, arriving, message.verified, lists.authserv_ids, lists.trusted_hops),
            )
            for raw, message, envelope, verdict in zip(
                raws, messages, known, self._by_model(messages), strict=True
            )
        ]

    def _decide(self, case: Case, in_order: list[Rule]) -> tuple[Verdict, list[str]]:
        """A signature is checked only if the message would get another label with it than without."""
        answer, proof = self._mildest(case, in_order), case.proof
        if not (proof.was_wanted and self.keys_for and proof.signatures):
            return answer
        proof.is_signed = True
        if self._mildest(case, in_order)[0].label == answer[0].label:
            return answer
        proof.check(self.keys_for(case.raw, [signature.key_name for signature in proof.signatures]))
        return self._mildest(case, in_order)

    def _mildest(self, case: Case, in_order: list[Rule]) -> tuple[Verdict, list[str]]:
        """The mildest of the recipients' verdicts, and the notes of the rules that were asked for it."""
        answers = []
        for recipient in dict.fromkeys(map(mailbox_of, case.envelope.recipients or [""])):
            case.recipient = recipient
            answers.append(self._ask(case, in_order))
        return min(answers, key=lambda answer: rules.harshness(answer[0]))

    def _ask(self, case: Case, in_order: list[Rule]) -> tuple[Verdict, list[str]]:
        notes, last_resort = [], case.by_model
        for rule in in_order:
            try:
                ruling = rule(case)
            except Exception:
                # The rules below must not junk what this one might have saved.
                log.exception("A message could not be scored")
                ruling = rules.Ruling(self.unscanned("error"), rules.NOTES["error"])
            notes.append(ruling.note)
            if ruling.verdict and ruling.gives_way:
                last_resort = ruling.verdict
            elif ruling.verdict:
                return last_resort if rule is rules.scored else ruling.verdict, notes
        raise AssertionError("the last rule always decides")

    def _load_model(self, present: bool) -> None:
        model, name, problem = None, "", ""
        self.must_wait = self.is_outdated = False
        if present:
            path = self._versions.active_link.resolve()
            try:
                model, name = Model.load(path), path.stem
            except OutdatedModel as error:
                self.must_wait = self.is_outdated = True
                problem = f"{error} Mail waits until `synsift serve`, `filter` or `train` has rebuilt it."
                log.info("%s", problem)
            except Exception as error:
                if _is_shortage(error):
                    self.must_wait, self._model_stamp = True, None  # so that the next refresh tries again
                fate = "waits" if self.must_wait else "passes unscanned"
                problem = f"The model cannot be used, so mail {fate}. {error}"
                if problem != self.problem:
                    log.error("%s", problem)
        self.model, self.model_name, self.problem = model, name, problem

    def _by_model(self, messages: list[Message]) -> list[Verdict]:
        if not (self.model and messages):
            return [self.unscanned("error" if self.problem else "untrained")] * len(messages)
        threshold, unsure = self.settings.verdict.threshold, self.settings.verdict.unsure
        try:
            return [
                Verdict(label_for(points, threshold, unsure), points, threshold, "model", self.model_name)
                for points in self.model.points(messages).tolist()
            ]
        except Exception:
            if len(messages) > 1:
                return [self._by_model([message])[0] for message in messages]
            log.exception("A message could not be scored")
            return [self.unscanned("error")]


def _is_shortage(error: Exception) -> bool:
    return isinstance(error, MemoryError) or getattr(error.__cause__, "errno", None) in _SHORTAGES
