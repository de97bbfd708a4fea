"""Who taught what, and whose mail is allowed or blocked."""

from synsift.gui.pages.page import Page
from synsift.gui.pages.people.lessons import Lessons
from synsift.gui.pages.people.lists import Lists
from synsift.gui.session import Session
from synsift.gui.widgets.layouts import tabs


class PeoplePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.lessons, self.lists = Lessons(session), Lists(session)
        self.parts = tabs("Parts", {"Lessons": self.lessons, "Allow and block": self.lists})
        purpose = "A user's lesson counts at once for that user, and for the others only within bounds."
        self.arrange("People", purpose, (self.parts, 1))
        self.setFocusProxy(self.parts)

    def go_to(self, place: str) -> None:
        """To "lists", "waiting", or a message's identity in hexadecimal."""
        if place != "lists":
            self.lessons.narrow(None if place == "waiting" else bytes.fromhex(place))
        self.parts.setCurrentIndex(int(place == "lists"))
