"""Compact storage of the statistic, ℓ-value and q-value of every pair."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from beamcore._base.tables import Table
from nsbm.fdr.qvalues import MAX_ALPHA, compute_qvalues
from nsbm.results.precision import Covariances


@dataclass(frozen=True, eq=False)
class PairScores:
    """Condensed vectors over all pairs, and q-values for the pairs that some `alpha` can select.

    Attributes
    ----------
    statistics : ndarray of shape (pair_count,)
        The z-scores, in single precision for large inputs.
    lvalues : ndarray of shape (pair_count,)
        The posterior probabilities of no edge; NaN for a pair that was not tested.
    listed : ndarray of shape (listed_count,)
        The ascending condensed indices of the pairs with a stored q-value. Elsewhere q = ℓ.
    qvalues : ndarray of shape (listed_count,)
        The q-values of the listed pairs.
    effects : ndarray of shape (listed_count,)
        The signed effects of the listed pairs.
    covariances : Covariances or None
        For a network from a table, the moments from which its precision matrix is estimated.
    """

    statistics: np.ndarray
    lvalues: np.ndarray
    listed: np.ndarray
    qvalues: np.ndarray
    effects: np.ndarray
    covariances: Covariances | None = None

    @classmethod
    def from_lvalues(
        cls,
        statistics: np.ndarray,
        lvalues: np.ndarray,
        effects: np.ndarray,
        *,
        global_pvalue: float = 0.0,
        max_lvalue: float = MAX_ALPHA,
    ) -> Self:
        """Add q-values to the condensed vectors `statistics`, `lvalues` and `effects`.

        `global_pvalue` and `max_lvalue` are passed to `compute_qvalues`.
        """
        listed = np.flatnonzero(lvalues <= MAX_ALPHA)
        qvalues = compute_qvalues(
            lvalues[listed], global_pvalue=global_pvalue, max_lvalue=max_lvalue
        )
        return cls(statistics, lvalues, listed, qvalues, effects[listed].astype(float))

    def attach_covariances(self, table: Table, factor_weights: np.ndarray | None = None) -> Self:
        """Return a copy with the covariances of `table`, as in `Covariances.from_table`."""
        return replace(self, covariances=Covariances.from_table(table, self.listed, factor_weights))

    def expand_qvalues(self) -> np.ndarray:
        """Return the condensed vector of the q-values of all pairs."""
        qvalues = np.maximum(self.lvalues, self.qvalues.max(initial=0), dtype=float)
        qvalues[self.listed] = self.qvalues
        return qvalues

    def compute_min_qvalue(self) -> float:
        """Return the minimum q-value, or NaN if no pair was tested."""
        return float(self.qvalues.min() if len(self.listed) else np.fmin.reduce(self.lvalues))
