import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.geometry import to_complex
from activeshape.learners.voting.shape_prior import posterior


@given(st.integers(0, 99), st.integers(4, 30), st.integers(0, 2), st.integers(0, 2))
def test_the_posterior_is_the_mean_of_the_gaussian_given_the_points_that_were_seen(seed, count, unseen, pinned):
    rng = np.random.default_rng(seed)
    shapes = 30 * rng.normal(size=(count, 2)) + rng.normal(0, 2, (21, count, 2))
    model, seen, variances = asm.ShapeModel.learn(shapes[1:]), to_complex(shapes[0]) * 2j + 99, rng.uniform(1, 9, count)
    seen[:unseen], variances[count - pinned :] = np.nan, 0
    mean, known, rows = to_complex(model.mean), slice(unseen, None), slice(2 * unseen, None)
    weights = (variances[known] + 1e-4 * variances.max()) ** -0.5
    a, b = np.linalg.lstsq(weights[:, None] * np.vander(mean[known], 2), weights * seen[known])[0]
    covariance, noise = model.covariance_with_pose[:, rows], np.diag(variances[known].repeat(2)) / abs(a) ** 2
    offsets = covariance @ np.linalg.solve(covariance[rows] + noise, ((seen - b) / a - mean)[known].view(float))
    assert posterior(model, seen, variances) == pytest.approx(a * (mean + offsets.view(complex)) + b, abs=1e-3)
