"""Held-out residuals, against one least-squares fit for each response, fold and candidate."""

import numpy as np
import pytest
from scipy import optimize, stats

from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.models.ggm import cross_validation

FOLD_COUNT = 3


@pytest.fixture(params=[(121, 12), (40, 45)], ids=["tall", "wide"])
def values(request):
    n, p = request.param
    return prepare_table(simulate.gaussian("band", n=n, p=p, margin=0.02, rng=0).data).values


def cross_validate(values, responses, fit_coefficients):
    """Return responses × rows of residuals, for `fit_coefficients(training, response)`."""
    residuals = []
    for fold in range(FOLD_COUNT):
        held_out = values[fold::FOLD_COUNT]
        training = np.delete(values, np.s_[fold::FOLD_COUNT], axis=0)
        residuals.append(
            [held_out[:, j] - held_out @ fit_coefficients(training, j) for j in responses]
        )
    return np.hstack(residuals)


def fit_forward_selection(training, response, weights):
    """Return the coefficients of all variables, after forward selection from `weights`."""
    n, p = training.shape

    def fit_least_squares(design):
        coefficients = design @ np.linalg.lstsq(training @ design, training[:, response])[0]
        return np.sum((training[:, response] - training @ coefficients) ** 2), coefficients

    design = weights * (np.arange(p) != response)[:, None]
    while design.shape[1] < n // 2:
        candidates = [np.c_[design, column] for column in np.delete(np.eye(p), response, axis=0)]
        best = min(candidates, key=lambda candidate: fit_least_squares(candidate)[0])
        ratio = fit_least_squares(design)[0] / fit_least_squares(best)[0]
        if (n - design.shape[1]) * np.log(ratio) <= 2 * np.log(p):
            break
        design = best
    return fit_least_squares(design)[1]


def test_folds_preserve_the_training_scatter_and_the_held_out_rows(values):
    folds = cross_validation.split_rows(values, FOLD_COUNT)
    for index, fold in enumerate(folds):
        training = np.delete(values, np.s_[index::FOLD_COUNT], axis=0)
        assert fold.df == len(training)
        np.testing.assert_allclose(fold.training.T @ fold.training, training.T @ training)
    expected = np.vstack([values[index::FOLD_COUNT, [1, 4]] for index in range(FOLD_COUNT)]).T
    np.testing.assert_allclose(cross_validation.get_held_out_values(folds, [1, 4]), expected)


@pytest.mark.parametrize("n_factors", [0, 2])
def test_sparse_residuals_equal_forward_selection(values, n_factors):
    responses = np.arange(0, values.shape[1], 3)
    weights = np.random.default_rng(0).normal(size=(values.shape[1], n_factors))
    folds = cross_validation.split_rows(values, FOLD_COUNT)
    residuals = cross_validation.compute_sparse_residuals(
        folds, responses, [weights] * FOLD_COUNT if n_factors else None
    )
    expected = cross_validate(
        values, responses, lambda training, j: fit_forward_selection(training, j, weights)
    )
    assert not np.allclose(expected, cross_validation.get_held_out_values(folds, responses))
    np.testing.assert_allclose(residuals, expected, atol=1e-9)


@pytest.mark.parametrize("penalty", [0.01, 2.0])
def test_ridge_residuals_equal_the_normal_equations(values, penalty):
    def fit_ridge(training, response):
        others = np.delete(training, response, axis=1)
        gram = others.T @ others + penalty * np.eye(others.shape[1])
        return np.insert(np.linalg.solve(gram, others.T @ training[:, response]), response, 0)

    responses = np.arange(1, values.shape[1], 2)
    folds = cross_validation.split_rows(values, FOLD_COUNT)
    np.testing.assert_allclose(
        cross_validation.compute_ridge_residuals(folds, responses, penalty),
        cross_validate(values, responses, fit_ridge),
        atol=1e-9,
    )


@pytest.mark.parametrize(
    ("slope", "noise_sd"), [(0.3, 1), (2, 0.1), (0.5, 0.1)], ids=["interior", "first", "second"]
)
def test_stacking_minimises_the_standardised_squared_error(slope, noise_sd):
    rng = np.random.default_rng(0)
    first = rng.normal(size=(4, 50)) * [[1], [2], [5], [0.1]]
    second = slope * first + noise_sd * rng.normal(size=first.shape)

    def compute_loss(weight):
        stacked = (1 - weight) * first + weight * second
        return ((stacked**2).sum(axis=1) / (first**2).sum(axis=1)).sum()

    weight = optimize.minimize_scalar(compute_loss, bounds=(0, 1), options={"xatol": 1e-9}).x
    expected = (1 - weight) * first + weight * second
    np.testing.assert_allclose(cross_validation.stack_residuals(first, second), expected, atol=1e-5)


def test_stacking_equal_residuals_returns_them():
    residuals = np.random.default_rng(0).normal(size=(3, 20))
    np.testing.assert_array_equal(cross_validation.stack_residuals(residuals, residuals), residuals)


def test_gain_is_the_paired_z_score_of_the_normal_log_likelihoods():
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=(6, 80))
    baseline = residuals + 0.5 * rng.normal(size=residuals.shape)
    first, second = (
        stats.norm.logpdf(each, scale=np.sqrt((each**2).mean(axis=1, keepdims=True))).sum(axis=0)
        for each in (residuals, baseline)
    )
    expected = np.mean(first - second) / stats.sem(first - second, ddof=0)
    assert expected > 2
    assert cross_validation.compute_gain(residuals, baseline) == pytest.approx(expected)


def test_nonparametric_gain_prefers_smaller_noise_and_is_undefined_for_ties():
    signal, noise = np.random.default_rng(0).exponential(size=(2, 5, 200))
    marginals = [signal + noise] * 2
    compute_gain = cross_validation.compute_nonparametric_gain
    assert compute_gain([noise, noise + signal / 2], marginals) > 3
    assert compute_gain([noise + signal / 2, noise], marginals) < -3
    assert compute_gain([noise.round(), noise], marginals) == -np.inf
