"""Which settings an administrator needs first, and which the others leave without effect."""

from fnmatch import fnmatch

from synsift.methods.ifs.measures import MEASURES
from synsift.settings.catalogue import catalogue
from synsift.settings.schema import Settings

ESSENTIAL = (
    "proxy.listen",
    "proxy.relay",
    "verdict.threshold",
    "verdict.unsure",
    "proxy.subject_tag",
    "proxy.reject_score",
    "milter.listen",
    "spamd.listen",
    "watch.ham",
    "watch.spam",
    "history.message_days",
)
# The settings that each classifier heeds.
PARAMETERS = {
    "linear_svm": ("c", "two_sided"),
    "logistic": ("c", "two_sided"),
    "naive_bayes": ("smoothing",),
    "polynomial_svm": ("c", "degree", "max_features"),
    "decision_tree": ("max_features",),
    "random_forest": ("trees", "max_features"),
    "bagged_trees": ("bags", "max_features"),
    "neural_network": ("hidden", "max_features"),
    "knn": ("neighbors", "metric"),
}
# The parameters of IFS measures that are only ever set by hand.
UNSEARCHED = {"deng_f6": ("p", "u", "v"), **dict.fromkeys(("chen", "hong_kim", "liu"), ("abc",))}


def classifier_keys(settings: Settings) -> list[str]:
    keys = [f"classifier.{name}" for name in PARAMETERS.get(settings.classifier.kind, ())]
    if settings.classifier.kind == "ifs":
        measure = settings.ifs.measure
        own = *MEASURES[measure].tunable, *UNSEARCHED.get(measure, ())
        names = ("measure", "r", "r_star", *own, "weights", "search")
        keys = [f"ifs.{name}" for name in dict.fromkeys(names)]
    return ["classifier.kind", *keys]


def unused(settings: Settings) -> set[str]:
    """Of the pipeline's keys. The first pattern that a key matches says whether it is used."""
    has_concepts = "concepts" in settings.features.views
    method = settings.reduction.method if has_concepts else "none"
    is_used = dict.fromkeys(classifier_keys(settings), True) | {
        "classifier.*": False,
        "ifs.*": False,
        "features.senses": has_concepts,
        "reduction.method": has_concepts,
        "reduction.merge": method != "none",
        "reduction.level": method == "level",
        "esdrs.unseen_distance": method == "esdrs" and settings.esdrs.unseen == "ancestor",
        "esdrs.*": method == "esdrs",
        "sdrs.*": method == "sdrs",
        "selection.method": True,
        "selection.z": settings.selection.method == "fuzzy",
        "selection.*": settings.selection.method != "none",
        "coevolution.clusters": True,
        "coevolution.*": settings.coevolution.clusters > 0,
        "preprocessing.stop_words_last": settings.preprocessing.stop_words,
        "*": True,
    }
    return {key for key in catalogue() if not next(is_used[one] for one in is_used if fnmatch(key, one))}
