"""The sweep over the nodes of a weighted graph.

The exact change of ICL_ex costs K logarithms and log-gamma functions for each block. So the blocks
are first ranked by the node's log-likelihood at the posterior estimates, which is linear in its
sums. Only the best are evaluated exactly, and every greedy move increases ICL_ex.
"""

import math
from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.search.greedy import TOLERANCE
from nsbm.models.weighted.evidence import (
    WeightedPrior,
    compute_block_terms,
    compute_side_removal_term,
    count_node_pairs,
)
from nsbm.models.weighted.families import compute_coefficients
from nsbm.models.weighted.sums import (
    EDGE_COUNT,
    FIELD_COUNT,
    BlockSums,
    ValuedRows,
    add_node,
    add_row,
)

MAX_CANDIDATES = 2
# The estimates of a node's own block are fitted to the node, which inflates its log-likelihood
# there by about their number over the block's size. A block is a candidate if its deficit is below
# MIN_MARGIN + MARGIN_PER_BLOCK × K / size.
MIN_MARGIN = 2.0
MARGIN_PER_BLOCK = 6.0


class LikelihoodTable(NamedTuple):
    """The coefficients of a node's log-likelihood in each block.

    Attributes
    ----------
    edge_terms : ndarray of shape (direction_count, K, FIELD_COUNT, K)
        The coefficient of each of the node's sums, by direction, other block, field and block.
    pair_terms : ndarray of shape (direction_count, K, K)
        The log probability of no edge with one node, by direction, other block and block.
    pair_totals : ndarray of shape (direction_count, K)
        The sum of `pair_terms` over all nodes.
    """

    edge_terms: np.ndarray
    pair_terms: np.ndarray
    pair_totals: np.ndarray


def build_likelihood_table(sums: BlockSums, prior: WeightedPrior) -> LikelihoodTable:
    """Return the table at the posterior estimates given `sums`."""
    direction_count, block_count = sums.degrees.shape
    table = LikelihoodTable(
        np.zeros((direction_count, block_count, FIELD_COUNT, block_count)),
        np.zeros((direction_count, block_count, block_count)),
        np.zeros((direction_count, block_count)),
    )
    for block in range(block_count):
        _update_table(table, block, 0.0, sums, prior)
    table.pair_totals[:] = sums.sizes @ table.pair_terms
    return table


@kernel
def sweep_nodes(
    rows: ValuedRows,
    labels: np.ndarray,
    nodes: np.ndarray,
    sums: BlockSums,
    table: LikelihoodTable,
    prior: WeightedPrior,
    noise: np.ndarray,
) -> int:
    """Move each of `nodes` to its best block, update `sums` and `table`, and count the moves.

    If `noise` has a row for each of `nodes`, it is added to the exact scores of all blocks.
    """
    block_count = len(sums.sizes)
    node_sums = np.empty((rows.direction_count, block_count, FIELD_COUNT))
    zeros = np.zeros_like(node_sums)
    scores = np.empty(block_count)
    has_noise = len(noise) > 0
    move_count = 0
    for index, node in enumerate(nodes):
        old = labels[node]
        node_sums.fill(0.0)
        add_row(rows, labels, node, node_sums)
        _compute_log_likelihoods(node_sums, old, sums, table, prior, scores)
        margin = MIN_MARGIN + MARGIN_PER_BLOCK * block_count / sums.sizes[old]
        min_score = -np.inf if has_noise or sums.sizes[old] == 1 else scores[old] - margin
        scores[old] = -np.inf
        candidate = _pop_candidate(scores, min_score)
        if candidate < 0:
            continue

        add_node(sums, old, -1.0, node_sums)
        new = old
        best_gain = _compute_join_gain(sums, old, node_sums, zeros, prior)
        best_gain += noise[index, old] if has_noise else TOLERANCE
        for _ in range(block_count if has_noise else MAX_CANDIDATES):
            gain = _compute_join_gain(sums, candidate, node_sums, zeros, prior)
            gain += noise[index, candidate] if has_noise else 0.0
            if gain > best_gain:
                new = candidate
                best_gain = gain
            candidate = _pop_candidate(scores, min_score)
            if candidate < 0:
                break
        if new != old:
            _update_table(table, old, -1.0, sums, prior)
        add_node(sums, new, 1.0, node_sums)
        if new != old:
            _update_table(table, new, 1.0, sums, prior)
            labels[node] = new
            move_count += 1
    return move_count


