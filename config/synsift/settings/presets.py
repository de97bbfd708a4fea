"""Named pipelines. A preset changes defaults; a key that the user has set still wins."""

from typing import Literal

PresetName = Literal["default", "esdrs", "ifs", "fuzzy", "coevolution"]

PAPERS_ESDRS = {"esdrs.min_documents": 1, "esdrs.max_breadth": 0, "esdrs.prune": 0.0}
"""e-SDRS without the default pipeline's safeguards."""

PRESETS: dict[str, dict[str, object]] = {
    "default": {},
    "esdrs": {
        "features.views": ["concepts"],
        "features.min_documents": 1,
        **PAPERS_ESDRS,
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
