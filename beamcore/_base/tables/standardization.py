"""Transformation of samples to centred, covariate-adjusted columns of unit length."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from beamcore._base.messages import join_names, warn
from beamcore._base.tables import redundancy, scores
from beamcore._base.tables.covariates import compute_sample_basis
from beamcore._base.tables.samples import fill_missing_values
from beamcore._base.tables.table import Samples, Table, check_sample_size


class StandardizedSamples(NamedTuple):
    """The output of `standardize_samples`, which still includes the constant columns."""

    samples: Samples
    values: np.ndarray
    is_constant: np.ndarray
    df: int
    transform: str | None

    def to_table(self, varying: np.ndarray) -> Table:
        """Return the table of the columns with the indices `varying`."""
        names = self.samples.names
        values = self.values[:, varying] if len(varying) < len(names) else self.values
        return Table(
            np.asfortranarray(values),
            names,
            varying,
            len(values),
            self.df,
            self.transform,
            self.samples,
        )


def standardize_samples(samples: Samples, transform: str | None, ddof: int) -> StandardizedSamples:
    """Return the columns of `samples` on the scale of `transform`, adjusted and of unit length."""
    n = len(samples.values)
    names = samples.names
    basis = compute_sample_basis(samples)
    rank = basis.shape[1]
    check_sample_size(n, used_df=max(ddof, 1) + rank)
    measured = fill_missing_values(samples.values)
    values = np.array(measured, order="F")
    if samples.family == "poisson":
        transform = None
        np.log(values + 0.5, out=values)
    is_constant = _normalize_residuals(values, basis)
    df = n - ddof - rank
    if transform != "normal_scores":
        try:
            _check_redundancy(values, names, is_constant, basis)
        except ValueError:
            if transform is None and samples.family != "poisson":
                raise
            # "auto" also accepts the near-constant columns that normal scores accept.
            is_exempt = is_constant | redundancy.is_near_constant(measured)
            _check_redundancy(values, names, is_exempt, basis)
        return StandardizedSamples(samples, values, is_constant, df, transform)

    is_exempt = is_constant | redundancy.is_near_constant(measured)
    # Sums of columns are detectable only on the measured scale.
    redundancy.check_totals(_drop_columns(values, is_exempt), names[~is_exempt], basis)
    if rank:
        values = scores.compute_adjusted_scores(measured, values, basis)
    else:
        values = scores.compute_normal_scores(measured)
    values[:, is_constant] = 0
    is_constant |= _normalize_residuals(values, basis)
    is_exempt |= is_constant
    redundancy.check_pairs(_drop_columns(values, is_exempt), names[~is_exempt], is_ranked=True)
    if (
        samples.family is None
        and (is_jittered := scores.jitter_ties(values, measured, names)).any()
    ):
        _normalize_residuals(values, basis)
        warn(
            f"added noise to the normal scores of {join_names(names[is_jittered])}, whose "
            "many ties would otherwise give false edges; their edges are harder to find"
        )
    return StandardizedSamples(samples, values, is_constant, df, transform)


def restandardize_table(table: Table, transform: str | None) -> Table:
    """Return `table` on the scale of `transform`, as the start of an observation model."""
    samples = table.samples
    if samples is None or (samples.family and transform == table.transform):
        return table
    samples = replace(samples, family=samples.family or "gaussian")
    return standardize_samples(samples, transform, 1).to_table(table.varying)


def _check_redundancy(
    values: np.ndarray, names: pd.Index, is_exempt: np.ndarray, basis: np.ndarray
) -> None:
    """Raise ValueError if a column outside `is_exempt` is a linear function of other columns."""
    checked = _drop_columns(values, is_exempt)
    redundancy.check_totals(checked, names[~is_exempt], basis)
    redundancy.check_pairs(checked, names[~is_exempt])


def _drop_columns(values: np.ndarray, is_dropped: np.ndarray) -> np.ndarray:
    return values[:, ~is_dropped] if is_dropped.any() else values


def _normalize_residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Centre the columns of `values`, project out `basis` and scale to unit length, in place.

    Return a mask of the columns whose residual is only rounding error. Those are set to zero.
    """
    high = values.max(axis=0)
    low = values.min(axis=0)
    half_range = high / 2 - low / 2
    is_constant = half_range <= 1e-15 * np.maximum(np.abs(high), np.abs(low))
    values -= high / 2 + low / 2
    values /= np.where(is_constant, np.inf, half_range)  # This keeps the squares from overflowing.
    values -= values.mean(axis=0)
    squares = np.einsum("ij,ij->j", values, values)
    if basis.size:
        values -= ((values.T @ basis) @ basis.T).T
        total_squares = squares
        squares = np.einsum("ij,ij->j", values, values)
        is_constant |= squares <= 1e-12 * total_squares
    values /= np.sqrt(np.where(is_constant, np.inf, squares))
    return is_constant
