"""Lessons, the folders that give them, and the models that are built from them."""
