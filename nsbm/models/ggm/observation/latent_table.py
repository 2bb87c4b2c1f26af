"""The latent Gaussian table behind the measurements: its first draw, its margins and its sweeps."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from beamcore._base.tables import Table
from beamcore._base.tables.scores import compute_normal_scores
from nsbm.models.ggm.observation.cells import Cells, estimate_log_rates, score_observed_values
from nsbm.models.ggm.observation.chained_equations import Equations, LatentValues, sweep_columns
from nsbm.models.ggm.observation.draws import draw_column
from nsbm.models.ggm.observation.spread import estimate_spreads
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.rescoring import refine_scores, standardise_columns
from nsbm.runtime.tasks import check_cancelled

# A tied column keeps a measured scale whose r² with its normal scores is below this.
_MIN_SCORE_R2 = 0.9
# A learned exposure gets a random error of this many latent standard deviations: a flat prior.
_EXPOSURE_ERROR = 4.0
_MARGINAL_STEP_COUNT = 4
_BATCH_CELLS = 500_000  # between two checks for Ctrl-C


@dataclass(eq=False)
class LatentTable:
    """A table whose cells are not all known exactly.

    Attributes:
        values: The current latent values, as rows × contiguous columns.
        cells: Their likelihood.
        columns: The indices of the columns that are not known exactly.
        is_ranked: By column, whether its scale is defined by ranks alone.
        is_discrete: By column, whether it holds counts or ties.
        basis: The orthonormal basis of the centred covariates.
        rng: The generator of the draws. Its seed is fixed, so the result depends on the data alone.
        has_learned_exposure: Whether the error of each row's exposure is a hidden factor.
    """

    values: np.ndarray
    cells: Cells
    columns: np.ndarray
    is_ranked: np.ndarray
    is_discrete: np.ndarray
    basis: np.ndarray
    rng: np.random.Generator
    has_learned_exposure: bool = False
    _state: LatentValues = field(init=False)

    @classmethod
    def from_measurements(
        cls, measured: np.ndarray, is_tied: np.ndarray, is_ranked: bool, basis: np.ndarray
    ) -> Self:
        """Return a draw from the margins of a table with missing values, or with tied columns."""
        rng = np.random.default_rng(0)
        n = len(measured)
        values = score_observed_values(measured)
        if not is_ranked:
            measured = measured / np.nanmax(np.abs(measured), axis=0)
            standardised = np.nan_to_num(measured - np.nanmean(measured, axis=0))
            standardised /= np.nanstd(measured, axis=0)
            products = standardise_columns(values) * standardise_columns(standardised)
            is_tied = is_tied & (products.sum(axis=0) ** 2 >= _MIN_SCORE_R2)
            values[:, ~is_tied] = standardised[:, ~is_tied]
        cells = Cells.from_intervals(measured, is_tied)
        columns = np.flatnonzero(is_tied | np.isnan(measured).any(axis=0))
        for column in columns.tolist():
            draw_column(cells, column, values[:, column], np.zeros(n), np.ones(n), rng)
        return cls(values, cells, columns, is_tied | is_ranked, is_tied, basis, rng)

    @classmethod
    def from_counts(
        cls, counts: np.ndarray, exposure: np.ndarray | None, basis: np.ndarray
    ) -> Self:
        """Return a draw from the margins of a table of counts.

        Without an `exposure`, a row's total depends on its latent values. Its error is then made a
        hidden factor, so large and random that only the ratios within a row carry information.
        """
        rng = np.random.default_rng(0)
        n, p = counts.shape
        totals = np.nansum(counts, axis=1).clip(1) if exposure is None else exposure
        means, sds = estimate_log_rates(counts, totals)
        errors = np.zeros(n)
        if exposure is None:
            errors = rng.normal(0, _EXPOSURE_ERROR * np.median(sds), n)
        cells = Cells.from_counts(counts, np.log(totals) - errors)
        values = np.asfortranarray(means + errors[:, None])
        for column in list(range(p)) * _MARGINAL_STEP_COUNT:
            sd = np.full(n, sds[column])
            draw_column(cells, column, values[:, column], means[column] + errors, sd, rng)
        is_discrete = np.ones(p, bool)
        return cls(
            values, cells, np.arange(p), ~is_discrete, is_discrete, basis, rng, exposure is None
        )

    def __post_init__(self) -> None:
        self._update_state()

    @property
    def residuals(self) -> np.ndarray:
        """The values without the covariates' effects, in unit columns. A sweep overwrites them."""
        return self._state.residuals.T

    def refit_margins(self, table: Table, parameters: Parameters) -> None:
        """Estimate the scale of the ranked columns, and the spreads, from the completed table.

        The observed values alone give a biased scale if values are missing at random.
        """
        ranked = np.flatnonzero(self.is_ranked)
        basis = self.basis if self.basis.shape[1] else None
        scores = compute_normal_scores(self.values[:, ranked], basis)
        if self.is_ranked.all() and basis is None:
            scored = replace(table, values=standardise_columns(scores))
            scores = refine_scores(scored, parameters).values
        for column, own in zip(ranked.tolist(), scores.T, strict=True):
            self.cells.transform_bounds(column, self.values[:, column], own)
            self.values[:, column] = own
        self._update_state()

    def draw_columns(self, equations: Equations) -> None:
        """Redraw each latent column, given the others and its cells."""
        scores = equations.factor_weights.T @ self._state.residuals
        batch_count = 1 + len(self.values) * len(self.columns) // _BATCH_CELLS
        for columns in np.array_split(self.columns, batch_count):
            check_cancelled()
            sweep_columns(self._state, self.cells, columns, equations, scores, self.rng)

    def _update_state(self) -> None:
        n = len(self.values)
        basis = np.c_[np.full(n, n**-0.5), self.basis]
        trends = basis @ (basis.T @ self.values)
        residuals = self.values - trends
        spreads = estimate_spreads(residuals, self.basis)
        residuals /= spreads
        residuals -= basis @ (basis.T @ residuals)
        residuals /= np.linalg.norm(residuals, axis=0)
        arrays = self.values, trends, spreads, residuals, basis
        self._state = LatentValues(*(np.ascontiguousarray(array.T) for array in arrays))
