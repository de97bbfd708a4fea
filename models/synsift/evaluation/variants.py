"""From a plan to the pipelines that it compares: presets × a study's axes × the user's grid.

Later values win: the present settings or the study's own, then the study's axes, then the plan's
changes, then its grid.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from synsift.common.errors import SettingsError
from synsift.evaluation.plans import Plan
from synsift.evaluation.studies import Choice, Study, over, study_named
from synsift.settings import PipelineSettings, Settings, settings_from
from synsift.settings.catalogue import flatten
from synsift.settings.extras import check_extras

MAX_RUNS = 5000
CURVE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
THRESHOLD, UNSURE = "verdict.threshold", "verdict.unsure"


@dataclass(frozen=True)
class Variant:
    parameters: dict[str, Any]
    pipeline: PipelineSettings
    threshold: float
    leaks: bool
    imbalance: float
    training_share: float


def is_pipeline_key(key: str) -> bool:
    return key.partition(".")[0] in PipelineSettings.__struct_fields__


def expand(plan: Plan, present: Mapping[str, Any]) -> list[Variant]:
    """`present` is what the user has set, by dotted key. A preset or a paper's study overrules it."""
    study = study_named(plan.study)
    for key in plan.grid:
        if not (is_pipeline_key(key) or key == THRESHOLD):
            settings_from({key: plan.grid[key][0]})
            raise SettingsError(f"{key} does not affect an evaluation. Vary a setting of the pipeline.")
    axes = [_starts(plan, study, present), *study.axes()]
    sizes = [
        *map(len, axes),
        *map(len, plan.grid.values()),
        len(CURVE_SHARES) if plan.protocol == "curve" else 1,
    ]
    if math.prod(sizes) > MAX_RUNS:
        raise SettingsError(f"That is {math.prod(sizes):,} runs, and the limit is {MAX_RUNS:,}. Vary less.")
    choices = [_joined(*combination, Choice({}, plan.changes)) for combination in itertools.product(*axes)]
    varied = {key for choice in choices for key in choice.parameters}
    for key, values in plan.grid.items():
        # A key that the study varies in some runs only, as MD beside a baseline, stays out of the others.
        choices = [
            _joined(choice, option) if key in choice.parameters or key not in varied else choice
            for choice in choices
            for option in over(key, *values)
        ]
    unique: dict[tuple[Any, ...], Variant] = {}
    for variant in map(_variant, choices):
        unique.setdefault((variant.pipeline, variant.threshold, variant.leaks, variant.imbalance), variant)
    if plan.protocol != "curve":
        return list(unique.values())
    return [
        replace(variant, parameters=variant.parameters | {"training": share}, training_share=share)
        for variant in unique.values()
        for share in CURVE_SHARES
    ]


def _starts(plan: Plan, study: Study, present: Mapping[str, Any]) -> list[Choice]:
    kept = {key: value for key, value in present.items() if not is_pipeline_key(key)}
    presets = [plan.changes["preset"]] if "preset" in plan.changes else plan.presets
    if not presets:
        return [Choice({}, dict(present) if study.base is None else kept | study.base)]
    return [Choice({"preset": name} if len(presets) > 1 else {}, kept | {"preset": name}) for name in presets]


def _joined(*choices: Choice) -> Choice:
    return Choice(
        {key: value for choice in choices for key, value in choice.parameters.items()},
        {key: value for choice in choices for key, value in choice.values.items()},
        any(choice.leaks for choice in choices),
        max(choice.imbalance for choice in choices),
    )


def _variant(choice: Choice) -> Variant:
    settings: Settings = settings_from(
        choice.values | {UNSURE: 0}
    )  # Unsure counts as ham, wherever it begins.
    check_extras(settings)
    typed = flatten(settings)
    parameters = {key: typed.get(key, value) for key, value in choice.parameters.items()}
    return Variant(
        parameters, settings.pipeline, settings.verdict.threshold, choice.leaks, choice.imbalance, 1.0
    )
