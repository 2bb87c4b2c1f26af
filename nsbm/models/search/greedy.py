"""The greedy search for the partition with the highest ICL_ex, for any block model."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from nsbm.models.search.initialization import Weights, bisect_blocks, build_default_starts
from nsbm.runtime.tasks import check_cancelled

# Gains below this are rounding error.
TOLERANCE = 1e-7
MAX_SWEEPS = 30
# A round of splits with a smaller gain is accepted, but counts as a failure.
MIN_GAIN_PER_NODE = 0.01


class Model(Protocol):
    """The interface of the search. `labels` is always int64, with every block 0..K−1 in use."""

    @property
    def weights(self) -> Weights:
        """A row for each node, similar within a block. It is only used to propose partitions."""

    def compute_criterion(self, labels: np.ndarray) -> float:
        """Return ICL_ex of `labels`."""

    def sweep_nodes(
        self, labels: np.ndarray, nodes: np.ndarray, temperature: float, rng: np.random.Generator
    ) -> int:
        """Move each of `nodes` in turn to its best block, in place, and count the moves.

        Gumbel noise times `temperature` is added to the scores: 0 is greedy, and 1 draws the block
        from its posterior. A block may become empty, and then stays empty.
        """

    def compute_merge_deltas(self, labels: np.ndarray) -> np.ndarray:
        """Return the K × K changes of the criterion if two blocks merge, in the upper triangle."""


class Partition(NamedTuple):
    """Each node's block, from 0 for the largest, and the value of the criterion."""

    labels: np.ndarray
    icl: float


def get_icl(partition: Partition) -> float:
    """Return the key by which `partition` is ranked."""
    return partition.icl


def search_partition(
    model: Model,
    rng: np.random.Generator,
    *,
    starts: Iterable[np.ndarray] | None = None,
    max_failures: int = 2,
    max_blocks: int = 256,
) -> Partition:
    """Improve each of `starts`, then split the blocks of the best until `max_failures` in a row.

    The default starts are spectral and by degree. No split exceeds `max_blocks`.
    """
    if starts is None:
        starts = build_default_starts(model.weights, rng, max_blocks)
    best = max((_improve_partition(model, start, rng) for start in starts), key=get_icl)
    failure_count = 0
    split_fraction = 1.0
    while failure_count < max_failures:
        split_labels = _split_blocks(model, best.labels, split_fraction, max_blocks, rng)
        candidate = _improve_partition(model, split_labels, rng)
        if candidate.labels.max() <= 1.1 * best.labels.max():  # nearly all splits were merged again
            split_fraction = max(split_fraction / 2, 0.25)
        has_improved = candidate.icl - best.icl > 1 + MIN_GAIN_PER_NODE * len(best.labels)
        failure_count = 0 if has_improved else failure_count + 1
        best = max(best, candidate, key=get_icl)
    return climb_to_optimum(model, best.labels, rng)


def climb_to_optimum(model: Model, labels: np.ndarray, rng: np.random.Generator) -> Partition:
    """Move nodes and merge blocks of `labels` until neither increases the criterion."""
    labels = sweep_until_converged(model, labels, rng)
    while (merged := _merge_blocks(model, labels)) is not None:
        labels = sweep_until_converged(model, merged, rng)
    return Partition(labels, model.compute_criterion(labels))


def sweep_until_converged(
    model: Model, labels: np.ndarray, rng: np.random.Generator, max_sweeps: int = MAX_SWEEPS
) -> np.ndarray:
    """Sweep greedily from `labels` until no node moves, at most `max_sweeps` times."""
    labels = renumber_blocks(labels)
    for _ in range(max_sweeps):
        check_cancelled()
        if not model.sweep_nodes(labels, rng.permutation(len(labels)), 0.0, rng):
            break
        labels = renumber_blocks(labels)
    return labels


def draw_labels(model: Model, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `labels` after one Gibbs sweep."""
    labels = renumber_blocks(labels)
    model.sweep_nodes(labels, rng.permutation(len(labels)), 1.0, rng)
    return renumber_blocks(labels)


def renumber_blocks(labels: np.ndarray) -> np.ndarray:
    """Return a copy of the non-negative `labels` with the values 0..K−1, by decreasing size."""
    order = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(order).astype(np.int64, copy=False)[labels]


def _improve_partition(model: Model, labels: np.ndarray, rng: np.random.Generator) -> Partition:
    """Run a truncated hill climb from `labels`, which suffices to compare partitions."""
    labels = sweep_until_converged(model, labels, rng, 3)
    for final_sweep_count in (2, 0):
        round_count = 0
        while (merged := _merge_blocks(model, labels)) is not None:
            round_count += 1
            labels = merged if round_count % 2 else sweep_until_converged(model, merged, rng, 1)
        labels = sweep_until_converged(model, labels, rng, final_sweep_count)
    return Partition(labels, model.compute_criterion(labels))


def _merge_blocks(model: Model, labels: np.ndarray) -> np.ndarray | None:
    """Merge the blocks of `labels` that are mutual best matches; None if no merge has a gain."""
    if not labels.any():
        return None
    check_cancelled()
    deltas = model.compute_merge_deltas(labels)
    blocks = np.arange(len(deltas))
    deltas = np.where(blocks[:, None] < blocks, deltas, deltas.T)
    deltas[blocks, blocks] = -np.inf
    matches = deltas.argmax(axis=1)
    gains = deltas[blocks, matches]
    if not gains.max() > TOLERANCE:
        return None
    is_merged = (matches[matches] == blocks) & (matches < blocks) & (gains > TOLERANCE)
    merged = renumber_blocks(np.where(is_merged, matches, blocks)[labels])
    # Gains are not exactly additive, so simultaneous merges are checked.
    if is_merged.sum() == 1 or model.compute_criterion(merged) > model.compute_criterion(labels):
        return merged
    return renumber_blocks(np.where(blocks == gains.argmax(), matches, blocks)[labels])


def _split_blocks(
    model: Model, labels: np.ndarray, fraction: float, max_blocks: int, rng: np.random.Generator
) -> np.ndarray:
    """Bisect a random `fraction` of the blocks of `labels`, up to `max_blocks` in total."""
    block_count = int(labels.max()) + 1
    split_count = max(min(int(np.ceil(fraction * block_count)), max_blocks - block_count), 0)
    blocks = rng.permutation(block_count)[:split_count]
    return labels + block_count * bisect_blocks(model.weights, labels, blocks, rng)
