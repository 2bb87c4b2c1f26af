"""beam: the conjugate model for one table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.tables import Table, prepare_table
from beamcore._base.tables.table import CovariatesLike, TableLike
from beamcore.conjugate import (
    Likelihood,
    Scatter,
    Target,
    compute_woodbury_factor,
    invert_matrix,
    require_square_matrices,
)
from beamcore.dependence import Dependence
from beamcore.evidence import ConditionalEvidence, MarginalEvidence
from beamcore.selected_edges import Selection
from beamcore.targets import validate_target


def beam(
    data: TableLike,
    target: ArrayLike | None = None,
    *,
    ddof: int = 1,
    transform: str | None = "auto",
    covariates: CovariatesLike | None = None,
    missing: str | None = None,
) -> "BeamFit":
    """Fit the Gaussian conjugate model, with δ chosen by the marginal likelihood.

    The columns are standardised, and their covariance has an inverse-Wishart prior with δ degrees
    of freedom and mean ``target``.

    Parameters
    ----------
    data : array, DataFrame, sparse matrix or AnnData
        Samples in rows and variables in columns. A column of sample IDs is omitted, and a
        constant column becomes an isolated node.
    target : array or DataFrame, optional
        The prior mean of the standardised covariance: a positive definite p × p matrix, aligned
        by name if it is labelled. The default is the identity. For valid p-values it must not be
        estimated from ``data``.
    ddof : int
        The degrees of freedom that centring uses. 0 reproduces R's beam.
    transform : {"auto", "normal_scores", None}
        "auto" fits the measured scale, and ``select`` raises ValueError where heavy tails
        invalidate its p-values. None fits the measured scale without that check, as R's beam
        does. "normal_scores" is for data that are not Gaussian.
    covariates : str, list of str, array or DataFrame, optional
        Names of columns, or a table with one row for each sample. Their effects are removed.
    missing : {"drop_rows", "drop_columns"}, optional
        What to drop where values are missing. By default a missing value is an error.

    Returns
    -------
    BeamFit
        The posterior, with the statistics of every pair.

    Raises
    ------
    TypeError
        If ``data`` is not a table of real numbers.
    ValueError
        If an option or ``target`` is invalid, or ``data`` has fewer than 5 samples, missing values
        or collinear columns.
    MemoryError
        If the fit needs more memory than is available.

    References
    ----------
    Leday, G. G. R. and Richardson, S. (2019). Fast Bayesian inference in large Gaussian graphical
    models. *Biometrics* 75(4), 1288–1298.

    Examples
    --------
    >>> import numpy as np
    >>> import beamcore
    >>> data = np.random.default_rng(0).standard_normal((50, 4))
    >>> beamcore.beam(data).conditional.pvalue.shape
    (4, 4)
    """
    table = prepare_table(
        data, transform=transform, covariates=covariates, missing=missing, ddof=ddof
    )
    scatter = Scatter.from_table(table)
    prior = validate_target(target, table)
    likelihood = Likelihood([scatter], prior)
    return BeamFit(table, scatter, prior, likelihood.optimize_weight(), likelihood)


@dataclass(frozen=True, eq=False, repr=False)
class BeamFit:
    """The posterior of one table, as ``beam`` returns it.

    Its matrices are on the scale of the standardised variables.

    Examples
    --------
    >>> import numpy as np
    >>> import beamcore
    >>> fit = beamcore.beam(np.random.default_rng(0).standard_normal((50, 4)))
    >>> 0 < fit.shrinkage < 1, fit.precision.shape
    (True, (4, 4))
    """

    table: Table
    _scatter: Scatter
    _target: Target
    _weight: float
    _cached_likelihood: Likelihood | None = None

    @property
    def names(self) -> pd.Index:
        """The variables, in input order."""
        return self.table.names

    @property
    def delta(self) -> float:
        """The degrees of freedom of the prior (δ)."""
        return self._weight + self._scatter.p + 1

    @property
    def shrinkage(self) -> float:
        """The weight of the target in the posterior mean of the covariance, from 0 to 1."""
        return self._weight / (self._weight + self.table.df)

    @property
    def log_marginal_likelihood(self) -> float:
        """The log marginal likelihood at the fitted δ."""
        return float(self._likelihood(self._weight))

    @cached_property
    def marginal(self) -> Dependence:
        """The dependence of each pair, ignoring the other variables."""
        return Dependence(self.table, MarginalEvidence(self._scatter, self._target, self._weight))

    @cached_property
    def conditional(self) -> Dependence:
        """The dependence of each pair, given all other variables."""
        evidence = ConditionalEvidence(self._scatter, self._target, self._weight)
        return Dependence(self.table, evidence)

    @property
    def covariance(self) -> pd.DataFrame:
        """The posterior mean of the covariance, H / (δ + n − p − 1)."""
        require_square_matrices(3, len(self.names))
        scale = self._scatter.compute_posterior_scale(self._target, self._weight)
        return self.table.label_matrix(scale / (self._weight + self.table.df))

    @property
    def precision(self) -> pd.DataFrame:
        """The posterior mean of the precision, (δ + n) H⁻¹."""
        require_square_matrices(3, len(self.names))
        scatter = self._scatter
        if scatter.is_wide and self._target.matrix is None:
            factor = compute_woodbury_factor(scatter.rows, self._weight)
            inverse = (np.eye(scatter.p) - factor.T @ factor) / self._weight
        else:
            inverse = invert_matrix(scatter.compute_posterior_scale(self._target, self._weight))
        return self.table.label_matrix((self.delta + self.table.df) * inverse)

    def select(
        self, alpha: float = 0.1, *, method: str, null_share: float | str | None = None
    ) -> Selection:
        """Select the conditional edges by a classical rule.

        There is no default ``method``, because none controls its error rate on every graph.
        ``nsbm.infer(fit)`` corrects for the cause.

        Parameters
        ----------
        alpha : float
            The level.
        method : {"bonferroni", "holm", "BH", "BY", "HC", "blfdr", "BFDR"}
            The rule, as in ``Dependence.select``.
        null_share : float or "HC", optional
            For "blfdr" and "BFDR", the fraction of pairs without an edge.

        Returns
        -------
        Selection
            The selected edges.

        Raises
        ------
        ValueError
            If an option is invalid, or heavy tails invalidate the p-values.
        """
        return self.conditional.select(alpha, method=method, null_share=null_share)

    def likelihood_curve(self, deltas: ArrayLike | None = None) -> pd.Series:
        """Evaluate the log marginal likelihood as a function of δ.

        Parameters
        ----------
        deltas : array_like, optional
            Values of δ above p + 1. The default is a grid around the fitted value.

        Returns
        -------
        pandas.Series
            The log marginal likelihood, indexed by δ.

        Raises
        ------
        ValueError
            If one of ``deltas`` is at most p + 1.
        """
        return compute_likelihood_curve(self._likelihood, self._weight, deltas)

    def __repr__(self) -> str:
        return (
            f"BeamFit({self.table.n_samples:,} samples × {len(self.names):,} variables, "
            f"δ = {self.delta:,.1f}, shrinkage {self.shrinkage:.3g})"
        )

    @cached_property
    def _likelihood(self) -> Likelihood:
        return self._cached_likelihood or Likelihood([self._scatter], self._target)


def compute_likelihood_curve(
    likelihood: Likelihood, weight: float, deltas: ArrayLike | None
) -> pd.Series:
    """Evaluate `likelihood` at `deltas`, or on a grid around the prior `weight` if that is None."""
    min_delta = likelihood.p + 1
    if deltas is None:
        deltas = min_delta + weight * np.geomspace(0.1, 10, 101)
    index = pd.Index(np.atleast_1d(deltas), dtype=float, name="delta")
    if not (index > min_delta).all():
        raise ParameterError(
            Parameter("deltas"), f" must exceed p + 1 = {min_delta}; got {index.min():g}"
        )
    return pd.Series(likelihood(index - min_delta), index, name="log_marginal_likelihood")
