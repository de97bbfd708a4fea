"""MD and RS, with the groups that they would form from the stored mail, as WordNet trees."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QKeySequence, QPainter, QResizeEvent, QShortcut
from PySide6.QtWidgets import (
    QHeaderView,
    QSlider,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from synsift.admin.concepts import Concept, Preview, preview_groups
from synsift.admin.interface import request
from synsift.common.wording import counted
from synsift.gui.backend import CallError
from synsift.gui.pages.model.effect import Effect
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.theme import GAP, em, fill
from synsift.gui.widgets.controls import Choice, Search
from synsift.gui.widgets.drafts import Draft
from synsift.gui.widgets.labels import Figure, label
from synsift.gui.widgets.layouts import STRETCH, card, column, panel, row, rule, scrolling
from synsift.gui.widgets.signs import Meter, OrEmpty
from synsift.gui.widgets.tables import PADDING, Index, Role
from synsift.settings.catalogue import catalogue

TITLES = ("Group", "Such as", "Synsets", "Messages", "Ham", "", "Spam")
NUMBERS = (2, 3, 4)
EXAMPLES, BAR = 1, 5
MOST_OPENED = 3


class _Node(QTreeWidgetItem):
    """Its children are made when it is opened."""

    def __init__(self, concept: Concept) -> None:
        ham, spam = concept.ham, concept.spam
        total = ham + spam
        counts = [f"{total:,}", f"{ham / total:.0%}", "", f"{spam / total:.0%}"] if total else []
        super().__init__([concept.name, ", ".join(concept.examples), f"{concept.size:,}", *counts])
        self.concept = concept
        self.setData(BAR, Role.UserRole, spam / total if total else None)
        for number in NUMBERS:
            self.setTextAlignment(number, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        if total:
            self.setData(0, Role.AccessibleDescriptionRole, f"{ham:,} ham, {spam:,} spam")
        if concept.children:
            self.setChildIndicatorPolicy(self.ChildIndicatorPolicy.ShowIndicator)
        if concept.matches:
            font = self.font(0)
            font.setBold(True)
            self.setFont(0, font)

    def grow(self) -> None:
        if not self.childCount():
            self.addChildren(list(map(_Node, self.concept.children)))

        if self.childCount() == 1 and (only := self.child(0)):
            only.setExpanded(True)

    def open_matches(self) -> None:
        if any(map(_holds_match, self.concept.children)):
            self.setExpanded(True)
            for number in range(self.childCount()):
                if isinstance(child := self.child(number), _Node):
                    child.open_matches()


def _holds_match(concept: Concept) -> bool:
    return concept.matches or any(map(_holds_match, concept.children))


class _Shares(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(em(5), em(1.6))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if (share := index.data(Role.UserRole)) is not None:
            area = QRectF(option.rect.adjusted(PADDING, 0, -PADDING, 0))
            area.adjust(0, area.height() * 0.36, 0, -area.height() * 0.36)
            painter.fillRect(area.adjusted(0, 0, -area.width() * share, 0), fill("ham"))
            painter.fillRect(area.adjusted(area.width() * (1 - share), 0, 0, 0), fill("spam"))


class Groups(Pane):
    def __init__(self, session: Session, draft: Draft) -> None:
        super().__init__(session)
        self._draft = draft
        self._asked: object = None
        self.preview: Preview | None = None
        self.md, self.rs = QSlider(Qt.Orientation.Horizontal), QSlider(Qt.Orientation.Horizontal)
        self.md.setRange(1, 8)
        self.md.setPageStep(1)
        self.rs.setRange(51, 100)
        self.rs.setPageStep(5)
        self._md_value, self._rs_value = label(kind="heading"), label(kind="heading")
        self.remaining, self._merged = Figure("Concept features"), label(kind="small", wrap=True)
        self._working, self.effect = Meter(), Effect(session, draft, self)
        controls = column(
            self._control("MD", "esdrs.md", self.md, self._md_value),
            self._control("RS", "esdrs.rs", self.rs, self._rs_value),
            rule(),
            column(self.remaining, self._merged, gap=4),
            rule(),
            self.effect,
            STRETCH,
            self._working,
            gap=8,
        )
        left = card(scrolling(panel(controls)))
        left.setFixedWidth(em(17))
        self.setLayout(row(left, (self._browser(), 1), gap=GAP))
        self.md.valueChanged.connect(lambda value: draft.set("esdrs.md", value))
        self.rs.valueChanged.connect(lambda value: draft.set("esdrs.rs", value / 100))
        self.follow(draft.changed, self.search.settled, self.leaning.chosen, session.labels_changed)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)

    def refresh(self) -> None:
        settings, status = self._draft.settings, self.session.status
        for slider, value in ((self.md, settings.esdrs.md), (self.rs, round(settings.esdrs.rs * 100))):
            slider.blockSignals(True)
            slider.setValue(value)
            slider.blockSignals(False)
        self._md_value.setText(str(settings.esdrs.md))
        self._rs_value.setText(f"{settings.esdrs.rs * 100:g}%")
        wanted = settings.pipeline, self.search.text(), self.leaning.value
        asked = wanted, status and (status.ham, status.spam)
        if asked != self._asked:
            self._asked = asked
            self._working.report("Grouping")
            self.effect.give_way()
            work = request(preview_groups, *wanted)
            self.session.call(work, self._show, self._failed, self._working.report, topic=self)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_narrow = self.width() < em(60)
        self.tree.setColumnHidden(EXAMPLES, is_narrow)
        mode = QHeaderView.ResizeMode
        self.tree.header().setSectionResizeMode(0, mode.Stretch if is_narrow else mode.Interactive)
        self.tree.header().resizeSection(0, em(13))

    def forget(self) -> None:
        """The groups are asked for again when they next show."""
        self._asked = None

    def _control(self, name: str, key: str, slider: QSlider, value: QWidget) -> QWidget:
        about = catalogue()[key].description
        slider.setAccessibleName(name)
        slider.setAccessibleDescription(about)
        top = row(label(name, "heading"), STRETCH, value)
        return panel(column(top, slider, label(about, "small", wrap=True), gap=2))

    def _browser(self) -> QWidget:
        self.search, self._count = Search("Find a word or concept"), label(kind="small")
        self.leaning = Choice("Class", {"All groups": None, "Mostly ham": "ham", "Mostly spam": "spam"})
        tree = self.tree = QTreeWidget(columnCount=len(TITLES))
        tree.setUniformRowHeights(True)
        tree.setAccessibleName("Groups of concepts")
        tree.setHeaderLabels(TITLES)
        tree.setIndentation(em(1))
        tree.setItemDelegateForColumn(BAR, _Shares(tree))
        header = tree.header()
        header.setStretchLastSection(False)
        for number, width in enumerate((13, 8, 4.2, 5, 3.2, 4.4, 3.4)):
            header.resizeSection(number, em(width))
        header.setSectionResizeMode(EXAMPLES, QHeaderView.ResizeMode.Stretch)
        for number in NUMBERS:
            tree.headerItem().setTextAlignment(
                number, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            )
        tree.itemExpanded.connect(lambda node: node.grow())
        self.found = OrEmpty(tree, "model")
        self.definition = label(kind="muted", wrap=True)
        tree.currentItemChanged.connect(self._define)
        return card(
            row((self.search, 1), self.leaning), (self.found, 1), self.definition, self._count, margin=10
        )

    def _define(self, node: QTreeWidgetItem | None) -> None:
        text = ""
        if isinstance(node, _Node):
            name, definition = node.concept.name, node.concept.definition
            text = (
                f"{name}: {definition}" if definition else "For definitions, fetch WordNet under Languages."
            )
        self.definition.setText(text)

    def _show(self, preview: Preview) -> None:
        self.preview = preview
        self._working.setVisible(self in self.session.backend.queues)
        fewer = 1 - preview.after / (preview.before or 1)
        self.remaining.set(f"{preview.after:,}", f"from {preview.before:,} synsets: {fewer:.1%} fewer")
        self._merged.setText(
            f"{counted(preview.merged, 'group')} of several synsets, from "
            f"{preview.ham:,} ham and {preview.spam:,} spam."
        )
        nodes = list(map(_Node, preview.groups))
        self.tree.clear()
        self.tree.addTopLevelItems(nodes)
        for node in nodes[: MOST_OPENED * bool(self.search.text())]:
            node.open_matches()
        shown = f"The first {len(nodes):,} of " * (len(nodes) < preview.found)
        self._count.setText(shown + counted(preview.found, "feature"))
        self.found.fill_if(nodes, "No such concept", "Only concepts that occur in your mail are here.")

    def _failed(self, failure: CallError) -> None:
        self.preview = None
        self._working.setVisible(self in self.session.backend.queues)
        self.remaining.set("–")
        self._merged.clear()
        self._count.clear()
        self.found.explain("No groups to show", failure.text)
