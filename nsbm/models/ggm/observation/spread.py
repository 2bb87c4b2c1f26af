"""Covariates that change a variable's spread: a log-linear model of its variance (Harvey, 1976)."""

from dataclasses import replace

import numpy as np
from scipy import special

from beamcore._base.tables import Table
from nsbm.models.ggm.rescoring import standardise_columns

_TEST_LEVEL = 1e-3
_ITERATION_COUNT = 8
_MAX_STEP = 2.0  # of the log variance in one iteration, since large squares overshoot


def estimate_spreads(residuals: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return each cell's standard deviation, relative to its column's, given the covariate `basis`.

    It is 1 in a column that passes Koenker's (1981) test of a constant variance.
    """
    spreads = np.ones(residuals.shape, order="F")
    if not basis.shape[1]:
        return spreads
    squares = residuals**2 / (residuals**2).mean(axis=0)
    statistics = ((basis.T @ squares) ** 2).sum(axis=0) / squares.var(axis=0).clip(1e-12)
    columns = np.flatnonzero(statistics > special.chdtri(basis.shape[1], _TEST_LEVEL))
    squares = squares[:, columns]
    log_variances = np.zeros(squares.shape)
    for _ in range(_ITERATION_COUNT):  # Fisher scoring
        ratios = squares * np.exp(-log_variances)
        step = basis @ (basis.T @ (ratios / ratios.mean(axis=0)))
        log_variances += step / (np.abs(step).max(axis=0) / _MAX_STEP).clip(min=1)
    spreads[:, columns] = np.exp(log_variances / 2)
    return spreads


def remove_spreads(table: Table, basis: np.ndarray) -> Table:
    """Return the weighted least squares residuals of `table`, each divided by its spread."""
    if not basis.shape[1]:
        return table
    spreads = estimate_spreads(table.values, basis)
    design = np.c_[np.ones(len(basis)), basis]
    values = table.values / spreads
    for column in np.flatnonzero((spreads != 1).any(axis=0)):
        weighted = design / spreads[:, column, None]
        values[:, column] -= weighted @ np.linalg.lstsq(weighted, values[:, column], rcond=None)[0]
    return replace(table, values=standardise_columns(values))
