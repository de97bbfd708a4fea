"""Merging synsets along WordNet's hypernyms. `synsift.esdrs` lists what is public."""
