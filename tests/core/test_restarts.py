import numpy as np
import pytest

import activeshape as asm
from activeshape.model.restarts import settled


@pytest.mark.parametrize(
    ("start_size", "confidence", "is_repeated"), [(70, 0.8, True), (50, 0.8, False), (70, 0.95, False)]
)
def test_only_an_unsure_fit_that_has_shrunk_starts_again_further_in(start_size, confidence, is_repeated):
    model, starts = asm.load_model("face"), []
    mean = model.mean_shape
    first, better = (asm.Fit(50 * mean, np.full(76, each), 1.0, True, "", model.scheme) for each in (confidence, 0.99))

    def run(start):
        starts.append(start)
        return better

    assert settled(run, first, start_size * mean, mean, 0.9) is (better if is_repeated else first)
    assert np.reshape(starts, (-1, 76, 2)) == pytest.approx(np.reshape([42.5 * mean] * is_repeated, (-1, 76, 2)))
