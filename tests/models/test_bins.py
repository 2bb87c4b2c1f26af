"""The binning of z-scores."""

import numpy as np
import pytest
from scipy import stats

from beamcore._base import pairs
from nsbm.models.bins import Bins

BINS = Bins(-8, 8, 1 / 3)


def test_codes_match_digitize():
    z = np.r_[np.random.default_rng(0).normal(0, 5, 500), np.inf, -np.inf, 1e300, np.nan]
    expected = np.where(np.isnan(z), BINS.count, np.digitize(z, np.linspace(-8, 8, 49)))
    codes = BINS.encode_scores(z)
    assert np.array_equal(codes, expected)
    assert np.array_equal(BINS.count_codes(codes), np.bincount(expected)[:-1])


def test_expand_codes_matches_expand_vector_across_tiles():
    codes = np.random.default_rng(0).integers(50, size=pairs.count_pairs(150), dtype=np.uint8)
    assert np.array_equal(BINS.expand_codes(codes), pairs.expand_vector(codes, diagonal=BINS.count))


def test_bin_probabilities_are_accurate_in_both_tails():
    probabilities = BINS.discretize_normal(1, 0.8)
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities[0] == pytest.approx(stats.norm.cdf(-8, 1, 0.8), rel=1e-9, abs=0)
    assert probabilities[-1] == pytest.approx(stats.norm.sf(8, 1, 0.8), rel=1e-9, abs=0)
