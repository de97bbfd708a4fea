"""Attaching a home to a mail server, and checking that it works."""
