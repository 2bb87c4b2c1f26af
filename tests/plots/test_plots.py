import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import beamcore
import nsbm
from nsbm import plots

pytestmark = pytest.mark.filterwarnings("error")
figure = pytest.importorskip("matplotlib.figure")
NETWORK_PLOTS = [
    plots.network,
    plots.statistics,
    plots.connectivity,
    plots.mixture,
    plots.discoveries,
]


@pytest.fixture
def ax():
    return figure.Figure(dpi=40).add_subplot()


@pytest.fixture(scope="module")
def network():
    study = nsbm.simulate.noisy_blocks(60, [[0.5, 0.02], [0.02, 0.4]], 4, mixed_signs=True)
    return nsbm.infer(study.data)


def build_degenerate_network(kind):
    z = nsbm.simulate.noisy("empty", p=2 if kind == "two nodes" else 11).data / 2
    if kind == "NaN and infinity":
        z[0, :] = z[:, 0] = np.nan
        z[1, 2] = z[2, 1] = -np.inf
    names = [rf"$\bad{k}$" for k in range(len(z))]
    return nsbm.infer(pd.DataFrame(z, names, names), kind="z")


@pytest.mark.parametrize("kind", ["empty", "two nodes", "NaN and infinity"])
@pytest.mark.parametrize("plot", NETWORK_PLOTS)
def test_degenerate_networks_are_drawn(plot, kind, ax):
    assert plot(build_degenerate_network(kind), ax=ax) is ax
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize("plot", NETWORK_PLOTS)
def test_a_result_of_format_version_1_is_drawn(plot, ax):
    assert plot(nsbm.load(Path(__file__).parents[1] / "data/v1/ggm"), ax=ax) is ax


@pytest.mark.parametrize(("layout", "shape"), [("bipartite", (8, 14)), ("directed", (14, 14))])
def test_a_rectangular_network_is_drawn(layout, shape):
    z = np.random.default_rng(0).normal(size=shape) + 9 * np.eye(*shape, k=1)
    network = nsbm.infer(z, layout=layout)
    axes = figure.Figure(dpi=40).subplots(len(NETWORK_PLOTS))
    for plot, ax in zip(NETWORK_PLOTS, axes, strict=True):
        plot(network, ax=ax)
    image = axes[1].images[0]
    expected = network.statistics.to_numpy().clip(*image.get_clim())
    actual = image.get_array().filled(np.nan)
    assert actual.shape == shape
    np.testing.assert_allclose(np.sort(actual, axis=None), np.sort(expected, axis=None), rtol=1e-6)
    sizes = [len(collection.get_offsets()) for collection in axes[0].collections[1:]]
    assert sizes == ([8, 14] if layout == "bipartite" else [network.n_edges, 14])


def test_labels_do_not_overlap_at_any_figure_size(network, ax):
    named = replace(network, names=pd.Index([f"long_protein_name_{k}" for k in range(60)]))
    plots.network(named, names=60, ax=ax)
    counts = []
    for inches in 3, 12:
        ax.figure.set_size_inches(inches, inches)
        ax.figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        counts.append(len(boxes))
    assert 2 < counts[0] < 25 < counts[1]


def test_max_edges_keeps_the_strongest_and_options_are_checked(network, ax):
    points = np.c_[np.arange(60), np.arange(60) ** 2]
    plots.network(network, positions=points, max_edges=7, colour_by="module", ax=ax)
    strongest = network.edges.loc[network.edges.effect.abs().nlargest(7).index]
    drawn = {tuple(line[:, 0]) for line in ax.collections[0].get_segments()}
    assert drawn == set(zip(strongest.source, strongest.target, strict=True))
    assert ax.get_legend().get_texts()[-1].get_text().startswith("module")
    with pytest.raises(ValueError, match="colour_by must be one of"):
        plots.network(network, colour_by="degree", ax=ax)


