import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn import covariance, linear_model

from beamcore._base import pairs
from nsbm import baselines


def get_edge_mask(result):
    return pairs.condense_matrix(result.adjacency.toarray()) != 0


@pytest.fixture(scope="module")
def data():
    noise = np.random.default_rng(0).normal(size=(70, 21))
    return stats.zscore(noise[:, 1:] + 0.8 * noise[:, :-1])


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
@pytest.mark.parametrize("effect", [0, 3])
def test_bh_matches_scipy_and_ignores_untested_pairs(alternative, effect):
    rng = np.random.default_rng(1)
    z = rng.normal(size=780) + effect * rng.choice([-1, 0, 1], 780, p=[0.05, 0.9, 0.05])
    z[::7] = np.nan
    tested = ~np.isnan(z)
    pvalues = 2 * stats.norm.sf(abs(z)) if alternative == "two-sided" else stats.norm.sf(z)
    result = baselines.benjamini_hochberg(pairs.expand_vector(z), 0.2, alternative=alternative)
    assert_array_equal(
        get_edge_mask(result)[tested], stats.false_discovery_control(pvalues[tested]) < 0.2
    )
    assert len(result.edges) == result.n_edges == get_edge_mask(result)[tested].sum()


@pytest.mark.parametrize("name", ["liu_lasso", "liu_scaled_lasso"])
def test_lius_threshold_matches_r(reference, name):
    values = json.loads((reference / "silggm.json").read_text())
    expected = np.abs(values[name]) >= values[f"{name}_threshold_at_0.1"] - 1e-12
    assert_array_equal(
        get_edge_mask(baselines.liu_threshold(values[name], 0.1, pair_order="triu_indices")),
        expected,
    )


def test_lius_threshold_is_capped():
    z = pairs.expand_vector(np.r_[3.6, np.linspace(-1, 1, 189)])
    assert baselines.benjamini_hochberg(z, 0.01).n_edges == 0
    assert baselines.liu_threshold(z, 0.01).edges.to_numpy().tolist() == [[0, 1, 3.6]]


def test_graphical_lasso_support_matches_scikit_learn(data):
    _, precision = covariance.graphical_lasso(np.corrcoef(data.T), 0.2, tol=1e-7, enet_tol=1e-10)
    result = baselines.graphical_lasso(data, penalty=0.2)
    assert_array_equal(get_edge_mask(result), pairs.condense_matrix(precision) != 0)
    assert result.edges.statistic[0] > 0


@pytest.mark.parametrize(("rule", "combine"), [("or", np.logical_or), ("and", np.logical_and)])
def test_neighbourhoods_match_scikit_learn(data, rule, combine):
    model = linear_model.Lasso(0.15, tol=1e-10)
    selected = np.array(
        [np.insert(model.fit(np.delete(data, k, 1), data[:, k]).coef_, k, 0) for k in range(20)]
    )
    with pytest.warns(UserWarning, match="constant"):
        result = baselines.neighbourhood_selection(
            np.c_[np.ones(70), data], penalty=0.15, rule=rule
        )
    assert_array_equal(result.adjacency.toarray()[1:, 1:], combine(selected, selected.T))


@pytest.mark.parametrize("options", [{"penalty": 0}, {"penalty": "cv"}, {"rule": "both"}])
def test_invalid_options_raise_value_error(data, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        baselines.neighbourhood_selection(data, **options)
