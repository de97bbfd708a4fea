"""The models that are kept: activating one, rolling back, rebuilding."""

from functools import partial

from synsift.admin import models
from synsift.admin.interface import request
from synsift.admin.models import Models, Version
from synsift.gui import wording
from synsift.gui.pages.page import Pane
from synsift.gui.pages.rebuilding import rebuild, switch
from synsift.gui.session import Session
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import card, row
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table
from synsift.mail.verdict import SPAM_POINTS

_TONES = {"active": "ham", "pinned": "unsure", "refused": "spam"}


class VersionList(Pane):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.models = Models([], None, False)
        self._last_rebuild: object = None
        columns: list[Column[Version]] = [
            Column(">#", lambda v: str(v.number), 2.8, lambda v: v.number),
            Column("State", self._state, 5, pill=lambda v: _TONES[self._state(v)]),
            Column("Built", lambda v: wording.moment(v.created), 7, lambda v: v.created, muted=True),
            Column("Pipeline", _pipeline),
            Column(">Ham", lambda v: f"{v.ham:,}", 4.2, lambda v: v.ham, optional=1),
            Column(">Spam", lambda v: f"{v.spam:,}", 4.2, lambda v: v.spam, optional=1),
            Column(
                ">Features", lambda v: f"{v.features_after:,}", 5.2, lambda v: v.features_after, optional=2
            ),
            _figure(">Ham flagged", "ham_flagged", ".2%"),
            _figure(">Spam missed", "spam_missed", ".2%"),
            _figure(">1−ROCA%", "roc_error", ".4f"),
        ]
        self.table, self.note = Table("Model versions", columns), label(kind="muted", wrap=True)
        self.activate = button("Activate", self._activate, tip="Use the chosen version")
        self.roll_back = button(
            "Roll back", self._roll_back, tip="Hold that version until you end the rollback"
        )
        self.release = button("End the rollback", partial(switch, session, "release"))
        self.rebuild = button("Rebuild now", partial(rebuild, session))
        self.list = OrEmpty(
            self.table, "model", button("Teach it", lambda: session.go_to("teach"), "primary")
        )
        top = row((self.note, 1), self.release, self.activate, self.roll_back, self.rebuild)
        self.setLayout(row(card(top, (self.list, 1))))
        self.table.picked.connect(self._offer)
        self.follow(session.model_changed)
        session.looked.connect(self._notice_rebuild)
        self._offer()

    def refresh(self) -> None:
        self.session.call(request(models.list_models), self._show, topic=self)

    def _notice_rebuild(self) -> None:
        """A refused version changes no model, but joins the list."""
        last = self.session.status and self.session.status.last_rebuild
        if self.isVisible() and last != self._last_rebuild:
            self._last_rebuild = last
            self.refresh()

    def _state(self, version: Version) -> str:
        if version.number == self.models.active:
            return "pinned" if self.models.pinned else "active"
        return "refused" if version.refusal else ""

    def _show(self, found: Models) -> None:
        before = self.table.current()
        self.models = found
        self.table.show_rows(found.versions)
        self.table.pick_first(lambda version: version.number == (before.number if before else found.active))
        self.list.fill_if(
            found.versions, "No model yet", "The first is built once there is enough ham and spam."
        )
        self._offer()

    def _offer(self) -> None:
        chosen, (versions, active, pinned) = self.table.current(), self.models
        self.activate.setEnabled(bool(chosen and chosen.number > (active or 0)))
        older = self._rollback_target()
        self.roll_back.setEnabled(older is not None)
        self.roll_back.setText(f"Roll back to {older}" if older else "Roll back")
        self.release.setVisible(pinned)
        note = f"Errors are cross-validated, at {SPAM_POINTS:g} points." if versions else ""
        if pinned:
            note = f"Model {active} is pinned: retraining waits until you end the rollback."
        self.note.setText(chosen.refusal if chosen and chosen.refusal else note)

    def _rollback_target(self) -> int | None:
        """The chosen version or, if that is the active one, the one before."""
        chosen, active = self.table.current(), self.models.active or 0
        if chosen and chosen.number != active:
            return int(chosen.number) if chosen.number < active else None
        return next((v.number for v in self.models.versions if v.number < active and not v.refusal), None)

    def _roll_back(self) -> None:
        switch(self.session, "rollback", self._rollback_target())

    def _activate(self) -> None:
        switch(self.session, "activate", self.table.current().number)


def _figure(title: str, name: str, form: str) -> Column[Version]:
    return Column(title, lambda v: format(v.figures[name], form), 6.4, lambda v: v.figures[name])


def _pipeline(version: Version) -> str:
    values = version.pipeline
    grouping = f", MD {values['esdrs.md']}, RS {values['esdrs.rs']:.0%}" * (
        values["reduction.method"] == "esdrs"
    )
    return f"{values['preset']}: {values['classifier.kind']}{grouping}"
