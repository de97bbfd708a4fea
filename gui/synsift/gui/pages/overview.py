"""Whether mail flows, what it has been judged to be, the active model, and what needs attention."""

import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QGridLayout, QSizePolicy, QStackedWidget, QWidget

from synsift.admin.history import Period, verdicts_over_time
from synsift.admin.interface import request
from synsift.admin.status import LoggedError, Status
from synsift.common.wording import DAY, ago
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.condition import condition
from synsift.gui.pages.attention import Attention
from synsift.gui.pages.page import Page
from synsift.gui.session import Session
from synsift.gui.theme import GAP, em
from synsift.gui.widgets.charts import Chart, count_ticks, legend
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.labels import Figure, label, restyle
from synsift.gui.widgets.layouts import STRETCH, card, column, panel, row
from synsift.gui.widgets.signs import Glyph, OrEmpty
from synsift.gui.widgets.tables import Column, Table, count_column
from synsift.mail.verdict import SPAM_POINTS

VERDICTS = ("ham", "unsure", "spam", "unscanned")
MODEL_FACTS = ("Built", "Learned from", "Features", "Ham flagged", "Spam missed", "1−ROCA")


class Span(NamedTuple):
    seconds: int
    periods: int
    marked_every: int
    form: str


SPANS = {
    "Last 10 minutes": Span(20, 30, 6, "%H:%M"),
    "Last hour": Span(120, 30, 5, "%H:%M"),
    "Last 24 hours": Span(3600, 24, 4, "%H:%M"),
    "Last 7 days": Span(DAY // 4, 28, 4, "%d %b"),
    "Last 30 days": Span(DAY, 30, 5, "%d %b"),
}


class OverviewPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.periods: list[Period] = []
        self._charted: object = None
        self._span_is_chosen = False
        self.tiles = {name: Figure(name) for name in ("Scanned", "Ham", "Unsure", "Spam")}
        self.attention = Attention(session)
        self.check = button(
            "Check the set-up", self.attention.check_all, tip="Run all of the doctor's checks"
        )
        side = column(self._model_card(), (self._errors_card(), 1))
        self.arrange(
            "Overview",
            "The filter at a glance.",
            self._state_card(),
            self.attention,
            row(*((card(tile, margin=12), 1) for tile in self.tiles.values()), gap=GAP),
            (row((self._chart_card(), 8), (side, 5), gap=GAP), 1),
            tools=(self.check,),
        )
        self.setFocusProxy(self.span)  # and not Stop, which a stray Enter would press
        self.follow(session.looked)

    def refresh(self) -> None:
        self._show_condition()
        self.attention.update_lines()
        if status := self.session.status:
            self._show_figures(status)
            self._show_model(status)
            self._show_errors(status)
            self._read_periods()

    def _state_card(self) -> QWidget:
        self._glyph = Glyph("history", "muted")
        self.headline, self.advice = label(kind="heading"), label(kind="muted", wrap=True)
        self.remedy = button("", self._take_remedy, "primary")
        self.switch = button("", self._switch)
        words = column(STRETCH, self.headline, self.advice, STRETCH, gap=1)
        line = row(self._glyph, (words, 1), self.remedy, self.switch, gap=GAP)
        return card(line, margin=12)

    def _chart_card(self) -> QWidget:
        self.span = Choice("Period", dict(SPANS))
        self.span.select(SPANS["Last 24 hours"])
        self.span.chosen.connect(self._choose_span)
        self.chart = Chart("Verdicts over time", self._draw)
        columns: list[Column[Period]] = [
            Column("From", lambda p: wording.moment(p.start), key=lambda p: p.start)
        ]
        columns += [_count_column(verdict) for verdict in VERDICTS]
        self.numbers, forms = Table("Verdicts over time", columns), QStackedWidget()
        self.numbers.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        forms.addWidget(
            panel(column((self.chart, 1), row(STRETCH, legend({v: v for v in VERDICTS}), STRETCH), gap=2))
        )
        forms.addWidget(self.numbers)
        as_table = button("Table", tip="Show the numbers")
        as_table.setCheckable(True)
        as_table.toggled.connect(lambda on: forms.setCurrentIndex(int(on)))
        self.traffic = OrEmpty(forms, "mail")
        return card(
            row(label("Verdicts over time", "heading"), STRETCH, self.span, as_table), (self.traffic, 1)
        )

    def _model_card(self) -> QWidget:
        self.model_title, self.facts, grid = label("Model", "heading"), {}, QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(1, 1)
        grid.setHorizontalSpacing(em(1))
        for place, name in enumerate(MODEL_FACTS):
            self.facts[name] = label()
            grid.addWidget(label(name, "muted"), place, 0)
            grid.addWidget(self.facts[name], place, 1)
        self._facts, self._no_model = panel(grid), label(kind="muted", wrap=True)
        self._facts.setToolTip("Each message was scored by a model that had not learned it.")
        self._facts.hide()
        versions = button("Versions", lambda: self.session.go_to("model", "Versions"), "quiet")
        return card(row(self.model_title, STRETCH, versions), self._facts, self._no_model, gap=4)

    def _errors_card(self) -> QWidget:
        columns: list[Column[LoggedError]] = [
            Column("Time", lambda error: wording.moment(error.time), 7, muted=True, optional=1),
            Column("Error", lambda error: error.text),
        ]
        self.errors = Table("Recent errors", columns, sorts=False)
        self.errors.horizontalHeader().hide()
        self.errors.setMinimumHeight(em(2))
        self.errors.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.errors.activated.connect(lambda index: self.session.say(self.errors.source.at(index.row()).text))
        self._logged = OrEmpty(self.errors, "ham")
        return card(label("Recent errors", "heading"), (self._logged, 1), gap=4)

    def _remedy(self) -> tuple[str, Callable[[], object]] | None:
        session, kind = self.session, condition(self.session).kind
        if kind == "unreachable":
            return "Change the address", lambda: session.go_to("settings", "proxy")
        if kind == "untrained" and session.status and session.status.missing:
            return "Teach it", lambda: session.go_to("teach")
        return None

    def _take_remedy(self) -> None:
        if remedy := self._remedy():
            remedy[1]()

    def _switch(self) -> None:
        self.session.switch_daemon(condition(self.session).kind == "stopped")

    def _show_condition(self) -> None:
        now, remedy = condition(self.session), self._remedy()
        self._glyph.set(now.glyph, now.tone)
        self.headline.setText(now.title)
        self.advice.setText(now.text)
        self.remedy.setVisible(remedy is not None)
        self.remedy.setText(remedy[0] if remedy else "")
        self.switch.setText("Start the filter" if now.kind == "stopped" else "Stop")
        self.switch.setVisible(now.kind != "unknown" and not self.session.read_only)
        restyle(self.switch, "kind", "primary" if now.kind == "stopped" else "")

    def _show_figures(self, status: Status) -> None:
        counts = Counter(status.last_day)
        total = counts.total()
        unscanned = f", {counts['unscanned']:,} unscanned" if counts["unscanned"] else ""
        self.tiles["Scanned"].set(f"{total:,}", f"in 24 hours{unscanned}")
        for name in ("Ham", "Unsure", "Spam"):
            count = counts[name.lower()]
            self.tiles[name].set(f"{count:,}", f"{count / total:.1%} of all" if total else "")

    def _show_model(self, status: Status) -> None:
        model = status.model
        self._facts.setVisible(model is not None)
        self._no_model.setVisible(model is None)
        self.model_title.setText(f"Model {model.number}" if model else "No model yet")
        self._no_model.setText(f"{status.ham:,} ham and {status.spam:,} spam have been taught so far.")
        if model:
            where = f"at {model.figures.get('threshold', SPAM_POINTS):g} points"
            values = (
                f"{ago(model.created)}, preset {model.pipeline.get('preset')}",
                f"{model.ham:,} ham, {model.spam:,} spam",
                f"{model.features_after:,} of {model.features_before:,}",
                f"{model.figures['ham_flagged']:.2%} {where}",
                f"{model.figures['spam_missed']:.2%} {where}",
                f"{model.figures['roc_error']:.4f}%",
            )
            for name, value in zip(MODEL_FACTS, values, strict=True):
                self.facts[name].setText(value)

    def _show_errors(self, status: Status) -> None:
        errors = list(reversed(status.daemon.errors)) if status.daemon else []
        if errors != self.errors.source.rows:
            self.errors.show_rows(errors)
        if errors:
            self._logged.fill()
        elif status.daemon:
            self._logged.explain("", "None since the filter started.")
        else:
            self._logged.explain("", "They are listed while the filter runs.")

    def _choose_span(self) -> None:
        self._span_is_chosen = True
        self._read_periods()

    def _read_periods(self) -> None:
        span, status = self.span.value, self.session.status
        wanted = span, status and status.last_scanned, time.time() // span.seconds
        if wanted != self._charted:
            self._charted = wanted
            work = request(verdicts_over_time, span.seconds, span.periods)
            self.session.call(work, partial(self._show_periods, span), self._unread, topic=self)

    def _unread(self, failure: CallError) -> None:
        self.traffic.explain("The history cannot be read", failure.text)

    def _show_periods(self, span: Span, periods: list[Period]) -> None:
        if span != self.span.value:
            return
        is_all_new = periods[-1].counts and not any(period.counts for period in periods[:-1])
        if is_all_new and not self._span_is_chosen and self.span.currentIndex() > 0:
            # One bar says little, so a young history is looked at more closely.
            self.span.setCurrentIndex(self.span.currentIndex() - 1)
            self._read_periods()
            return
        self.periods = periods
        self.numbers.show_rows([period for period in reversed(periods) if period.counts])
        self.chart.redraw()
        text = "Verdicts appear here as mail passes the filter."
        if not self.session.settings.history.enabled:
            text = "Nothing is recorded while history.enabled is off."
        self.traffic.fill_if(any(period.counts for period in periods), "No mail in this period", text)

    def _draw(self) -> None:
        if not self.periods:
            return
        span, places = self.span.value, range(len(self.periods))
        counts = count_ticks(max(period.counts.total() for period in self.periods))
        times = [
            (place, datetime.fromtimestamp(period.start).strftime(span.form))
            for place, period in enumerate(self.periods)
            if period.start // span.seconds % span.marked_every == 0 and 0 < place < len(places) - 1
        ]
        self.chart.frame((-0.6, len(places) - 0.4), (0, counts[-1][0] * 1.04), times, counts)
        self.chart.stack(places, 0.72, {v: [period.counts[v] for period in self.periods] for v in VERDICTS})


def _count_column(verdict: str) -> Column[Period]:
    return count_column(verdict.title(), lambda period: period.counts[verdict], 5.6)
