"""The posterior over the cells of the grid, for each block pair."""

from typing import NamedTuple

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.draws import invert_cumulative_weights

# A cell whose log posterior is this far below the maximum gets the probability 0.
LOG_CUTOFF = 30.0


class CellPosterior(NamedTuple):
    """Arrays with one row for each block pair.

    Attributes
    ----------
    counts : ndarray
        The histogram of its scores.
    log_joint : ndarray
        The log prior plus the log-likelihood ratio of each cell.
    probabilities : ndarray
        The posterior probability of each cell.
    log_evidence : ndarray
        The log marginal likelihood, relative to that of the null.
    """

    counts: np.ndarray
    log_joint: np.ndarray
    probabilities: np.ndarray
    log_evidence: np.ndarray


def normalize_rows(log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the softmax of each row of `log_weights` in single precision, and its log-sum-exp."""
    maxima = log_weights.max(axis=1)
    probabilities = np.empty(log_weights.shape, np.float32)
    _subtract_maxima(log_weights, maxima, probabilities)
    totals = np.exp(probabilities, out=probabilities).sum(axis=1)
    probabilities /= totals[:, None]
    return probabilities, maxima + np.log(totals)


@kernel
def draw_cells(probabilities: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Draw one cell from each row of `probabilities`, by inversion at `uniforms`."""
    cells = np.empty(len(uniforms), np.int64)
    for pair in range(len(uniforms)):
        cell = invert_cumulative_weights(probabilities[pair], uniforms[pair])
        # A row in single precision can sum to less than the uniform number.
        while cell > 0 and probabilities[pair, cell] == 0:
            cell -= 1
        cells[pair] = cell
    return cells


@kernel
def _subtract_maxima(log_weights: np.ndarray, maxima: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(maxima)):
        for cell in range(out.shape[1]):
            value = log_weights[row, cell] - maxima[row]
            out[row, cell] = value if value > -LOG_CUTOFF else -np.inf
