"""The sweep over the nodes of an observed graph, with the exact change of ICL_ex for each move.

The score of a block is the change if an isolated node joins it, plus the log odds of the node's
edges. The former is cached in a K × K table.
"""

import math
from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.bernoulli.counts import BlockCounts, add_node, count_node_edges
from nsbm.models.bernoulli.evidence import (
    BernoulliPrior,
    compute_degree_term,
    compute_log_gamma,
    compute_within_term,
    count_pairs_within,
)
from nsbm.models.draws import invert_cumulative_weights
from nsbm.models.partition_prior import compute_singleton_term
from nsbm.models.search.greedy import TOLERANCE
from nsbm.models.search.initialization import CompressedRows

# A draw ignores blocks whose log posterior is this far below the maximum.
LOG_CUTOFF = 16.0
# This many odds can be multiplied without overflow.
MAX_FACTORS = 24


class SweepNoise(NamedTuple):
    """The temperature of a sweep and, if it is positive, one uniform number for each node."""

    temperature: float
    uniforms: np.ndarray


class _OddsBuffers(NamedTuple):
    """Work arrays with one entry for each block."""

    products: np.ndarray
    numerators: np.ndarray
    denominators: np.ndarray


@kernel
def sweep_nodes(
    graph: CompressedRows,
    labels: np.ndarray,
    nodes: np.ndarray,
    counts: BlockCounts,
    prior: BernoulliPrior,
    noise: SweepNoise,
) -> int:
    """Move each of `nodes` to its best block or to a draw, update `counts`, and count the moves."""
    sizes = counts.sizes
    temperature, uniforms = noise
    block_count = len(sizes)
    node_edges = np.empty((prior.direction_count, block_count))
    scores = np.empty(block_count)
    buffers = _OddsBuffers(np.empty(block_count), np.empty(block_count), np.empty(block_count))
    isolated_terms = np.empty((block_count, block_count))
    isolated_totals = np.empty(block_count)
    nonempty_count = 0
    for block in range(block_count):
        nonempty_count += sizes[block] > 0
        isolated_totals[block] = 0.0
        for other in range(block_count):
            isolated_terms[block, other] = _compute_isolated_term(block, other, counts, prior)
            isolated_totals[block] += isolated_terms[block, other]
    move_count = 0
    for index, node in enumerate(nodes):
        old = labels[node]
        count_node_edges(graph, labels, node, node_edges)
        add_node(counts, old, -1.0, node_edges)

        # The table is stale for the old block, so its row is recomputed and its column omitted.
        scores.fill(0.0)
        for block in range(block_count):
            scores[old] += _compute_isolated_term(old, block, counts, prior)
            if block != old:
                partial_total = isolated_totals[block] - isolated_terms[block, old]
                scores[block] = partial_total if sizes[block] else -np.inf
        if sizes[old] == 0:
            scores[old] += compute_singleton_term(len(labels), nonempty_count)
        if prior.degree_corrected:
            _add_degree_terms(scores, node_edges, counts, prior)
        _add_log_odds(scores, node_edges, counts, prior, buffers)

        # That column is never positive, so only blocks that can still be chosen need it.
        new = old
        best_score = scores[old] + TOLERANCE
        for block in range(block_count):
            if block != old and scores[block] > best_score - LOG_CUTOFF * temperature:
                scores[block] += _compute_isolated_term(block, old, counts, prior)
                if scores[block] > best_score:
                    new = block
                    best_score = scores[block]
        if temperature:
            new = _draw_block(scores, best_score, temperature, uniforms[index])

        add_node(counts, new, 1.0, node_edges)
        if new != old:
            labels[node] = new
            move_count += 1
            nonempty_count -= sizes[old] == 0
            for other in range(block_count):
                for row, column in ((old, other), (other, old), (new, other), (other, new)):
                    term = _compute_isolated_term(row, column, counts, prior)
                    isolated_totals[row] += term - isolated_terms[row, column]
                    isolated_terms[row, column] = term
    return move_count


