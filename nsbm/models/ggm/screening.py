"""An approximate test of all pairs, so that a scan of a large graph tests only some exactly."""

import numpy as np
from scipy import special

from beamcore._base import pairs
from beamcore._base.jit import kernel
from nsbm.models.ggm.moments import Moments
from nsbm.models.ggm.regressions import Regressions
from nsbm.runtime.tasks import check_cancelled

_MIN_VARIANCE = 0.01
_BATCH_ENTRIES = 4_000_000


def split_nodes(data: Moments) -> list[range]:
    """Return batches of nodes that are small enough for a prompt response to Ctrl-C."""
    step = max(_BATCH_ENTRIES // (data.p * len(data.df)), 1)
    return [range(start, min(start + step, data.p)) for start in range(0, data.p, step)]


def screen_pairs(fits: Regressions, null_pairs_per_node: float) -> np.ndarray:
    """Return a condensed mask of the pairs where one endpoint's residual predicts the other.

    A pair of imputed data also passes on the offset of its z-score alone.
    """
    p = fits.data.p
    threshold = special.chdtri(len(fits.data.df), min(null_pairs_per_node / p, 1))
    passes = np.zeros(pairs.count_pairs(p), bool)
    starts = pairs.compute_row_starts(p)
    for nodes in split_nodes(fits.data):
        check_cancelled()
        _mark_pairs(fits, nodes.start, nodes.stop, threshold, starts, passes)
    for calibration in fits.data.calibration:
        passes |= len(fits.data.df) * calibration[:, 1] ** 2 >= threshold
    return passes


@kernel
def _mark_pairs(
    fits: Regressions,
    start: int,
    stop: int,
    threshold: float,
    row_starts: np.ndarray,
    passes: np.ndarray,
) -> None:
    """Mark the pairs whose approximate one-endpoint z², summed over conditions, reach `threshold`.

    The other endpoint's variance is conditioned on the fitted value alone, or the factors alone.
    """
    data = fits.data
    p = fits.members.shape[1]
    fitted = np.empty(p)
    score = np.empty(p)
    variance_given_factors = 1 / data.inverse[:, :, 0]
    for node in range(start, stop):
        score[:] = 0
        for k in range(len(data.df)):
            precision = fits.inverse[k, node, 0]
            marginal = data.correlation[k, node]
            fitted[:] = 0
            for a in range(1, fits.size[k, node]):
                slope = -fits.inverse[k, node, a * (a + 1) // 2] / precision
                member = fits.members[k, node, a]
                if member >= 0:
                    for other in range(p):
                        fitted[other] += slope * data.correlation[k, member, other]
                else:
                    loadings = data.loadings[k, :, a - 1]
                    weight = data.weights[k, node, a - 1]
                    for other in range(p):
                        fitted[other] += slope * (loadings[other] - weight * marginal[other])
            explained = max(1 - 1 / precision, 1e-12)
            scale = precision * data.df[k]
            for other in range(p):
                variance = min(1 - fitted[other] ** 2 / explained, variance_given_factors[k, other])
                covariance = marginal[other] - fitted[other]
                score[other] += scale * covariance**2 / max(variance, _MIN_VARIANCE)
        for other in range(node):
            if score[other] >= threshold:
                passes[row_starts[other] + node - other - 1] = True
        row = passes[row_starts[node] : row_starts[node + 1]]
        for index in range(len(row)):
            row[index] |= score[node + 1 + index] >= threshold
