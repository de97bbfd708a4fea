"""Lessons by teacher: reviewing them, taking them back, and ignoring a teacher."""

from dataclasses import replace
from functools import cached_property, partial

from PySide6.QtWidgets import QCheckBox, QMenu, QMessageBox

from synsift.admin import lessons, reading
from synsift.admin.interface import request
from synsift.admin.lessons import Listed, Selection, Teacher
from synsift.common.wording import counted
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.theme import em
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.labels import Line, label
from synsift.gui.widgets.layouts import STRETCH, card, row
from synsift.gui.widgets.periods import Period
from synsift.gui.widgets.sheets import MessageSheet
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table

MOST_LISTED = 300
REACHES = {
    "site": ("everyone", "muted", "It teaches the whole site."),
    "agreed": ("agreed", "accent", "Several users agree, or you confirmed it, so it decides for everyone."),
    "own": ("own mail", "muted", "It decides for its teacher, and helps the model a little."),
    "held": (
        "waiting",
        "unsure",
        "It contradicts a sure verdict, and counts for nobody else until confirmed.",
    ),
    "overruled": ("overruled", "muted", "You gave the other label, so it counts for its teacher alone."),
    "ignored": ("ignored", "muted", "Its teacher is ignored, so it counts for nobody else."),
}
COLUMNS: list[Column[Listed]] = [
    Column("Time", lambda one: wording.moment(one.time), 7, lambda one: one.number, muted=True),
    Column("Teacher", lambda one: one.teacher or "administrator", 11),
    Column("Label", lambda one: one.label, 4.2, pill=lambda one: one.label),
    Column(
        ">Scored",
        lambda one: "" if one.said is None else wording.points(one.said),
        4,
        lambda one: one.said or 0,
        muted=True,
        optional=1,
    ),
    Column("Counts for", lambda one: REACHES[one.reach][0], 6, pill=lambda one: REACHES[one.reach][1]),
    Column("From", lambda one: wording.sender_text(one.sender), 12, muted=True, optional=2),
    Column("Subject", lambda one: wording.subject_text(one.subject)),
    Column("Through", lambda one: one.channel, 4.6, muted=True, optional=3),
]


