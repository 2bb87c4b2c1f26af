import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from beamcore._base import pairs
from beamcore._base.tables import prepare_correlation, prepare_table
from nsbm.sources import SOURCES, as_statistics, compute

LASSO = ["ren", "jankova_nodewise", "jankova_glasso", "liu_lasso", "liu_scaled_lasso"]


def draw_autoregressive_table(n, p, seed=0):
    """Draw `n` samples of `p` variables, each of which depends on the previous one."""
    data = np.random.default_rng(seed).normal(size=(n, p))
    for column in range(1, p):
        data[:, column] += 0.5 * data[:, column - 1]
    return pd.DataFrame(data).add_prefix("v")


@pytest.mark.parametrize("name", [*LASSO, "fisher"])
def test_statistics_match_r(reference, name):
    expected = np.array(json.loads((reference / "silggm.json").read_text())[name])
    sign = -1 if name.startswith(("ren", "jankova")) else 1
    z = compute(name, pd.read_csv(reference / "standardised.csv"), calibrate=False).z
    assert_allclose(z, sign * expected, atol=1e-9 if name == "fisher" else 0.01)


@pytest.mark.parametrize(("name", "test"), [("pearson", "pearsonr"), ("spearman", "spearmanr")])
def test_correlations_match_scipy(name, test):
    data = draw_autoregressive_table(25, 6).round(1).to_numpy()
    endpoints = zip(*np.triu_indices(6, 1), strict=True)
    r, pvalues = np.transpose([tuple(getattr(stats, test)(*data.T[[i, j]])) for i, j in endpoints])
    result = compute(name, data)
    assert_allclose(result.effect, r, atol=1e-12)
    assert_allclose(result.z, np.sign(r) * stats.norm.isf(pvalues / 2), atol=1e-8)


@pytest.mark.parametrize("name", [*LASSO, "fisher"])
def test_effects_estimate_partial_correlations(name):
    effects = pairs.expand_vector(compute(name, draw_autoregressive_table(20_000, 6)).effect)
    assert_allclose(np.diag(effects, 1)[:-1], 0.4, atol=0.03)
    assert_allclose(np.diag(effects, 2), 0, atol=0.03)


@pytest.mark.parametrize("name", SOURCES)
def test_scores_are_invariant_to_constant_columns_and_units(name):
    data = draw_autoregressive_table(50, 15)
    changed = data.assign(v1=data.v1 * 1e9, v2=data.v2 * 1e-9, v3=data.v3 + 1e6)
    changed.insert(4, "fixed", 1e-7)
    with pytest.warns(UserWarning, match="fixed"):
        result = compute(name, changed)
    z = pd.DataFrame(pairs.expand_vector(result.z, diagonal=np.nan), result.names, result.names)
    assert z["fixed"].isna().all()
    varying_z = z.loc[data.columns, data.columns].to_numpy()
    assert_allclose(pairs.condense_matrix(varying_z), compute(name, data).z, atol=1e-4)


@pytest.mark.parametrize("name", [*LASSO, "fisher", "pearson"])
def test_a_correlation_matrix_gives_the_scores_of_its_table(name):
    data = draw_autoregressive_table(60, 12)
    z = compute(name, prepare_correlation(data.corr(), 60)).z
    assert_allclose(z, compute(name, data).z, atol=1e-4)


@pytest.mark.parametrize("name", LASSO)
@pytest.mark.parametrize(("n", "p"), [(5, 2), (5, 40), (30, 30), (500, 3)])
def test_extreme_shapes_give_finite_scores(name, n, p):
    assert np.isfinite(compute(name, draw_autoregressive_table(n, p)).z).all()


def test_threads_do_not_change_the_scores():
    table = prepare_table(draw_autoregressive_table(40, 420))
    assert_array_equal(compute("ren", table, n_jobs=1).z, compute("ren", table, n_jobs=2).z)


@pytest.mark.parametrize("n", [20, 100])
@pytest.mark.parametrize(("name", "min_ratio"), [("ren", 0.8), ("liu_scaled_lasso", 0.1)])
def test_calibrated_tails_are_no_heavier_than_normal(name, min_ratio, n):
    z = compute(name, np.random.default_rng(n).normal(size=(n, 500))).z
    assert min_ratio < np.mean(abs(z) > 3) / (2 * stats.norm.sf(3)) < 1.2
    assert np.mean(abs(z) > 3.7) / (2 * stats.norm.sf(3.7)) < 1.5


def test_fisher_is_normal_at_the_minimum_sample_size():
    rng = np.random.default_rng(0)
    z = [compute("fisher", rng.normal(size=(7, 5))).z[0] for _ in range(600)]
    assert stats.kstest(z, "norm").pvalue > 0.01
    with pytest.raises(ValueError, match="at least 7 samples; got 6"):
        compute("fisher", draw_autoregressive_table(6, 5))


def test_a_custom_function_gets_a_frame_and_is_aligned_by_name():
    def correlate_in_reverse_order(frame):
        assert_allclose(frame.std(), 1)
        return as_statistics(frame.iloc[:, ::-1].corr(), kind="r", n=len(frame))

    data = draw_autoregressive_table(40, 7)
    result = compute(correlate_in_reverse_order, data)
    expected = compute("pearson", data)
    assert_allclose(result.z, expected.z)
    assert_allclose(result.effect, expected.effect)
    assert result.settings["statistic"] == "correlate_in_reverse_order"


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        ("Ren", "one of ren, "),
        (None, "a function or one of"),
        (lambda frame: 6 * frame.iloc[:, 1:].corr(), "same 7 nodes"),
        (lambda frame: frame.corr(), "p-values"),
    ],
)
def test_invalid_sources_raise_value_error(statistic, message):
    with pytest.raises(ValueError, match=message):
        compute(statistic, draw_autoregressive_table(40, 7))


@pytest.mark.parametrize("name", LASSO)
def test_penalty_replaces_the_default(name):
    data = draw_autoregressive_table(50, 20)
    default = compute(name, data)
    repeated = compute(name, data, penalty=default.settings["penalty"])
    np.testing.assert_allclose(repeated.z, default.z, atol=1e-3)
    other = compute(name, data, penalty=0.9)
    assert other.settings["penalty"] == 0.9 and np.abs(other.z - default.z).max() > 0.1


@pytest.mark.parametrize(("name", "penalty"), [("pearson", 0.1), ("ren", 0), ("ren", "0.1")])
def test_invalid_penalty_raises(name, penalty):
    with pytest.raises(ValueError, match=r"^penalty "):
        compute(name, np.eye(8), penalty=penalty)
