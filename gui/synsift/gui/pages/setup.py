"""The first run, in four steps: mail to learn from, addresses, the mail server, and a test message."""

from functools import partial

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QCheckBox, QLineEdit, QPlainTextEdit, QStackedWidget, QWidget

from synsift.admin.drops import Drop
from synsift.admin.folders import keep_watching, watch
from synsift.admin.interface import request
from synsift.admin.setup import SERVERS, Snippet, lines_for, try_the_filter
from synsift.admin.stored import Label
from synsift.admin.teaching import Report
from synsift.admin.training import Training, train
from synsift.common.text import printable
from synsift.gui.backend import CallError
from synsift.gui.pages.account import AccountDialog
from synsift.gui.pages.page import Page
from synsift.gui.pages.teach.drops import describe_drop, ham_and_spam_targets, take_drop
from synsift.gui.session import DROPPING, Session
from synsift.gui.theme import GAP, em
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.drafts import Draft
from synsift.gui.widgets.forms import Form
from synsift.gui.widgets.labels import label, named
from synsift.gui.widgets.layouts import STRETCH, Part, card, column, panel, row, scrolling
from synsift.gui.widgets.signs import Glyph, Meter, OrEmpty, Pill

STEPS = ("Your mail", "Addresses", "Mail server", "Test")
ADDRESSES = {"proxy.listen": "Listen on", "proxy.relay": "Next hop", "proxy.protocol": "Protocol"}


def _stop(name: str, glyph: str, tone: str) -> QWidget:
    return panel(
        column(
            row(STRETCH, Glyph(glyph, tone, 3), STRETCH),
            row(STRETCH, label(name, "strong"), STRETCH),
            gap=4,
            margin=8,
        )
    )


