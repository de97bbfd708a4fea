"""Scanned mail as it arrives, the review queue, and corrections at one key."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QWidget

from synsift.admin import reading, review, stored
from synsift.admin.history import REFUSERS, Entry, Query, Report, describe_refusal, learn_from_history
from synsift.admin.interface import Request, request
from synsift.admin.review import Suspect, Unsure
from synsift.admin.stored import Label
from synsift.common.wording import counted
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.pages.history.actions import MessageActions
from synsift.gui.pages.history.rows import SORT_KEYS, HistoryRows
from synsift.gui.pages.page import Page
from synsift.gui.session import Session
from synsift.gui.theme import em, icon
from synsift.gui.widgets.controls import Choice, Search, button
from synsift.gui.widgets.labels import Line, label
from synsift.gui.widgets.layouts import card, row, split, tabs
from synsift.gui.widgets.message import MessageView
from synsift.gui.widgets.periods import Period
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table

MOST_AT_ONCE = 1000
REVIEWED = 200
# Unsure mail is judged anew, which takes a while. So many are shown ahead of the rest.
JUDGED_FIRST = 30
TITLES: dict[Label, str] = {"ham": "Not spam", "spam": "Spam"}
KEYS: dict[Label, str] = {"ham": "H", "spam": "S"}
LISTS = {"all": "All mail", "unsure": "To review", "doubtful": "Doubtful labels"}
FILTERS = {
    "Any verdict": Query(),
    **{name.title(): Query(verdicts=(name,)) for name in ("ham", "unsure", "spam", "unscanned")},
    "Refused": Query(refused_by=REFUSERS),
}

UNSURE: list[Column[Unsure]] = [
    Column("Time", lambda u: wording.moment(u.scan.time), 7, lambda u: u.scan.time, muted=True, optional=2),
    Column("From", lambda u: wording.sender_text(u.scan.author or u.scan.sender), 11, muted=True, optional=1),
    Column("Subject", lambda u: wording.subject_text(u.scan.subject)),
    Column(">Copies", lambda u: f"{u.copies:,}", 4, lambda u: u.copies),
    Column(
        ">Points", lambda u: "" if u.score is None else wording.points(u.score, 2), 4, lambda u: u.score or 0
    ),
]
DOUBTFUL: list[Column[Suspect]] = [
    Column("Taught", lambda s: s.label, 4.4, pill=lambda s: s.label),
    Column("From", lambda s: wording.sender_text(s.sender), 11, muted=True, optional=1),
    Column("Subject", lambda s: wording.subject_text(s.subject)),
    Column(">Points", lambda s: wording.points(s.score), 4, lambda s: s.score),
]


class HistoryPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.rows = HistoryRows(session)
        self.tables = {
            "all": Table("Scanned mail", self.rows, several=True),
            "unsure": Table("Mail to review", UNSURE, several=True),
            "doubtful": Table("Doubtful labels", DOUBTFUL, several=True),
        }
        self.holders = {name: OrEmpty(table, "mail") for name, table in self.tables.items()}
        self._opened: object = None
        self._corrections_made = self._undecided = 0
        self.search, self.verdicts = (
            Search("Search"),
            Choice("Verdict", dict(FILTERS)),
        )
        self.period, self.message_actions = Period(by_date=True), MessageActions(self, session)
        self.count, self.envelope, self.refusal = label(kind="small"), Line("small"), Line("error")
        self.refusal.hide()
        self.search.setToolTip("Words in the addresses, the subject or the queue id")
        self.more = button("More", self._offer_more, "quiet", "What a right click offers")
        self.tables["all"].sortByColumn(0, Qt.SortOrder.DescendingOrder)
        hints = {
            "unsure": "The filter cannot decide these. One label settles all copies.",
            "doubtful": "These score like the other class. Confirm or change each label.",
        }
        cards = {
            LISTS["all"]: card(
                row((self.search, 1), self.period, self.verdicts),
                self.period.dates,
                (self.holders["all"], 1),
                self.refusal,
                row((self.envelope, 1), self.count),
                margin=10,
            )
        }
        for name, hint in hints.items():
            cards[LISTS[name]] = card(label(hint, "muted", wrap=True), (self.holders[name], 1), margin=10)
        self.lists = tabs("Lists", dict(cards))
        self.message = MessageView(session, *self._corrections())
        panes = split(session.memory, "history", (self.lists, 8), (card(self.message), 5))
        self.lists.setCornerWidget(self.more)
        purpose = "Press S for spam, H for not spam, and Ctrl+Z to take it back. A right click offers more."
        self.arrange("History", purpose, (panes, 1))
        self.setFocusProxy(self.tables["all"])
        self._connect()

    @property
    def showing(self) -> str:
        return list(LISTS)[self.lists.currentIndex()]

    def go_to(self, place: str) -> None:
        """One of `LISTS`, "refused", or "search " and words."""
        if place not in LISTS:
            self.search.setText(place.partition(" ")[2])
            self.verdicts.select(FILTERS["Refused" if place == "refused" else "Any verdict"])
            self.period.select(None)
            self.period.chosen.emit(None)
        self.lists.setCurrentIndex(list(LISTS).index(place if place in LISTS else "all"))

    def refresh(self) -> None:
        session, name = self.session, self.showing
        if name == "all":
            self.rows.update()
            self.rows.reread()
        else:
            work: Request[list[Any]] = request(review.suspect_labels, REVIEWED)
            show = partial(self._show_queue, name, self._corrections_made)
            if name == "unsure":
                work = request(review.unsure_mail, REVIEWED)
                if self.holders[name].is_empty:
                    glimpse = request(review.unsure_mail, REVIEWED, JUDGED_FIRST)
                    session.call(glimpse, lambda items: items and show(items), self._unread, topic=self)
            session.call(work, show, self._unread, topic=self)
        self._open(again=True)

    def correct(self, label: Label) -> None:
        session, name = self.session, self.showing
        table = self.tables[name]
        if (count := len(table.selected_numbers())) > MOST_AT_ONCE:
            session.say(f"Choose at most {MOST_AT_ONCE:,} messages at once. Teach takes whole mailboxes.")
            return
        if not count:
            return
        chosen = [] if name == "all" else table.selected()
        if name == "all":
            work = request(learn_from_history, label, [self.rows.ids[n] for n in table.selected_numbers()])
        elif name == "doubtful":
            work = request(stored.learn_stored, label, [item.identity for item in chosen])
        else:
            work = request(learn_from_history, label, [item.scan.id for item in chosen])
        self._corrections_made += 1
        deed = f"marking {counted(count, 'message')} as {TITLES[label].lower()}"
        session.do(deed, work, partial(_corrected, label))
        if name != "all":
            # Off the queue at once, so that the next key is for the next message.
            first, gone = table.selected_numbers()[0], set(map(id, chosen))
            table.show_rows([item for item in table.source.rows if id(item) not in gone])
            table.pick(first)

    def _corrections(self) -> list[QWidget]:
        self.buttons = {
            name: button(TITLES[name], partial(self.correct, name), tip=f"Key: {key}")
            for name, key in KEYS.items()
        }
        for name, made in self.buttons.items():
            made.setIcon(icon(name, name))
            made.setEnabled(not self.session.read_only)
        return list(self.buttons.values())

    def _connect(self) -> None:
        self.search.settled.connect(self._search)
        self.search.returnPressed.connect(self._enter_list)
        self.verdicts.chosen.connect(self._search)
        self.period.changed.connect(self._search)
        self.tables["all"].fitted.connect(self._fit_rows)
        self.lists.currentChanged.connect(self.refresh)
        self.lists.tabBarClicked.connect(self._enter_list, Qt.ConnectionType.QueuedConnection)
        self.rows.counted.connect(self._show_count)
        self.rows.filled.connect(self._open)
        self.rows.failed.connect(self._unread)
        self.rows.rowsInserted.connect(self._keep_place, Qt.ConnectionType.QueuedConnection)
        for table in self.tables.values():
            table.picked.connect(self._open)
            table.menu_wanted.connect(self._fill_menu)
        # Only there, so that a letter typed into a filter or the sidebar teaches nothing.
        for place, (name, key) in itertools.product([*self.tables.values(), self.message], KEYS.items()):
            within = Qt.ShortcutContext.WidgetWithChildrenShortcut
            shortcut = QShortcut(QKeySequence(key), place, context=within, autoRepeat=False)
            shortcut.activated.connect(partial(self.correct, name))
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self._find)
        self.session.looked.connect(self._poll)
        self.follow(self.session.labels_changed, self.session.model_changed, self.session.settings_changed)

    def _find(self) -> None:
        self.go_to("all")
        self.search.setFocus()
        self.search.selectAll()

    def _enter_list(self) -> None:
        self.tables[self.showing].setFocus()

    def _poll(self) -> None:
        counts = self.session.status.last_day if self.session.status else {}
        before, self._undecided = self._undecided, counts.get("unsure", 0) + counts.get("unscanned", 0)
        if self.isVisible() and self.showing == "all":
            self.rows.update()
        elif self.isVisible() and self.showing == "unsure" and before != self._undecided:
            self.refresh()

    def _search(self) -> None:
        since, until = self.period.since, self.period.until
        self.rows.search(replace(self.verdicts.value, text=self.search.text(), since=since, until=until))

    def _fit_rows(self) -> None:
        table = self.tables["all"]
        self.rows.has_two_lines = table.isColumnHidden(SORT_KEYS.index("from"))
        table.verticalHeader().setDefaultSectionSize(em(2.6 if self.rows.has_two_lines else 1.8))

    def _offer_more(self) -> None:
        self.tables[self.showing].menu().popup(self.more.mapToGlobal(self.more.rect().bottomLeft()))

    def _fill_menu(self, menu: QMenu) -> None:
        table = self.tables[self.showing]
        if (item := table.current()) is None:
            return
        for name, title in TITLES.items():
            menu.addAction(f"{title}\t{KEYS[name]}", partial(self.correct, name)).setDisabled(
                self.session.read_only
            )
        menu.addSeparator()
        if len(table.selected_numbers()) == 1:
            self.message_actions.add_to(menu, item if isinstance(item, Suspect) else item.scan)
            menu.addSeparator()

    def _show_envelope(self, entry: Entry | None) -> None:
        facts = {}
        if scan := entry and entry.scan:
            facts = {"Queue id": scan.queue_id, "To": scan.recipients, "Envelope from": scan.sender}
        self.envelope.set("  ·  ".join(f"{name} {value}" for name, value in facts.items() if value))
        self.refusal.set(describe_refusal(scan) if scan else "")
        self.refusal.setVisible(bool(self.refusal.text()))

    def _keep_place(self, _: object, first: int, last: int) -> None:
        bar = self.tables["all"].verticalScrollBar()
        if bar.value():
            bar.setValue(bar.value() + last - first + 1)

    def _show_count(self) -> None:
        count, table, was_empty = self.rows.rowCount(), self.tables["all"], self.holders["all"].is_empty
        newer = f", and {self.rows.unlisted:,} newer: sort again" * bool(self.rows.unlisted)
        self.count.setText(counted(count, "message") + newer)
        if self.rows.query != Query():
            self.holders["all"].fill_if(
                count, "Nothing matches", "Try fewer words, another period or another verdict."
            )
        elif self.session.settings.history.enabled:
            self.holders["all"].fill_if(
                count, "No mail yet", "Each message that passes the filter appears here."
            )
        else:
            self.holders["all"].fill_if(count, "History is off", "Turn on history.enabled in Settings.")
        if count and not table.selectionModel().hasSelection():
            table.pick(0)
            if was_empty and self.isVisible() and self.window().focusWidget() is not self.search:
                self._offer_keys(table)
        self._open()

    def _offer_keys(self, table: Table) -> None:
        """Unless the user is busy elsewhere, the arrow keys go to the list."""
        focus = self.window().focusWidget()
        if focus is None or self.isAncestorOf(focus):
            table.setFocus()

    def _show_queue(self, name: str, corrections_made: int, items: list[Any]) -> None:
        if corrections_made != self._corrections_made:
            return  # It would bring back what has just been labelled. A newer list follows.
        table, before = self.tables[name], self.tables[name].current()
        if sorted(items, key=_name) != sorted(table.source.rows, key=_name):
            table.show_rows(items)
            table.pick_first(lambda item: before and _name(item) == _name(before))
        empty = {
            "unsure": ("Nothing to review", "Mail that the filter is unsure of waits here for your word."),
            "doubtful": (
                "No doubtful labels",
                "Taught mail that scores like the other class would be listed here.",
            ),
        }
        self.holders[name].fill_if(items, *empty[name])
        self._open()

    def _unread(self, failure: CallError) -> None:
        self.holders[self.showing].explain("This list cannot be read", failure.text)

    def _open(self, again: bool = False) -> None:
        item = self.tables[self.showing].current()
        if (name := item and _name(item)) == self._opened and not again:
            return
        self._opened = name
        self._show_envelope(item if isinstance(item, Entry) else None)
        if item is None:
            self.message.clear()
        elif isinstance(item, Suspect):
            self.message.open(request(reading.read_stored, item.identity))
        else:
            self.message.open(request(reading.read_scanned, item.scan.id))


def _corrected(label: Label, report: Report) -> str:
    taught = counted(len(report.taught), "message")
    said = [f"Taught {taught} as {TITLES[label].lower()}."] if report.taught else []
    if gone := len(report.unreadable):
        said.append(f"The text of {gone:,} is no longer kept. Drop that mail on Teach instead.")
    return " ".join(said)


def _name(item: Any) -> Any:
    return item.identity if isinstance(item, Suspect) else item.scan.id
