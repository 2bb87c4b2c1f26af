"""The terms of ICL_ex for a weighted graph, with the parameters integrated out."""

import math
from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.bernoulli.evidence import compute_log_gamma
from nsbm.models.partition_prior import compute_removal_term
from nsbm.models.weighted.families import Family, compute_log_evidence
from nsbm.models.weighted.sums import EDGE_COUNT, FIELD_COUNT, SQUARE_SUM, VALUE_SUM, BlockSums


class WeightedPrior(NamedTuple):
    """The family of the number of `edges` of a pair of nodes, and of the `values` of the edges."""

    edges: Family
    values: Family
    degree_corrected: bool
    bipartite: bool


@inlined
def count_node_pairs(
    sums: BlockSums, block: int, size: float, other: int, prior: WeightedPrior
) -> float:
    """Return the number of possible edges from `block` to `other`, if `block` has `size` nodes."""
    if prior.bipartite and sums.sides[block] == sums.sides[other]:
        return 0.0
    if block != other:
        return size * sums.sizes[other]
    return size * (size if prior.degree_corrected else size - 1) * len(sums.pairs) / 2


@inlined
def compute_pair_term(
    pair_count: float, edge_count: float, value_sum: float, square_sum: float, prior: WeightedPrior
) -> float:
    """Return the log evidence of a block pair with `pair_count` possible edges."""
    edge_term = compute_log_evidence(prior.edges, pair_count, edge_count, 0.0)
    return edge_term + compute_log_evidence(prior.values, edge_count, value_sum, square_sum)


@kernel
def compute_block_terms(
    sums: BlockSums,
    block: int,
    added_size: float,
    added_sums: np.ndarray,
    excluded: int,
    prior: WeightedPrior,
) -> float:
    """Return the sum of the terms that involve `block`, after nodes have joined it.

    These are `added_size` nodes with the edges `added_sums[direction, other, field]`. The pair of
    `block` with the block `excluded` is omitted, and its edges count only in the degrees.
    """
    pairs = sums.pairs
    size = sums.sizes[block] + added_size
    if size == 0:
        return 0.0
    total = compute_log_gamma(size + 1)
    last_direction = len(pairs) - 1
    for direction in range(len(pairs)):
        degree = sums.degrees[direction, block]
        for other in range(len(sums.sizes)):
            degree += added_sums[direction, other, EDGE_COUNT]
            if other == excluded or (other == block and direction > 0):
                continue
            pair_count = count_node_pairs(sums, block, size, other, prior)
            if pair_count == 0:
                continue
            edge_count = pairs[direction, block, other, EDGE_COUNT]
            value_sum = pairs[direction, block, other, VALUE_SUM]
            square_sum = pairs[direction, block, other, SQUARE_SUM]
            # The edges of both directions belong to the one term within the block.
            for added in range(direction, (last_direction if other == block else direction) + 1):
                edge_count += added_sums[added, other, EDGE_COUNT]
                value_sum += added_sums[added, other, VALUE_SUM]
                square_sum += added_sums[added, other, SQUARE_SUM]
            total += compute_pair_term(pair_count, edge_count, value_sum, square_sum, prior)
        if prior.degree_corrected:
            total += compute_log_gamma(size) - compute_log_gamma(size + degree)
            total += degree * math.log(size)
    return total


@kernel
def compute_between_terms(sums: BlockSums, block: int, other: int, prior: WeightedPrior) -> float:
    """Return the log evidence of the edges between `block` and a different block `other`."""
    pair_count = count_node_pairs(sums, block, sums.sizes[block], other, prior)
    total = 0.0
    for direction in range(len(sums.pairs)):
        edge_count, value_sum, square_sum = sums.pairs[direction, block, other]
        total += compute_pair_term(pair_count, edge_count, value_sum, square_sum, prior)
    return total


@kernel
def compute_side_removal_term(sums: BlockSums, side: int, extra_node_count: float) -> float:
    """Return the change of the partition prior's constant if `side` has one block fewer.

    `extra_node_count` nodes of that side are missing from `sums`, and form one more block if that
    number is positive.
    """
    node_count = extra_node_count
    block_count = int(extra_node_count > 0)
    for block, size in enumerate(sums.sizes):
        if size > 0 and sums.sides[block] == side:
            node_count += size
            block_count += 1
    return compute_removal_term(node_count, block_count) if block_count > 1 else 0.0


def compute_icl(sums: BlockSums, prior: WeightedPrior) -> float:
    """Return ICL_ex of a partition with `sums`, without the terms that no partition changes."""
    total = _sum_terms(sums, prior)
    for side in np.unique(sums.sides):
        sizes = sums.sizes[sums.sides == side]
        total += math.lgamma(len(sizes)) - math.lgamma(len(sizes) + sizes.sum())
    return total


@kernel
def _sum_terms(sums: BlockSums, prior: WeightedPrior) -> float:
    block_count = len(sums.sizes)
    zeros = np.zeros((len(sums.pairs), block_count, FIELD_COUNT))
    total = 0.0
    for block in range(block_count):
        total += compute_block_terms(sums, block, 0.0, zeros, -1, prior)
        for other in range(block):
            total -= compute_between_terms(sums, block, other, prior)
    return total