class Lessons(Pane):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._identity: bytes | None = None
        self._teachers: dict[str, Teacher] = {}
        self._listed = Selection()
        self.teacher, self.period = Choice("Teacher"), Period()
        self.teacher.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.teacher.setMaximumWidth(em(30))
        self.waiting = QCheckBox("Waiting for review")
        self.widen = button("Show all messages", self._widen, "quiet")
        self.ignore = button("", self._ignore, tip="An ignored user's lessons count for that user alone")
        self.table = Table("Lessons", COLUMNS, several=True)
        self.found, self.count, self.meaning = (
            OrEmpty(self.table, "people"),
            label(kind="small"),
            Line("small"),
        )
        self.confirm = button("Confirm", partial(self._act, True), tip="Make them count for everyone")
        self.take_back = button("Take back", partial(self._act, False), tip="As if they had not been given")
        self.all = button("All of them", self._offer_all, tip="Also those that are too old to be listed")
        top = row((self.teacher, 9), self.period, self.waiting, self.widen, STRETCH, self.ignore)
        bottom = row((self.count, 1), self.confirm, self.take_back, self.all)
        self.setLayout(row(card(top, (self.found, 1), self.meaning, bottom, margin=10)))
        self.table.picked.connect(self._offer)
        self.table.activated.connect(self._open)
        self.table.menu_wanted.connect(self._fill_menu)
        self.follow(self.teacher.chosen, self.period.changed, self.waiting.clicked, session.labels_changed)
        self._show_teachers([])

    @cached_property
    def sheet(self) -> MessageSheet:
        return MessageSheet(self, self.session)

    def narrow(self, identity: bytes | None) -> None:
        """To one message's lessons, or else to those that wait."""
        self._identity = identity
        self.teacher.select(None)
        self.period.select(None)
        self.waiting.setChecked(identity is None)
        self._refresh_if_shown()

    def refresh(self) -> None:
        wanted = Selection(
            self.teacher.value, self.period.since, self.waiting.isChecked(), None, self._identity
        )
        work = request(lessons.find_at_once, replace(wanted, limit=MOST_LISTED + 1))
        self.session.call(work, partial(self._show, wanted), self._unread, topic=self)
        self.session.call(request(lessons.teachers), self._show_teachers, self._unread, topic=self.teacher)
        self._offer()

    def _widen(self) -> None:
        self._identity = None
        self.refresh()

    def _show_teachers(self, teachers: list[Teacher]) -> None:
        chosen, before = self.teacher.value, self._teachers
        self._teachers = {one.name: one for one in teachers}
        if chosen and chosen not in self._teachers:  # whose last lesson has just been taken back
            self._teachers[chosen] = Teacher(chosen, 0, 0, 0, False)
        if self._teachers != before or not self.teacher.count():
            users = ((_described(one), one.name) for one in self._teachers.values())
            self.teacher.offer([("All teachers", None), ("The administrator", ""), *users])
        self._offer()

    def _show(self, selection: Selection, found: list[Listed]) -> None:
        # What is taught after this moment has not been seen, and so is not among "all of them".
        self._listed = replace(selection, numbers=(0, found[0].number if found else 0))
        if set(found[:MOST_LISTED]) != set(self.table.source.rows):
            self.table.show_rows(found[:MOST_LISTED])
        is_cut = len(found) > MOST_LISTED
        self.count.setText(f"The newest {MOST_LISTED} lessons" if is_cut else counted(len(found), "lesson"))
        if selection.identity:
            self.found.fill_if(found, "No lessons", "Nobody has taught this message.")
        elif selection.waiting:
            self.found.fill_if(
                found, "Nothing waits", "A burst that contradicts sure verdicts would wait here."
            )
        else:
            self.found.fill_if(found, "No lessons", "What you and the users teach is listed here.")
        self._offer()

    def _unread(self, failure: CallError) -> None:
        self.found.explain("The lessons cannot be read", failure.text)

    def _offer(self) -> None:
        chosen, current, teacher = self.table.selected(), self.table.current(), self._chosen_teacher()
        may_write = not self.session.read_only
        self.take_back.setEnabled(may_write and bool(chosen))
        self.confirm.setEnabled(may_write and any(one.reach != "site" for one in chosen))
        # Not for every lesson of the site at once.
        is_narrowed = self._listed.teacher or self._listed.waiting or self._listed.since
        self.all.setEnabled(may_write and bool(is_narrowed and self.table.source.rows))
        self.meaning.set(REACHES[current.reach][2] if current else "")
        self.widen.setVisible(self._identity is not None)
        self.ignore.setVisible(may_write and teacher is not None)
        self.ignore.setText("Stop ignoring" if teacher and teacher.is_ignored else "Ignore this user")

    def _chosen_teacher(self) -> Teacher | None:
        return self._teachers.get(self.teacher.value)

    def _fill_menu(self, menu: QMenu) -> None:
        if self.table.current():
            menu.addAction("Read the message", self._open)
            for control in (self.confirm, self.take_back):
                menu.addAction(control.text(), control.click).setEnabled(control.isEnabled())

    def _open(self) -> None:
        if lesson := self.table.current():
            self.sheet.read(request(reading.read_stored, lesson.identity))

    def _act(self, confirms: bool, numbers: list[int] | None = None) -> None:
        numbers = numbers or [one.number for one in self.table.selected()]
        doing, done = ("confirming", "Confirmed") if confirms else ("taking back", "Took back")
        work = request(lessons.confirm if confirms else lessons.take_back, numbers)
        self.session.do(
            f"{doing} {counted(len(numbers), 'lesson')}", work, lambda n: f"{done} {counted(n, 'lesson')}."
        )

    def _offer_all(self) -> None:
        def ask(numbers: list[int]) -> None:
            if not numbers:
                self.refresh()
                return
            text = f"These filters match {counted(len(numbers), 'lesson')}. What is to become of them?"
            box = self.question = QMessageBox(self, text=text)
            box.setWindowTitle("Synsift")
            for title, confirms in (("Take all back", False), ("Confirm all", True)):
                choice = box.addButton(title, QMessageBox.ButtonRole.ActionRole)
                choice.clicked.connect(lambda _=False, confirms=confirms: self._act(confirms, numbers))
            box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
            box.open()

        self.session.call(request(lessons.numbers, self._listed), ask)

    def _ignore(self) -> None:
        def done(_: int) -> None:
            fate = "is no longer ignored" if teacher.is_ignored else "now teaches only their own mail"
            self.session.say(f"{teacher.name} {fate}.")
            self.session.labels_changed.emit()

        teacher = self._teachers[self.teacher.value]
        self.session.call(request(lessons.set_ignored, teacher.name, not teacher.is_ignored), done)


def _described(teacher: Teacher) -> str:
    remarks = [f"{teacher.waiting:,} waiting"] * bool(teacher.waiting) + ["ignored"] * teacher.is_ignored
    return f"{teacher.name}  ·  " + ", ".join([*remarks, f"{teacher.ham:,} ham", f"{teacher.spam:,} spam"])
