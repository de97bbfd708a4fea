"""Listing model versions, rolling back, and releasing a rollback."""

from typing import Literal, NamedTuple

from synsift.admin.interface import call
from synsift.admin.undoing import Chosen, Done, Reversal
from synsift.common.errors import ModelError
from synsift.settings import Home
from synsift.store.versions import Version, Versions

Switch = Literal["activate", "rollback", "release"]


class Models(NamedTuple):
    versions: list[Version]
    """Newest first."""
    active: int | None
    pinned: bool
    """The active one was chosen by hand, and automatic rebuilds leave it in place."""


@call("reads")
def list_models(home: Home) -> Models:
    versions = Versions(home.models)
    return Models(versions.all(), versions.active_number(), versions.pinned)


@call("writes", apart=True)
def switch_model(home: Home, action: Switch, number: int | None = None) -> Done[Version | None]:
    before = chosen(home)
    if action == "release":
        version = release(home)
    else:
        version = activate(home, number) if action == "activate" and number else roll_back(home, number)
    return Done(version, Reversal(model=None if chosen(home) == before else before))


def chosen(home: Home) -> Chosen | None:
    versions = Versions(home.models)
    return Chosen(number, versions.pinned) if (number := versions.active_number()) else None


def activate(home: Home, number: int) -> Version:
    """Choose a version by hand. Any but the newest is a rollback, and is pinned until it is released."""
    versions, version = Versions(home.models), _usable(home, number)
    with versions.switching():
        is_newest = number == versions.numbers()[0]
        if is_newest:
            version = versions.accept(version)
        versions.activate(number, pin=not is_newest)
    return version


def roll_back(home: Home, number: int | None = None) -> Version:
    """Pin the given version, or the one before the active one."""
    versions = Versions(home.models)
    if number is None:
        active = versions.active_number()
        earlier = [v.number for v in versions.all() if not v.refusal and (not active or v.number < active)]
        if not earlier:
            raise ModelError("There is no earlier model to roll back to. `synsift models` lists them.")
        number = earlier[0]
    version = _usable(home, number)
    with versions.switching():
        versions.activate(number, pin=True)
    return version


def release(home: Home) -> Version | None:
    """End a rollback: the newest version that was not refused is active again. None if none was in force."""
    versions = Versions(home.models)

    def successor() -> Version | None:
        accepted = (version for version in versions.all() if not version.refusal)
        return next(accepted, None) or versions.get(versions.active_number())

    if versions.pinned and (newest := successor()):
        _usable(home, newest.number)  # first, or mail would wait for it, or pass unscanned
    with versions.switching():
        if not versions.pinned:
            return None
        newest = successor()
        versions.activate(newest.number if newest else None)
    return newest


def describe_figures(version: Version) -> str:
    figures = version.figures
    where = f" at {figures['threshold']:g} points" if "threshold" in figures else ""
    return (
        f"{figures['ham_flagged']:.2%} of ham flagged, {figures['spam_missed']:.2%} of spam missed{where}, "
        f"1−ROCA {figures['roc_error']:.4f}%"
    )


def _usable(home: Home, number: int) -> Version:
    from synsift.learning.upgrade import make_usable

    versions = Versions(home.models)
    make_usable(home, number)
    if (version := versions.get(number)) is None:
        kept = ", ".join(map(str, versions.numbers())) or "none"
        raise ModelError(f"There is no model {number}. Those kept are: {kept}.")
    return version
