"""Which home this is."""

from typing import NamedTuple

from synsift.admin.interface import call
from synsift.admin.settings import Saved
from synsift.settings import Home, Settings
from synsift.settings.loading import saved_values
from synsift.store.messages import FILE_NAME


class About(NamedTuple):
    path: str
    is_new: bool
    """Nothing has been set up or taught in it yet."""
    saved: Saved


@call("reads")
def about(home: Home, settings: Settings) -> About:
    """It fails if the settings cannot be used."""
    is_new = not (home.settings_file.exists() or (home.path / FILE_NAME).exists())
    return About(str(home.path), is_new, saved_values(home))
