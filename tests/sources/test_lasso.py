import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import covariance, linear_model

from beamcore._base.tables import prepare_table
from nsbm.sources.lasso import fit_graphical_lasso, fit_nodewise_lasso


def draw_values(n, p, factor):
    rng = np.random.default_rng([n, p])
    noise = rng.normal(size=(n, p + 1))
    return prepare_table(
        noise[:, 1:] + 0.7 * noise[:, :-1] + factor * rng.normal(size=(n, 1))
    ).values


def fit_reference_lasso(values, target, predictors, penalty, scaled):
    x = values[:, predictors]
    y = values[:, target]
    sigma = 1.0
    model = linear_model.Lasso(fit_intercept=False, tol=1e-10, max_iter=100_000, warm_start=True)
    while True:
        model.set_params(alpha=penalty * sigma / len(y)).fit(x, y)
        previous = sigma
        sigma = np.linalg.norm(y - x @ model.coef_)
        if not scaled or abs(sigma - previous) < 1e-6:
            break
    beta = np.zeros(values.shape[1])
    beta[predictors] = model.coef_
    return beta


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(("n", "p", "factor"), [(80, 10, 0), (30, 70, 0), (40, 150, 3)])
def test_regressions_match_scikit_learn(n, p, factor, scaled):
    values = draw_values(n, p, factor)
    correlation = values.T @ values
    full = fit_nodewise_lasso(correlation, 0.2, scaled=scaled)
    targets = np.array([0, p - 1])
    excluded = abs(full[targets].toarray()).argmax(axis=1)
    reduced = fit_nodewise_lasso(
        correlation, 0.2, scaled=scaled, targets=targets, excluded=excluded, warm_start=full
    )
    for row, (target, excluded_index) in enumerate(zip(targets, excluded, strict=True)):
        for actual, skipped in [
            (full[[target]], [target]),
            (reduced[[row]], [target, excluded_index]),
        ]:
            expected = fit_reference_lasso(
                values, target, np.delete(np.arange(p), skipped), 0.2, scaled
            )
            assert_allclose(actual.toarray()[0], expected, atol=2e-4)


def test_the_graphical_lasso_matches_scikit_learn():
    values = draw_values(60, 25, 0)
    correlation = values.T @ values
    _, expected = covariance.graphical_lasso(correlation, 0.15, tol=1e-7, enet_tol=1e-10)
    assert_allclose(fit_graphical_lasso(correlation, 0.15).toarray(), expected, atol=1e-4)


def test_the_graphical_lasso_is_optimal_on_a_singular_matrix():
    values = draw_values(20, 90, 2)
    correlation = values.T @ values
    precision = fit_graphical_lasso(correlation, 0.2).toarray()
    subgradient = np.linalg.inv(precision) - correlation
    edges = (precision != 0) & ~np.eye(90, dtype=bool)
    assert_allclose(subgradient[edges], 0.2 * np.sign(precision[edges]), atol=2e-3)
    assert_allclose(np.diag(subgradient), 0, atol=2e-3)
    assert abs(subgradient).max() < 0.202
