"""The interface of `infer_ggm`, and the invariances of its result."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import beamcore
import nsbm
from nsbm import simulate
from nsbm.fdr.qvalues import compute_qvalues
from nsbm.models.ggm.parameters import Parameters

pytestmark = pytest.mark.usefixtures("short_chains")


@pytest.fixture(scope="module")
def study():
    return simulate.gaussian("hub", n=100, p=40, mixed_signs=True, rng=1)


@pytest.fixture(scope="module")
def table(study):
    return pd.DataFrame(study.data).add_prefix("gene ")


@pytest.fixture(scope="module")
def network(table):
    return nsbm.infer_ggm(table)


@pytest.fixture(scope="module")
def weak_data():
    """Samples whose ℓ-values cover the whole unit interval."""
    return simulate.gaussian("band", n=60, p=30, rng=0).data


def test_views_of_a_network_agree(network, table):
    edges = network.edges
    assert list(network.nodes.index) == list(network.qvalues.index) == list(table.columns)
    np.testing.assert_array_equal(network.adjacency.toarray(), network.qvalues <= 0.1)
    np.testing.assert_array_equal(network.adjacency.sum(axis=0), network.nodes.degree)
    assert edges.qvalue.is_monotonic_increasing
    assert edges.lvalue.is_monotonic_increasing
    assert network.to_networkx().number_of_edges() == len(edges) == network.n_edges
    assert f"{len(edges)} edges" in repr(network)
    assert json.loads(json.dumps(network.settings)) == network.settings
    assert pickle.loads(pickle.dumps(network)).edges.equals(edges)


def test_effects_have_the_sign_of_the_partial_correlation(network, table, study):
    endpoints = (table.columns.get_indexer(network.edges[name]) for name in ("source", "target"))
    expected = np.sign(-study.precision.toarray()[*endpoints])
    assert np.count_nonzero(expected) > 20
    assert (np.sign(network.edges.effect) == expected)[expected != 0].all()


def test_select_equals_a_refit(weak_data):
    network = nsbm.infer_ggm(weak_data)
    assert network.select(0.9).edges.equals(nsbm.infer_ggm(weak_data, 0.9).edges)
    assert network.select(0.9).n_edges > network.n_edges


def test_normal_scores_depend_only_on_the_ranks(table):
    def infer(data):
        return nsbm.infer_ggm(data, transform="normal_scores")

    expected = infer(table)
    assert infer(np.exp(table)).edges.equals(expected.edges)
    np.testing.assert_allclose(infer(-table).qvalues, expected.qvalues, atol=1e-6)


def test_units_do_not_change_the_network(network, table):
    rescaled = nsbm.infer_ggm(table * np.geomspace(1e-9, 1e9, 40))
    pd.testing.assert_frame_equal(rescaled.edges, network.edges, atol=1e-6)


def test_constant_columns_do_not_change_the_edges(network, table):
    padded = table.copy()
    padded.insert(3, "constant column", 1e-7)
    with pytest.warns(UserWarning, match="constant column"):
        result = nsbm.infer_ggm(padded)
    assert result.edges.equals(network.edges)
    assert result.nodes.degree["constant column"] == 0
    assert result.qvalues["constant column"].isna().all()


def test_correlations_and_beam_fits_give_the_untransformed_result(table):
    expected = nsbm.infer_ggm(table, transform=None)
    for result in (
        nsbm.infer_ggm_from_correlation(table.corr(), 100),
        nsbm.infer(beamcore.beam(table, transform=None)),
    ):
        pd.testing.assert_frame_equal(result.edges, expected.edges, atol=1e-6)


@pytest.mark.parametrize("shape", [(5, 2), (12, 40), (30, 3), (43, 37), (60, 60), (3000, 4)])
def test_noise_of_any_shape_gives_finite_lvalues_and_no_edges(shape):
    network = nsbm.infer_ggm(np.random.default_rng(0).normal(size=shape))
    assert network.n_edges == 0
    assert "smallest q-value" in repr(network)
    assert np.isfinite(network.scores.lvalues).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 5}, "alpha"),
        ({"statistic": "best"}, "adaptive"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"transform": "log"}, "auto"),
    ],
)
def test_invalid_options_are_rejected(table, options, message):
    with pytest.raises(ValueError, match=message):
        nsbm.infer_ggm(table, **options)


def test_covariates_are_recorded_by_name(table):
    age = np.random.default_rng(0).normal(size=100)
    subset = table.iloc[:, :5]
    for covariates, names in [("gene 0", ["gene 0"]), ({"age": age}, ["age"]), (list(age), ["0"])]:
        assert nsbm.infer_ggm(subset, covariates=covariates).settings["covariates"] == names
    halves = {"a": subset[:50], "b": subset[50:]}
    assert nsbm.infer_joint(halves, covariates=["gene 1"]).settings["covariates"] == ["gene 1"]


def test_qvalues_are_at_least_mean_lvalues_up_to_the_local_fdr_threshold(weak_data):
    edges = nsbm.infer_ggm(weak_data, 0.9).edges
    lvalues = edges.lvalue.to_numpy(float)
    means = [lvalues[lvalues <= lvalue].mean() for lvalue in lvalues]
    is_above = lvalues > Parameters().max_lvalue
    assert 0 < is_above.mean() < 1
    excess = edges.qvalue - np.where(is_above, lvalues, means)
    assert excess.min() > -1e-6
    np.testing.assert_allclose(excess[is_above], 0, atol=1e-6)


def test_tied_lvalues_share_a_qvalue():
    qvalues = compute_qvalues(np.array([0.2, 0.0, 0.2, 0.95, 0.0]))
    np.testing.assert_allclose(qvalues, [0.1, 0, 0.1, 0.95, 0])
