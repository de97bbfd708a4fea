"""Teaching and checking by drag and drop, what became of each message, and the watched folders."""

from functools import cached_property, partial
from pathlib import PurePath

from PySide6.QtWidgets import QWidget

from synsift.admin import reading
from synsift.admin.drops import Drop, Dropped
from synsift.admin.interface import request
from synsift.admin.stored import Label, verdicts_now
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.commands import without_commands
from synsift.gui.deeds import Deed
from synsift.gui.pages.page import Page
from synsift.gui.pages.teach.drops import OUTCOMES, describe_drop, ham_and_spam_targets, take_drop
from synsift.gui.pages.teach.folders import Folders
from synsift.gui.session import DROPPING, Session
from synsift.gui.theme import GAP
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.dropping import DropTarget
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import card, column, panel, row, tabs
from synsift.gui.widgets.sheets import MessageSheet
from synsift.gui.widgets.signs import Meter, OrEmpty
from synsift.gui.widgets.tables import Column, Table
from synsift.mail.verdict import Verdict


def _subject(item: Dropped) -> str:
    if not item.problem:
        return wording.subject_text(item.subject)
    fate = "Cannot be read" if item.outcome == "unreadable" else "Left out"
    return f"{fate}: {without_commands(item.problem)}."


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
        optional=1,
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
        self._deed: Deed | None = None
        """That of the drop that is shown, if that changed anything."""
        self._model_at_drop: int | None = None
        self.folders = Folders(session)
        self.parts = tabs("Teaching", {"Last drop": self._report_card(), "Watched folders": self.folders})
        targets = row(*((target, 4 if name else 3) for name, target in self.targets.items()), gap=GAP)
        purpose = "Drop .eml files, mboxes, Maildirs, folders, or messages straight from Thunderbird."
        self.arrange("Teach", purpose, (targets, 2), (self.parts, 4))
        self.setFocusProxy(self.targets[None])  # so that a stray paste teaches nothing
        session.looked.connect(self._show_retraining)
        session.model_changed.connect(self._rescore)
        session.reversed.connect(self._reversed)

    @cached_property
    def sheet(self) -> MessageSheet:
        return MessageSheet(self, self.session)

    def go_to(self, place: str) -> None:
        self.parts.setCurrentIndex(int(place == "folders"))

    def unfinished(self) -> str:
        return "Dropped mail is still being read." if DROPPING in self.session.backend.queues else ""

    def _report_card(self) -> QWidget:
        self.summary, self.retraining = label(kind="strong", wrap=True), label(kind="muted", wrap=True)
        self.meter, self.rebuilding = Meter(partial(self.session.backend.cancel, DROPPING)), Meter()
        self.table = Table("What became of each message", TAUGHT)
        self.table.activated.connect(self._open)
        self.read = button("Show evidence", self._open, tip="Enter")
        self.undo = button("Undo", lambda: self.session.turn(True, self._deed))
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
        def show(drop: Drop) -> None:
            self._deed = deed if deed and deed.reversal else None
            self._show(label, drop)

        self.go_to("drop")
        if not self.unfinished():
            self.meter.report("Reading")
        deed = take_drop(self.session, label, what, show, self._failed, self.meter.report)

    def _ended(self) -> None:
        self.meter.setVisible(bool(self.unfinished()))

    def _failed(self, failure: CallError) -> None:
        self._ended()
        self.report.explain("That drop was not finished", failure.text, ("warning", "unsure"))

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
        self._show_retraining()

    def _offer_actions(self) -> None:
        self.read.setEnabled(bool((item := self.table.current()) and not item.problem))
        self.undo.setVisible(self._deed is not None)

    def _show_retraining(self) -> None:
        status, is_taught = self.session.status, self._deed is not None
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
            text = "Corrections hold at once, and retraining follows."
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

        if identities := [item.identity for item in drop.listed if item.after]:
            session.call(request(verdicts_now, identities), scored, topic=self)

    def _reversed(self, deed: Deed) -> None:
        if deed is self._deed and deed in self.session.deeds.done:
            self.report.fill()
        elif deed is self._deed:
            self.report.explain("Undone", "Ctrl+Shift+Z teaches it again.")

    def _open(self) -> None:
        if (item := self.table.current()) and item.outcome == "checked":
            self.sheet.read(request(reading.read_checked, item.identity))
        elif item and not item.problem:
            self.sheet.read(request(reading.read_stored, item.identity))