@inlined
def _compute_isolated_term(
    block: int, other: int, counts: BlockCounts, prior: BernoulliPrior
) -> float:
    """Return the change in the terms of `block` and `other` if an isolated node joins `block`."""
    size = counts.sizes[block]
    new_pair_count = counts.sizes[other]
    if block == other:
        inner_count = counts.edges[0, block, block]
        new_term = compute_within_term(inner_count, size + 1, prior)
        return new_term - compute_within_term(inner_count, size, prior)
    change = 0.0
    for direction in range(prior.direction_count):
        edge_count = counts.edges[direction, block, other]
        a = prior.a + edge_count
        b = prior.b + size * new_pair_count
        if prior.degree_corrected:
            change += a * math.log(b / (b + new_pair_count))
        else:
            b -= edge_count
            change += compute_log_gamma(b + new_pair_count) - compute_log_gamma(b)
            change -= compute_log_gamma(a + b + new_pair_count) - compute_log_gamma(a + b)
    return change


@inlined
def _add_degree_terms(
    scores: np.ndarray, node_edges: np.ndarray, counts: BlockCounts, prior: BernoulliPrior
) -> None:
    """Add to `scores` the change of each block's degree terms if a node with `node_edges` joins."""
    for direction in range(prior.direction_count):
        node_degree = 0.0
        for block in range(len(scores)):
            node_degree += node_edges[direction, block]
        for block in range(len(scores)):
            size = counts.sizes[block]
            degree = counts.degrees[direction, block]
            scores[block] += compute_degree_term(degree + node_degree, size + 1, prior)
            scores[block] -= compute_degree_term(degree, size, prior)


@inlined
def _add_log_odds(
    scores: np.ndarray,
    node_edges: np.ndarray,
    counts: BlockCounts,
    prior: BernoulliPrior,
    buffers: _OddsBuffers,
) -> None:
    """Add to `scores` the predictive log odds of each of `node_edges`, given the earlier ones.

    This is the exact change from an isolated node, and needs one logarithm for each block.
    """
    sizes = counts.sizes
    products, numerators, denominators = buffers
    products.fill(1.0)
    factor_count = 0
    # A Bernoulli edge decreases the number of non-edges. A Poisson edge leaves the exposure.
    decrement = 0.0 if prior.degree_corrected else 1.0
    for direction in range(prior.direction_count):
        for other in range(len(sizes)):
            if node_edges[direction, other] == 0:
                continue
            row = counts.edges[direction, other]
            size = sizes[other]
            for block in range(len(sizes)):
                numerators[block] = prior.a + row[block]
                pair_count = (sizes[block] + 1) * size
                denominators[block] = prior.b + pair_count - decrement * (row[block] + 1)
            inner_count = row[other] + direction * node_edges[0, other]
            numerators[other] = prior.a_within + inner_count
            pair_count = count_pairs_within(size + 1, prior)
            denominators[other] = prior.b_within + pair_count - decrement * (inner_count + 1)
            for edge in range(int(node_edges[direction, other])):
                for block in range(len(sizes)):
                    denominator = denominators[block] - decrement * edge
                    products[block] *= (numerators[block] + edge) / denominator
                factor_count += 1
                if factor_count % MAX_FACTORS == 0:
                    for block in range(len(sizes)):
                        scores[block] += math.log(products[block])
                        products[block] = 1.0
    for block in range(len(sizes)):
        scores[block] += math.log(products[block])


@inlined
def _draw_block(scores: np.ndarray, max_score: float, temperature: float, uniform: float) -> int:
    """Draw from the softmax of `scores` / `temperature`, overwriting `scores` with the weights."""
    total = 0.0
    for block, score in enumerate(scores):
        is_candidate = score > max_score - LOG_CUTOFF * temperature
        scores[block] = math.exp((score - max_score) / temperature) if is_candidate else 0.0
        total += scores[block]
    return invert_cumulative_weights(scores, uniform * total)
