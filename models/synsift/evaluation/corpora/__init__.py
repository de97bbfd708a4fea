"""Labelled corpora, recognised by their layout."""

from synsift.evaluation.corpora.corpus import Corpus, Document, assemble
from synsift.evaluation.corpora.loading import find_message, load_corpus

__all__ = ["Corpus", "Document", "assemble", "find_message", "load_corpus"]
