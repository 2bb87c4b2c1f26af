"""Labelled views of the per-pair statistics of a fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from beamcore import heavy_tails, rules, selection
from beamcore._base import memory, pairs
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.tables import Table
from beamcore.conjugate import require_square_matrices
from beamcore.evidence import Evidence
from beamcore.selected_edges import Selection, build_selection

# Each quantity, with its value on the diagonal.
_DIAGONALS = {"correlation": 1.0, "log_bf": 0.0, "pvalue": 1.0, "z": 0.0}


@dataclass(frozen=True, eq=False, repr=False)
class Dependence:
    """The marginal or the conditional dependence of every pair of variables.

    It is the type of ``BeamFit.marginal`` and ``BeamFit.conditional``. Each p × p table is computed
    on first access. The pairs of a constant variable are NaN.

    Examples
    --------
    >>> import numpy as np
    >>> import beamcore
    >>> data = np.random.default_rng(0).standard_normal((50, 4))
    >>> dependence = beamcore.beam(data).conditional
    >>> dependence.z.shape, dependence.condensed("pvalue").shape
    ((4, 4), (6,))
    """

    table: Table
    evidence: Evidence

    @cached_property
    def correlation(self) -> pd.DataFrame:
        """The marginal or partial correlations of the posterior mean of the covariance."""
        return self._build_frame("correlation")

    @cached_property
    def log_bf(self) -> pd.DataFrame:
        """The scaled log Bayes factors for dependence."""
        return self._build_frame("log_bf")

    @cached_property
    def pvalue(self) -> pd.DataFrame:
        """The two-sided p-values."""
        return self._build_frame("pvalue")

    @cached_property
    def z(self) -> pd.DataFrame:
        """The signed z-scores, which are accurate also where ``pvalue`` underflows."""
        return self._build_frame("z")

    def condensed(self, quantity: str = "z", *, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Return one quantity as a condensed vector, without building a p × p matrix.

        Parameters
        ----------
        quantity : {"z", "pvalue", "log_bf", "correlation"}
            The quantity.
        dtype : numpy dtype
            The floating-point type of the result.

        Returns
        -------
        numpy.ndarray
            One value for each pair, in the order of ``numpy.triu_indices(p, 1)``.

        Raises
        ------
        ValueError
            If ``quantity`` is unknown, or is "z" or "pvalue" under a learned target.
        MemoryError
            If the vector does not fit in memory.
        """
        if quantity not in _DIAGONALS:
            raise ParameterError(
                Parameter("quantity"), f" must be one of {list(_DIAGONALS)}; got {quantity!r}"
            )
        if quantity in ("pvalue", "z"):
            self.evidence.check_testable()
        p = len(self.table.names)
        n_bytes = pairs.count_pairs(p) * np.dtype(dtype).itemsize
        job = f"A vector over all pairs of {p:,} variables"
        memory.require_bytes(n_bytes, job, "Use select instead.")
        vector = np.full(pairs.count_pairs(p), np.nan, dtype)
        for start, batch in self.evidence:
            stop = start + len(batch.test)
            if len(self.table.varying) == p:
                vector[start:stop] = getattr(batch, quantity)
            else:
                rows, columns = self.table.to_nodes(np.arange(start, stop))
                vector[pairs.to_condensed_indices(rows, columns, p)] = getattr(batch, quantity)
        return vector

    def select(
        self, alpha: float = 0.1, *, method: str, null_share: float | str | None = None
    ) -> Selection:
        """Select edges by a classical rule.

        Conditional p-values are exact only on average over the prior. On a fixed sparse graph,
        pairs with a common neighbour are shifted, and the error rate can be well above ``alpha``.
        ``nsbm.infer(fit)`` corrects that.

        Parameters
        ----------
        alpha : float
            The level. "HC" uses it only in the check for heavy tails.
        method : str
            "bonferroni", "holm", "BH" or "BY" on the p-values; "HC" for higher criticism; "blfdr"
            for the local FDR from the Bayes factors, or "BFDR" for its cumulative mean.
        null_share : float or "HC", optional
            For "blfdr" and "BFDR", the fraction of pairs without an edge. The default is twice
            the fraction of p-values above ½. "HC" estimates it by higher criticism.

        Returns
        -------
        Selection
            The selected edges.

        Raises
        ------
        ValueError
            If an option is invalid; or if the fit has ``transform="auto"``, and heavy tails alone
            are expected to give more than ``alpha`` times the number of selected edges.
        """
        alpha = selection.check_proportion(alpha, "alpha")
        method = selection.match_method(method, rules.METHODS)
        selected = rules.select_pairs(self.evidence, alpha, method, null_share)
        if method in rules.BAYESIAN:
            edge_count = len(selected.indices)
            heavy_tails.check_tails_by_count(self.table, self.evidence, edge_count, alpha)
        else:
            heavy_tails.check_tails(self.table, selected.batch.z, alpha)
        has_pvalues = not self.evidence.target.is_learned
        return build_selection(self.table, selected, alpha, method, has_pvalues=has_pvalues)

    def __repr__(self) -> str:
        return f"Dependence({len(self.table.names):,} variables: {', '.join(_DIAGONALS)}, select)"

    def _build_frame(self, quantity: str) -> pd.DataFrame:
        names = self.table.names
        require_square_matrices(1.5, len(names))
        matrix = pairs.expand_vector(self.condensed(quantity), diagonal=_DIAGONALS[quantity])
        return pd.DataFrame(matrix, index=names, columns=names, copy=False)
