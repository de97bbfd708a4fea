"""The watched folders. Their paths are the home's machine's."""

import contextlib
from collections.abc import Sequence

from synsift.admin.interface import call
from synsift.admin.settings import Saved, change_settings
from synsift.admin.undoing import Done, lessons_of
from synsift.common.errors import InputError, SettingsError
from synsift.learning.folders import read_every_root
from synsift.learning.roots import Root, full_path, watched_roots
from synsift.mail.imap.logins import Logins, Passwords
from synsift.mail.imap.urls import is_imap
from synsift.mail.verdict import Label
from synsift.settings import Home, Settings, load_settings
from synsift.store.lessons import LABELS


@call("reads")
def watched(home: Home, settings: Settings) -> list[Root]:
    return watched_roots(home, settings)


@call("writes")
def watch(home: Home, label: Label, paths: Sequence[str]) -> Done[Saved]:
    settings = load_settings(home)
    named = {full_path(home, path) for path in paths if not is_imap(path)}
    for root in watched_roots(home, settings):
        if root.path in named and root.label != label:
            raise SettingsError(
                f"{root.path} already teaches {root.label}. Stop watching it first.", path=root.path
            )
    return change_settings(
        home, {f"watch.{label}": list(dict.fromkeys([*getattr(settings.watch, label), *paths]))}
    )


@call("writes")
def keep_watching(
    home: Home,
    ham: Sequence[str],
    spam: Sequence[str],
    sites: Sequence[str] = (),
    passwords: Passwords = None,
) -> Done[Saved]:
    """Watch what was given to `train`, and keep the passwords that it was given."""
    settings, given = load_settings(home), {"ham": ham, "spam": spam, "sites": sites}
    changes = {
        f"watch.{key}": list(dict.fromkeys([*getattr(settings.watch, key), *paths]))
        for key, paths in given.items()
        if paths
    }
    Logins(home.path, passwords).keep_given()
    for label in LABELS:
        for url in filter(is_imap, given[label]):
            from synsift.learning.imap_folders import Follower

            root = Root(full_path(home, url), label, False)
            # The daemon says so if the server stays away.
            with (
                contextlib.suppress(InputError),
                contextlib.closing(Follower(home, settings, root)) as follower,
            ):
                follower.note_start()
    return change_settings(home, changes)


@call("writes")
def unwatch(home: Home, root: Root) -> Done[Saved]:
    """However the settings spell its path."""
    if root.site:
        raise SettingsError(f"{root.path} is watched as part of {root.site}. Change that in watch.sites.")

    def names_it(path: str) -> bool:
        return full_path(home, path) == root.path

    kept = [path for path in getattr(load_settings(home).watch, root.label) if not names_it(path)]
    return change_settings(home, {f"watch.{root.label}": kept or None})


@call("writes", apart=True)
def read_folders(home: Home, settings: Settings) -> Done[int]:
    """Learn what is new in them, and say how many messages that was."""
    report = read_every_root(home, settings)
    return Done(len(report.taught), lessons_of(report))
