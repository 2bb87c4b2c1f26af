"""From a table as it was measured to the Gaussian statistics that the sampler reads."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from beamcore._base import memory, pairs
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.tables.covariates import compute_sample_basis
from beamcore._base.tables.table import Samples, Table
from nsbm.models.ggm.factors import Factors
from nsbm.models.ggm.observation.cells import find_tied_columns
from nsbm.models.ggm.observation.latent_table import LatentTable
from nsbm.models.ggm.observation.rounds import impute_table
from nsbm.models.ggm.observation.rows import RowDependence, whiten_rows
from nsbm.models.ggm.observation.spread import remove_spreads
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.rescoring import normalize_row_scales, refine_scores

_BYTES_PER_CELL = 160
_BYTES_PER_MATRIX_ENTRY = 32
_MIN_COMPOSITION_SIZE = 4  # the variables that one hidden factor needs


class Observation(NamedTuple):
    """One condition after the observation layer.

    Attributes:
        table: Rows with the scatter matrix that the sampler uses.
        draw: Independent, complete rows, for a statistic that needs the samples themselves.
        factors: The hidden factors, if the imputation has chosen them.
        calibration: This condition's `Moments.calibration`, or None if nothing was imputed.
    """

    table: Table
    draw: Table
    factors: Factors | None = None
    calibration: np.ndarray | None = None


def observe_table(
    table: Table, n_factors: int | None, parameters: Parameters, *, is_transformable: bool
) -> Observation:
    """Apply the observation layer to `table`, whose scale has been chosen.

    Unless the table `is_transformable`, its ties and the scales of its rows are taken as given.
    """
    samples = table.samples
    if samples is None:
        return Observation(table, table)
    basis = compute_sample_basis(samples)
    samples = replace(samples, values=samples.values[:, table.varying])
    latent = None
    if has_latent_cells(samples, is_transformable):
        latent = build_latent_table(samples, basis, table.transform, is_transformable)
    observation = {"dropped_rows": samples.dropped_row_count} if samples.dropped_row_count else {}
    observation |= table.observation

    if latent is None or not len(latent.columns):
        table = refine_scores(table, parameters) if table.transform == "normal_scores" else table
        table, dependence = whiten_rows(remove_spreads(table, basis), parameters)
        table = normalize_row_scales(table, parameters) if is_transformable else table
        table = replace(table, observation=observation | _describe_rows(dependence, table.df))
        return Observation(table, table)

    dependence = whiten_rows(table, parameters)[1]._replace(level="both")
    pooled = impute_table(latent, table, dependence, n_factors, parameters)
    unobserved = _find_unobserved_pairs(np.isnan(samples.values))
    calibration = pooled.data.calibration[0]
    calibration[unobserved] = np.nan
    observation |= describe_cells(samples.values, latent)
    observation |= _describe_rows(dependence, pooled.table.df)
    observation["untested_pairs"] = len(unobserved)
    table, draw = (replace(own, observation=observation) for own in pooled[:2])
    return Observation(table, draw, pooled.factors, calibration)


def has_latent_cells(samples: Samples, is_transformable: bool) -> bool:
    """Return whether `samples` holds counts, missing values or, if `is_transformable`, ties."""
    if samples.family == "poisson" or np.isnan(samples.values).any():
        return True
    return is_transformable and bool(find_tied_columns(samples.values).any())


def build_latent_table(
    samples: Samples, basis: np.ndarray, transform: str | None, is_transformable: bool
) -> LatentTable:
    """Return the initial state of the imputation of `samples`, all of whose columns vary."""
    n, p = samples.values.shape
    memory.require_bytes(
        _BYTES_PER_CELL * n * p + _BYTES_PER_MATRIX_ENTRY * p * p,
        f"Imputing {n:,} samples × {p:,} variables",
        "Keep fewer variables or samples.",
    )
    if samples.family == "poisson":
        if samples.exposure is None and p < _MIN_COMPOSITION_SIZE:
            raise ParameterError(
                f"the exposure cannot be learned from {p} variables; pass ",
                Parameter("exposure"),
                f", or at least {_MIN_COMPOSITION_SIZE} variables",
            )
        return LatentTable.from_counts(samples.values, samples.exposure, basis)
    is_tied = find_tied_columns(samples.values) & is_transformable
    return LatentTable.from_measurements(samples.values, is_tied, transform is not None, basis)


def describe_cells(values: np.ndarray, latent: LatentTable) -> dict[str, int]:
    """Return the settings that count the missing `values` and the discrete columns."""
    return {
        "missing_values": int(np.isnan(values).sum()),
        "latent_columns": int(latent.is_discrete.sum()),
    }


def _find_unobserved_pairs(is_missing: np.ndarray) -> np.ndarray:
    """Return the condensed indices of the pairs that no row observes together."""
    counts = is_missing.sum(axis=0)
    columns = np.flatnonzero(counts + counts.max() >= len(is_missing))
    is_observed = (~is_missing[:, columns]).astype(np.float32)
    rows, others = np.nonzero(np.triu(is_observed.T @ is_observed == 0))
    return pairs.to_condensed_indices(columns[rows], columns[others], len(counts))


def _describe_rows(dependence: RowDependence, df: int) -> dict[str, Any]:
    """Return the settings that record `dependence`, and the degrees of freedom that it leaves."""
    settings: dict[str, Any] = {}
    if dependence.groups is not None:
        key = "subject_count" if dependence.is_declared else "replicate_groups"
        settings |= {key: int(dependence.groups.max()) + 1, "subject_level": dependence.level}
    if len(dependence.coefficients):
        settings["autoregression"] = dependence.coefficients.mean(axis=1).round(3).tolist()
    return {**settings, "df": df} if settings else {}
