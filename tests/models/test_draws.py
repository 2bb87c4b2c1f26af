"""The shared draws from discrete distributions."""

import numpy as np
import pytest

from nsbm.models.draws import draw_categorical, draw_dirichlet, invert_cumulative_weights


@pytest.mark.parametrize(
    ("target", "expected"), [(0.0, 1), (0.5, 1), (1.0, 3), (2.9, 3), (3.0, 4), (9.0, 4)]
)
def test_inversion_skips_zero_weights_and_stops_at_the_last_index(target, expected):
    assert invert_cumulative_weights(np.array([0.0, 1.0, 0.0, 2.0, 1.0]), target) == expected


def test_inversion_matches_searchsorted():
    rng = np.random.default_rng(0)
    weights = rng.random(7)
    targets = rng.uniform(0, weights.sum(), 100)
    indices = [invert_cumulative_weights(weights, target) for target in targets]
    np.testing.assert_array_equal(indices, weights.cumsum().searchsorted(targets, side="right"))


def test_categorical_draws_have_the_given_probabilities():
    probabilities = np.array([0.2, 0.5, 0.3])
    log_weights = np.tile(np.log(probabilities), (20_000, 1))
    draws = draw_categorical(log_weights, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(draws) / len(draws), probabilities, atol=0.015)


def test_dirichlet_draws_are_positive_and_sum_to_one():
    draws = draw_dirichlet(np.full((5, 3), 1e-4), np.random.default_rng(0))
    assert (draws > 0).all()
    np.testing.assert_allclose(draws.sum(axis=1), 1)
