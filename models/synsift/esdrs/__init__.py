"""Stages that merge synsets along WordNet's hypernyms: e-SDRS, and the two baselines it is judged against."""

from synsift.esdrs.building import build_reducer
from synsift.esdrs.estimator import ESDRS
from synsift.esdrs.level import LevelGeneralizer
from synsift.esdrs.reducer import TaxonomyReducer
from synsift.esdrs.report import Group, Member, describe_groups
from synsift.esdrs.sdrs import SDRS

__all__ = [
    "ESDRS",
    "SDRS",
    "Group",
    "LevelGeneralizer",
    "Member",
    "TaxonomyReducer",
    "build_reducer",
    "describe_groups",
]
