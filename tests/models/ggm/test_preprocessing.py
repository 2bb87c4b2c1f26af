"""The choice of the variables' scale, and invariance to the order of the columns."""

import numpy as np
import pandas as pd
import pytest

import beamcore
import nsbm
from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.preprocessing import select_scale

pytestmark = pytest.mark.usefixtures("short_chains")


def select_transforms(*samples):
    tables = [prepare_table(data, transform="auto") for data in samples]
    return [table.transform for table in select_scale(tables, Parameters())]


def get_qvalues(network):
    """Return the q-value of each edge, keyed by its unordered endpoints."""
    edges = network.edges
    return dict(zip(map(frozenset, edges[["source", "target"]].values), edges.qvalue, strict=True))


@pytest.fixture(scope="module")
def draw_skewed_tree(draw_tree):
    def draw(seed):
        rng = np.random.default_rng(seed)
        return draw_tree(rng, 300, p=30, draw_noise=rng.exponential)[0]

    return draw


@pytest.mark.parametrize("graph", ["empty", "band", "hub"])
@pytest.mark.parametrize("seed", range(3))
def test_lognormal_columns_take_normal_scores(graph, seed):
    data = np.exp(simulate.gaussian(graph, n=150, p=30, rng=seed).data)
    assert select_transforms(data) == ["normal_scores"]


@pytest.mark.parametrize("seed", range(5))
def test_a_linear_tree_with_skewed_noise_keeps_its_scale(draw_skewed_tree, seed):
    assert select_transforms(draw_skewed_tree(seed)) == [None]


def test_conditions_share_one_scale(draw_skewed_tree):
    linear = draw_skewed_tree(0)
    assert select_transforms(linear, draw_skewed_tree(1)) == [None] * 2
    assert select_transforms(linear, np.exp(linear)) == ["normal_scores"] * 2


@pytest.mark.parametrize("expected", [None, "normal_scores"])
def test_auto_is_the_default_and_equals_the_transform_that_it_reports(draw_tree, expected):
    data = draw_tree(np.random.default_rng(0), 300, p=30)[0]
    data = np.exp(data) if expected else data
    explicit = nsbm.infer_ggm(data, transform=expected)
    assert explicit.settings["requested_transform"] == expected
    for network in nsbm.infer_ggm(data), nsbm.infer(beamcore.beam(data)):
        assert network.settings["requested_transform"] == "auto"
        assert network.settings["transform"] == expected
        pd.testing.assert_frame_equal(network.edges, explicit.edges, atol=1e-6)


@pytest.mark.parametrize("transform", [None, "normal_scores"])
def test_a_transform_passed_to_beam_overrides_the_choice(draw_skewed_tree, transform):
    data = draw_skewed_tree(0) if transform else np.exp(draw_skewed_tree(0) / 3)
    assert select_transforms(data) != [transform]
    network = nsbm.infer(beamcore.beam(data, transform=transform))
    assert network.settings["transform"] == transform
    expected = nsbm.infer_ggm(data, transform=transform)
    pd.testing.assert_frame_equal(network.edges, expected.edges, atol=1e-6)


@pytest.mark.parametrize(
    ("n", "n_factors", "transform"), [(100, 0, "auto"), (30, 0, None), (100, 2, "auto")]
)
def test_column_order_does_not_change_the_network(n, n_factors, transform):
    rng = np.random.default_rng(0)
    data = simulate.gaussian("hub", n=n, p=40, rng=rng).data
    hidden = rng.normal(size=(n, n_factors)) @ rng.normal(size=(n_factors, 40))
    table = pd.DataFrame(data + hidden).add_prefix("g")
    expected = nsbm.infer_ggm(table, transform=transform)
    network = nsbm.infer_ggm(table.iloc[:, rng.permutation(40)], transform=transform)
    assert expected.n_edges > 0
    assert network.settings["hidden_factors"] == n_factors
    assert get_qvalues(network) == pytest.approx(get_qvalues(expected), abs=1e-6)
    blocks = network.nodes.block[table.columns]
    np.testing.assert_array_equal(pd.factorize(blocks)[0], pd.factorize(expected.labels)[0])


def test_column_order_does_not_change_the_joint_networks():
    rng = np.random.default_rng(0)
    study = simulate.band_conditions((80, 60), p=24, width=2, shuffled=6, rng=rng)
    tables = {name: pd.DataFrame(data).add_prefix("g") for name, data in study.data.items()}
    expected = nsbm.infer_joint(tables)
    joint = nsbm.infer_joint(
        {name: table.iloc[:, rng.permutation(24)] for name, table in tables.items()}
    )
    assert expected.common.n_edges > 0
    for network, other in zip(
        [joint.common, *joint.networks.values()],
        [expected.common, *expected.networks.values()],
        strict=True,
    ):
        assert get_qvalues(network) == pytest.approx(get_qvalues(other), abs=1e-6)
