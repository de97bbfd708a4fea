"""Running evaluations, and comparing the saved ones."""

from synsift.gui.pages.evaluate.planning import Planning
from synsift.gui.pages.evaluate.results import Results
from synsift.gui.pages.page import Page
from synsift.gui.session import Session
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.layouts import tabs


class EvaluatePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.planning = Planning(session)
        self.results = Results(session, button("New evaluation", lambda: self.go_to("new"), "primary"))
        self.parts = tabs("Evaluations", {"New evaluation": self.planning, "Results": self.results})
        purpose = "Try pipelines on mail that they have not learned. The running filter is not touched."
        self.arrange("Evaluate", purpose, (self.parts, 1))
        self.planning.finished.connect(self._finished)
        self.setFocusProxy(self.parts)

    def go_to(self, place: str) -> None:
        """A tab, or the name of a study to prepare."""
        self.parts.setCurrentIndex(int(place == "results"))
        if place in self.planning.studies:
            self.planning.studies[place].setChecked(True)

    def unfinished(self) -> str:
        return "An evaluation is running, and would be cancelled." if self.planning.is_running else ""

    def _finished(self, evaluation_id: str) -> None:
        self.results.wanted = evaluation_id
        self.go_to("results")
        if self.isVisible():
            self.parts.setFocus()
        self.session.evaluations_changed.emit()
        self.session.say("The evaluation is finished and saved.")
