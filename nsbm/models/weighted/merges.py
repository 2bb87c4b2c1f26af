"""The change of ICL_ex of a weighted graph when two blocks merge."""

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.weighted.evidence import (
    WeightedPrior,
    compute_between_terms,
    compute_block_terms,
    compute_side_removal_term,
)
from nsbm.models.weighted.sums import EDGE_COUNT, FIELD_COUNT, BlockSums


@kernel
def compute_merge_deltas(sums: BlockSums, prior: WeightedPrior) -> np.ndarray:
    """Return the exact changes in the upper triangle; −∞ for two blocks of different sides."""
    block_count = len(sums.sizes)
    added_sums = np.zeros((len(sums.pairs), block_count, FIELD_COUNT))
    block_terms = np.empty(block_count)
    for block in range(block_count):
        block_terms[block] = compute_block_terms(sums, block, 0.0, added_sums, -1, prior)
    deltas = np.full((block_count, block_count), -np.inf)
    for source in range(block_count):
        size = sums.sizes[source]
        removal_term = compute_side_removal_term(sums, sums.sides[source], 0.0)
        for target in range(source):
            if sums.sides[target] == sums.sides[source]:
                _copy_source_sums(sums, source, target, added_sums)
                merged = compute_block_terms(sums, target, size, added_sums, source, prior)
                separate = block_terms[target] + block_terms[source]
                separate -= compute_between_terms(sums, target, source, prior)
                deltas[target, source] = merged - separate + removal_term
    return deltas


@kernel
def _copy_source_sums(sums: BlockSums, source: int, target: int, added_sums: np.ndarray) -> None:
    """Set `added_sums` to the edges that the block `source` adds to the block `target`."""
    for direction in range(len(added_sums)):
        for other in range(len(sums.sizes)):
            for field in range(FIELD_COUNT):
                added_sums[direction, other, field] = sums.pairs[direction, source, other, field]
    # The inner edges of `source` become inner edges of `target`. They count once in its sums, and
    # twice in its degrees, so one of their endpoints stays in the column of `source`.
    for field in range(FIELD_COUNT):
        added_sums[0, target, field] += sums.pairs[0, source, source, field]
    if len(added_sums) == 2:
        added_sums[0, source, EDGE_COUNT] = 0.0
