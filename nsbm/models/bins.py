"""z-scores as one byte each, so that a set of pairs is a histogram and a density is a table."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from beamcore._base import pairs
from beamcore._base.jit import kernel

_MIN_PROBABILITY = 1e-100
# The number of rows that are transposed together, so that they stay in the CPU cache.
_TILE_SIZE = 64


@dataclass(frozen=True)
class Bins:
    """Equal bins from `low` to `high`, and an unbounded one on each side.

    The *code* of a score is the index of its bin. The code `count` marks an untested pair. If
    `is_censored`, a score in an unbounded bin has no known value.
    """

    low: float
    high: float
    width: float
    is_censored: bool = False

    def censor_scores(self, limit: float) -> Self:
        """Return similar bins that end at `limit`, and at −`limit` too if these are symmetric."""
        if limit >= self.high:
            return self
        # The margin keeps a score that equals `limit` in the unbounded bin, despite rounding.
        high = max(limit - 1e-4, 2 * self.width)
        low = -high if self.low == -self.high else self.low
        return type(self)(low, high, (high - low) / round((high - low) / self.width), True)

    @cached_property
    def count(self) -> int:
        return round((self.high - self.low) / self.width) + 2

    @cached_property
    def centres(self) -> np.ndarray:
        return self.low + self.width * (np.arange(self.count) - 0.5)

    def discretize_normal(self, mean: ArrayLike, sd: ArrayLike) -> np.ndarray:
        """Return the probability of each bin under N(`mean`, `sd`²), on a new last axis."""
        bounds = np.r_[-np.inf, self.centres[1:] - self.width / 2, np.inf]
        bounds = (bounds - np.asarray(mean)[..., None]) / np.asarray(sd)[..., None]
        # Differences of the nearer tail stay accurate far from the mean.
        signed_tails = np.copysign(special.ndtr(-np.abs(bounds)), -bounds)
        return np.maximum(np.diff(signed_tails) + np.diff(~np.signbit(bounds)), _MIN_PROBABILITY)

    def encode_scores(self, z: np.ndarray) -> np.ndarray:
        """Return the code of each entry of `z`."""
        codes = np.empty(len(z), np.uint8)
        _encode_scores(z, float(self.low - self.width), float(self.width), self.count, codes)
        return codes

    def count_codes(self, codes: np.ndarray) -> np.ndarray:
        """Return the histogram of `codes`, without the untested pairs."""
        return _count_bytes(codes)[: self.count]

    def expand_codes(self, codes: np.ndarray) -> np.ndarray:
        """Return the symmetric matrix of the condensed `codes`, with an untested diagonal."""
        p = pairs.count_nodes(len(codes))
        matrix = np.empty((p, p), np.uint8)
        _expand_codes(codes, self.count, matrix)
        return matrix


class MidpointBins(Bins):
    """Bins that evaluate a density at their centres, which are the knots for interpolation."""

    def discretize_normal(self, mean: ArrayLike, sd: ArrayLike) -> np.ndarray:
        mean = np.asarray(mean)[..., None]
        sd = np.asarray(sd)[..., None]
        density = np.exp(-0.5 * ((self.centres - mean) / sd) ** 2) / (sd * math.sqrt(2 * math.pi))
        return np.maximum(self.width * density, _MIN_PROBABILITY)


@kernel
def _encode_scores(
    z: np.ndarray, origin: float, width: float, bin_count: int, codes: np.ndarray
) -> None:
    for pair in range(len(z)):
        index = (z[pair] - origin) / width
        codes[pair] = bin_count if math.isnan(index) else int(min(max(index, 0.0), bin_count - 1.0))


@kernel
def _count_bytes(codes: np.ndarray) -> np.ndarray:
    counts = np.zeros(256)
    for code in codes:
        counts[code] += 1
    return counts


@kernel
def _expand_codes(codes: np.ndarray, diagonal: int, matrix: np.ndarray) -> None:
    p = len(matrix)
    pair = 0
    for row in range(p):
        matrix[row, row] = diagonal
        for column in range(row + 1, p):
            matrix[row, column] = codes[pair]
            pair += 1
    for start in range(0, p, _TILE_SIZE):
        for column in range(start + 1, p):
            for row in range(start, min(start + _TILE_SIZE, column)):
                matrix[column, row] = matrix[row, column]
