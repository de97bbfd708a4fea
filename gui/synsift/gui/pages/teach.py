"""Teaching and checking by drag and drop, what became of each message, and the watched folders."""

from functools import cached_property, partial
from pathlib import PurePath

from PySide6.QtWidgets import QWidget

from synsift.admin import drops, reading
from synsift.admin.drops import Drop, Dropped
from synsift.admin.stored import verdicts_now
from synsift.gui import wording
from synsift.gui.helpers import CallError
from synsift.gui.pages.folders import Folders
from synsift.gui.pages.page import Page
from synsift.gui.session import Session
from synsift.gui.theme import GAP
from synsift.gui.widgets.basic import Meter, OrEmpty, button, card, column, label, panel, row, tabs
from synsift.gui.widgets.dropping import DropTarget
from synsift.gui.widgets.message import MessageSheet
from synsift.gui.widgets.tables import Column, Table
from synsift.mail.verdict import Verdict
from synsift.store.messages import Label

OUTCOMES = {"added": "accent", "known": "muted", "relabelled": "unsure", "unreadable": "spam"}


def _subject(item: Dropped) -> str:
    if not item.problem:
        return wording.subject_text(item.subject)
    return f"{'Cannot be read' if item.outcome == 'unreadable' else 'Left out'}: {item.problem}."


def ham_and_spam_targets() -> dict[Label, DropTarget]:
    return {
        "ham": DropTarget("Ham", "Drop mail that you want", "ham", "ham"),
        "spam": DropTarget("Spam", "Drop mail that you do not want", "spam", "spam"),
    }


def describe_drop(label: Label | None, drop: Drop) -> str:
    if label:
        counts = ", ".join(f"{drop.counts[outcome]:,} {outcome}" for outcome in OUTCOMES)
        said = f"Taught as {label}: {counts}."
        if left_out := drop.counts["left out"]:
            said += f" {left_out:,} left out."
    else:
        counts = ", ".join(f"{count:,} {name}" for name, count in sorted(drop.counts.items()))
        said = f"Checked, not taught: {counts}."
    if not drop.counts:
        said = "There was no mail in that."
    if drop.pushed_out:
        said += f" The store is full, so {drop.pushed_out:,} older ones made way."
    return "Stopped early. " * drop.cancelled + said


def _verdict_column(title: str, field: str) -> Column[Dropped]:
    def of(item: Dropped) -> Verdict | None:
        verdict: Verdict | None = getattr(item, field)
        return verdict

    return Column(
        title,
        lambda item: wording.verdict_text(of(item)),
        7,
        lambda item: verdict.score if (verdict := of(item)) else 0,
        pill=lambda item: verdict.label if (verdict := of(item)) else "muted",
    )


_RESULT: Column[Dropped] = Column(
    "Result", lambda d: d.outcome, 6.6, pill=lambda d: OUTCOMES.get(d.outcome, "muted")
)
_ABOUT: list[Column[Dropped]] = [
    Column(
        "From",
        lambda d: PurePath(d.source).name if d.problem else wording.sender_text(d.sender),
        13,
        muted=True,
    ),
    Column("Subject", _subject),
]
TAUGHT = [_RESULT, *_ABOUT, _verdict_column("Before", "before"), _verdict_column("After", "after")]
CHECKED = [_verdict_column("Verdict", "before"), *_ABOUT]


class TeachPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.targets: dict[Label | None, DropTarget] = {}
        self.targets.update(ham_and_spam_targets().items())
        self.targets[None] = DropTarget("Check only", "Nothing is learned", "search", "accent")
        for name, target in self.targets.items():
            target.received.connect(partial(self._received, name))
            target.refused.connect(self._refused)
        self.drop = Drop()
        self._pending = 0
        self._model_at_drop: int | None = None
        self.folders = Folders(session)
        self.parts = tabs("Teaching", {"Last drop": self._report_card(), "Watched folders": self.folders})
        targets = row(*((target, 4 if name else 3) for name, target in self.targets.items()), gap=GAP)
        purpose = "Drop .eml files, mboxes, Maildirs, folders, or messages straight from Thunderbird."
        self.arrange("Teach", purpose, (targets, 2), (self.parts, 4))
        self.setFocusProxy(self.targets[None])  # so that a stray paste teaches nothing
        session.looked.connect(self._show_retraining)
        session.model_changed.connect(self._rescore)

    @cached_property
    def sheet(self) -> MessageSheet:
        return MessageSheet(self, self.session)

    def go_to(self, place: str) -> None:
        self.parts.setCurrentIndex(int(place == "folders"))

    def unfinished(self) -> str:
        return "Dropped mail is still being read." if self._pending else ""

    def _report_card(self) -> QWidget:
        self.summary, self.retraining = label(kind="strong", wrap=True), label(kind="muted", wrap=True)
        self.meter, self.rebuilding = Meter(self.session.teacher.cancel), Meter()
        self.table = Table("What became of each message", TAUGHT)
        self.table.activated.connect(self._open)
        self.read = button("Show evidence", self._open, tip="Enter")
        self.undo = button("Undo", lambda: self._undo(self.drop))
        self.table.picked.connect(self._offer_actions)
        words = column(self.summary, self.retraining, self.rebuilding, gap=2)
        self.report = OrEmpty(
            panel(column(row((words, 1), self.read, self.undo), (self.table, 1), gap=6)), "teach"
        )
        self.report.explain(
            "Nothing dropped yet", "Each message will be listed here, with its score before and after."
        )
        return card(self.meter, (self.report, 1))

    def _received(self, label: Label | None, what: list[str] | bytes) -> None:
        session = self.session
        self._pending += 1
        self.go_to("drop")
        if self._pending == 1:
            self.meter.report("Reading")
        session.writer.call(
            partial(drops.keep, what, session.drops_folder), partial(self._take, label), self._failed
        )

    def _take(self, label: Label | None, paths: list[str]) -> None:
        session = self.session
        work = partial(drops.check_drop, session.home, session.settings, paths)
        if label:
            work = partial(drops.teach_drop, session.home, session.settings, label, paths)
        session.teacher.call(work, partial(self._show, label), self._failed, self.meter.report)

    def _ended(self) -> None:
        self._pending -= 1
        self.meter.setVisible(self._pending > 0)

    def _failed(self, failure: CallError) -> None:
        self._ended()
        self.report.explain("That drop was not finished", failure.text, ("warning", "unsure"))
        self.session.note_teaching()

    def _refused(self, reason: str) -> None:
        self.go_to("drop")
        self.report.explain("That cannot be used", reason, ("warning", "unsure"))

    def _show(self, label: Label | None, drop: Drop) -> None:
        self._ended()
        status = self.session.status
        self.drop, self._model_at_drop = drop, status.model.number if status and status.model else None
        more = f" The first {len(drop.listed):,} are listed." * (len(drop.listed) < drop.counts.total())
        self.summary.setText(describe_drop(label, drop) + more)
        self.table.show_rows(drop.listed, TAUGHT if label else CHECKED)
        self.table.pick(0)
        self.report.fill()
        self.retraining.setText("")
        self._offer_actions()
        if drop.receipt:
            self.session.say(describe_drop(label, drop), partial(self._undo, drop))
            self.session.note_teaching()
        self._show_retraining()

    def _offer_actions(self) -> None:
        self.read.setEnabled(bool((item := self.table.current()) and not item.problem))
        self.undo.setVisible(bool(self.drop.receipt))

    def _show_retraining(self) -> None:
        status, is_taught = self.session.status, bool(self.drop.receipt)
        step = status.rebuilding if status and is_taught else None
        self.retraining.setVisible(is_taught and step is None)
        if step:
            self.rebuilding.report(f"Retraining. {step.name}", step.done, step.total)
        else:
            self.rebuilding.hide()
        if status is None or not is_taught:
            return
        last = status.last_rebuild
        if status.missing:
            text = f"A model needs {status.missing}."
        elif status.held:
            text = "A rollback is in force, so the model is not retrained. Corrections hold all the same."
        elif status.rebuild_due and not self.session.settings.retrain.enabled:
            text = "Automatic retraining is off. Rebuild on the Overview when you are ready."
        elif status.rebuild_due:
            text = "Retraining starts in a moment."
        elif last and last.outcome in ("refused", "failed"):
            text = f"The model stays as it was. {last.reason}"
        elif status.model and status.model.number != self._model_at_drop:
            text = f"Retrained: model {status.model.number} is active, and the scores after are its own."
        else:
            text = "The labels hold from now on."
        self.retraining.setText(text)

    def _rescore(self) -> None:
        drop, session = self.drop, self.session

        def scored(verdicts: dict[bytes, Verdict]) -> None:
            for item in drop.listed:
                item.after = verdicts.get(item.identity, item.after)
            self.table.viewport().update()

        if identities := [item.identity for item in drop.listed if item.identity]:
            session.errands.call(
                partial(verdicts_now, session.home, session.settings, identities), scored, topic=self
            )

    def _undo(self, drop: Drop) -> None:
        session = self.session

        def undone(count: int) -> None:
            said = f"Took back {wording.counted(count, 'label')}."
            if drop is self.drop:
                self.drop = Drop()
                self.report.explain("Undone", said)
            session.say(said)
            session.note_teaching()

        if receipt := drop.receipt:
            drop.receipt = b""
            session.teacher.call(partial(drops.undo_drop, session.home, session.settings, receipt), undone)

    def _open(self) -> None:
        item, session = self.table.current(), self.session
        if item is None or item.problem:
            return
        if item.identity:
            self.sheet.read(partial(reading.read_stored, session.home, session.settings, item.identity))
        else:
            self.sheet.read(
                partial(reading.read_file, session.home, session.settings, item.file, item.source)
            )
