"""The actions on models that more than one screen offers."""

from functools import partial

from synsift.admin import attending, models
from synsift.gui.session import Session
from synsift.progress import silent
from synsift.store.versions import Version


def rebuild(session: Session) -> None:
    """Its progress shows wherever any rebuild's does."""
    session.say("Rebuilding the model…")
    work = partial(attending.rebuild_now, session.home, session.overrides, silent)
    session.trainer.call(work, session.say, topic=rebuild)


def release(session: Session) -> None:
    def released(version: Version | None) -> None:
        session.say("The rollback has ended." + (f" Model {version.number} is active." if version else ""))
        session.note_change()

    session.writer.call(partial(models.release, session.home), released)