@inlined
def _compute_log_likelihoods(
    node_sums: np.ndarray,
    old: int,
    sums: BlockSums,
    table: LikelihoodTable,
    prior: WeightedPrior,
    scores: np.ndarray,
) -> None:
    """Set `scores` for a node of the block `old`; −∞ for an empty block and for the other side."""
    edge_terms, pair_terms, pair_totals = table
    scores.fill(0.0)
    for direction in range(len(node_sums)):
        degree = 0.0
        for other in range(len(scores)):
            if node_sums[direction, other, EDGE_COUNT] == 0:
                continue
            degree += node_sums[direction, other, EDGE_COUNT]
            for field in range(FIELD_COUNT):
                node_sum = node_sums[direction, other, field]
                for block in range(len(scores)):
                    scores[block] += node_sum * edge_terms[direction, other, field, block]
        for block in range(len(scores)):
            total = pair_totals[direction, block] - pair_terms[direction, old, block]
            # With degree correction, the node's propensity is exponential and integrated out.
            scores[block] += -(degree + 1) * math.log1p(-total) if prior.degree_corrected else total
    for block, size in enumerate(sums.sizes):
        is_allowed = size > 0 and sums.sides[block] == sums.sides[old]
        scores[block] = scores[block] + math.log(size) if is_allowed else -np.inf


@inlined
def _pop_candidate(scores: np.ndarray, min_score: float) -> int:
    """Return the block of the maximum of `scores` and mask it; −1 if none exceeds `min_score`."""
    candidate = -1
    for block, score in enumerate(scores):
        if score > min_score:
            candidate = block
            min_score = score
    if candidate >= 0:
        scores[candidate] = -np.inf
    return candidate


@kernel
def _compute_join_gain(
    sums: BlockSums, block: int, node_sums: np.ndarray, zeros: np.ndarray, prior: WeightedPrior
) -> float:
    """Return the exact change of ICL_ex if a node with `node_sums` joins `block`."""
    gain = compute_block_terms(sums, block, 1.0, node_sums, -1, prior)
    if sums.sizes[block] == 0:
        return gain - compute_side_removal_term(sums, sums.sides[block], 1.0)
    return gain - compute_block_terms(sums, block, 0.0, zeros, -1, prior)


@kernel
def _update_table(
    table: LikelihoodTable, block: int, size_change: float, sums: BlockSums, prior: WeightedPrior
) -> None:
    """Recompute the entries of `table` for `block`, whose size changed by `size_change`."""
    edge_terms, pair_terms, pair_totals = table
    size = sums.sizes[block]
    for direction in range(len(pair_terms)):
        for other in range(len(sums.sizes)):
            pair_totals[direction, other] -= (size - size_change) * pair_terms[
                direction, block, other
            ]
    for direction in range(len(pair_terms)):
        reverse = len(pair_terms) - 1 - direction
        for other in range(len(sums.sizes)):
            if prior.bipartite and sums.sides[block] == sums.sides[other]:
                continue
            pair_count = count_node_pairs(sums, block, size, other, prior)
            edge_count, value_sum, square_sum = sums.pairs[direction, block, other]
            absent, present, _ = compute_coefficients(prior.edges, pair_count, edge_count, 0.0)
            constant, linear, quadratic = compute_coefficients(
                prior.values, edge_count, value_sum, square_sum
            )
            pair_terms[direction, other, block] = absent
            pair_terms[reverse, block, other] = absent
            for field, coefficient in enumerate((present + constant, linear, quadratic)):
                edge_terms[direction, other, field, block] = coefficient
                edge_terms[reverse, block, field, other] = coefficient
    for direction in range(len(pair_terms)):
        block_total = 0.0
        for other, other_size in enumerate(sums.sizes):
            pair_totals[direction, other] += size * pair_terms[direction, block, other]
            block_total += other_size * pair_terms[direction, other, block]
        pair_totals[direction, block] = block_total
