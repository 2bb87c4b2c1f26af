"""The effects of ranking on a strong correlation: it is attenuated, and it varies more."""

from collections.abc import Sequence

import numpy as np

from beamcore._base.tables import Table
from beamcore._base.tables.scores import compute_normal_scores

# The values of Fisher's z at which the variance is simulated.
_FISHER_GRID = np.linspace(0, 3.5, 8)
_REPLICATE_COUNT = 400
# The effect falls with the sample size, so that at this size bounds it for larger samples.
_MAX_SIMULATED_SIZE = 500


def equalize_rank_attenuation(
    tables: Sequence[Table], rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the values and the df of `tables`, ranked in equal groups if their sizes differ."""
    sizes = [len(table.values) for table in tables]
    samples = [(table.values, table.df) for table in tables]
    if tables[0].transform == "normal_scores" and max(sizes) >= 1.5 * min(sizes):
        samples = [_compute_grouped_normal_scores(table, min(sizes), rng) for table in tables]
    return [values for values, _ in samples], np.array([df for _, df in samples])


def estimate_rank_inflation(fisher: np.ndarray, n: int) -> np.ndarray:
    """Return the factor by which normal scores of `n` rows raise the variance of each `fisher` z.

    It is simulated on bivariate normal samples, and interpolated at the attenuated mean of z.
    """
    shape = 2, _REPLICATE_COUNT, min(n, _MAX_SIMULATED_SIZE)
    first, noise = (values.T for values in np.random.default_rng(0).standard_normal(shape))
    first_scores = compute_normal_scores(first)
    means = []
    ratios = []
    for value in _FISHER_GRID:
        second = np.asfortranarray(np.sinh(value) * first + noise)
        ranked = _compute_fisher(first_scores, compute_normal_scores(second))
        means.append(ranked.mean())
        ratios.append(ranked.var() / _compute_fisher(first, second).var())
    return np.interp(np.abs(fisher), means, ratios).astype(np.float32)


def _compute_fisher(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return Fisher's z of each column of `first` with that of `second`."""
    first = first - first.mean(axis=0)
    second = second - second.mean(axis=0)
    norms = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return np.arctanh(((first * second).sum(axis=0) / norms).clip(-1 + 1e-6, 1 - 1e-6))


def _compute_grouped_normal_scores(
    table: Table, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Return the normal scores of `table` within random groups of about `n` rows, and their df.

    Ranking attenuates a strong correlation more in a small sample than in a large one. With one
    group size for all conditions, the attenuation is equal and causes no false difference.
    """
    group_count = round(len(table.values) / n)
    groups = np.array_split(table.values[rng.permutation(len(table.values))], group_count)
    scores = [compute_normal_scores(np.asfortranarray(group)) for group in groups]
    values = np.vstack([group - group.mean(axis=0) for group in scores])
    return values / np.linalg.norm(values, axis=0), table.df - (group_count - 1)
