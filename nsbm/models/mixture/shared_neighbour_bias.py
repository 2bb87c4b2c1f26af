"""The shared-neighbour bias: a shift in the scores of unlinked pairs that have a common neighbour.

Shrunken partial correlations have it: two neighbours of a hub get a score like that of a weak edge.
Such pairs form blocks, which the model would estimate to be dense. They are not identifiable from a
module of true edges, so the blocks get a lower weight.
"""

import numpy as np
from scipy import sparse

from nsbm.models.empirical_null import fit_null
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.weights import build_sparse_weights
from nsbm.models.two_group import MIN_EFFECT

CANDIDATE_DEGREE = 16
MAX_ROWS = 300
# Pairs are ranked by their shared neighbours, and stratified at these numbers of pairs per node.
STRATUM_BOUNDS = (1, 3, 7, 15)
MIN_STRATUM_SIZE = 50
# Over this range of the bias, the weight of the blocks decreases from 1 to `MIN_BLOCK_WEIGHT`.
BIAS_RANGE = (0.45, 0.8)
MIN_BLOCK_WEIGHT = 0.4


def estimate_bias(binned: BinnedScores) -> float:
    """Return the largest shift of the null among pairs joined by two probable edges of `binned`.

    Each score is multiplied by the sign of its paths. A shift of at least `MIN_EFFECT` is an
    effect, and is ignored.
    """
    bins = binned.bins
    two_sided = binned.null.two_sided
    signed_probabilities = binned.edge_probabilities * np.sign(bins.centres)
    candidates = build_sparse_weights(binned, signed_probabilities, CANDIDATE_DEGREE)
    stride = -(-binned.node_count // MAX_ROWS)
    paths = sparse.coo_array(candidates[::stride] @ candidates)
    rows = stride * paths.row
    columns = paths.col
    codes = binned.codes.matrix[rows, columns]
    is_included = (codes < bins.count) & ((rows < columns) | (columns % stride > 0))
    if two_sided:
        codes = np.where(paths.data > 0, codes, bins.count - 1 - codes)
    codes = codes[is_included][np.argsort(-np.abs(paths.data[is_included]), kind="stable")]
    # A pair of two sampled rows occurs twice in `paths`, and is included once.
    bounds = np.multiply(STRATUM_BOUNDS, paths.shape[0] * (2 - 1 / stride)).astype(int)
    shifts = [
        abs(fit_null(bins, bins.count_codes(stratum), two_sided).mean)
        for stratum in np.split(codes, bounds)[1:-1]
        if len(stratum) >= MIN_STRATUM_SIZE
    ]
    return max((shift for shift in shifts if shift < MIN_EFFECT), default=0.0)


def compute_min_misspecification(bias: float) -> float:
    """Return the lower bound that `bias` sets on the probability of a misspecified null."""
    return float(np.interp(bias, BIAS_RANGE, (0, 1 - MIN_BLOCK_WEIGHT)))
