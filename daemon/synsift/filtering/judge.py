"""The one way from a message's bytes to a verdict: GTUBE, the lists, corrections, then the model.

Nothing in a message and nothing wrong in the home makes it raise: the verdict is then `unscanned`.
It reads only the home's `models` folder, and needs no daemon.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from synsift.mail import Message, parse
from synsift.mail.headers import GTUBE, GTUBE_POINTS
from synsift.mail.verdict import Verdict
from synsift.scoring import Evidence, Model
from synsift.settings import Home, Settings
from synsift.store import corrections
from synsift.store.corrections import Corrections
from synsift.store.versions import Versions

if TYPE_CHECKING:
    from synsift.filtering.lists import Listing, SenderLists

# How far a correction or a list puts a message above the threshold, or below the unsure band.
POINTS_OVER = 5.0
POINTS_UNDER = 3.0

NOTES = {
    "gtube": "It holds the GTUBE test string, which is always spam.",
    "untrained": "There is no model yet, so mail passes unscanned. `synsift status` says what is missing.",
    "error": "It could not be scored. `synsift status` says whether the model is usable.",
    "correction": "It is a copy or near copy of a message taught as {label}, which overrules the model.",
}

log = logging.getLogger(__name__)


class Judgement(NamedTuple):
    verdict: Verdict
    message: Message


class Explanation(NamedTuple):
    verdict: Verdict
    message: Message
    evidence: list[Evidence]
    note: str
    """Why the verdict is not simply the model's, if it is not."""


class Judge:
    """`settings` may be replaced at any time. `problem` says why the active model cannot be used."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self.settings = settings
        self.model: Model | None = None
        self.model_name = ""
        self.problem = ""
        self.corrections = Corrections()
        self._versions = Versions(home.models)
        self._table = home.models / corrections.FILE_NAME
        self._model_stamp: tuple[int, ...] | None = None
        self._table_stamp: tuple[int, ...] | None = None
        self._lists: SenderLists | None = None
        self.refresh()

    def refresh(self) -> None:
        """Pick up a new model or new corrections. Two `stat` calls if there are none."""
        if (stamp := _stamp(self._versions.active_link)) != self._model_stamp:
            self._model_stamp = stamp
            self._load_model(present=stamp is not None)
        if (stamp := _stamp(self._table)) != self._table_stamp:
            self._table_stamp = stamp
            try:
                self.corrections = Corrections.load(self._table) if stamp else Corrections()
            except (OSError, ValueError) as error:
                log.error("%s cannot be used: %s. The next `learn` or `train` mends it.", self._table, error)

    def judge(self, raws: Sequence[bytes], arriving: bool = False) -> list[Judgement]:
        """`arriving` says that the mail has not been through us yet, so any mark of ours is forged."""
        messages = [parse(raw, arriving) for raw in raws]
        verdicts = self._verdicts(messages)
        if self._has_lists:
            verdicts = [self._listed(v, raw, arriving) for v, raw in zip(verdicts, raws, strict=True)]
        return list(map(Judgement, verdicts, messages))

    def explain(self, raw: bytes, arriving: bool = False) -> Explanation:
        verdict, message = self.judge([raw], arriving)[0]
        evidence = self.model.explain(message) if self.model and verdict.reason != "error" else []
        note = self.problem or NOTES.get(verdict.reason, "").format(label=verdict.label)
        if self._has_lists and verdict.reason != "gtube":
            note = f"{self._listing(raw, arriving).note} {note}".strip()
        return Explanation(verdict, message, evidence, note)

    @property
    def _has_lists(self) -> bool:
        return bool(self.settings.lists.allow or self.settings.lists.block)

    def _listing(self, raw: bytes, arriving: bool) -> "Listing":
        if self._lists is None or self._lists.settings is not self.settings.lists:
            from synsift.filtering.lists import SenderLists

            self._lists = SenderLists(self.settings.lists)
        return self._lists.look_up(raw, arriving)

    def _listed(self, verdict: Verdict, raw: bytes, arriving: bool) -> Verdict:
        if verdict.reason == "gtube" or not (reason := self._listing(raw, arriving).reason):
            return verdict
        return self._overruled("spam" if reason == "blocked" else "ham", reason)

    def _overruled(self, label: Literal["ham", "spam"], reason: str) -> Verdict:
        threshold, unsure = self.settings.verdict.threshold, self.settings.verdict.unsure
        points = threshold + POINTS_OVER if label == "spam" else unsure - POINTS_UNDER
        return Verdict(label, points, threshold, reason, self.model_name)

    def _load_model(self, present: bool) -> None:
        model, name, self.problem = None, "", ""
        if present:
            path = self._versions.active_link.resolve()
            try:
                model, name = Model.load(path), path.stem
            except Exception as error:
                self.problem = f"The model cannot be used, so mail passes unscanned. {error}"
                log.error("%s", self.problem)
                self._versions.report_unusable()
        self.model, self.model_name = model, name

    def _verdicts(self, messages: list[Message]) -> list[Verdict]:
        model = self.model
        try:
            points = model.points(messages).tolist() if model and messages else [None] * len(messages)
            return list(map(self._verdict, messages, points))
        except Exception:
            if len(messages) > 1:
                return [self._verdicts([message])[0] for message in messages]
            log.exception("A message could not be scored")
            return [Verdict("unscanned", 0.0, self.settings.verdict.threshold, "error", self.model_name)]

    def _verdict(self, message: Message, points: float | None) -> Verdict:
        threshold, unsure = self.settings.verdict.threshold, self.settings.verdict.unsure
        if GTUBE in message.text:
            return Verdict("spam", GTUBE_POINTS, threshold, "gtube", self.model_name)
        if points is None:
            if not self.problem:
                return Verdict("unscanned", 0.0, threshold, "untrained")
            verdict = Verdict("unscanned", 0.0, threshold, "error")
        else:
            verdict = Verdict(
                label_for(points, threshold, unsure), points, threshold, "model", self.model_name
            )
        match = self.corrections.overruling(message, verdict.label)
        return self._overruled(match.label, "correction") if match else verdict


def label_for(points: float, threshold: float, unsure: float) -> Literal["ham", "unsure", "spam"]:
    return "spam" if points >= threshold else "unsure" if points >= unsure else "ham"


def _stamp(path: Path) -> tuple[int, ...] | None:
    """What changes when the file does. A file that is there but cannot be reached has an empty one."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return () if path.is_symlink() else None
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns
