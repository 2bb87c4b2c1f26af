"""Partitions with a number of blocks that the user chooses."""

from collections.abc import Sequence

import numpy as np

from nsbm.models.search.greedy import Model, Partition, renumber_blocks, search_partition
from nsbm.models.search.initialization import build_spectral_start, join_sides, split_sides


def compute_merge_path(model: Model, labels: np.ndarray) -> np.ndarray:
    """Return the scipy linkage that merges the blocks of `labels` greedily until one is left.

    A merge's height is the maximum loss of ICL_ex up to that merge. The merge of the two sides
    of a bipartite graph has no criterion, and gets twice the height before it.
    """
    block_count = int(labels.max()) + 1
    linkage = np.empty((block_count - 1, 4))
    clusters = list(range(block_count))
    leaf_counts = [1] * block_count
    loss = height = 0.0
    for step in range(block_count - 1):
        deltas = model.compute_merge_deltas(labels)
        target, source = _find_best_merge(deltas)
        loss -= deltas[target, source]
        height = max(height, loss) if loss < np.inf else max(2 * height, 1.0)
        leaf_counts[target] += leaf_counts.pop(source)
        linkage[step] = clusters[target], clusters.pop(source), height, leaf_counts[target]
        clusters[target] = block_count + step
        labels = np.where(labels == source, target, labels - (labels > source))
    return linkage


def cut_linkage(linkage: np.ndarray, labels: np.ndarray, n_blocks: int) -> np.ndarray:
    """Return `labels` after the merges of `linkage` that leave `n_blocks`."""
    block_count = len(linkage) + 1
    clusters = np.arange(block_count)
    for step, merged in enumerate(linkage[: block_count - n_blocks, :2]):
        clusters[np.isin(clusters, merged)] = block_count + step
    return renumber_blocks(clusters[labels])


def search_fixed_count(
    model: Model,
    n_blocks: int | Sequence[int],
    labels: np.ndarray,
    rng: np.random.Generator,
    max_failures: int,
    *,
    sides: np.ndarray | None = None,
) -> Partition:
    """Return the best partition with exactly `n_blocks`, from `labels` and a spectral start.

    With `sides`, which no block of `labels` crosses, `n_blocks` has a number for each side.
    """
    block_counts = np.atleast_1d(n_blocks).tolist()
    sides = np.zeros(len(labels), np.int64) if sides is None else sides
    given = [labels[sides == side] for side in range(len(block_counts))]
    spectral = [
        build_spectral_start(rows, count, rng)
        for rows, count in zip(split_sides(model.weights, sides), block_counts, strict=True)
    ]
    starts = []
    for side_labels in (given, spectral):
        completed = [
            _add_singletons(renumber_blocks(values), count, rng)
            for values, count in zip(side_labels, block_counts, strict=True)
        ]
        starts.append(join_sides(completed, sides))
    return search_partition(
        _FixedCountModel(model, block_counts, sides),
        rng,
        starts=starts,
        max_failures=max_failures,
        max_blocks=2 * sum(block_counts),
    )


class _FixedCountModel:
    """A `model` that merges while a side has more than its `block_counts`, and never has fewer."""

    def __init__(self, model: Model, block_counts: Sequence[int], sides: np.ndarray) -> None:
        self.model = model
        self.block_counts = block_counts
        self.sides = sides
        self.weights = model.weights

    def compute_criterion(self, labels: np.ndarray) -> float:
        return self.model.compute_criterion(labels)

    def sweep_nodes(
        self, labels: np.ndarray, nodes: np.ndarray, temperature: float, rng: np.random.Generator
    ) -> int:
        first_indices = _find_first_members(labels[nodes])
        block_sides = self.sides[nodes[first_indices]]
        fixed_indices = [
            first_indices[block_sides == side][:count]
            for side, count in enumerate(self.block_counts)
        ]
        movable_nodes = np.delete(nodes, np.concatenate(fixed_indices))
        return self.model.sweep_nodes(labels, movable_nodes, temperature, rng)

    def compute_merge_deltas(self, labels: np.ndarray) -> np.ndarray:
        block_sides = self.sides[_find_first_members(labels)]
        can_merge = (np.bincount(block_sides) > self.block_counts)[block_sides]
        deltas = np.zeros((len(block_sides), len(block_sides)))
        if can_merge.any():
            model_deltas = self.model.compute_merge_deltas(labels)
            deltas[_find_best_merge(np.where(can_merge, model_deltas, -np.inf))] = 1
        return deltas


def _find_best_merge(deltas: np.ndarray) -> tuple[int, int]:
    """Return the row and the column of the maximum in the upper triangle of `deltas`."""
    rows, columns = np.triu_indices(len(deltas), 1)
    index = deltas[rows, columns].argmax()
    return int(rows[index]), int(columns[index])


def _find_first_members(labels: np.ndarray) -> np.ndarray:
    _, indices = np.unique(labels, return_index=True)
    return indices


def _add_singletons(labels: np.ndarray, n_blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Move random nodes to new blocks, until `labels` has at least `n_blocks`."""
    new_blocks = np.arange(labels.max() + 1, n_blocks)
    movable_nodes = np.delete(np.arange(len(labels)), _find_first_members(labels))
    labels[rng.choice(movable_nodes, len(new_blocks), replace=False)] = new_blocks
    return labels
