import pytest
from PySide6.QtCore import QDate, Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QLabel

from support.gui import cells, choose, click, press, record, settle, trigger, type_into, wait
from support.teaching import mail, sample, scanned, stored_counts, teach
from synsift.admin import lists
from synsift.admin.history import Query
from synsift.admin.reading import Mark, find_marks
from synsift.admin.review import Suspect
from synsift.common.errors import InputError
from synsift.gui.widgets.message import SIMILAR
from synsift.gui.widgets.periods import BY_DATE
from synsift.mail import parse
from synsift.scoring import Evidence
from synsift.settings import load_settings
from synsift.store.history import open_history

MANY = 3000
MARKUP = '<img src="file:///picture.png"><b>bold</b>'


@pytest.fixture(scope="module")
def filled(window):
    record(window.home, [mail("text", f"note {number}") for number in range(MANY)])


@pytest.fixture
def page(window, filled):
    shown = window.go_to("history", "all")
    shown.search.clear()
    shown.search.settled.emit()
    settle(window)
    return shown


def subject(page, row):
    return wait(lambda: page.rows.at(row)).scan.subject


def show_newest(window, page, raw):
    count = page.rows.rowCount()
    record(window.home, [raw])
    page.rows.update()
    wait(lambda: page.rows.rowCount() > count)
    page.tables["all"].pick(0)
    settle(window)
    return page.message


def test_any_row_is_reached_without_reading_the_others(page):
    last = page.rows.rowCount() - 1
    assert [subject(page, last), subject(page, last - 1500)] == ["note 0", "note 1500"]
    assert len(page.rows._entries) <= 700


def test_new_mail_moves_neither_the_choice_nor_the_view(window, page):
    table = page.tables["all"]
    table.pick(1000)
    settle(window)
    chosen, top, count = table.current(), subject(page, table.rowAt(0)), page.rows.rowCount()
    record(window.home, [mail("text", f"late {number}") for number in range(150)])
    wait(lambda: page.rows.rowCount() == count + 150)
    settle(window)
    assert (table.current(), subject(page, table.rowAt(0))) == (chosen, top)
    assert [subject(page, row) for row in (0, 149)] == ["late 149", "late 0"]


def test_searching_and_filtering_teach_nothing(window, page):
    before = stored_counts(window.home)
    type_into(page.search, "NOTE 2999")
    wait(lambda: page.count.text() == "1 message")
    assert subject(page, 0) == "note 2999"
    for widget in (page.search, page.verdicts):
        widget.setFocus()
        press(window, Qt.Key.Key_S)
    wait(lambda: page.holders["all"].title.text() == "Nothing matches")
    choose(page.verdicts, Query())
    settle(window)
    assert stored_counts(window.home) == before


def test_all_rows_are_sorted_and_new_mail_then_moves_nothing(window, page):
    table = page.tables["all"]
    type_into(page.search, "note")
    page.search.settled.emit()
    table.sortByColumn(4, Qt.SortOrder.DescendingOrder)
    settle(window)
    assert [subject(page, row) for row in (0, 1, MANY - 1)] == ["note 999", "note 998", "note 0"]
    record(window.home, [mail("text", "note 9999")])
    page.rows.update()
    wait(lambda: "1 newer" in page.count.text())
    assert subject(page, 0) == "note 999"
    table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    settle(window)
    assert subject(page, 0) == "note 9999"


def test_dates_narrow_the_list_and_erased_rows_leave_it(window, page):
    scanned(window.home, [mail("text", "3 days old")], age=3 * 86400)
    choose(page.period, BY_DATE)
    for editor, days in ((page.period.first, -2), (page.period.last, -4)):
        editor.setDate(QDate.currentDate().addDays(days))
    settle(window)
    assert cells(page.tables["all"], "Subject") == ["3 days old"]
    assert cells(page.tables["all"], "To") == ["user@example.org"]
    assert page.envelope.text() == "Queue id Q  ·  To user@example.org"
    with open_history(window.home.path) as history:
        history.db.execute("DELETE FROM scans WHERE id = ?", page.rows.ids)
    page.rows.reread()
    wait(lambda: page.holders["all"].is_empty)
    choose(page.period, None)


