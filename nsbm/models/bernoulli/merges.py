"""The change of ICL_ex of an observed graph when two blocks merge."""

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.bernoulli.counts import BlockCounts
from nsbm.models.bernoulli.evidence import (
    BernoulliPrior,
    compute_between_integral,
    compute_degree_term,
    compute_within_term,
)
from nsbm.models.partition_prior import compute_removal_term


@kernel
def compute_merge_deltas(counts: BlockCounts, prior: BernoulliPrior) -> np.ndarray:
    """Return the exact changes for a partition with `counts`, in the upper triangle."""
    sizes, edges, degrees = counts
    block_count = len(sizes)
    node_count = 0.0
    empty = compute_between_integral(0.0, 0.0, prior)
    block_terms = np.empty(block_count)  # the sum of all terms that involve each block
    deltas = np.empty((block_count, block_count))
    for block, size in enumerate(sizes):
        node_count += size
        block_terms[block] = compute_within_term(edges[0, block, block], size, prior)
        for direction in range(prior.direction_count):
            block_terms[block] += compute_degree_term(degrees[direction, block], size, prior)
        for other in range(block_count):
            deltas[block, other] = 0.0
            for direction in range(prior.direction_count if other != block else 0):
                edge_count = edges[direction, block, other]
                term = compute_between_integral(edge_count, size * sizes[other], prior)
                deltas[block, other] += term - empty
            block_terms[block] += deltas[block, other]
    for a in range(block_count):
        for b in range(a + 1, block_count):
            size = sizes[a] + sizes[b]
            inner_count = edges[0, a, a] + edges[0, b, b]
            delta = compute_removal_term(node_count, block_count) - block_terms[a] - block_terms[b]
            for direction in range(prior.direction_count):
                inner_count += edges[direction, a, b]
                degree = degrees[direction, a] + degrees[direction, b]
                delta += compute_degree_term(degree, size, prior)
                for other in range(block_count):
                    if other != a and other != b:
                        edge_count = edges[direction, a, other] + edges[direction, b, other]
                        term = compute_between_integral(edge_count, size * sizes[other], prior)
                        delta += term - empty
            deltas[a, b] += delta + compute_within_term(inner_count, size, prior)
    return deltas
