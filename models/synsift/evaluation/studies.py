"""The named studies: each is a starting pipeline and some axes, whose combinations are its runs.

A paper's study spells out the paper's own pipeline, so that tuning a preset never changes it.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, get_args

from synsift.common.errors import SettingsError
from synsift.evaluation.plans import ProtocolName
from synsift.settings.ifs import MeasureName
from synsift.settings.presets import PAPERS_ESDRS


class Choice(NamedTuple):
    parameters: dict[str, Any]
    """What a run shows of the choice."""
    values: dict[str, Any]
    """The settings that it makes, by dotted key."""
    leaks: bool = False
    imbalance: float = 0


class Study(NamedTuple):
    summary: str
    axes: Callable[[], Sequence[Sequence[Choice]]]
    base: dict[str, Any] | None = None
    """`None` starts from the present settings."""
    protocol: ProtocolName | None = None
    calibrated: bool = False
    recommends: bool = False


def over(key: str, *values: Any) -> list[Choice]:
    return [Choice({key: value}, {key: value}) for value in values]


def _all_of(values: dict[str, Any]) -> Choice:
    return Choice(values, values)


_MD_RS = [{"esdrs.md": md, "esdrs.rs": rs} for md in (2, 3, 4) for rs in (0.8, 0.85, 0.9, 0.95)]
# What the default pipeline does otherwise than any of the papers.
_PLAIN = {
    "features.min_documents": 1,
    "weighting.normalize": "none",
    "classifier.c": 1.0,
    "classifier.two_sided": False,
}
# Relative frequencies are so small that naive Bayes and the SVM would follow their priors and nothing else.
_UNIT_LENGTH = {"weighting.normalize": "document"}
_PLAIN_WORDS = _PLAIN | {"features.views": ["words"], "reduction.method": "none"}


def _esdrs_axes() -> list[list[Choice]]:
    scenarios = [
        Choice({"scenario": "baseline"}, {"reduction.method": "none"}),
        *(Choice({"scenario": "real"} | values, values) for values in _MD_RS),
        *(Choice({"scenario": "theoretical"} | values, values, leaks=True) for values in _MD_RS),
        *(
            Choice(
                {"scenario": "sdrs", "sdrs.variant": kind}, {"reduction.method": "sdrs", "sdrs.variant": kind}
            )
            for kind in ("lossless", "low_loss")
        ),
    ]
    kinds = ("naive_bayes", "random_forest", "decision_tree", "polynomial_svm", "bagged_trees")
    return [over("classifier.kind", *kinds), scenarios]


def _ifs_axes() -> list[list[Choice]]:
    return [over("ifs.measure", *get_args(MeasureName))]


def _fuzzy_axes() -> list[list[Choice]]:
    return [
        over("selection.share", 0.25, 0.5),
        over("selection.method", "fuzzy", "information_gain", "gini", "odds_ratio"),
        over("classifier.kind", "naive_bayes", "linear_svm", "random_forest"),
    ]


def _coevolution_axes() -> list[list[Choice]]:
    weightings = [
        *over("weighting.scheme", "tfidf1", "tfidf2"),
        *(
            _all_of({"weighting.scheme": scheme, "weighting.power": power})
            for scheme in ("tfidf3", "tfidf4")
            for power in (0.1, 0.5, 0.9)
        ),
        *over("weighting.scheme", "confweight", "novel"),
    ]
    stages: dict[str, dict[str, int]] = {
        "unclustered": {},
        "clustered": {"coevolution.clusters": 50, "coevolution.rounds": 0},
        "coevolved": {"coevolution.clusters": 50},
    }
    # Binary weights are all equal, so there is nothing to cluster them by.
    combinations = [
        Choice({"weighting.scheme": "binary", "stage": "unclustered"}, {"weighting.scheme": "binary"})
    ] + [
        Choice(weighting.parameters | {"stage": stage}, weighting.values | values)
        for weighting in weightings
        for stage, values in stages.items()
    ]
    kinds = ("naive_bayes", "knn", "rocchio", "linear_svm", "neural_network", "rule")
    return [combinations, over("classifier.kind", *kinds)]


def _preprocessing_axes() -> list[list[Choice]]:
    switches = {
        "lower": "preprocessing.lowercase",
        "stem": "preprocessing.stemming",
        "stop": "preprocessing.stop_words",
    }
    steps = [
        Choice(
            {"steps": "+".join(itertools.compress(switches, on)) or "raw"},
            dict(zip(switches.values(), on, strict=True)),
        )
        for on in itertools.product((False, True), repeat=3)
    ]
    return [
        [Choice({"imbalance": ratio}, {}, imbalance=ratio) for ratio in (1, 1.5, 4, 10, 30)],
        steps,
        over("selection.method", "chi", "df", "odds_ratio"),
        [
            _all_of({"classifier.kind": "knn", "classifier.metric": "dice"}),
            *over("classifier.kind", "naive_bayes", "linear_svm"),
        ],
    ]


def _tuning_axes() -> list[list[Choice]]:
    """One change at a time: a small store cannot tell the combinations apart."""
    return [
        [
            Choice({"settings": "present"}, {}),
            *over("classifier.c", 0.3, 10.0),
            *over("classifier.kind", "logistic", "naive_bayes"),
            *over("weighting.scheme", "binary", "tfidf1"),
            *over("features.min_documents", 1, 2),
            *over("reduction.method", "none"),
            *over("esdrs.md", 2, 4),
            *over("esdrs.rs", 0.9),
        ]
    ]


STUDIES = {
    "tune": Study(
        "Changes to the present settings, with a recommendation.",
        _tuning_axes,
        calibrated=True,
        recommends=True,
    ),
    "md-rs": Study(
        "12 MD × RS settings and no reduction, with the linear SVM.",
        lambda: [[*map(_all_of, _MD_RS), *over("reduction.method", "none")]],
        {"preset": "esdrs", "classifier.kind": "linear_svm"},
        calibrated=True,
    ),
    "esdrs": Study(
        "MD × RS × classifier: baseline, real, theoretical and SDRS.",
        _esdrs_axes,
        _PLAIN
        | _UNIT_LENGTH
        | PAPERS_ESDRS
        | {
            "features.views": ["concepts"],
            "esdrs.unseen": "ancestor",
            "sdrs.evaluations": 1000,
            "sdrs.seconds": 0,
            "classifier.trees": 25,
            "preprocessing.contractions": True,
            "preprocessing.acronyms": True,
            "preprocessing.slang": True,
            "preprocessing.interjections": True,
            "preprocessing.emoji": "remove",
            "preprocessing.emoticons": "remove",
            "preprocessing.stop_words": True,
            "preprocessing.min_length": 4,
            "weighting.scheme": "none",
            "weighting.frequency": "relative",
        },
    ),
    "ifs": Study(
        "All 62 IFS measures.",
        _ifs_axes,
        _PLAIN_WORDS
        | {
            "classifier.kind": "ifs",
            "ifs.search": True,
            "features.min_share": 0.01,
            "preprocessing.lemmas": True,
            "preprocessing.stop_words": True,
            "weighting.scheme": "none",
        },
        "kfold",
    ),
    "fuzzy": Study(
        "Fuzzy selection against IG, Gini and odds ratio.",
        _fuzzy_axes,
        _PLAIN_WORDS | {"weighting.scheme": "binary", "preprocessing.stop_words": True},
    ),
    "coevolution": Study(
        "Weighting × classifier, before and after clustering and coevolution.",
        _coevolution_axes,
        _PLAIN_WORDS | _UNIT_LENGTH,
    ),
    "preprocessing": Study(
        "Lower case, stems and stop words, across imbalance ratios.",
        _preprocessing_axes,
        _PLAIN_WORDS
        | {
            "weighting.scheme": "binary",
            "selection.count": 250,
            "selection.per_class": True,
            "preprocessing.stop_words_last": True,
        },
    ),
}


def study_named(name: str) -> Study:
    """The empty name is the study that varies nothing."""
    if not name:
        return Study("", list, calibrated=True)
    if name not in STUDIES:
        raise SettingsError(f"There is no study {name!r}. Choose from {', '.join(STUDIES)}.")
    return STUDIES[name]
