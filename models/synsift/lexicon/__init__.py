"""WordNet 3.0 as a compiled table, under the licence in `WORDNET-LICENSE`. Needs numpy alone."""

from synsift.lexicon.table import NOUNS, SYNSETS, Lexicon, load_lexicon

__all__ = ["NOUNS", "SYNSETS", "Lexicon", "load_lexicon"]
