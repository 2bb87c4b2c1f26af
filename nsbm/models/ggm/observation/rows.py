"""Dependent rows: their description, and the two ways to allow for them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from beamcore._base.tables import MIN_DF, Table
from nsbm.models.ggm.observation import autocorrelation
from nsbm.models.ggm.observation.replicates import find_replicates
from nsbm.models.ggm.observation.subjects import select_level, split_levels
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.rescoring import standardise_columns

_FREQUENCY_COUNT = 512


class RowDependence(NamedTuple):
    """How the rows of a table depend on each other.

    Attributes:
        groups: Each row's subject, or its group of near-identical rows; None if there are none.
        is_declared: Whether the user gave the groups.
        level: Which rows carry the graph: "within" or "between" the groups, or "both".
        coefficients: Those of the autoregression, by lag and column.
    """

    groups: np.ndarray | None
    is_declared: bool
    level: str
    coefficients: np.ndarray

    @property
    def is_present(self) -> bool:
        return self.groups is not None or len(self.coefficients) > 0


INDEPENDENT_ROWS = RowDependence(None, False, "both", np.zeros((0, 0)))


def whiten_rows(table: Table, parameters: Parameters) -> tuple[Table, RowDependence]:
    """Return independent rows with the graph of `table`, and the dependence that was removed."""
    assert table.samples is not None
    groups = table.samples.subjects
    is_declared = groups is not None
    if groups is None:
        groups = find_replicates(table)
    elif groups.max() + 1 == len(groups):
        groups = None
    values = table.values
    level = "both"
    if groups is not None:
        levels = split_levels(values, groups)
        level = select_level(levels) if is_declared else "between"
        values = np.vstack(levels) if level == "both" else getattr(levels, level)
        _check_row_count(len(values), table)
        values = standardise_columns(values)
    coefficients = autocorrelation.fit_autoregressions(values, parameters.row_scale_component_count)
    if len(coefficients):
        values = autocorrelation.filter_rows(values, coefficients)
        _check_row_count(len(values), table)
    whitened = replace(table, values=values, df=table.df - table.n_samples + len(values))
    return whitened, RowDependence(groups, is_declared, level, coefficients)


def compute_design_effects(values: np.ndarray, dependence: RowDependence) -> np.ndarray:
    """Return the factor by which dependent rows multiply the variance of each pair's correlation.

    This is Bartlett's (1935) formula, for the unit columns `values`. A group's rows are
    exchangeable, and the autocorrelations are those of the fitted autoregressions.
    """
    effects = np.ones((values.shape[1],) * 2)
    if dependence.groups is not None:
        groups = pd.DataFrame(values).groupby(dependence.groups)
        sizes = groups.size().to_numpy()
        products = (groups.sum().to_numpy() ** 2).sum(axis=0) - 1
        effects += np.outer(products, products).clip(0) * len(values) / (sizes @ (sizes - 1))
    if len(dependence.coefficients):
        # By Parseval's identity, the sum over all lags is the mean product of the two spectra.
        filters = np.vstack([np.ones(values.shape[1]), -dependence.coefficients])
        spectra = np.abs(np.fft.fft(filters, _FREQUENCY_COUNT, axis=0)) ** -2
        spectra /= spectra.mean(axis=0)
        effects *= (spectra.T @ spectra / _FREQUENCY_COUNT).clip(1)
    return effects


def _check_row_count(row_count: int, table: Table) -> None:
    """Raise ValueError unless `row_count` independent rows leave `MIN_DF` degrees of freedom."""
    min_count = MIN_DF + table.n_samples - table.df
    if row_count < min_count:
        raise ValueError(
            f"the {table.n_samples:,} rows repeat too few subjects: at least {min_count} "
            "independent rows are needed, in which every variable varies"
        )
