"""The linear model of a connection, tested for many connections and many resamples at once.

References
----------
Freedman, D. and Lane, D. (1983). A nonstochastic interpretation of reported significance levels.
Journal of Business and Economic Statistics 1(4), 292–298.

Welch, B. L. (1951). On the comparison of several mean values: an alternative approach. Biometrika
38, 330–336.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import warn
from nsbm.inputs.designs import Design

# Sums of squares are fractions of a unit norm, in single precision.
_MIN_SQUARES = 1e-7
_RANK_TOLERANCE = 1e-6


class AdjustedPairs(NamedTuple):
    """The pairs that can be tested, with the covariates regressed out."""

    #: The condensed indices of the pairs that are complete and not constant.
    pair_indices: np.ndarray
    #: Rows × pairs in single precision, with columns of unit norm.
    residuals: np.ndarray
    #: Regressors × pairs: the least-squares coefficients of `Design.regressors`.
    coefficients: np.ndarray
    #: Groups × pairs: the means at the average covariates.
    group_means: np.ndarray


@dataclass(frozen=True)
class LinearModel:
    """The projections that a `Design` implies.

    Attributes
    ----------
    design : Design
        The study.
    nuisance : ndarray of shape (row_count, nuisance_count)
        Orthonormal columns that span the intercept and the covariates. With repeated measures they
        are orthogonal to the subjects' means, which need no columns: no resample changes them.
    contrasts : ndarray of shape (row_count, contrast_count)
        Orthonormal columns that span the regressors under test, given the nuisance.
    coefficient_weights : ndarray of shape (contrast_count, row_count)
        The weights of the rows in the regressors' coefficients.
    df : ndarray
        The residual degrees of freedom of each independent group, or their total.
    """

    design: Design
    nuisance: np.ndarray
    contrasts: np.ndarray
    coefficient_weights: np.ndarray
    df: np.ndarray

    @classmethod
    def from_design(cls, design: Design) -> Self:
        """Return the model of `design`, if its regressors can be tested given its covariates."""
        vectors, lengths, _ = linalg.svd(design.center_subjects(design.nuisance), False)
        nuisance = vectors[:, lengths > _RANK_TOLERANCE]
        regressors = design.center_subjects(design.regressors)
        regressors = regressors - nuisance @ (nuisance.T @ regressors)
        contrasts, triangle = np.linalg.qr(regressors)
        scales = np.linalg.norm(design.regressors, axis=0)
        if (np.abs(triangle.diagonal()) < _RANK_TOLERANCE * scales).any():
            parameter = "groups" if design.group_names else "predictor"
            raise ParameterError(
                Parameter("covariates"),
                " or the subjects determine the group or the predictor of every row; drop the "
                "column that is collinear with ",
                Parameter(parameter),
                ".",
            )
        contrasts *= np.sign(triangle.diagonal())
        leverages = (nuisance**2).sum(axis=1) + (contrasts**2).sum(axis=1)
        if design.has_independent_groups:
            df = np.bincount(design.group_codes, 1 - leverages)
        else:
            df = np.array([np.sum(1 - leverages) - design.is_repeated * design.subject_count])
        if df.min() < 1 - _RANK_TOLERANCE:
            raise ParameterError(
                Parameter("covariates"),
                f" leave the {design.subject_count} subjects less than 1 degree of freedom for a "
                "variance; use fewer covariates.",
            )
        return cls(design, nuisance, contrasts, np.linalg.pinv(regressors), df)

    @property
    def contrast_count(self) -> int:
        """The numerator's degrees of freedom: 1 for a t-test."""
        return self.contrasts.shape[1]

    @property
    def group_mean_weights(self) -> np.ndarray:
        """Groups × rows: the weights of the rows in each group's adjusted mean."""
        codes = self.design.group_codes
        if not self.design.group_names:
            return np.empty((0, len(codes)))
        offsets = np.vstack([np.zeros(len(codes)), self.coefficient_weights])
        return (1 - np.bincount(codes) @ offsets) / len(codes) + offsets

    def remove_covariates(self, values: np.ndarray) -> AdjustedPairs:
        """Regress the nuisance out of the rows × pairs `values`, which are overwritten."""
        if incomplete_count := np.count_nonzero(np.isnan(values).any(axis=0)):
            warn(f"{incomplete_count:,} pairs are NaN in at least one subject, and are not tested.")
        group_means = self.group_mean_weights @ values
        is_varying = np.ptp(values, axis=0) > 0
        reference = self.design.reference_mean
        values -= values[0].copy() if reference is None else reference
        norms = np.sqrt(np.einsum("ij,ij->j", values, values))
        values = self.design.center_subjects(values)
        values -= self.nuisance @ (self.nuisance.T @ values)
        residual_norms = np.sqrt(np.einsum("ij,ij->j", values, values))
        indices = np.flatnonzero(is_varying & (residual_norms > 1e-8 * norms))
        if not len(indices):
            raise ValueError(
                "No pair has complete values that vary between subjects; check the input."
            )
        residuals = values[:, indices]
        coefficients = self.coefficient_weights @ residuals
        residuals /= residual_norms[indices]
        residuals = np.ascontiguousarray(residuals, np.float32)
        return AdjustedPairs(indices, residuals, coefficients, group_means[:, indices])

    def compute_correlations(
        self, residuals: np.ndarray, permutations: np.ndarray, signs: np.ndarray | int = 1
    ) -> np.ndarray:
        """Return contrasts × resamples × pairs: partial correlations, given the nuisance.

        The arguments are those of `compute_statistics`.
        """
        explained = _project_residuals(residuals, self.nuisance, permutations, signs)
        norms = np.sqrt(np.maximum(1 - _sum_products(explained, explained), _MIN_SQUARES))
        return _project_residuals(residuals, self.contrasts, permutations, signs) / norms

    def compute_statistics(
        self, residuals: np.ndarray, permutations: np.ndarray, signs: np.ndarray | int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return t, or F for several contrasts, as resamples × pairs, and its denominator's df.

        In resample k, row i takes row `permutations[k, i]` of the design, and its `residuals` are
        multiplied by `signs[k, i]`. Independent groups have their own variances, as in Welch's
        tests. Each sum of squares comes from matrix products, so the data are never copied.
        """
        basis = np.hstack([self.nuisance, self.contrasts])
        projections = _project_residuals(residuals, basis, permutations, signs)
        tested = projections[-self.contrast_count :]
        total_squares = 1 - _sum_products(projections, projections)
        df = self.df.astype(np.float32)
        if not self.design.has_independent_groups:
            variance = np.maximum(total_squares, _MIN_SQUARES) / df
            if self.contrast_count == 1:
                return tested[0] / np.sqrt(variance), df
            return _sum_products(tested, tested) / (self.contrast_count * variance), df

        # A group's sum of squares is Σy² − b·(2a − Gb), with b the projections of y on the basis,
        # a those on the group's rows of the basis, and G the Gram matrix of those rows.
        squares = np.empty((len(df), *total_squares.shape), np.float32)
        for group in range(1, len(df)):
            is_member = self.design.group_codes == group
            own_basis = basis * is_member[:, None]
            cross_basis = 2 * own_basis - basis @ (own_basis.T @ own_basis)
            cross = _project_residuals(residuals, cross_basis, permutations, signs)
            squares[group] = is_member[permutations].astype(np.float32) @ residuals**2
            squares[group] -= _sum_products(projections, cross)
        squares[0] = total_squares - squares[1:].sum(axis=0)
        variances = np.maximum(squares, _MIN_SQUARES) / df[:, None, None]
        if self.contrast_count == 1:
            weights = np.bincount(self.design.group_codes, self.contrasts[:, 0] ** 2)
            return _compute_welch_t(tested[0], _scale_groups(variances, weights), df)
        mean_weights = self.group_mean_weights
        means = np.tensordot((mean_weights @ basis).astype(np.float32), projections, 1)
        return _compute_welch_f(means, _scale_groups(variances, (mean_weights**2).sum(axis=1)), df)


def _project_residuals(
    residuals: np.ndarray, columns: np.ndarray, permutations: np.ndarray, signs: np.ndarray | int
) -> np.ndarray:
    """Return columns × resamples × pairs: the products of `residuals` with resampled `columns`."""
    return (signs * columns.T[:, permutations]).astype(np.float32) @ residuals


def normalize_statistics(statistics: np.ndarray, df: np.ndarray, contrast_count: int) -> np.ndarray:
    """Return t or F `statistics` with `df` as scores that are about N(0, 1) under the null.

    The transforms are Wallace's (1959) for t, and Wilson and Hilferty's (1931) for F.
    """
    if contrast_count == 1:
        return np.copysign(np.sqrt((df - 0.5) * np.log1p(statistics**2 / df)), statistics)
    chi_squares = (df + contrast_count / 2 - 1) * np.log1p(contrast_count * statistics / df)
    return normalize_chi_squares(chi_squares, contrast_count)


def normalize_chi_squares(chi_squares: np.ndarray, df: int) -> np.ndarray:
    """Return Wilson and Hilferty's normal scores of `chi_squares` with `df`."""
    variance = 2 / (9 * df)
    return (np.cbrt(chi_squares / df) - 1 + variance) / variance**0.5


def _sum_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("kij,kij->ij", first, second)


def _scale_groups(variances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return variances * weights.astype(np.float32)[:, None, None]


def _compute_welch_t(
    contrast: np.ndarray, variances: np.ndarray, df: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return t and Satterthwaite's df, from each group's part of the `contrast`'s variance."""
    total = variances[0] + variances[1]
    fraction = variances[0] / total
    return contrast / np.sqrt(total), 1 / (fraction**2 / df[0] + (1 - fraction) ** 2 / df[1])


def _compute_welch_f(
    means: np.ndarray, variances: np.ndarray, df: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return Welch's F and its denominator's df, from the groups' `means` and their `variances`."""
    count = len(df)
    precisions = 1 / variances
    fractions = precisions / precisions.sum(axis=0)
    between = _sum_products(precisions, (means - _sum_products(fractions, means)) ** 2)
    imbalance = np.tensordot(1 / df, (1 - fractions) ** 2, 1) / (count**2 - 1)
    return between / ((count - 1) * (1 + 2 * (count - 2) * imbalance)), 1 / (3 * imbalance)