def test_edges_are_drawn_between_their_nodes_by_sign(network, ax):
    points = np.c_[np.arange(60), np.arange(60) ** 2]
    lines = plots.network(network, positions=points, ax=ax).collections[0]
    is_red = lines.get_colors()[:, 0] > lines.get_colors()[:, 2]
    drawn = {(*line[:, 0], red) for line, red in zip(lines.get_segments(), is_red, strict=True)}
    assert drawn == {(e.source, e.target, e.effect > 0) for e in network.edges.itertuples()}


def test_the_layout_is_repeatable_and_keeps_blocks_apart(network):
    points = plots.layout(network)
    np.testing.assert_array_equal(points, plots.layout(network))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    is_same_block = network.labels[:, None] == network.labels
    assert distances[~is_same_block].mean() > 2 * distances[is_same_block].mean()


def test_the_layout_of_a_disconnected_graph_has_distinct_positions():
    points = plots.layout(nsbm.cluster(nx.gnm_random_graph(300, 140, seed=0)))
    assert np.isfinite(points).all() and len(np.unique(points.round(4), axis=0)) == 300


def test_statistics_are_reordered_by_block(network, ax):
    image = plots.statistics(network, ax=ax).images[0]
    order = np.lexsort((-network.nodes.degree, network.labels))
    expected = network.statistics.to_numpy()[np.ix_(order, order)].clip(*image.get_clim())
    np.testing.assert_allclose(image.get_array().filled(np.nan), expected, rtol=1e-6)


def test_connectivity_is_the_observed_density(ax):
    clustering = nsbm.cluster(nx.barbell_graph(6, 0))
    density = plots.connectivity(clustering, ax=ax).images[0].get_array()
    np.testing.assert_allclose(density, [[1, 1 / 36], [1 / 36, 1]])


def test_the_mixture_accounts_for_every_pair(network, ax):
    pair_counts, edges = (
        patch.get_data().values for patch in plots.mixture(network, ax=ax).patches
    )
    assert pair_counts.sum() == 60 * 59 / 2
    assert edges.sum() == pytest.approx((1 - network.scores.lvalues).sum(), rel=1e-5)


@pytest.mark.parametrize("one_sided", [False, True])
def test_discoveries_match_select_and_scipy(network, ax, one_sided):
    network = replace(network, settings={"one_sided": one_sided})
    model_line, bh_line = plots.discoveries(network, ax=ax).lines[:2]
    z = network.scores.statistics.astype(float)
    pvalues = stats.norm.sf(z) if one_sided else 2 * stats.norm.sf(np.abs(z))
    adjusted = stats.false_discovery_control(pvalues)
    assert list(bh_line.get_ydata()) == [(adjusted <= alpha).sum() for alpha in bh_line.get_xdata()]
    assert all(
        network.select(alpha).n_edges == count for alpha, count in model_line.get_xydata()[::25]
    )


def test_the_marginal_likelihood_peaks_at_delta(ax):
    fit = beamcore.beam(nsbm.simulate.gaussian(p=20).data)
    deltas, heights = plots.marginal_likelihood(fit, ax=ax).lines[0].get_data()
    assert np.asarray(deltas)[np.argmax(heights)] == pytest.approx(fit.delta)


def test_similar_conditions_are_side_by_side(ax):
    hub, band = (nsbm.simulate.gaussian(graph, n=400, p=20).data for graph in ("hub", "band"))
    fit = beamcore.beam_diff({"h1": hub[:200], "b1": band[:200], "h2": hub[200:], "b2": band[200:]})
    names = [label.get_text() for label in plots.divergence(fit, ax=ax).get_xticklabels()]
    assert names[0][0] == names[1][0] and names[2][0] == names[3][0]
    assert ax.images[0].get_array()[0, 2] == fit.divergence(symmetric=True).loc[names[0], names[2]]


def test_without_matplotlib_the_error_gives_the_install_command(network, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        plots.network(network)
