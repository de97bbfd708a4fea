"""The filter's state in a few words, for the sidebar and the overview."""

from typing import Literal, NamedTuple

from synsift.common.wording import ago
from synsift.gui.session import Session


class Condition(NamedTuple):
    kind: Literal["unknown", "stopped", "unreachable", "untrained", "unusable", "outdated", "running"]
    brief: str
    title: str
    text: str
    glyph: str
    tone: str


def condition(session: Session) -> Condition:
    status = session.status
    if session.backend.connection.problem:
        text = "Filtering does not depend on this window."
        return Condition("unknown", "Not connected", "Not connected", text, "warning", "muted")
    if status is None or session.switching:
        doing = f"{session.switching or 'Looking'}…"
        text = "Messages under way are finished first." if session.switching == "Stopping" else ""
        return Condition("unknown", doing, doing, text, "history", "muted")
    if (daemon := status.daemon) is None:
        text = "No mail is filtered, and a mail server that relies on it keeps its mail waiting."
        return Condition("stopped", "Stopped", "The filter is stopped", text, "stopped", "unsure")
    if (probe := status.next_hop_probe) and not probe.reachable:
        text = (
            f"The next hop at {status.next_hop} does not answer ({probe.detail}). Nothing is lost: "
            "senders try again. Start that server, or change the address."
        )
        return Condition("unreachable", "Next hop down", "Mail is being deferred", text, "warning", "spam")
    if any(problem.kind == "model" for problem in status.problems):
        text = "The active model cannot be used. Rebuild it, or activate another version."
        return Condition("unusable", "Not scanning", "Mail passes unscanned", text, "warning", "spam")
    if any(problem.kind == "outdated" for problem in status.problems):
        text = "Another release wrote the model, so it is being rebuilt. Nothing is lost."
        return Condition("outdated", "Upgrading", "Mail is waiting", text, "history", "unsure")
    if status.model is None:
        text = f"A model needs {status.missing}." if status.missing else "The first model is yet to be built."
        title = "Mail passes, but nothing is flagged yet"
        return Condition("untrained", "Untrained", title, text, "teach", "unsure")
    routes = (
        daemon.listen and f"{', '.join(daemon.listen)} → {daemon.relay}",
        daemon.milter and f"Milter on {', '.join(daemon.milter)}",
        daemon.spamd and f"spamd on {', '.join(daemon.spamd)}",
    )
    route = next(filter(None, routes), "Only learning")
    last = f"last message {ago(status.last_scanned)}" if status.last_scanned else "no message yet"
    text = f"{route}  ·  started {ago(daemon.started)}  ·  {last}"
    title = "Mail is flowing" if status.last_day else "Ready for mail"
    return Condition("running", "Filtering", title, text, "ham", "ham")
