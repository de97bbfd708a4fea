"""Building a model now."""

from collections.abc import Sequence

from synsift.admin.interface import Overrides, Paths, call
from synsift.admin.models import chosen
from synsift.admin.undoing import Done, Reversal
from synsift.learning import build
from synsift.learning.build import Training
from synsift.learning.site_import import SiteImport, Survey
from synsift.mail.imap.logins import Passwords
from synsift.progress import Progress, silent
from synsift.settings import Home, Settings


@call("writes", apart=True)
def train(
    home: Home,
    ham: Paths = (),
    spam: Paths = (),
    preset: str | None = None,
    passwords: Passwords = None,
    sites: Sequence[str] = (),
    per_user: int | None = None,
    overrides: Overrides = None,
    progress: Progress = silent,
) -> Done[Training]:
    """The reversal brings back the model that was active. The messages stay.

    `sites` are on the home's machine.
    """
    before, changes = chosen(home), dict(overrides or {}) | ({"preset": preset} if preset else {})
    training = build.train(home, ham, spam, changes, progress, passwords, sites, per_user)
    return Done(training, Reversal(model=before if training.version else None))


@call("exports", apart=True)
def survey_site(
    home: Home, settings: Settings, sites: Sequence[str], per_user: int | None, progress: Progress = silent
) -> Survey:
    """What `train` would take from those mail roots."""
    return SiteImport(home, settings, sites, per_user).choose(progress)
