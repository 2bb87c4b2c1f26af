"""The empirical null that `infer` and `fit` have in common."""

import numpy as np
import pytest
from scipy import stats

import nsbm
from nsbm.models.empirical_null import EmpiricalNull, estimate_null


@pytest.mark.parametrize(
    ("mean", "sd", "density"),
    [(0, 1, 0), (0, 1, 0.6), (0, 1.4, 0.05), (0, 2.8, 0), (-1, 0.8, 0.02)],
)
def test_null_is_recovered(mean, sd, density):
    rng = np.random.default_rng(6)
    z = rng.normal(mean, sd, 40_000) + 3 * max(sd, 1) * (rng.random(40_000) < density)
    null = estimate_null(z, two_sided=True, independent=False)
    assert (null.input_mean, null.sd) == pytest.approx((mean, sd), abs=0.05)


@pytest.mark.parametrize(("mean", "sd"), [(1, 0.7), (-0.5, 1.5), (0, 0.7)])
def test_standardization_never_adds_evidence(mean, sd):
    z = np.linspace(-6, 6, 101)
    null = EmpiricalNull(mean, sd, sign=1, two_sided=True, tested_count=len(z))
    standardized = null.standardize_scores(z)
    assert np.all(np.abs(standardized) <= np.abs(z))
    assert np.all(np.diff(standardized) >= 0)


def test_global_pvalue_is_the_simes_pvalue_of_the_tested_scores():
    z = np.r_[np.nan, 3.0, -3.1, 2.9, np.linspace(-1, 1, 20)]
    null = estimate_null(z, two_sided=True, independent=True)
    expected = stats.false_discovery_control(2 * stats.norm.sf(np.abs(z[1:]))).min()
    assert null.test_global_null(z[1:4]) == pytest.approx(expected)
    assert null.test_global_null(z[1:3]) > expected
    assert null.test_global_null(z[:0]) == 1


def test_infer_and_fit_report_the_same_null():
    z = np.random.default_rng(0).normal(-0.6, 1.3, 60 * 59 // 2)
    null = estimate_null(z, two_sided=True, independent=False)
    for network in (
        nsbm.infer(z, pair_order="triu_indices"),
        nsbm.fit(z, pair_order="triu_indices").network,
    ):
        diagnostics = network.diagnostics
        assert (diagnostics.null_mean, diagnostics.null_sd) == (null.input_mean, null.sd)


@pytest.mark.parametrize("entry_point", [nsbm.infer, nsbm.fit])
@pytest.mark.parametrize(("mean", "sd"), [(0, 3.5), (0, 100), (2.5, 1), (3, 2)])
def test_a_null_beyond_the_fitted_range_raises(entry_point, mean, sd):
    z = np.random.default_rng(0).normal(mean, sd, 3160)
    with pytest.raises(ValueError, match=r"no null distribution near N\(0, 1\).*independent=True"):
        entry_point(z, kind="z", pair_order="triu_indices")


@pytest.mark.parametrize(
    ("density", "effect", "sd"), [(0, 0, 2.5), (0.05, 10, 2.5), (0.6, 2, 1), (0.8, 4, 1)]
)
def test_a_wide_null_is_told_from_a_dense_graph(density, effect, sd):
    rng = np.random.default_rng(1)
    z = rng.normal(0, sd, 3160) + effect * (rng.random(3160) < density)
    null = estimate_null(z, two_sided=True, independent=False, check_range=True)
    assert (null.mean, null.sd) == pytest.approx((0, sd), abs=0.12)


def test_marginal_correlations_may_all_be_edges():
    rng = np.random.default_rng(2)
    samples = rng.standard_normal((300, 15)) + rng.standard_normal((300, 1))
    assert nsbm.infer(np.corrcoef(samples.T), kind="r", n=300).n_edges == 105
