"""The contrasts of `infer_difference`, and the tests of nodes and of the whole network."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import nsbm
from nsbm import simulate
from nsbm.fdr.weighted import compute_weighted_rates
from nsbm.sources.conditions import estimate_variance_inflation
from nsbm.sources.contrasts import Conditioning, ConditionMoments, compute_partial_correlations
from nsbm.sources.permutations import compute_set_tests

FAST = {"n_chains": 2, "n_permutations": 99, "n_jobs": 1}


def test_partial_correlations_match_regressions_on_neighbours_and_factor_scores():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(50, 8)) @ rng.normal(size=(8, 8))
    weights = rng.normal(size=(8, 2))
    neighbours = sparse.csr_array(np.eye(8, k=2) + np.eye(8, k=-2))
    conditioning = Conditioning.from_graph(neighbours, weights, df=49)
    moments = ConditionMoments.from_covariances((values.T @ values)[None], weights)
    partial, sizes = compute_partial_correlations(moments, conditioning, np.r_[0], np.r_[3])
    others = [1, 2, 4, 5, 6, 7]
    regressors = np.c_[values[:, [1, 2, 5]], values[:, others] @ weights[others]]
    first, second = (values - regressors @ np.linalg.pinv(regressors) @ values).T[[0, 3]]
    assert partial[0, 0] == pytest.approx(
        first @ second / np.sqrt(first @ first * (second @ second))
    )
    assert sizes[0] == 5


def test_the_variance_inflation_of_an_elliptical_sample_is_its_kurtosis():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(40_000, 4)) + rng.normal(size=(40_000, 1))
    scales = rng.choice([1, 2], (40_000, 1))
    is_linked = np.zeros(6, bool)
    for sample, expected in (values, 1), (values * scales, 8.5 / 2.5**2):
        inflation = estimate_variance_inflation(stats.zscore(sample), is_linked)
        assert_allclose(inflation, expected, rtol=0.06)


def test_set_tests_match_the_step_down_procedure():
    squares = np.random.default_rng(2).chisquare(5, (100, 3))
    squares[0] = 40, 0.1, 11
    tests = compute_set_tests(np.c_[squares, np.zeros(100)], global_pvalue=0.02)
    assert_allclose(tests.pvalue[:3], (squares >= squares[0]).mean(axis=0))
    roots = np.cbrt(squares)
    scores = (roots - np.median(roots, axis=0)) / stats.iqr(roots, axis=0)
    second = np.mean(scores[:, 1:].max(axis=1) >= scores[0, 2])
    assert_allclose(tests.adjusted_pvalue, [0.02, 1, second, np.nan])


def test_equal_weights_give_benjamini_hochberg():
    pvalues = np.random.default_rng(3).random(200) ** 3
    rates = compute_weighted_rates(pvalues, np.ones(200), adaptive=False)
    assert_allclose(rates.qvalues, stats.false_discovery_control(pvalues))
    assert (np.diff(rates.lvalues[pvalues.argsort()]) >= 0).all()


def test_hidden_batches_in_one_condition_leave_standard_normal_scores():
    rng = np.random.default_rng(4)
    squares = []
    for _ in range(2):
        values = np.array(simulate.gaussian("band", n=1000, p=30, rng=rng).data)
        values[500:] += rng.normal(size=(3, 30))[np.arange(500) % 3]
        result = nsbm.infer_difference(np.split(values, 2), n_factors=2, **FAST)
        squares.append(np.mean(result.scores.statistics**2))
    assert np.mean(squares) == pytest.approx(1, abs=0.15)  # the standard error is about 0.06


def test_the_result_locates_the_condition_and_the_nodes_that_differ():
    rng = np.random.default_rng(5)
    tables = {
        name: pd.DataFrame(rng.normal(size=(300, 8)), columns=list("stuvwxyz")) for name in "abc"
    }
    tables["b"]["y"] -= tables["b"]["t"]
    tables["a"]["s"] = 1.0
    with pytest.warns(UserWarning, match="constant"):
        result = nsbm.infer_difference(tables, 0.02, **FAST)
    (edge,) = result.edges.itertuples()
    assert (edge.source, edge.target) == ("t", "y")
    assert_allclose(
        [edge.effect_in_a, edge.effect_in_b, edge.effect_in_c], [0, -0.707, 0], atol=0.15
    )
    assert result.global_pvalue <= 0.02 and not result.settings["signed"]
    assert result.nodes.query("adjusted_pvalue <= 0.05").index.tolist() == ["t", "y"]
    assert np.isnan(result.nodes.pvalue["s"])


@pytest.mark.parametrize("condition_count", [2, 3])
def test_fdr_and_power_of_differences(condition_count, assert_fdr_controlled):
    scores = []
    for seed in range(3):
        sizes = (500,) * condition_count
        study = simulate.band_conditions(sizes, p=30, width=2, shuffled=10, rng=seed)
        scores.append(simulate.score(nsbm.infer_difference(study.data, **FAST), study.differing))
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.05)
    assert np.mean([score.power for score in scores]) > 0.7


def test_unequal_sizes_create_no_difference_in_strong_correlations():
    rng = np.random.default_rng(6)
    sources = [rng.normal(size=(n, 30)) for n in (40, 800)]
    tables = [np.c_[values, values + 0.2 * rng.normal(size=values.shape)] for values in sources]
    result = nsbm.infer_difference(tables, transform="normal_scores", **FAST)
    z = np.diag(result.statistics, k=30)
    # For 30 null scores, the standard errors of the mean and of the sd are 0.18 and 0.13.
    assert abs(z.mean()) < 0.55 and z.std() < 1.3
