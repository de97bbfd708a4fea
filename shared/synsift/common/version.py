"""The release number, kept where start-up can read it without scanning package metadata."""

__version__ = "0.2.0"
