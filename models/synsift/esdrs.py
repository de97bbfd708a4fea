"""Stages that merge synsets along WordNet's hypernyms: e-SDRS, and the two baselines it is judged against."""

from synsift.methods.esdrs.building import build_reducer
from synsift.methods.esdrs.estimator import ESDRS
from synsift.methods.esdrs.level import LevelGeneralizer
from synsift.methods.esdrs.reducer import TaxonomyReducer
from synsift.methods.esdrs.report import Group, Member, describe_groups
from synsift.methods.esdrs.sdrs import SDRS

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
