"""What is read from a message: WordNet's concepts, and views of what WordNet cannot see."""

from synsift.features.counts import Counts
from synsift.features.extractor import FEATURE_VERSION, Extractor
from synsift.features.views import VIEW_RANGES, WIDTH

__all__ = ["FEATURE_VERSION", "VIEW_RANGES", "WIDTH", "Counts", "Extractor"]
