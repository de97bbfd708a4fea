"""Teaching the caller's mail. A mail client waits on this, so nothing heavy is imported."""

from collections.abc import Sequence
from typing import Literal

from synsift.admin.interface import Paths, call
from synsift.learning import sent, teaching
from synsift.learning.sent import Sent as Sent
from synsift.learning.teaching import Action, Report
from synsift.mail.imap.logins import Passwords
from synsift.mail.mailboxes import RawMessage
from synsift.progress import Progress, silent
from synsift.settings import Home, Settings
from synsift.store.versions import Versions


@call("writes")
def learn_paths(
    home: Home,
    settings: Settings,
    action: Action,
    paths: Paths,
    scored: bool,
    teacher: str = "",
    passwords: Passwords = None,
    progress: Progress = silent,
) -> Report:
    return teaching.learn_paths(home, settings, action, paths, scored, progress, teacher, passwords)


@call("writes")
def learn_sent(
    home: Home, paths: Paths, user: str = "", passwords: Passwords = None, progress: Progress = silent
) -> Sent:
    return sent.learn_sent(home, paths, user, progress, passwords)


@call("writes")
def learn_messages(home: Home, settings: Settings, action: Action, messages: Sequence[RawMessage]) -> Report:
    return teaching.learn(home, settings, action, messages, scored=True)


@call("reads")
def why_model_waits(home: Home, settings: Settings) -> Literal["pinned", "unattended", ""]:
    """What keeps the model from following the lessons, if anything."""
    from synsift.learning.trigger import retrainer_runs, why_due

    if Versions(home.models).pinned:
        return "pinned"
    return "unattended" if not retrainer_runs(home) and why_due(home, settings) else ""
