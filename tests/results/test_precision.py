"""The precision matrix of a network from a table."""

import numpy as np
import pandas as pd
import pytest

import nsbm
from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.results.precision import Covariances, estimate_precision


def test_dempsters_conditions_hold_with_more_variables_than_samples():
    study = simulate.gaussian("band", n=30, p=60)
    correlation = np.corrcoef(study.data.T)
    rows, columns = np.triu(study.truth.toarray()).nonzero()
    precision = estimate_precision(np.ones(60), rows, columns, correlation[rows, columns])
    is_free = study.truth.toarray() + np.eye(60) > 0
    np.testing.assert_array_equal(precision != 0, is_free)
    np.testing.assert_allclose(np.linalg.inv(precision)[is_free], correlation[is_free], atol=1e-7)
    assert np.linalg.eigvalsh(precision)[0] > 0


def test_a_chain_of_near_copies_has_the_closed_form():
    r = 0.9999
    precision = estimate_precision(np.ones(20), np.arange(19), np.arange(1, 20), np.full(19, r))
    np.testing.assert_allclose(precision.diagonal(1), -r / (1 - r * r), rtol=1e-4)


def test_a_clique_larger_than_the_sample_is_an_error():
    correlation = np.corrcoef(np.random.default_rng(0).normal(size=(8, 5)))
    rows, columns = np.triu_indices(8, 1)
    with pytest.raises(ValueError, match=r"no maximum.*lower alpha"):
        estimate_precision(np.ones(8), rows, columns, correlation[rows, columns])


def test_covariances_are_conditional_on_the_factor_scores():
    rng = np.random.default_rng(0)
    table = prepare_table(rng.normal(size=(50, 4)) + rng.normal(size=(50, 1)))
    weights = np.ones((4, 1))
    residuals = (
        table.values
        - table.values
        @ weights
        @ (np.linalg.lstsq(table.values @ weights, table.values, rcond=None)[0])
    )
    expected = residuals.T @ residuals
    covariances = Covariances.from_table(table, np.array([0, 5]), weights)
    np.testing.assert_allclose(covariances.variances, expected.diagonal())
    np.testing.assert_allclose(covariances.listed, expected[[0, 2], [1, 3]])


@pytest.mark.parametrize("statistic", ["adaptive", "fisher"])
def test_a_network_gives_the_true_precision_of_its_named_columns(statistic):
    study = simulate.gaussian("hub", n=5_000, p=10)
    table = pd.DataFrame(study.data).add_prefix("g")
    table.insert(3, "constant", 1.0)
    with pytest.warns(UserWarning, match="constant"):
        network = nsbm.infer_ggm(table, 0.01, statistic=statistic, transform=None)
    precision = network.precision
    assert np.count_nonzero(np.triu(precision, 1)) == network.n_edges
    assert np.isnan(precision.loc["constant", "constant"])
    scales = study.data.std(axis=0)
    expected = study.precision.toarray() * np.outer(scales, scales)
    actual = precision.drop(index="constant", columns="constant")
    np.testing.assert_allclose(actual, expected, rtol=0.05, atol=0.06)


def test_a_network_from_a_matrix_has_no_precision():
    with pytest.raises(AttributeError, match="needs the covariances of a table"):
        _ = nsbm.infer(simulate.noisy("band", 6, p=8).data).precision
