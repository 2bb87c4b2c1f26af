"""The bias that shrinkage gives the score of two variables with a common neighbour.

A ridge estimate of a precision matrix Ω is about Ω − λΩ². So the score of an unlinked pair is
shifted in proportion to the sum, over the paths of two edges between its endpoints, of the products
of their effects. Conditions with the same graph have the same shifts, and would confirm each other.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from beamcore._base import pairs

_MAX_SCORE = 6
_MAX_LVALUE = 0.9


class PathBias(NamedTuple):
    """The estimated shift of each pair, and the z-score of its slope on the paths."""

    shifts: np.ndarray
    significance: float

    def correct_scores(self, z: np.ndarray) -> np.ndarray:
        """Return `z` less the shifts, but no further from 0, so that no evidence is added."""
        shifted = z - self.shifts
        return np.clip(0, np.minimum(z, shifted), np.maximum(z, shifted))


def estimate_path_bias(scores: np.ndarray, lvalues: np.ndarray) -> PathBias:
    """Regress the standardized `scores` on their paths, with the weights `lvalues` of no edge."""
    p = pairs.count_nodes(len(scores))
    scores = scores.clip(-_MAX_SCORE, _MAX_SCORE)
    indices = np.flatnonzero(lvalues < _MAX_LVALUE)
    effects = scores[indices] * (1 - lvalues[indices])
    graph = sparse.csr_array((effects, pairs.to_endpoints(indices, p)), shape=(p, p))
    graph = graph + graph.T
    paths = pairs.condense_matrix((graph @ graph).toarray())
    weighted = np.nan_to_num(lvalues) * paths
    information = max(weighted @ paths, 1e-12)
    slope = weighted @ scores / information
    return PathBias(slope * paths, slope * information**0.5)
