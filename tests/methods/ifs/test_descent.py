import numpy as np
import pytest
from scipy import optimize

from synsift.methods.ifs.descent import least_nonnegative


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_what_non_negative_least_squares_finds(seed):
    random = np.random.default_rng(seed)
    matrix, target = random.normal(size=(80, 40)), random.normal(size=80)

    def squares(point):
        rest = matrix @ point - target
        return rest @ rest / 2, (matrix.T @ rest).astype(np.float32)

    assert least_nonnegative(squares, 40) == pytest.approx(optimize.nnls(matrix, target)[0], abs=2e-3)
