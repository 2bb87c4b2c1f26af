"""From validated tables to the columns that the sampler sees: their order and their scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from beamcore._base import pairs
from beamcore._base.tables import Table
from beamcore._base.tables.standardization import restandardize_table
from beamcore.heavy_tails import estimate_tail_excess
from nsbm.models.ggm import cross_validation
from nsbm.models.ggm.observation.method import Observation, observe_table
from nsbm.models.ggm.parameters import Parameters


def preprocess_tables(
    tables: Sequence[Table], n_factors: int | None, parameters: Parameters
) -> list[Observation]:
    """Arrange the tables, and apply the observation layer."""
    is_transformable = tables[0].transform is not None
    return [
        observe_table(table, n_factors, parameters, is_transformable=is_transformable)
        for table in arrange_tables(tables, parameters)
    ]


def arrange_tables(tables: Sequence[Table], parameters: Parameters) -> list[Table]:
    """Return the tables on their chosen scale, with their columns in canonical order."""
    tables = [restandardize_table(table, table.transform) for table in tables]
    return sort_columns(select_scale(tables, parameters))


def sort_columns(tables: Sequence[Table]) -> list[Table]:
    """Order the columns by their sum of squared correlations, and ties by name.

    The sampler then makes the same draws for any order of the input.
    """
    sums = np.zeros(len(tables[0].varying))
    for table in tables:
        values = table.values
        if len(values) < values.shape[1]:
            sums += np.einsum("ij,ij->j", values @ values.T @ values, values)
        else:
            sums += ((values.T @ values) ** 2).sum(axis=0)
    names = np.array([str(name) for name in tables[0].names[tables[0].varying]])
    order = np.lexsort((names, sums.round(8)))
    return [
        replace(
            table, values=np.asfortranarray(table.values[:, order]), varying=table.varying[order]
        )
        for table in tables
    ]


def select_scale(tables: Sequence[Table], parameters: Parameters) -> list[Table]:
    """Resolve `transform="auto"`, to one scale for all of `tables`.

    The measured scale is kept if it predicts held-out rows better than normal scores by a standard
    error, and its tails leave the tests valid.
    """
    if all(table.transform != "auto" for table in tables):
        return list(tables)
    scored = [restandardize_table(table, "normal_scores") for table in tables]
    gains = [_compare_scales(*both, parameters) for both in zip(tables, scored, strict=True)]
    if np.sum(gains, axis=0).max() <= np.sqrt(len(tables)) or any(map(_has_heavy_tails, tables)):
        return scored
    return [replace(table, transform=None) for table in tables]


def _compare_scales(measured: Table, scored: Table, parameters: Parameters) -> tuple[float, float]:
    """Return the measured scale's gain in standard errors: for normal noise, and for any noise."""
    measured, scored = sort_columns([measured, scored])
    rows = np.argsort((measured.values**2).sum(axis=1).round(8), kind="stable")
    responses = cross_validation.select_responses(len(measured.varying))
    residuals = []
    marginals = []
    for table in measured, scored:
        folds = cross_validation.split_rows(table.values[rows], parameters.fold_count)
        residuals.append(cross_validation.compute_sparse_residuals(folds, responses))
        marginals.append(cross_validation.get_held_out_values(folds, responses))
    return (
        cross_validation.compute_gain(*residuals),
        cross_validation.compute_nonparametric_gain(residuals, marginals),
    )


def _has_heavy_tails(table: Table) -> bool:
    """Return whether the tails add a null pair beyond the universal threshold √(2 log m)."""
    z_threshold = np.sqrt(2 * np.log(pairs.count_pairs(len(table.varying)) + 1))
    return estimate_tail_excess(table.values, z_threshold, df=table.df, tolerance=1).exceeds(1)
