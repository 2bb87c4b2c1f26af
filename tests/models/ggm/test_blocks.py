"""The draws of the graph's prior, against their posteriors written out in full."""

import numpy as np
import pytest
from scipy import sparse, special

from beamcore._base import pairs
from nsbm import simulate
from nsbm.models.ggm.blocks.background import Background
from nsbm.models.ggm.blocks.incidence import Incidence
from nsbm.models.ggm.blocks.initialization import partition_graph
from nsbm.models.ggm.blocks.links import GRID_SIZE, Links, draw_connectivities, draw_labels
from nsbm.models.ggm.blocks.model import GraphPrior
from nsbm.models.ggm.parameters import Parameters

P = 15
ROWS, COLUMNS = np.triu_indices(P, 1)
INACTIVE_BAYES_FACTOR = 0.5
PARAMETERS = Parameters(nodes_per_block=5)


@pytest.fixture
def links():
    """Three blocks, with four linked block pairs."""
    links = Links(P, PARAMETERS, np.random.default_rng(0))
    links.grid_indices[:] = [[7, 2, 0], [2, 0, 8], [0, 8, 4]]
    return links


def draw_evidence(links):
    """Return the evidence of random active pairs, and the Bayes factors of all pairs."""
    rng = np.random.default_rng(0)
    is_active = rng.random(len(ROWS)) < 0.5
    log_factors = rng.integers(-8, 8, is_active.sum()) / 8  # bin centres, so binning is exact
    bayes_factors = np.full(len(ROWS), INACTIVE_BAYES_FACTOR)
    bayes_factors[is_active] = np.exp(log_factors)
    active = Incidence.from_pairs(ROWS[is_active], COLUMNS[is_active], P)
    return links.tabulate_evidence(active, log_factors, INACTIVE_BAYES_FACTOR), bayes_factors


def compute_log_likelihood(links, labels, bayes_factors):
    connectivity = links.connectivity[links.grid_indices[labels[ROWS], labels[COLUMNS]]]
    return np.log1p(connectivity * (bayes_factors - 1)).sum()


def test_labels_maximise_the_log_posterior_plus_gumbel_noise(links):
    evidence, bayes_factors = draw_evidence(links)
    for offsets in np.random.default_rng(1).integers(8000, size=(20, P)):
        expected = links.labels.copy()
        for node in range(P):
            scores = np.log(np.bincount(np.delete(expected, node), minlength=3) + 0.7)
            for block in range(3):
                expected[node] = block
                scores[block] += compute_log_likelihood(links, expected, bayes_factors)
            expected[node] = np.argmax(scores + links.gumbel_noise[offsets[node] :][:3])
        draw_labels(evidence, links.grid_indices, links.labels, 0.7, links.gumbel_noise, offsets)
        np.testing.assert_array_equal(links.labels, expected)


@pytest.mark.parametrize(("q", "r"), [(0, 0), (1, 2)])
def test_connectivities_follow_their_posterior(links, q, r):
    evidence, bayes_factors = draw_evidence(links)
    rng = np.random.default_rng(2)
    log_weights = np.log(links.weights)
    frequencies = np.zeros(GRID_SIZE)
    for _ in range(4000):
        draw_connectivities(evidence, links.grid_indices, links.labels, log_weights, rng)
        frequencies[links.grid_indices[q, r]] += 1 / 4000
    scores = log_weights[int(q != r)].copy()
    for index in range(GRID_SIZE):
        links.grid_indices[q, r] = links.grid_indices[r, q] = index
        scores[index] += compute_log_likelihood(links, links.labels, bayes_factors)
    np.testing.assert_allclose(frequencies, special.softmax(scores), atol=0.025)


def test_density_is_the_mean_prior_probability(links):
    prior = GraphPrior(P, PARAMETERS, np.random.default_rng(0))
    prior.links = links
    expected = prior.compute_probabilities(ROWS, COLUMNS).mean()
    assert prior.compute_density() == pytest.approx(expected)


def test_likely_pairs_are_those_of_dense_block_pairs_and_hubs(links):
    prior = GraphPrior(P, PARAMETERS, np.random.default_rng(0))
    prior.links = links
    prior.background.propensity[4] = 3
    expected = (links.get_connectivity(ROWS, COLUMNS) >= 0.2) | (ROWS == 4) | (COLUMNS == 4)
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(np.unique(prior.find_likely_pairs(0.2)), np.flatnonzero(expected))


def test_initial_blocks_link_exactly_a_star_and_a_clique():
    graph = np.zeros((40, 40), bool)
    graph[0, 1:8] = graph[10:14, 10:14] = True
    prior = GraphPrior(40, PARAMETERS, np.random.default_rng(0))
    prior.initialize_blocks(*np.nonzero(np.triu(graph, 1)))
    endpoints = np.triu_indices(40, 1)
    connectivity = prior.links.get_connectivity(*endpoints)
    np.testing.assert_array_equal(connectivity > 0, graph[endpoints])
    assert connectivity[graph[endpoints]].min() > 0.5


@pytest.mark.parametrize("family", ["band", "hub", "scale-free", "random"])
@pytest.mark.parametrize("block_count", [2, 3, 12, 40])
def test_initial_labels_are_in_range_and_hubs_are_singletons(family, block_count):
    graph = sparse.csr_array(simulate.gaussian(family, p=60).truth, dtype=np.int64)
    labels, hubs = partition_graph(graph, block_count, 4, np.random.default_rng(0))
    assert set(labels) <= set(range(block_count))
    assert (np.bincount(labels)[labels[hubs]] == 1).all()


def test_background_learns_the_rate_and_the_hub():
    p = 100
    rng = np.random.default_rng(3)
    rows, columns = np.triu_indices(p, 1)
    is_edge = rng.random(len(rows)) < np.where(rows == 0, 0.5, 0.03)
    active = Incidence.from_pairs(rows[is_edge], columns[is_edge], p)
    background = Background(p)
    draws = []
    for _ in range(200):
        background.draw(active, np.full(is_edge.sum(), 1e9), 0.0, rng)
        draws.append(background.compute_odds(rows, columns))
    odds = pairs.expand_vector(np.mean(draws[50:], axis=0))
    assert 0.025 < odds[1:, 1:].mean() < 0.04
    assert odds[0].mean() > 0.35


def test_incidence_finds_the_listed_pairs_from_either_endpoint():
    listed = np.random.default_rng(0).permutation(len(ROWS))[:40]
    incidence = Incidence.from_pairs(ROWS[listed], COLUMNS[listed], P)
    expected = np.full(len(ROWS), -1)
    expected[listed] = np.arange(40)
    np.testing.assert_array_equal(incidence.find_pairs(ROWS, COLUMNS), expected)
    np.testing.assert_array_equal(incidence.find_pairs(COLUMNS, ROWS), expected)
