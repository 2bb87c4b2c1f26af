"""The bins of the Gaussian model: one byte for each z-score, 0.2 wide near 0 and wider to ±40."""

import math

import numpy as np

from beamcore._base.jit import kernel

# Bin k, from −_MAX_INDEX to _MAX_INDEX, is centred on _SCALE × sinh(k × _STEP).
_MAX_INDEX = 78
_STEP = 1 / 30
_SCALE = 6.0
# Sheppard's correction keeps the null's variance at 1.
_SHEPPARD_FACTOR = math.sqrt(1 + 0.2**2 / 11.3)

CENTRES = _SCALE * np.sinh(np.arange(-_MAX_INDEX, _MAX_INDEX + 1) * _STEP) / _SHEPPARD_FACTOR
BOUNDS = _SCALE * np.sinh(np.r_[-np.inf, np.arange(0.5 - _MAX_INDEX, _MAX_INDEX), np.inf] * _STEP)
BIN_COUNT = len(CENTRES)
# The code of a pair without a score.
UNTESTED = BIN_COUNT


def encode_scores(z: np.ndarray) -> np.ndarray:
    """Return the code of each entry of `z`: the index of its bin, or `UNTESTED` for NaN."""
    indices = np.clip(np.rint(np.arcsinh(z / _SCALE) / _STEP), -_MAX_INDEX, _MAX_INDEX)
    return np.nan_to_num(indices + _MAX_INDEX, nan=UNTESTED, copy=False).astype(np.uint8)


def count_codes(codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the K × K histograms of the matrix `codes`, for the blocks of `labels`."""
    block_count = int(labels.max()) + 1
    counts = np.zeros((block_count, block_count, BIN_COUNT + 1))
    _count_lower_triangle(codes, labels, counts)
    return counts + counts.transpose(1, 0, 2) * (1 - np.eye(block_count))[..., None]


@kernel
def _count_lower_triangle(codes: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    for node in range(len(labels)):
        histograms = counts[labels[node]]
        for other in range(node):
            histograms[labels[other], codes[node, other]] += 1
