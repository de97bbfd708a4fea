"""A complete filter on loopback, taught with sample mail, for trying Synsift out."""
