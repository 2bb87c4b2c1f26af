"""The estimate of an exponential null's mean."""

import numpy as np
import pytest

import nsbm
from nsbm.inputs.exponential import estimate_null_mean


@pytest.mark.parametrize(
    ("density", "shape", "ratio"), [(0, 1, 1), (0.2, 1, 8), (0.2, 5, 6), (0.5, 1, 10)]
)
def test_estimate_is_near_the_null_mean_and_errs_upwards(density, shape, ratio):
    rng = np.random.default_rng(0)
    is_edge = rng.random(20_000) < density
    edges = rng.gamma(shape, ratio / shape, 20_000)
    values = np.r_[np.where(is_edge, edges, rng.exponential(size=20_000)), np.nan, np.inf]
    assert 0.93 < estimate_null_mean(1e-4 * values) / 1e-4 < 1.2


@pytest.mark.parametrize("values", [[1.0], [2.0] * 50, [0.1, 1.0, 30.0]])
def test_estimate_is_positive_for_few_distinct_values(values):
    assert 0 < estimate_null_mean(np.array(values)) < np.inf


@pytest.mark.parametrize("values", [[0, 0, 1, 2], [np.nan, np.inf]])
def test_zeros_or_no_finite_value_raise(values):
    with pytest.raises(ValueError, match="positive and finite"):
        estimate_null_mean(np.array(values))


def test_kind_exponential_finds_the_edges_and_keeps_its_input():
    study = nsbm.simulate.noisy_blocks(80, [[0.5, 0.02], [0.02, 0.3]])
    upper = np.triu(np.random.default_rng(0).exponential(0.2 + 1.8 * study.truth.toarray()), 1)
    matrix = upper + upper.T
    network = nsbm.infer(matrix, kind="exponential")
    accuracy = nsbm.simulate.score(network, study)
    assert accuracy.fdr < 0.15 and accuracy.power > 0.6
    assert network.settings["exponential_mean"] == pytest.approx(0.2, rel=0.2)
    np.testing.assert_array_equal(matrix, upper + upper.T)
    with pytest.raises(ValueError, match="tests large values"):
        nsbm.infer(matrix, kind="exponential", alternative="less")