def test_the_menu_lists_a_sender_and_shows_headers_and_lessons(window, page, tmp_path):
    raw, home = mail("text", "Menu", "Q&A <q&a@example.net>"), window.home
    scanned(home, [raw], to=("Office+x@example.org",), age=0)
    table = page.tables["all"]
    page.rows.update()
    wait(lambda: subject(page, 0) == "Menu")
    table.pick(0)
    trigger(table.menu(), "Block q&&a@example.net", "For office@example.org")
    settle(window)
    assert listed(home) == [("office@example.org", "block", "q&a@example.net", True)]
    trigger(table.menu(), "Allow q&&a@example.net", "For office@example.org")
    trigger(table.menu(), "Allow q&&a@example.net", "For everyone")
    settle(window)
    assert [entry[:2] for entry in listed(home)] == [("", "allow"), ("office@example.org", "allow")]
    for left in (["allow"], ["block"], []):
        window.session.turn(is_undo=True)
        settle(window)
        assert [entry.kind for entry in listed(home)] == left
    trigger(table.menu(), "Show the headers")
    headers = wait(page.message_actions.headers.toPlainText)
    assert "Message-ID: <0@example.org>" in headers and "\ntext" not in headers
    page.message_actions.headers.window().close()
    page.message_actions.save(table.current().scan, tmp_path / "saved.eml")
    settle(window)
    assert (tmp_path / "saved.eml").read_bytes().endswith(raw)
    teach(home, "ham", [raw], teacher="office@example.org")
    trigger(table.menu(), "Show its lessons")
    settle(window)
    assert cells(window.pages["people"].lessons.table, "Teacher") == ["office@example.org"]


def test_a_sender_cannot_get_a_whole_domain_listed(window):
    with pytest.raises(InputError, match="one person"):
        lists.add_address(window.home, lists.Owner(), "block", "*@example.net")


def listed(home):
    return lists.entries(home, load_settings(home), lists.Owner())


def test_evidence_is_marked_in_place(window, page):
    view = show_newest(window, page, mail("\U0001f600 Zebra JACKPOT casino and the agenda"))
    document = view.body.document()
    looks = {word: document.find(word).charFormat() for word in ("JACKPOT", "agenda", "Zebra")}
    assert looks["JACKPOT"].fontUnderline()
    assert "JACKPOT" in looks["JACKPOT"].toolTip()
    assert not looks["agenda"].fontUnderline()
    assert looks["agenda"].background().color() != looks["JACKPOT"].background().color()
    assert view.evidence.isVisible()
    choose(view.showing, 40)
    view.evidence.pick_first(lambda line: line.text == "JACKPOT")
    assert "JACKPOT" in [one.cursor.selectedText() for one in wait(view.body.extraSelections)]


def test_the_sum_starts_at_the_top_for_each_message(window, page):
    view = show_newest(window, page, sample("spam", 300))
    choose(view.showing, 40)
    view.evidence.scrollToBottom()
    assert view.evidence.verticalScrollBar().value()
    show_newest(window, page, sample("spam", 301))
    assert view.evidence.rowAt(0) == 0
    choose(view.showing, 0)
    titles = ["Starting point", "Who sent it", "What it says", "How it was sent", "Score"]
    assert [line.text for line in view.evidence.source.rows] == titles
    assert view.sum.text().split()[1:-1:2] == ["start", "who", "what", "how"]


def test_the_lesson_that_a_message_resembles_can_be_undone(window, page):
    before, text = stored_counts(window.home), "quince medlar damson greengage sloe mulberry loquat"
    teach(window.home, "spam", [mail(text, "Harvest")])
    view = show_newest(window, page, mail(f"{text} again", "Fruit"))
    choose(view.showing, SIMILAR)
    assert cells(view.similar, "Subject")[0] == "Harvest"
    click(view.undo)
    wait(lambda: "Harvest" not in cells(view.similar, "Subject"))
    assert stored_counts(window.home) == before


