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
    "ifs": {
        "features.min_documents": 3,
        "weighting.scheme": "binary",
        "weighting.normalize": "none",
        "classifier.kind": "ifs",
        "ifs.measure": "vlachos_sergiadis",
        "ifs.weights": "learned",
    },
    "fuzzy": {"selection.method": "fuzzy"},
    "coevolution": {
        "features.min_documents": 1,
        "weighting.scheme": "novel",
        "weighting.frequency": "binary",
        "coevolution.clusters": 20,
        "coevolution.held_out": True,
        "classifier.kind": "rule",
    },
}
