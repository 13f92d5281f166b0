import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from activeshape.geometry.assignment import cheapest_pairs


@pytest.mark.parametrize("levels", [2, 10, 10**9], ids=["many ties", "some", "none"])
def test_no_pairing_is_cheaper(levels):
    rng = np.random.default_rng(0)
    for _ in range(200):
        costs = rng.integers(levels, size=rng.integers(0, 14, 2)) / 7
        pairs = cheapest_pairs(costs)
        assert len(set(pairs.values())) == len(pairs) == min(costs.shape)
        assert sum(costs[pair] for pair in pairs.items()) == pytest.approx(costs[linear_sum_assignment(costs)].sum())