def test_a_short_message_does_not_cramp_the_next(window, page):
    long = "\n".join(["jackpot and the agenda"] * 80)
    heights = [show_newest(window, page, mail(text)).body.height() for text in (long, "agenda", long)]
    assert heights[1] < heights[0] == heights[2]


def test_a_phrase_is_marked_whole_and_a_part_of_a_word_is_not():
    evidence = [Evidence("words", "card", ("card",), 2), Evidence("concepts", "credit", ("credit card",), 1)]
    assert find_marks("Credit\ncard, cards, CARD", evidence) == [Mark(0, 11, 1), Mark(20, 24, 0)]


def test_nothing_from_a_message_is_markup(window, page):
    view = show_newest(window, page, mail(f"Hello {MARKUP}", MARKUP, f"{MARKUP} <a@example.org>"))
    assert view.body.toPlainText().count(MARKUP) == 2
    assert "<img" not in view.body.toHtml()
    holders = [label for label in window.findChildren(QLabel) if "<img" in label.text()]
    assert holders
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in holders)
    for tip in (view.sender_line.toolTip(), page.rows.index(0, 4).data(Qt.ItemDataRole.ToolTipRole)):
        document = QTextDocument()
        document.setHtml(tip)
        assert MARKUP in document.toPlainText()


def test_a_doubtful_label_is_read_and_changed(window, page, monkeypatch):
    home, raw = window.home, sample("spam", 800)
    identity = teach(home, "ham", [raw]).taught[0].identity
    ham, spam = stored_counts(home)
    # Finding suspects takes a rebuild, and is tested with `review`.
    suspect = Suspect(identity, "ham", 9.0, "sender@example.org", "A note")
    admin = window.session.backend.admin
    run = admin.run
    monkeypatch.setattr(
        admin, "run", lambda work, *rest: [suspect] if "suspect" in work.call.name else run(work, *rest)
    )
    window.go_to("history", "doubtful")
    wait(lambda: page.message.reading and page.message.reading.text == parse(raw).text)
    click(page.buttons["spam"])
    wait(lambda: stored_counts(home) == (ham - 1, spam + 1))
    settle(window)


def test_the_review_queue_empties_key_by_key(window, page):
    session = window.session
    ham, spam = stored_counts(window.home)
    session.save({"verdict.threshold": 900, "verdict.unsure": 0}, lambda: None)
    wait(lambda: session.settings.verdict.threshold == 900)
    record(window.home, [sample("spam", 900), sample("spam", 901)], "unsure", 4.0)
    window.go_to("history", "unsure")
    wait(lambda: len(cells(page.tables["unsure"], "Subject")) == 2)
    page.tables["unsure"].setFocus()
    press(window, Qt.Key.Key_S)
    wait(lambda: page.buttons["ham"].isVisible())
    click(page.buttons["ham"])
    wait(lambda: stored_counts(window.home) == (ham + 1, spam + 1) and page.holders["unsure"].is_empty)


def test_the_review_queue_starts_with_the_newest_and_counts_new_copies(window, page, monkeypatch):
    monkeypatch.setattr("synsift.gui.pages.history.page.JUDGED_FIRST", 1)
    session, table, sizes = window.session, page.tables["unsure"], []
    session.save({"verdict.threshold": 900, "verdict.unsure": 0}, lambda: None)
    window.go_to("history", "all")
    record(window.home, [sample("spam", 950), sample("spam", 951)], "unsure", 4.0)
    settle(window)
    table.source.modelReset.connect(lambda: sizes.append(len(table.source.rows)))
    window.go_to("history", "unsure")
    wait(lambda: cells(table, "Copies") == ["1", "1"])
    assert sizes[0] == 1
    record(window.home, [sample("spam", 951)], "unsure", 4.0)
    wait(lambda: cells(table, "Copies") == ["2", "1"])
