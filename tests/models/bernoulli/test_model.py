"""The kernels of the Bernoulli model, against reference implementations and full evaluations."""

import itertools

import numpy as np
import pytest
from scipy import sparse, special, stats

from nsbm.models import variational
from nsbm.models.bernoulli.model import BernoulliModel
from nsbm.models.search.greedy import renumber_blocks

WITHIN, BETWEEN = (0.5, 1.0), (0.1, 2.0)
parametrize_variants = pytest.mark.parametrize(
    ("directed", "degree_corrected"), list(itertools.product([False, True], repeat=2))
)


def build_problem(seed, directed, degree_corrected, p=36, n_blocks=10):
    rng = np.random.default_rng(seed)
    graph = (rng.random((p, p)) < [0.05, 0.3, 0.9][seed % 3]) & ~np.eye(p, dtype=bool)
    graph = (graph if directed else np.triu(graph) | np.triu(graph).T).astype(float)
    model = BernoulliModel(
        sparse.csr_array(graph),
        within=WITHIN,
        between=BETWEEN,
        directed=directed,
        degree_corrected=degree_corrected,
    )
    return graph, model, renumber_blocks(rng.integers(n_blocks, size=p)), rng


def compute_reference_icl(graph, labels, directed, degree_corrected):
    sizes = np.bincount(labels)
    p = len(labels)
    count = len(sizes)
    total = special.gammaln(sizes + 1).sum() + special.gammaln(count) - special.gammaln(p + count)
    for block_a, block_b in itertools.product(range(count), repeat=2):
        if block_a > block_b and not directed:
            continue
        cells = graph[labels == block_a][:, labels == block_b]
        fraction = 0.5 if block_a == block_b and not directed else 1
        edges = fraction * cells.sum()
        if degree_corrected:
            rate = p**2 / graph.sum()
            total += np.log(rate) + special.gammaln(1 + edges)
            total -= (1 + edges) * np.log(rate + fraction * cells.size)
        else:
            a, b = WITHIN if block_a == block_b else BETWEEN
            pairs = fraction * (cells.size - len(cells) * (block_a == block_b))
            total += special.betaln(a + edges, b + pairs - edges) - special.betaln(a, b)
    for axis, block in itertools.product(range(degree_corrected * (1 + directed)), range(count)):
        degrees = graph.sum(axis)[labels == block]
        total += degrees.sum() * np.log(len(degrees)) + special.gammaln(len(degrees))
        total += special.gammaln(degrees + 1).sum() - special.gammaln((degrees + 1).sum())
    return total


def evaluate_moves(model, labels, node):
    """Return the non-empty blocks, and the criterion with `node` in each."""
    blocks = np.unique(labels)
    moved = (np.where(np.arange(len(labels)) == node, block, labels) for block in blocks)
    return blocks, np.array([model.compute_criterion(renumber_blocks(each)) for each in moved])


@parametrize_variants
@pytest.mark.parametrize("seed", range(3))
def test_criterion_matches_reference(seed, directed, degree_corrected):
    graph, model, labels, _ = build_problem(seed, directed, degree_corrected, n_blocks=4)
    expected = compute_reference_icl(graph, labels, directed, degree_corrected)
    assert model.compute_criterion(labels) == pytest.approx(expected, abs=1e-9)


@parametrize_variants
@pytest.mark.parametrize("seed", range(3))
def test_merge_deltas_are_differences(seed, directed, degree_corrected):
    _, model, labels, _ = build_problem(seed, directed, degree_corrected)
    deltas = model.compute_merge_deltas(labels)
    initial = model.compute_criterion(labels)
    for block_a, block_b in itertools.combinations(range(len(deltas)), 2):
        after = model.compute_criterion(
            renumber_blocks(np.where(labels == block_b, block_a, labels))
        )
        assert deltas[block_a, block_b] == pytest.approx(after - initial, abs=1e-9)


@parametrize_variants
@pytest.mark.parametrize("seed", range(6))
def test_sweep_matches_moves_by_full_evaluations(seed, directed, degree_corrected):
    _, model, labels, rng = build_problem(seed, directed, degree_corrected)
    nodes = rng.permutation(len(labels))
    expected = labels.copy()
    initial = labels.copy()
    for node in nodes:
        blocks, values = evaluate_moves(model, expected, node)
        expected[node] = blocks[np.argmax(values + 1e-7 * (blocks == expected[node]))]
    assert model.sweep_nodes(labels, nodes, 0.0, rng) == (expected != initial).sum()
    assert model.compute_criterion(renumber_blocks(labels)) == pytest.approx(
        model.compute_criterion(renumber_blocks(expected))
    )
    assert model.compute_criterion(renumber_blocks(labels)) > model.compute_criterion(initial)


@parametrize_variants
def test_move_deltas_are_differences(directed, degree_corrected):
    """The drawn block changes exactly at the steps of the cumulative posterior."""

    class ConstantGenerator(float):
        def random(self, size):
            return np.full(size, self)

    _, model, labels, _ = build_problem(1, directed, degree_corrected)
    for node in range(len(labels)):
        posterior = special.softmax(evaluate_moves(model, labels, node)[1] / 20)
        for block, end in enumerate(posterior.cumsum()):
            for uniform in (end - posterior[block] + 1e-9, end - 1e-9):
                drawn = labels.copy()
                model.sweep_nodes(drawn, np.array([node]), 20.0, ConstantGenerator(uniform))
                assert drawn[node] == block


def test_a_hub_does_not_overflow():
    p = 3000
    star = sparse.csr_array((np.ones(p - 1), (np.zeros(p - 1, int), np.arange(1, p))), (p, p))
    labels = (np.arange(p) == 0).astype(np.int64)
    model = BernoulliModel(star + star.T)
    assert model.sweep_nodes(labels, np.arange(p), 0.0, np.random.default_rng(0)) == 0


@parametrize_variants
def test_variational_scores_match_reference(directed, degree_corrected):
    graph, model, _, rng = build_problem(1, directed, degree_corrected, p=12)
    memberships = rng.dirichlet(np.ones(3), 12)
    exposure = (np.outer(graph.sum(1), graph.sum(0)) if degree_corrected else 1) * (1 - np.eye(12))
    rate = (memberships.T @ graph @ memberships) / (memberships.T @ exposure @ memberships)
    distribution = (
        stats.poisson(exposure[..., None, None] * rate)
        if degree_corrected
        else stats.bernoulli(rate)
    )
    terms = distribution.logpmf(graph[..., None, None]) * (1 - np.eye(12))[..., None, None]
    expected = np.einsum("ijql,jl->iq", terms, memberships)
    expected += directed * np.einsum("jilq,jl->iq", terms, memberships)
    scores = variational.build_graph_scorer(model)(memberships)
    np.testing.assert_allclose(special.softmax(scores, 1), special.softmax(expected, 1), atol=1e-7)
