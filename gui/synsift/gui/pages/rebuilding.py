"""The actions on models that more than one screen offers."""

from collections.abc import Iterable

from synsift.admin.interface import request
from synsift.admin.models import Switch, Version, switch_model
from synsift.admin.training import Training, train
from synsift.evaluation.variants import is_pipeline_key
from synsift.gui.session import REBUILDING, Session


def retraining_note(session: Session, keys: Iterable[str]) -> str:
    """What becomes of the model when those settings change."""
    status = session.status
    if not any(map(is_pipeline_key, keys)) or status is None:
        return ""
    if status.held:
        return "The model stays as it is until you end the rollback."
    if status.missing:
        return f"No model is built yet: it needs {status.missing}."
    if not session.settings.retrain.enabled:
        return "Automatic retraining is off, so the model stays as it is until you rebuild it."
    return "A new model is then built, and takes over unless it is clearly worse."


def rebuild(session: Session) -> None:
    """Its progress shows wherever any rebuild's does."""

    def outcome(training: Training) -> str:
        return f"Model {training.version.number} is active." if training.version else training.rebuild.reason

    session.say("Rebuilding the model…")
    if REBUILDING not in session.backend.queues:
        session.do("the rebuild", request(train), outcome, queue=REBUILDING)


def switch(session: Session, action: Switch, number: int | None = None) -> None:
    def outcome(version: Version | None) -> str:
        active = f"Model {version.number} is active." if version else ""
        return f"The rollback has ended. {active}" if action == "release" else active

    names = {
        "activate": f"activating model {number}",
        "rollback": "the rollback",
        "release": "ending the rollback",
    }
    session.do(names[action], request(switch_model, action, number), outcome)
