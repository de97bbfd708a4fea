"""Keeping an eye on a home from a program that stays open, and standing in for a daemon that is not there."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from synsift.admin.daemon import start_daemon
from synsift.admin.status import Status, read_status
from synsift.common.errors import InputError, SettingsError, SynsiftError
from synsift.filtering.gtube import gtube_message
from synsift.learning.folders import Root, reconcile, watched_roots
from synsift.learning.trigger import start_rebuild
from synsift.progress import Progress
from synsift.server.greeting import NextHopProbe, send_test_message
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings, load_settings, settings_from
from synsift.settings.loading import saved_values
from synsift.store.messages import FILE_NAME, Label


@dataclass(frozen=True)
class Look:
    status: Status
    settings: Settings
    saved: dict[str, Any]
    """What the file sets, by dotted key."""
    settings_stamp: tuple[int, int] | None
    settings_problem: str
    """Why the file cannot be used. `settings` are then the last that could."""
    started_rebuild: bool


def look(
    home: Home,
    overrides: Mapping[str, Any],
    last_good: Settings,
    known_probe: NextHopProbe | None,
    rebuild: bool,
) -> Look:
    """The next hop is greeted unless its answer is known. `rebuild` starts one that no daemon would."""
    stamp, saved, settings, problem = settings_stamp(home), {}, last_good, ""
    try:
        saved = saved_values(home)
        settings = settings_from(saved | dict(overrides))
    except SettingsError as error:
        problem = str(error)
    status = read_status(home, settings, probe=known_probe is None)
    if known_probe and status.daemon:
        status = dataclasses.replace(status, next_hop_probe=known_probe)
    is_unattended = settings.retrain.enabled and not (status.daemon or status.rebuilding or status.held)
    if starts := bool(rebuild and status.rebuild_due and is_unattended and not problem):
        start_rebuild(home, settings)
    return Look(status, settings, saved, stamp, problem, starts)


def settings_stamp(home: Home) -> tuple[int, int] | None:
    try:
        status = home.settings_file.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def is_new(home: Home) -> bool:
    """Whether nothing has been set up, taught or looked at in this home yet."""
    return not (home.settings_file.exists() or (home.path / FILE_NAME).exists())


def change_settings(home: Home, changes: Mapping[str, Any]) -> None:
    from synsift.settings.editing import save_settings

    save_settings(home, changes)


def watch(home: Home, label: Label, paths: Sequence[str]) -> None:
    settings = load_settings(home)
    for root in watched_roots(home, settings):
        if root.path in map(os.path.normpath, paths) and root.label != label:
            raise SettingsError(f"{root.path} already teaches {root.label}. Stop watching it first.")
    change_settings(home, {f"watch.{label}": list(dict.fromkeys([*getattr(settings.watch, label), *paths]))})


def unwatch(home: Home, root: Root) -> None:
    """However the settings spell its path."""

    def names_it(path: str) -> bool:
        return root in watched_roots(home, settings_from({f"watch.{root.label}": [path]}))

    kept = [path for path in getattr(load_settings(home).watch, root.label) if not names_it(path)]
    change_settings(home, {f"watch.{root.label}": kept or None})


def try_the_filter(home: Home, overrides: Mapping[str, Any], recipient: str) -> str:
    """Send the test message through the daemon, which is started if need be, and say how it went."""
    if not (recipient and recipient.isascii() and recipient.isprintable()):
        raise InputError("Give the address that the test message is to go to, in ASCII.")
    daemon = daemon_state(home) or start_daemon(home, overrides)
    if not daemon.listen:
        raise SynsiftError(
            "The proxy is off, since proxy.listen is empty. Send a message from your mail server."
        )
    sender = "synsift@localhost"
    try:
        reply = send_test_message(
            daemon.listen[0], gtube_message(sender, recipient), "", recipient, daemon.protocol
        )
    except SynsiftError as error:
        raise SynsiftError(
            f"The filter is running, but {error}. Check that the mail server listens on {daemon.relay} "
            "and knows that recipient."
        ) from error
    return f"The next hop took the message ({reply}). Look for it in that mailbox, marked as spam."


def read_folders(home: Home, settings: Settings) -> int:
    """Learn what is new in the watched folders, and return how many messages that was."""
    return len(reconcile(home, settings, settle_seconds=0).taught)


def rebuild_now(home: Home, overrides: Mapping[str, Any], progress: Progress) -> str:
    """Build and activate a model, as `synsift train` does, and say how that ended."""
    from synsift.learning.build import train

    training = train(home, overrides=overrides, progress=progress)
    return f"Model {training.version.number} is active." if training.version else training.rebuild.reason
