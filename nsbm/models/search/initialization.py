"""Initial partitions for a search, and bisections of their blocks, from a matrix of weights.

The matrix has a row for each node, and rows are similar within a block. It need not be square.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse

from beamcore._base.jit import kernel

Weights: TypeAlias = np.ndarray | sparse.csr_array

POWER_STEPS = 8
LLOYD_STEPS = 10


class CompressedRows(NamedTuple):
    """The structure of a CSR matrix, in the one integer type that kernels are compiled for."""

    starts: np.ndarray
    columns: np.ndarray

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_array) -> Self:
        """Return the row starts and the column indices of `matrix`."""
        starts = matrix.indptr.astype(np.int32, copy=False)
        return cls(starts, matrix.indices.astype(np.int32, copy=False))


def build_default_starts(
    weights: Weights, rng: np.random.Generator, max_blocks: int
) -> list[np.ndarray]:
    """Return spectral starts with up to √p and `max_blocks` blocks, and a start by degree.

    Many singular vectors obscure a few weak blocks, so coarse starts are included.
    """
    max_count = min(math.isqrt(weights.shape[0]) + 1, 32, max_blocks)
    points = _embed_nodes(weights, min(max_count, weights.shape[0]), rng)
    counts = [max_count, *(count for count in (8, 3) if 2 * count <= max_count)]
    spectral = [_run_kmeans(points[:, -count:], count, rng) for count in counts]
    return [*spectral, build_degree_start(weights, min(4, max_blocks))]


def build_side_starts(
    weights: Weights, sides: np.ndarray, rng: np.random.Generator, max_blocks: int
) -> list[np.ndarray]:
    """Return the default starts of each of `sides`, combined so that no block has two sides."""
    side_weights = split_sides(weights, sides)
    starts = [build_default_starts(rows, rng, max_blocks) for rows in side_weights]
    return [
        join_sides([each[min(index, len(each) - 1)] for each in starts], sides)
        for index in range(max(map(len, starts)))
    ]


def split_sides(weights: Weights, sides: np.ndarray) -> list[Weights]:
    """Return the rows of `weights` for each of `sides`, which are all 0, or 0 and 1."""
    return [weights[np.flatnonzero(sides == side)] for side in (0, 1)] if sides.any() else [weights]


def join_sides(side_labels: Sequence[np.ndarray], sides: np.ndarray) -> np.ndarray:
    """Return the labels of all nodes from those of each of `sides`, with no label in common."""
    labels = np.empty(len(sides), np.int64)
    for side, values in enumerate(side_labels):
        labels[sides == side] = values * len(side_labels) + side
    return labels


def build_degree_start(weights: Weights, n_blocks: int) -> np.ndarray:
    """Divide the row sums of `weights` into `n_blocks` equal intervals, which separates hubs."""
    degrees = np.asarray(weights.sum(axis=1), dtype=np.float64)
    return np.digitize(degrees, np.linspace(degrees.min(), degrees.max(), n_blocks + 1)[1:-1])


def build_spectral_start(weights: Weights, n_blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Return at most `n_blocks` k-means clusters in the leading singular vectors of `weights`."""
    return _run_kmeans(_embed_nodes(weights, min(n_blocks, weights.shape[0]), rng), n_blocks, rng)


def bisect_blocks(
    weights: Weights, labels: np.ndarray, blocks: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a mask of one part of each of `blocks`, by the leading component of its rows."""
    scores = np.zeros(len(labels))
    for block in blocks:
        members = np.flatnonzero(labels == block)
        vector = rng.standard_normal(len(members))
        if isinstance(weights, np.ndarray):
            rows = weights[members].astype(np.float32, copy=False)
            for _ in range(POWER_STEPS):
                vector = rows @ ((vector - vector.mean()).astype(np.float32) @ rows)
                vector /= np.abs(vector).max() or 1
        else:
            structure = CompressedRows.from_matrix(weights)
            values = np.asarray(weights.data, float)
            _run_power_iteration(structure, values, members, vector, np.empty(weights.shape[1]))
        scores[members] = vector - vector.mean()
    return scores > 0


def _embed_nodes(weights: Weights, vector_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `vector_count` left singular vectors, the leading one last, by subspace iteration.

    Sparse `weights` are scaled by regularized degrees, or all vectors would localize on hubs.
    """
    weights = weights.astype(np.float32, copy=not isinstance(weights, np.ndarray))
    if not isinstance(weights, np.ndarray):
        row_sums, column_sums = (abs(weights).sum(axis=axis) for axis in (1, 0))
        row_scales = np.repeat(row_sums + row_sums.mean(), np.diff(weights.indptr))
        column_scales = (column_sums + column_sums.mean())[weights.indices]
        weights.data /= np.sqrt(row_scales * column_scales + 1e-30)
    transposed = weights.T
    vectors = rng.standard_normal((weights.shape[0], vector_count), np.float32)
    for _ in range(POWER_STEPS):
        eigenvalues, eigenvectors = np.linalg.eigh((vectors.T @ vectors).astype(float))
        norms = np.sqrt(np.maximum(eigenvalues, 1e-6 * eigenvalues[-1] + 1e-30))
        vectors = weights @ (transposed @ (vectors @ (eigenvectors / norms).astype(np.float32)))
    return vectors.astype(float)


def _run_kmeans(points: np.ndarray, cluster_count: int, rng: np.random.Generator) -> np.ndarray:
    """Cluster `points` on the unit sphere by Lloyd's algorithm, from k-means++ centres."""
    points = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    centres = np.empty((cluster_count, points.shape[1]))
    squared_norms = (points**2).sum(axis=1)
    distances = squared_norms.copy()
    for centre in centres:
        cumulative = distances.cumsum()
        centre[:] = points[cumulative.searchsorted(rng.random() * cumulative[-1])]
        np.minimum(distances, np.abs(squared_norms - points @ centre), out=distances)
    for _ in range(LLOYD_STEPS):
        labels = (points @ centres.T).argmax(axis=1)
        _update_centres(points, labels, centres)
    return labels


@kernel
def _update_centres(points: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> None:
    centres.fill(0.0)
    for point in range(len(points)):
        for axis in range(points.shape[1]):
            centres[labels[point], axis] += points[point, axis]
    for centre in centres:
        squared_norm = 1e-300
        for value in centre:
            squared_norm += value * value
        for axis in range(len(centre)):
            centre[axis] /= math.sqrt(squared_norm)


@kernel
def _run_power_iteration(
    structure: CompressedRows,
    values: np.ndarray,
    members: np.ndarray,
    vector: np.ndarray,
    loadings: np.ndarray,
) -> None:
    """Iterate `vector` towards the first principal component of the sparse rows `members`.

    `loadings` is a work array with one entry for each column.
    """
    starts, columns = structure
    for _ in range(POWER_STEPS):
        loadings.fill(0.0)
        mean = 0.0
        max_norm = 1e-300
        for value in vector:
            mean += value / len(vector)
            max_norm = max(max_norm, abs(value))
        for index, node in enumerate(members):
            for entry in range(starts[node], starts[node + 1]):
                loadings[columns[entry]] += values[entry] * (vector[index] - mean) / max_norm
        for index, node in enumerate(members):
            vector[index] = 0.0
            for entry in range(starts[node], starts[node + 1]):
                vector[index] += values[entry] * loadings[columns[entry]]
