"""Dependent rows and covariates, against direct computations and known models."""

import numpy as np
import pytest
from scipy import linalg, optimize, signal

from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.models.ggm.observation import autocorrelation, rows, subjects
from nsbm.models.ggm.observation.replicates import find_replicates
from nsbm.models.ggm.observation.spread import estimate_spreads
from nsbm.models.ggm.rescoring import standardise_columns


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def filter_noise(noise, coefficients):
    return signal.lfilter([1], np.r_[1, -np.array(coefficients)], noise, axis=0)


def test_autoregression_has_the_true_order_and_coefficients(rng):
    values = standardise_columns(filter_noise(rng.standard_normal((500, 30)), [0.9, -0.4]))
    coefficients = autocorrelation.fit_autoregressions(values, 5)
    np.testing.assert_allclose(coefficients.mean(axis=1), [0.9, -0.4], atol=0.05)


def test_each_column_is_filtered_by_its_own_coefficient(rng):
    expected = np.linspace(0, 0.9, 40)
    values = np.transpose([filter_noise(rng.standard_normal(1000), [own]) for own in expected])
    coefficients = autocorrelation.fit_autoregressions(standardise_columns(values), 0)
    np.testing.assert_allclose(coefficients[0], expected, atol=0.1)


@pytest.mark.parametrize("key", ["none", "column", "batch"])
def test_sorted_independent_rows_are_not_autocorrelated(key, rng):
    data = np.array(simulate.gaussian("hub", n=200, p=40, rng=rng).data)
    if key == "column":
        data = data[np.argsort(data[:, 0])]
    elif key == "batch":
        data[100:] += rng.normal(0, 2, 40)
    assert not len(autocorrelation.fit_autoregressions(standardise_columns(data), 5))


@pytest.mark.parametrize("noise", [0, 0.3])
def test_replicates_are_grouped(noise, rng):
    expected = rng.permutation(np.repeat(np.arange(80), rng.integers(1, 5, 80)))
    data = rng.standard_normal((80, 40))[expected] + rng.normal(0, noise, (len(expected), 40))
    labels = find_replicates(prepare_table(data))
    np.testing.assert_array_equal(labels[:, None] == labels, expected[:, None] == expected)


@pytest.mark.parametrize("p", [3, 6, 10, 14, 30])
@pytest.mark.parametrize("kind", ["normal", "binary", "clusters"])
def test_independent_rows_have_no_replicates(kind, p, rng):
    data = rng.standard_normal((400, p)) + rng.standard_normal((400, 1))
    if kind == "binary":
        data = data > 0
    elif kind == "clusters":
        data += rng.normal(0, 10, (5, p))[rng.integers(5, size=400)]
    assert find_replicates(prepare_table(data)) is None


def test_few_strongly_dependent_variables_give_no_replicates():
    tables = simulate.band_conditions([60] * 20, p=15).data.values()
    assert all(find_replicates(prepare_table(data)) is None for data in tables)


def test_within_rows_have_the_scatter_of_the_deviations_from_subject_means(rng):
    labels = rng.permutation(np.repeat(np.arange(20), rng.integers(1, 6, 20)))
    values = standardise_columns(rng.standard_normal((len(labels), 4)))
    design = labels[:, None] == np.arange(20)
    expected = np.corrcoef((values - design @ linalg.lstsq(design * 1.0, values)[0]).T)
    within = subjects.split_levels(values, labels).within
    assert len(within) == len(labels) - 20
    np.testing.assert_allclose(within.T @ within / len(within), expected)


@pytest.mark.parametrize("expected", ["within", "between", "both"])
def test_the_level_with_the_graph_is_selected(expected, rng):
    data = np.array(simulate.gaussian("band", n=750, p=30, rng=rng).data)
    labels = np.repeat(np.arange(150), 4)
    effects = rng.normal(0, 2, (150, 30)) if expected == "within" else data[600:]
    noise = rng.standard_normal((600, 30)) if expected == "between" else data[:600]
    levels = subjects.split_levels(standardise_columns(effects[labels] + noise), labels)
    assert subjects.select_level(levels) == expected


def test_design_effects_equal_the_closed_forms(rng):
    labels = np.repeat(np.arange(2000), 3)
    values = standardise_columns(rng.normal(size=(2000, 2))[labels] + rng.normal(size=(6000, 2)))
    grouped = rows.INDEPENDENT_ROWS._replace(groups=labels)
    assert rows.compute_design_effects(values, grouped)[0, 1] == pytest.approx(1.5, abs=0.06)
    serial = rows.INDEPENDENT_ROWS._replace(coefficients=np.array([[0.8, 0.5]]))
    assert rows.compute_design_effects(values, serial)[0, 1] == pytest.approx(1.4 / 0.6)


def test_spreads_maximise_the_likelihood(rng):
    covariate = standardise_columns(rng.standard_normal((500, 1)))
    residuals = rng.standard_normal((500, 2)) * np.exp(covariate * [12, 0])

    def compute_deviance(slope):
        return np.log(np.mean(residuals[:, 0] ** 2 * np.exp(-2 * slope * covariate[:, 0])))

    slope = optimize.minimize_scalar(compute_deviance).x
    expected = np.exp(covariate * [slope, 0])
    np.testing.assert_allclose(estimate_spreads(residuals, covariate), expected, rtol=0.01)
