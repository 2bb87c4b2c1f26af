"""The sweep of the Gaussian model, with the parameters integrated out."""

import math
from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.gaussian.binning import BIN_COUNT
from nsbm.models.gaussian.evidence import (
    FIELD_COUNT,
    GaussianPrior,
    compute_log_evidence,
    compute_log_integral,
    compute_log_normalizer,
)
from nsbm.models.partition_prior import compute_log_constant
from nsbm.models.search.greedy import TOLERANCE


class SweepState(NamedTuple):
    """The block sizes, and the fields of `BlockPairFit`. A sweep updates all but `terms`."""

    sizes: np.ndarray
    terms: np.ndarray
    sums: np.ndarray
    log_evidence: np.ndarray


@kernel
def sweep_nodes(
    codes: np.ndarray,
    labels: np.ndarray,
    nodes: np.ndarray,
    state: SweepState,
    prior: GaussianPrior,
    noise: np.ndarray,
) -> int:
    """Move each of `nodes` to the block with the best score plus `noise`, and count the moves."""
    sizes, terms, sums, log_evidence = state
    block_count = len(sizes)
    log_normalizer = compute_log_normalizer(prior)
    histograms = np.empty((block_count, BIN_COUNT + 1))
    proposed_sums = np.empty(FIELD_COUNT)
    # `node_sums[other, block]` are the node's sums with `other` if it is in `block`.
    node_sums = np.empty((block_count, block_count, FIELD_COUNT))
    flat_sums = node_sums.reshape(block_count, -1)
    flat_terms = terms.reshape(block_count, BIN_COUNT, -1)
    move_count = 0
    for index, node in enumerate(nodes):
        histograms.fill(0.0)
        node_sums.fill(0.0)
        for other in range(len(labels)):
            histograms[labels[other], codes[node, other]] += 1
        nonempty_count = 0
        for other in range(block_count):
            nonempty_count += sizes[other] > 0
            for code in range(BIN_COUNT):
                count = histograms[other, code]
                if count:
                    for entry in range(FIELD_COUNT * block_count):
                        flat_sums[other, entry] += count * flat_terms[other, code, entry]

        old_block = new_block = labels[node]
        _add_node(state, old_block, -1, node_sums, prior)
        best_score = -np.inf
        for block in range(block_count):
            if sizes[block] == 0 and block != old_block:
                continue
            score = math.log(sizes[block] + prior.concentration) + noise[index, block]
            score += TOLERANCE * (block == old_block)
            if sizes[block] == 0:
                score += _compute_singleton_term(len(labels), nonempty_count, prior.concentration)
            for other in range(block_count):
                if sizes[other]:
                    for field in range(FIELD_COUNT):
                        proposed_sums[field] = (
                            sums[block, other, field] + node_sums[other, block, field]
                        )
                    log_integral = compute_log_integral(proposed_sums, prior)
                    score += log_integral + log_normalizer - log_evidence[block, other]
            if score > best_score:
                new_block = block
                best_score = score
        _add_node(state, new_block, 1, node_sums, prior)
        labels[node] = new_block
        move_count += new_block != old_block
    return move_count


@inlined
def _compute_singleton_term(node_count: int, block_count: int, concentration: float) -> float:
    """Return the log prior odds that the only node of one of `block_count` blocks stays in it."""
    kept = compute_log_constant(float(node_count), block_count, concentration)
    removed = compute_log_constant(float(node_count), max(block_count - 1, 1), concentration)
    return kept - removed + math.lgamma(concentration)


@inlined
def _add_node(
    state: SweepState, block: int, sign: int, node_sums: np.ndarray, prior: GaussianPrior
) -> None:
    """Add a node with `node_sums` to `block` if `sign` is 1, or remove it if `sign` is −1."""
    sums = state.sums
    state.sizes[block] += sign
    for other in range(len(sums)):
        for field in range(FIELD_COUNT):
            sums[block, other, field] += sign * node_sums[other, block, field]
            sums[other, block, field] = sums[block, other, field]
        value = compute_log_evidence(sums[block, other], prior)
        state.log_evidence[block, other] = state.log_evidence[other, block] = value
