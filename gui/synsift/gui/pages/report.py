"""How the filter does on live mail, and who sends and gets the most."""

from operator import attrgetter
from typing import Any

from synsift.admin.history import Sender, top_senders
from synsift.admin.interface import request
from synsift.admin.upkeep import ErrorRate, LiveReport, brief_report
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.pages.page import Page
from synsift.gui.session import Session
from synsift.gui.theme import GAP
from synsift.gui.widgets.labels import Figure, label
from synsift.gui.widgets.layouts import card, row, tabs
from synsift.gui.widgets.periods import Period
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table, count_column

MOST_LISTED = 200
VERDICTS = ("messages", "ham", "unsure", "spam")
REPORTED = (*VERDICTS, "rescues", "misses")
LISTS = {"Recipients": REPORTED, "Senders": VERDICTS, "Domains": REPORTED, "Weeks": REPORTED}


class ReportPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.period, self.scanned = Period("Last 30 days"), Figure("Scanned")
        self.rates = {
            "ham_flagged": Figure("Ham rescued from Junk"),
            "spam_missed": Figure("Spam reported missed"),
        }
        self.warning = label(kind="error", wrap=True)
        self.warning.hide()
        self.tables = {name: Table(name, _columns(name)) for name in LISTS}
        self.holders = {name: OrEmpty(table, "mail") for name, table in self.tables.items()}
        self.parts = tabs("Lists", {name: card(holder, margin=10) for name, holder in self.holders.items()})
        self.parts.setCornerWidget(label("Enter or a double click shows a row's mail", "small"))
        tiles = row(*((card(tile, margin=12), 1) for tile in (self.scanned, *self.rates.values())), gap=GAP)
        purpose = "The model's errors on live mail. Only those that someone reported are counted."
        self.arrange("Report", purpose, tiles, self.warning, (self.parts, 1), tools=(self.period,))
        self.setFocusProxy(self.period)
        for name in LISTS.keys() - {"Weeks"}:
            self.tables[name].activated.connect(lambda _, name=name: self._show_mail(name))
        self.period.changed.connect(self._clear)
        self.follow(self.period.changed, session.labels_changed)

    def refresh(self) -> None:
        since, call = self.period.since or 0.0, self.session.call
        call(request(brief_report, since, MOST_LISTED), self._show, self._unread, topic=self)
        call(request(top_senders, since, MOST_LISTED), self._show_senders, self._unread, topic=self.period)

    def _clear(self) -> None:
        """One period's figures must not stand under another's name."""
        for tile in (self.scanned, *self.rates.values()):
            tile.set("–")
        self.warning.hide()
        for holder in self.holders.values():
            holder.explain("", "Loading…")

    def _show(self, report: LiveReport) -> None:
        since = f"since {wording.moment(report.oldest)}" if report.oldest else ""
        self.scanned.set(f"{report.total.messages:,}", since)
        for rate in report.rates:
            self.rates[rate.kind].set("–" if rate.live is None else f"{rate.live:.2%}", _remark(rate))
        self.warning.setText("\n".join(report.warnings))
        self.warning.setVisible(bool(report.warnings))
        for name, rows in (
            ("Recipients", report.users),
            ("Domains", report.domains),
            ("Weeks", report.weeks),
        ):
            self._list(name, rows)

    def _show_senders(self, senders: list[Sender]) -> None:
        self._list("Senders", senders)

    def _list(self, name: str, rows: list[Any]) -> None:
        self.tables[name].show_rows(rows)
        self.holders[name].fill_if(rows, "No mail in this period", "The report is made from the history.")

    def _unread(self, failure: CallError) -> None:
        for holder in self.holders.values():
            holder.explain("The history cannot be read", failure.text)

    def _show_mail(self, name: str) -> None:
        if (chosen := self.tables[name].current()) and chosen.name:
            self.session.go_to("history", f"search {chosen.name}")


def _columns(name: str) -> list[Column[Any]]:
    title = "Week of" if name == "Weeks" else name.removesuffix("s")
    counts = (count_column(field.title(), attrgetter(field), 5.2) for field in LISTS[name])
    return [Column(title, lambda one: one.name or "(unknown)"), *counts]


def _remark(rate: ErrorRate) -> str:
    promise = "" if rate.promised is None else f"; {rate.promised:.2%} was promised"
    return f"{rate.errors:,} of {rate.total:,}{promise}" if rate.total else ""
