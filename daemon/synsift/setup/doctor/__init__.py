"""Examining a site's set-up. No mail goes to its mail server, and nothing is taught or mended."""
