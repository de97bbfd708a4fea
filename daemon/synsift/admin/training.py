"""Building a model now."""

from synsift.admin.interface import Overrides, Paths, call
from synsift.admin.models import chosen
from synsift.admin.undoing import Done, Reversal
from synsift.learning import build
from synsift.learning.build import Training
from synsift.mail.imap.logins import Passwords
from synsift.progress import Progress, silent
from synsift.settings import Home


@call("writes", apart=True)
def train(
    home: Home,
    ham: Paths = (),
    spam: Paths = (),
    preset: str | None = None,
    passwords: Passwords = None,
    overrides: Overrides = None,
    progress: Progress = silent,
) -> Done[Training]:
    """The reversal brings back the model that was active. The messages stay."""
    before, changes = chosen(home), dict(overrides or {}) | ({"preset": preset} if preset else {})
    training = build.train(home, ham, spam, changes, progress, passwords)
    return Done(training, Reversal(model=before if training.version else None))
