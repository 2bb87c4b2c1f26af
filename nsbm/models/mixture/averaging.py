"""ℓ-values of the unbinned scores, averaged over draws of the partition."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.chunks import map_chunks
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.block_pairs import to_pair_index
from nsbm.models.mixture.chains import Chain

# The average of a pair stops early if it exceeds this value after the screening draws.
SCREENING_LVALUE = 0.99
MIN_SCREENING_DRAWS = 4


class _StackedDraws(NamedTuple):
    """The draws of several chains.

    Attributes
    ----------
    labels : ndarray of shape (p, draw_count)
        The partitions.
    log_odds : ndarray
        The tables of all draws, concatenated.
    row_offsets : ndarray of shape (draw_count,)
        The first row of each draw in `log_odds`.
    stratum_offsets : ndarray of shape (stratum_count, draw_count)
        The effect of the prior knowledge on the log odds of an edge.
    screening_count : int
        The number of screening draws, which include one from every chain.
    """

    labels: np.ndarray
    log_odds: np.ndarray
    row_offsets: np.ndarray
    stratum_offsets: np.ndarray
    screening_count: int


class PosteriorAverage:
    """The mean ℓ-value over the draws of `chains`."""

    def __init__(self, binned: BinnedScores, chains: Sequence[Chain]) -> None:
        # The chains are interleaved, so that the screening draws are independent.
        sweeps = zip(*(chain.draws for chain in chains), strict=True)
        draws = [draw for sweep in sweeps for draw in sweep]
        self._binned = binned
        self._row_starts = binned.codes.compute_row_starts()
        design = binned.covariates.design if binned.covariates else np.empty((1, 0))
        self._draws = _StackedDraws(
            labels=np.column_stack([draw.labels for draw in draws]),
            log_odds=np.concatenate([draw.log_odds for draw in draws]),
            row_offsets=np.cumsum([0, *(len(draw.log_odds) for draw in draws[:-1])]),
            stratum_offsets=design @ np.column_stack([draw.coefficients for draw in draws]),
            screening_count=max(MIN_SCREENING_DRAWS, len(chains)),
        )

    def compute_lvalues(self, z: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the ℓ-values of the pairs with scores `z` and increasing `indices`."""
        bins = self._binned.bins
        null = self._binned.null
        scores = np.clip(null.standardize_scores(z), -1e3 if null.two_sided else -1, 1e3)
        coordinates = (scores.astype(float) - bins.centres[0]) / bins.width
        if bins.is_censored:
            coordinates = np.clip(np.rint(coordinates), 0, bins.count - 1)
        covariates = self._binned.covariates
        strata = (
            covariates.strata[indices].astype(np.int64)
            if covariates
            else np.zeros(len(z), np.int64)
        )
        return _average_lvalues(coordinates, indices, strata, self._row_starts, self._draws)

    def compute_all_lvalues(self, z: np.ndarray, n_jobs: int) -> np.ndarray:
        """Return the ℓ-values of the whole vector `z`, in its precision."""
        lvalues = np.empty(len(z), np.result_type(z, np.float32))

        def fill_chunk(chunk: slice) -> None:
            lvalues[chunk] = self.compute_lvalues(z[chunk], np.arange(chunk.start, chunk.stop))

        map_chunks(fill_chunk, len(z), n_jobs)
        return lvalues


@kernel
def _average_lvalues(
    coordinates: np.ndarray,
    indices: np.ndarray,
    strata: np.ndarray,
    row_starts: np.ndarray,
    draws: _StackedDraws,
) -> np.ndarray:
    """Average over `draws` at `coordinates`, which are scores in units of bins.

    The log odds are nearly linear in the score, so they are interpolated between the bins.
    """
    labels, log_odds, row_offsets, stratum_offsets, screening_count = draws
    lvalues = np.empty(len(coordinates))
    node = 0
    for pair, coordinate in enumerate(coordinates):
        if math.isnan(coordinate):
            lvalues[pair] = np.nan
            continue
        while row_starts[node + 1] <= indices[pair]:
            node += 1
        other = len(labels) + indices[pair] - row_starts[node + 1]
        code = int(min(max(coordinate, 0.0), log_odds.shape[1] - 2.0))
        total = 0.0
        draw = 0
        while draw < len(row_offsets) and not (
            draw == screening_count and total > SCREENING_LVALUE * draw
        ):
            block = np.int64(labels[node, draw])
            other_block = np.int64(labels[other, draw])
            row = row_offsets[draw] + to_pair_index(block, other_block)  # type: ignore[arg-type]
            left = log_odds[row, code]
            right = log_odds[row, code + 1]
            offset = stratum_offsets[strata[pair], draw]
            total += 1 / (1 + math.exp(offset - left - (coordinate - code) * (right - left)))
            draw += 1
        lvalues[pair] = total / draw
    return lvalues
