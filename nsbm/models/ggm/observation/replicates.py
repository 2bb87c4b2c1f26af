"""Detection of near-identical rows, such as technical replicates, that were not declared."""

import numpy as np
from scipy import sparse, special

from beamcore._base.tables import Table
from beamcore._base.tables.samples import fill_missing_values
from beamcore._base.tables.scores import compute_normal_scores
from nsbm.models.ggm.rescoring import standardise_columns

_MAX_GROUP_SIZE = 24
# The ratios of squared distances, inside a group and to the next row, that are tried in turn.
_GAP_RATIOS = (1 / 2, 1 / 4, 1 / 16, 1 / 256)
_MAX_CHANCE_FRACTION = 0.02  # of independent rows with such a gap
_MIN_REPLICATED_FRACTION = 0.05  # below it, replicates add too little variance to matter
_TEST_LEVEL = 1e-3  # of the binomial test against that fraction
_SAMPLE_SIZE = 256  # rows that estimate those fractions
_BATCH_ENTRIES = 4_000_000


def find_replicates(table: Table) -> np.ndarray | None:
    """Return a label for each row that its replicates share, or None if there are none.

    A group of replicates is much closer together than to any other row. The required gap is one
    that independent rows with the same margins and correlations seldom have.
    """
    assert table.samples is not None
    n = len(table.values)
    keys = np.argsort((table.values**2).sum(axis=1).round(8), kind="stable")
    sample = keys[:: -(-n // _SAMPLE_SIZE)]
    ratios = _find_gaps(table.values, sample)[0]
    if np.mean(ratios <= _GAP_RATIOS[0]) < _MIN_REPLICATED_FRACTION:
        return None
    reference = _simulate_rows(table.values[keys], table.samples.values[:, table.varying])
    chance_ratios = _find_gaps(reference, sample)[0]
    for max_ratio in _GAP_RATIOS:
        if np.mean(chance_ratios <= max_ratio) <= _MAX_CHANCE_FRACTION:
            labels = _label_groups(table.values, max_ratio)
            pair_count = (np.bincount(labels)[labels] > 1).sum() // 2
            pvalue = special.bdtrc(pair_count - 1, n // 2, _MIN_REPLICATED_FRACTION)
            return labels if pvalue < _TEST_LEVEL else None
    return None


def _find_gaps(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's widest gap between successive neighbours, and the rows inside it.

    A gap is a ratio of squared distances. The second array is padded with the row itself.
    """
    n = len(values)
    count = min(_MAX_GROUP_SIZE, n // 5)
    if count < 2:
        return np.ones(len(rows)), rows[:, None]
    squares = np.einsum("ij,ij->i", values, values)
    distances = values[rows] @ values.T * -2
    distances += squares
    distances[np.arange(len(rows)), rows] = np.inf
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    distances = np.take_along_axis(distances, nearest, axis=1) + squares[rows, None]
    order = distances.argsort(axis=1)
    distances = np.take_along_axis(distances, order, axis=1).clip(1e-9 * squares.mean())
    ratios = distances[:, :-1] / distances[:, 1:]
    # A row of a large group can have a close neighbour by chance, so prefer the outermost gap.
    is_gap = ratios <= np.maximum(ratios.min(axis=1, keepdims=True), _GAP_RATIOS[-2])
    is_inside = np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]
    nearest = np.take_along_axis(nearest, order, axis=1)[:, :-1]
    return ratios.min(axis=1), np.where(is_inside, nearest, rows[:, None])


def _label_groups(values: np.ndarray, max_ratio: float) -> np.ndarray:
    """Return the components of the rows that lie inside each other's gap of `max_ratio`."""
    n = len(values)
    batches = np.array_split(np.arange(n), -(-n * n // _BATCH_ENTRIES))
    ratios, inside = map(
        np.concatenate, zip(*(_find_gaps(values, b) for b in batches), strict=True)
    )
    rows = np.flatnonzero(ratios <= max_ratio)
    endpoints = np.repeat(rows, inside.shape[1]), inside[rows].ravel()
    graph = sparse.csr_array((np.ones(len(endpoints[0])), endpoints), shape=(n, n))
    return sparse.csgraph.connected_components(graph.multiply(graph.T), directed=False)[1]


def _simulate_rows(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Return independent rows with the correlations of `values` and the ties of `measured`."""
    margins = np.sort(compute_normal_scores(fill_missing_values(measured)), axis=0)
    _, singular_values, vectors = np.linalg.svd(values, full_matrices=False)
    # Ties act as noise, which the latent correlations lack.
    variances = (singular_values**2 - max(1 - margins.var(axis=0).mean(), 0)).clip(0)
    noise = np.random.default_rng(0).standard_normal((len(values), len(vectors)))
    latent = noise * np.sqrt(variances) @ vectors
    return standardise_columns(np.take_along_axis(margins, latent.argsort(0).argsort(0), axis=0))
