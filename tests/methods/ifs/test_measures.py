"""The 62 measures against reference values.

`values` and `weighted` come from a separate evaluation of each formula, checked against the fsmpy library.
`published` are figures from the measures' own papers, as quoted in fsmpy's tests.
"""

import json
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
import pytest

from synsift.common.errors import SettingsError
from synsift.methods.ifs.kernels import FuzzySet
from synsift.methods.ifs.measures import MEASURES, compare
from synsift.settings import settings_from
from synsift.settings.ifs import IfsSettings, MeasureName

REFERENCE = json.loads(Path(__file__).with_name("reference_values.json").read_text())


def value(measure, parameters, pair, weights=None):
    a, b = (FuzzySet(*np.array(halves, float)) for halves in pair)
    settings = msgspec.convert({"measure": measure, **parameters}, IfsSettings)
    return compare(a, b, settings, weights and np.array(weights))


def test_there_are_19_distances_and_43_similarities_and_each_can_be_chosen():
    assert sum(measure.is_distance for measure in MEASURES.values()) == 19
    assert len(MEASURES) == 62
    assert set(MEASURES) == set(get_args(MeasureName)) == {name for name, _, _ in REFERENCE["values"]}


@pytest.mark.parametrize("name", MEASURES)
def test_values(name):
    # A square root magnifies the rounding in a hesitation of 0.
    tolerance = 1e-7 if name == "song_wang_lei_xue" else 1e-9
    for measure, parameters, expected in REFERENCE["values"]:
        if measure == name:
            found = [value(measure, parameters, pair) for pair in REFERENCE["pairs"]]
            assert found == pytest.approx(expected, abs=tolerance), parameters


def test_weighted_values():
    for *case, expected in REFERENCE["weighted"]:
        assert value(*case) == pytest.approx(expected, abs=1e-7), case


def test_published_figures():
    for *case, published, decimals in REFERENCE["published"]:
        assert value(*case) == pytest.approx(published, abs=1.001 * 10**-decimals), case


@pytest.mark.parametrize(
    ("measure", "abc"),
    [("chen", "6,-4,7"), ("chen", "0,0,0"), ("hong_kim", "1,-1,0"), ("liu", "0,0,0"), ("liu", "1,2")],
)
def test_coefficients_outside_a_measures_range_are_refused(measure, abc):
    with pytest.raises(SettingsError, match="abc"):
        settings_from({"ifs.measure": measure, "ifs.abc": abc})
