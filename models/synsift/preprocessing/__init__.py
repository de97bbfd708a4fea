"""Optional steps between a message's text and its words. A step's library is imported only if it is on."""

from synsift.preprocessing.preprocessor import Preprocessor

__all__ = ["Preprocessor"]
