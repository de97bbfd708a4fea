"""Settings of the daemon's listeners."""

from synsift.settings.section import Section


class ProxySettings(Section, frozen=True):
    """The SMTP and LMTP proxy."""


class SpamdSettings(Section, frozen=True):
    """The spamd protocol."""


class LogSettings(Section, frozen=True):
    """The daemon's log."""


class MetricsSettings(Section, frozen=True):
    """Prometheus metrics and the health endpoint."""
