"""The weighted and bipartite model against a reference implementation from predictive densities."""

import itertools

import numpy as np
import pytest
from scipy import sparse, special, stats

from nsbm.models.bernoulli.model import BernoulliModel
from nsbm.models.partition_prior import compute_log_prior
from nsbm.models.search.greedy import renumber_blocks
from nsbm.models.weighted import families, sweep
from nsbm.models.weighted.graph import WeightedGraph
from nsbm.models.weighted.model import WeightedModel
from nsbm.models.weighted.variants import list_variants

P = 14
LABELS = np.array([0, 0, 0, 0, 1, 1, 2, 3, 3, 3, 3, 4, 4, 4])
LAYOUTS = ("undirected", "directed", "bipartite")
VARIANTS = [
    (None, "none"),
    ("real", "normal"),
    ("real", "normal after log"),
    ("count", "Poisson"),
    ("count", "negative binomial of size 2"),
    ("count", "hurdle Poisson"),
    ("count", "hurdle negative binomial of size 0.5"),
]
CASES = [
    (layout, *variant, corrected)
    for layout, variant, corrected in itertools.product(LAYOUTS, VARIANTS, (False, True))
    if not (corrected and variant[1].startswith("negative"))
]


def build_model(layout, weight_type, name, degree_corrected):
    """Return the model of a random graph, its matrix, and the mask of the possible edges."""
    rng = np.random.default_rng(0)
    matrix = rng.poisson(1.0, (P, P)) * (
        rng.exponential(size=(P, P)) if weight_type == "real" else 1
    )
    sides = (LABELS > 2).astype(np.int64) * (layout == "bipartite")
    is_pair = sides[:, None] != sides if layout == "bipartite" else ~np.eye(P, dtype=bool)
    is_pair = is_pair if layout == "directed" else np.triu(is_pair)
    matrix = (matrix if weight_type else matrix > 0) * is_pair.astype(float)
    full = matrix if layout == "directed" else matrix + matrix.T
    graph = WeightedGraph(sparse.csr_array(full), sides, directed=layout == "directed")
    variants = {each.name: each for each in list_variants(graph, weight_type, degree_corrected)}
    return WeightedModel(graph, variants[name], degree_corrected=degree_corrected), matrix, is_pair


def compute_reference_evidence(family, values):
    """Return the sum of the log predictive densities of `values`, each given the earlier ones."""
    kind, a, b, size, _ = family
    counts = np.arange(len(values))
    totals = np.cumsum(values) - values
    if kind == families.BERNOULLI:
        return stats.bernoulli.logpmf(values, (a + totals) / (a + b + counts)).sum()
    if kind == families.POISSON:
        return stats.nbinom.logpmf(values, a + totals, (b + counts) / (b + counts + 1)).sum()
    if kind == families.NEGATIVE_BINOMIAL:
        coefficients = np.log(special.binom(values + size - 1, values))
        posterior = special.betaln(a + size * (counts + 1), b + totals + values)
        return (coefficients + posterior - special.betaln(a + size * counts, b + totals)).sum()
    if kind == families.NORMAL and len(values):
        covariance = np.eye(len(values)) + 1 / b
        return stats.multivariate_t(shape=covariance, df=2 * a).logpdf(values)
    return 0.0


