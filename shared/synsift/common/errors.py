"""Errors that are the operator's to fix. Anything else that escapes is a bug of ours."""

from typing import Any


class SynsiftError(Exception):
    """Its text names the cause and the next step, and is shown without a traceback.

    `about` has what a program may want to act on, such as a `path`, so that none searches the text.
    """

    def __init__(self, text: str = "", **about: Any) -> None:
        super().__init__(text)
        self.about = about


class SettingsError(SynsiftError):
    """A setting's key or value is wrong."""


class InputError(SynsiftError):
    """A path, mailbox or corpus cannot be read as asked."""


class NoAccess(SynsiftError):
    """The home is another user's."""


class ModelError(SynsiftError):
    """A model cannot be built, or its file cannot be used."""


class OutdatedModel(ModelError):
    """Another release wrote the model. A rebuild from the stored messages mends that."""
