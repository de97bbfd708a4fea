"""Named pipelines. A preset changes defaults; a key that the user has set still wins."""

from typing import Literal

PresetName = Literal["default", "esdrs", "ifs", "fuzzy", "coevolution"]

PRESETS: dict[str, dict[str, object]] = {
    "default": {},
    "esdrs": {
        "features.views": ["concepts"],
        "features.min_documents": 1,
        "esdrs.unseen": "drop",
        "weighting.scheme": "tfidf3",
        "weighting.power": 0.2,
        "weighting.frequency": "binary",
    },
    "ifs": {},
    "fuzzy": {},
    "coevolution": {},
}
