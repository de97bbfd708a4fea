"""Settings of the allow and block lists."""

from synsift.settings.section import Section


class ListSettings(Section, frozen=True):
    """Senders whose mail is allowed or blocked whatever it says."""
