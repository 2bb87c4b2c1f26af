"""Correlations between two tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import nsbm
from nsbm.sources import cross_correlations

VALUES = np.random.default_rng(0).standard_normal((40, 8))
SAMPLES = [f"sample{index}" for index in range(40)]
LEFT = pd.DataFrame(VALUES[:, :3], SAMPLES, list("abc"))
RIGHT = pd.DataFrame(VALUES[:, 3:7] + VALUES[:, :1], SAMPLES, list("axyz"))
AGE = VALUES[:, 7] + VALUES[:, 0]


def test_scores_match_the_t_test_of_a_regression_with_a_covariate():
    result = cross_correlations(LEFT.assign(age=AGE), RIGHT, covariates=["age"], transform=None)
    expected = []
    for row in LEFT:
        design = np.c_[LEFT[row], np.ones(40), AGE]
        coefficients, residual_sums, *_ = np.linalg.lstsq(design, RIGHT, rcond=None)
        t = coefficients[0] / np.sqrt(np.linalg.inv(design.T @ design)[0, 0] * residual_sums / 37)
        expected += list(stats.norm.isf(stats.t.sf(t, 37)))
    assert_allclose(result.z, expected, atol=1e-8)
    assert result.names.tolist() == list("abcaxyz")


def test_samples_are_matched_by_name_and_only_ranks_count():
    expected = cross_correlations(LEFT, RIGHT).z
    assert_allclose(cross_correlations(LEFT, np.exp(RIGHT[::-1])).z, expected)
    assert_allclose(cross_correlations(LEFT, RIGHT.to_numpy()).z, expected)


def test_incomplete_samples_are_dropped_from_both_tables():
    left = LEFT.assign(age=AGE)
    right = RIGHT.copy()
    left.iloc[0, 0] = right.iloc[1, 1] = left.iloc[2, 3] = np.nan
    result = cross_correlations(left, right, covariates="age", missing="drop_rows")
    assert_allclose(result.z, cross_correlations(left[3:], right[3:], covariates="age").z)
    assert result.settings["n"] == 37


def test_a_constant_variable_is_untested():
    with pytest.warns(UserWarning, match="constant"):
        z = cross_correlations(LEFT.assign(b=1.0), RIGHT).z.reshape(3, 4)
    assert np.isnan(z).all(axis=1).tolist() == np.isnan(z).any(axis=1).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("right", "message"),
    [
        (RIGHT[1:], "only one has 'sample0'"),
        (RIGHT.to_numpy()[1:], "40 and 39 rows"),
        (RIGHT.mask(RIGHT > 2), "column_data: .*missing"),
    ],
)
def test_invalid_tables_raise(right, message):
    with pytest.raises(ValueError, match=message):
        cross_correlations(LEFT, right)


def test_fdr_holds_between_real_tables(real_data, assert_fdr_controlled):
    table = pd.read_csv(real_data / "rppa" / "tcpa_prad.csv").select_dtypes("number").to_numpy()
    proportions = []
    for rng in np.random.default_rng(0).spawn(8):
        parts = rng.permutation(table[:, :40])[:60], rng.permutation(table[:, 40:140])[:60]
        truth = np.zeros((40, 100), bool)
        truth[:12, :30] = rng.random((12, 30)) < 0.4
        z = cross_correlations(*parts).z.reshape(40, 100) + 3 * truth
        edges = nsbm.infer(z, layout="bipartite", n_jobs=1).edges
        proportions.append(1 - truth[edges.source, edges.target].mean())
    assert_fdr_controlled(proportions, 0.1, max_standard_error=0.025)