@pytest.mark.parametrize(("weight_type", "name"), VARIANTS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_criterion_is_the_log_probability_of_the_graph_and_the_labels(layout, weight_type, name):
    model, matrix, is_pair = build_model(layout, weight_type, name, False)
    is_edge = matrix != 0
    values = matrix - 1
    sides = model.graph.sides
    expected = sum(
        compute_log_prior(np.unique(LABELS[sides == side], return_counts=True)[1])
        for side in np.unique(sides)
    )
    if weight_type == "real":
        scaled = np.log(matrix[is_edge]) if name.endswith("log") else matrix[is_edge]
        values[is_edge] = stats.zscore(scaled)
        expected -= len(scaled) * np.log(scaled.std()) + name.endswith("log") * scaled.sum()
    edge_counts = matrix if model.variant.is_multigraph else is_edge.astype(float)
    for block, other in itertools.product(range(5), repeat=2):
        mask = is_pair & np.outer(block == LABELS, other == LABELS)
        expected += compute_reference_evidence(model.prior.edges, edge_counts[mask])
        expected += compute_reference_evidence(model.prior.values, values[mask & is_edge])
    assert model.compute_criterion(LABELS) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("layout", ["undirected", "directed"])
def test_degree_correction_equals_that_of_the_binary_model(layout):
    model, matrix, _ = build_model(layout, None, "none", True)
    directed = layout == "directed"
    graph = sparse.csr_array(matrix if directed else matrix + matrix.T)
    binary = BernoulliModel(graph, directed=directed, degree_corrected=True)
    model.prior = model.prior._replace(
        edges=families.build_count_family(1 / binary.prior.b, np.inf)
    )
    model.variant = model.variant._replace(edges=model.prior.edges)
    assert model.compute_criterion(LABELS) == pytest.approx(binary.compute_criterion(LABELS))


@pytest.mark.parametrize("case", CASES)
def test_merge_deltas_are_exact(case):
    model, *_ = build_model(*case)
    deltas = model.compute_merge_deltas(LABELS)
    for target, source in itertools.combinations(range(5), 2):
        expected = -np.inf
        if case[0] != "bipartite" or (target > 2) == (source > 2):
            merged = renumber_blocks(np.where(source == LABELS, target, LABELS))
            expected = model.compute_criterion(merged) - model.compute_criterion(LABELS)
        assert deltas[target, source] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("case", CASES)
def test_sweep_moves_by_exact_scores_and_updates_its_state(case):
    model, *_ = build_model(*case)
    noise = 2 * np.random.default_rng(1).gumbel(size=(P, 5))
    nodes = np.roll(np.arange(P), -6)  # the node that is alone in its block is first
    expected = LABELS.copy()
    for node, node_noise in zip(nodes, noise, strict=True):
        scores = np.full(5, -np.inf)
        for block in np.unique(expected[model.graph.sides == model.graph.sides[node]]):
            expected[node] = block
            scores[block] = model.compute_criterion(renumber_blocks(expected))
        expected[node] = (scores + node_noise).argmax()

    labels = LABELS.copy()
    sums = model.sum_blocks(labels)
    table = sweep.build_likelihood_table(sums, model.prior)
    sweep.sweep_nodes(model._rows, labels, nodes, sums, table, model.prior, noise)
    np.testing.assert_array_equal(labels, expected)
    for updated, rebuilt in zip(
        table, sweep.build_likelihood_table(sums, model.prior), strict=True
    ):
        np.testing.assert_allclose(updated, rebuilt, atol=1e-9)
    used = np.unique(labels)
    recounted = model.sum_blocks(used.searchsorted(labels))
    np.testing.assert_allclose(sums.pairs[:, used][:, :, used], recounted.pairs, atol=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_greedy_sweep_increases_the_criterion(case):
    model, *_ = build_model(*case)
    labels = LABELS.copy()
    assert model.sweep_nodes(labels, np.arange(P), 0.0, np.random.default_rng(0)) > 0
    assert model.compute_criterion(renumber_blocks(labels)) > model.compute_criterion(LABELS)


@pytest.mark.parametrize("name", ["normal after cube root", "normal after asinh"])
def test_constant_holds_the_jacobian_of_the_scale(name):
    weights = np.linspace(2, 5, 4001)
    rows = np.zeros(len(weights), int), np.arange(1, len(weights) + 1)
    matrix = sparse.csr_array((weights, rows), shape=(len(weights) + 1,) * 2)
    graph = WeightedGraph(matrix, np.zeros(matrix.shape[0], np.int64), directed=True)
    variant = next(each for each in list_variants(graph, "real", False) if each.name == name)
    derivatives = np.gradient(variant.encoded_weights, weights, edge_order=2)
    expected = np.log(derivatives / np.sqrt(2 * np.pi)).sum()
    assert variant.log_constant == pytest.approx(expected, abs=0.01)
