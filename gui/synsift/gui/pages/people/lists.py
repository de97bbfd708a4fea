"""The allow and block lists of the site, its domains and its users."""

from functools import partial

from PySide6.QtWidgets import QLineEdit

from synsift.admin import lists
from synsift.admin.interface import request
from synsift.admin.lists import Kind, ListEntry, Owner
from synsift.admin.undoing import Relisting
from synsift.gui import wording
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label, named
from synsift.gui.widgets.layouts import card, row
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table

COLUMNS: list[Column[ListEntry]] = [
    Column("List", lambda one: one.kind, 5, pill=lambda one: "ham" if one.kind == "allow" else "spam"),
    Column("Sender", lambda one: one.sender),
    Column("For", lambda one: one.owner or "everyone", 14),
    Column("Proof", lambda one: "" if one.kind == "block" else "needed" if one.needs_proof else "none", 5),
]


class Lists(Pane):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.address = QLineEdit(placeholderText="news@example.org, or example.org")
        self.owner = QLineEdit(placeholderText="everyone, a user or @domain")
        self.allow, self.block = (button(k.title(), partial(self._add, k)) for k in ("allow", "block"))
        self.table = Table("List entries", COLUMNS, several=True)
        self.found, self.remove = OrEmpty(self.table, "people"), button("Remove", self._remove)
        fields = named("&Sender", self.address), (self.address, 1), named("&For", self.owner), (self.owner, 1)
        note = label(
            "An allowed sender must be proved, as by DKIM, since anyone can forge From.", "small", True
        )
        top = row(*fields, self.allow, self.block)
        self.setLayout(row(card(top, (self.found, 1), row((note, 1), self.remove), margin=10)))
        self.table.picked.connect(self._offer)
        self.address.textChanged.connect(self._offer)
        self.follow(session.lists_changed, session.settings_changed)
        self._offer()

    def refresh(self) -> None:
        self.session.call(request(lists.entries, Owner()), self._show, topic=self)

    def _show(self, entries: list[ListEntry]) -> None:
        self.table.show_rows(entries)
        self.found.fill_if(entries, "No entries", "Add a sender here, or by a right click in History.")
        self._offer()

    def _offer(self) -> None:
        may_write = not self.session.read_only
        self.remove.setEnabled(may_write and bool(self.table.selected_numbers()))
        for control in (self.allow, self.block):
            control.setEnabled(may_write and bool(self.address.text().strip()))

    def _add(self, kind: Kind) -> None:
        def added(entry: ListEntry) -> str:
            self.address.clear()
            return wording.listing_text(entry)

        whom, sender = self.owner.text().strip(), self.address.text().strip()
        is_domain = whom.startswith("@") or ("." in whom and "@" not in whom)
        owner = Owner() if whom in ("", "everyone") else Owner(domain=whom) if is_domain else Owner(whom)
        self.session.do(f"{kind}ing {sender}", request(lists.add_typed, owner, kind, sender), added)

    def _remove(self) -> None:
        chosen = self.table.selected()
        what = chosen[0].sender if len(chosen) == 1 else f"{len(chosen):,} entries"
        self.session.do(
            f"removing {what}", request(lists.relist, Relisting(chosen, [])), lambda _: f"Removed {what}."
        )
