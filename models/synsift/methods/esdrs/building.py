"""From settings to the stage that they name."""

from msgspec.structs import asdict

from synsift.lexicon import NOUNS, load_lexicon
from synsift.methods.esdrs.estimator import ESDRS
from synsift.methods.esdrs.level import LevelGeneralizer
from synsift.methods.esdrs.reducer import TaxonomyReducer
from synsift.methods.esdrs.sdrs import SDRS
from synsift.settings import PipelineSettings
from synsift.settings.extras import check_extras


def build_reducer(pipeline: PipelineSettings) -> TaxonomyReducer | None:
    reduction = pipeline.reduction
    if reduction.method == "none" or "concepts" not in pipeline.features.views:
        return None
    parents = load_lexicon().parents
    match reduction.method:
        case "esdrs":
            return ESDRS(parents, **asdict(pipeline.esdrs), merge=reduction.merge)
        case "sdrs":
            check_extras(pipeline)
            return SDRS(parents, **asdict(pipeline.sdrs), merge=reduction.merge, seed=pipeline.seed)
        case "level":
            return LevelGeneralizer(parents, reduction.level, nouns=NOUNS, merge=reduction.merge)