class SetupPage(Page):
    draft: Draft

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.draft, self._snippet = Draft(session, self), Snippet("", [], {})
        self.steps, self.problem = QStackedWidget(), label(kind="error", wrap=True)
        for step in (self._mail_step(), self._address_step(), self._server_step(), self._test_step()):
            self.steps.addWidget(step)
        self._pills = [Pill() for _ in STEPS]
        self.back, self.next = (
            button("Back", lambda: self._go(self.step - 1)),
            button("Next", self._advance, "primary"),
        )
        skip = button("Skip set-up", lambda: session.go_to("overview"), "quiet")
        below = row(skip, (self.problem, 1), self.back, self.next)
        purpose = "Four steps to a working filter. You can come back to them at any time."
        self.arrange("Welcome to Synsift", purpose, row(*self._pills, STRETCH), (self.steps, 1), below)
        self.draft.changed.connect(self._check)
        self.follow(session.looked)
        self.setFocusProxy(self.next)
        self._go(0)

    @property
    def step(self) -> int:
        return self.steps.currentIndex()

    def unfinished(self) -> str:
        return "Mail is still being learned." if DROPPING in self.session.backend.queues else ""

    def refresh(self) -> None:
        if status := self.session.status:
            model = f"Model {status.model.number} is ready." if status.model else "A model is built next."
            need = (
                f"A model needs {status.missing}; until then mail passes unflagged."
                if status.missing
                else model
            )
            self.taught.setText(f"So far: {status.ham:,} ham and {status.spam:,} spam. {need}")
            self.send.setText(
                "Send a test message" if status.daemon else "Start the filter and send a test message"
            )

    def _card(self, title: str, about: str, *parts: Part) -> QWidget:
        return card(
            column(label(title, "heading"), label(about, "muted", wrap=True), gap=2),
            *parts,
            gap=GAP,
            margin=18,
        )

    def _mail_step(self) -> QWidget:
        self.targets, self.taught = ham_and_spam_targets(), label(kind="strong", wrap=True)
        self.keep_watching = QCheckBox("Keep learning from the folders that I choose here")
        self.keep_watching.setEnabled(not self.session.server)  # which has none of this computer's folders
        self.meter = Meter(partial(self.session.backend.cancel, DROPPING))
        self.account = AccountDialog(self, self.session)
        self.account.opened.connect(self._learn_account)
        self.from_account = button("Learn from my mail account…", self.account.open)
        for name, target in self.targets.items():
            target.received.connect(partial(self._learn, name))
            target.refused.connect(target.hint.setText)
        return self._card(
            "Choose mailboxes to learn from",
            "Synsift comes untrained and learns your own mail. A few hundred of each kind are a good start. "
            "Folders, Maildirs, mboxes and .eml files are only read.",
            row(self.keep_watching, STRETCH, self.from_account),
            (row(*((target, 1) for target in self.targets.values()), gap=GAP), 1),
            self.meter,
            self.taught,
        )

    def _address_step(self) -> QWidget:
        self.form = Form(self.draft, ADDRESSES)
        self.form.show_keys(ADDRESSES)
        self._route = label(kind="muted"), label(kind="muted")
        route = (
            _stop("Mail server", "mail", "muted"), self._route[0], _stop("Synsift", "ham", "accent"),
            self._route[1], _stop("Next hop", "folder", "muted"),
        )  # fmt: skip
        about = (
            "Your mail server hands mail to Synsift, which marks it and hands it back. "
            "The defaults suit Postfix on this machine."
        )
        return self._card(
            "Set the addresses",
            about,
            row(STRETCH, *route, STRETCH, margin=em(1.5)),
            (scrolling(self.form), 1),
        )

    def _server_step(self) -> QWidget:
        self.server = Choice("Mail server", {server.title: name for name, server in SERVERS.items()})
        self.server.chosen.connect(self._read_snippet)
        self.text, self._needs = (
            QPlainTextEdit(readOnly=True, tabChangesFocus=True),
            label(kind="muted", wrap=True),
        )
        self.text.setAccessibleName("What to add to the mail server's configuration")
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.copy = button("Copy", self._copy)
        about = "Add these lines to its configuration, and reload it. Synsift changes none of its files."
        return self._card(
            "Tell your mail server", about, row(self.server, STRETCH, self.copy), (self.text, 1), self._needs
        )

    def _test_step(self) -> QWidget:
        self.recipient, self.outcome = QLineEdit("postmaster@localhost"), OrEmpty(QWidget(), "mail")
        self.outcome.explain("Not sent yet", "The result appears here.")
        self.recipient.setFixedWidth(em(17))
        self.send = button("Send a test message", self._send)
        about = (
            "It holds the standard test string, so it is marked as spam even before there is a model, "
            "and it goes on to the next hop like any other mail."
        )
        line = row(named("&Recipient", self.recipient), self.recipient, self.send, STRETCH)
        return self._card("Send a test message", about, line, (self.outcome, 1))

    def _go(self, step: int) -> None:
        self.steps.setCurrentIndex(step)
        for number, (pill, name) in enumerate(zip(self._pills, STEPS, strict=True)):
            tone = "accent" if number == step else "ham" if number < step else "muted"
            pill.set(f"{'✓' if number < step else number + 1}  {name}", tone)
        self.back.setVisible(step > 0)
        self.next.setText("Finish" if step == len(STEPS) - 1 else "Next")
        self._check()
        if step == STEPS.index("Mail server"):
            self._read_snippet()

    def _check(self) -> None:
        problem = self.draft.problem if self.step == STEPS.index("Addresses") else ""
        proxy = self.draft.settings.proxy
        for arrow, address in zip(self._route, (next(iter(proxy.listen), "off"), proxy.relay), strict=True):
            arrow.setText(f"→  {address[-30:]}  →")
        self.problem.setText(problem)
        self.next.setEnabled(not problem)

    def _advance(self) -> None:
        onward = partial(self._go, self.step + 1)
        if self.step == len(STEPS) - 1:
            self.session.go_to("overview")
            self._go(0)
        elif self.step == STEPS.index("Addresses"):
            self.draft.save(onward)
        elif self.step == STEPS.index("Mail server") and self._snippet.needs:
            self.session.save(self._snippet.needs, onward)
        else:
            onward()

    def _learn(self, label: Label, what: list[str] | bytes) -> None:
        session = self.session

        def ended(outcome: Drop | CallError) -> None:
            self.meter.setVisible(bool(self.unfinished()))
            said = outcome.text if isinstance(outcome, CallError) else describe_drop(label, outcome)
            self.targets[label].hint.setText(said)

        self.meter.report("Reading")
        mailboxes = (
            [] if isinstance(what, bytes) else [path for path in what if not path.lower().endswith(".eml")]
        )
        take_drop(session, label, what, ended, ended, self.meter.report)
        if mailboxes and self.keep_watching.isChecked():
            session.do(f"watching {', '.join(mailboxes)}", request(watch, label, mailboxes), lambda _: None)

    def _learn_account(self, url: str, passwords: dict[str, str], keeps_watching: bool) -> None:
        session = self.session

        def learned(training: Training) -> str:
            self.meter.setVisible(bool(self.unfinished()))
            reports: dict[Label, Report] = {"ham": training.ham, "spam": training.spam}
            for name, report in reports.items():
                unread = "".join(f" Cannot read {source}: {why}." for source, why in report.unreadable[:1])
                taught = f"Taught as {name}: {len(report.taught):,} from the account.{unread}"
                self.targets[name].hint.setText(printable(taught))
            if keeps_watching:
                session.do(
                    f"watching {url}", request(keep_watching, [url], [url], (), passwords), lambda _: None
                )
            return f"Learned from {url}"

        def failed(failure: CallError) -> None:
            self.meter.setVisible(bool(self.unfinished()))
            self.problem.setText(printable(failure.text))

        self.meter.report("Reading")
        work = request(train, [url], [url], None, passwords)
        session.do(f"the model from {url}", work, learned, failed, self.meter.report, DROPPING)

    def _read_snippet(self) -> None:
        self.next.setEnabled(False)
        self.session.call(
            request(lines_for, self.server.value), self._show_snippet, self._show_snippet, topic=self
        )

    def _show_snippet(self, found: Snippet | CallError) -> None:
        self._check()
        self._snippet = found if isinstance(found, Snippet) else Snippet("", [], {})
        if isinstance(found, CallError):
            self.problem.setText(found.text)
        self.text.setPlainText(self._snippet.text)
        needs = ", ".join(
            f"{key} to {', '.join(v) if isinstance(v, list) else v}" for key, v in self._snippet.needs.items()
        )
        self._needs.setText(f"Next sets {needs}, which these lines count on.")
        self._needs.setVisible(bool(needs))

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.text.toPlainText())
        self.session.say("Copied.")

    def _send(self) -> None:
        def ended(outcome: str | CallError) -> None:
            self.send.setEnabled(True)
            if isinstance(outcome, CallError):
                self.outcome.explain("That did not work", outcome.text, ("warning", "spam"))
            else:
                self.outcome.explain("It works", outcome, ("ham", "ham"))
            self.session.look()

        self.send.setEnabled(False)
        self.outcome.explain("", "Sending…")
        self.session.call(
            request(try_the_filter, self.recipient.text().strip()), ended, ended, queue=self.send
        )
