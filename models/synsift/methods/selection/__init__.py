"""Choosing features. `synsift.selection` lists what is public."""
