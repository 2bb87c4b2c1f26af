"""The statistics of each pair, computed in batches of rows so that no p × p matrix is needed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from beamcore import tails
from beamcore._base import pairs
from beamcore._base.errors import EntryPoint, ParameterError
from beamcore._base.jit import kernel
from beamcore.conjugate import (
    Scatter,
    Target,
    compute_woodbury_factor,
    invert_matrix,
    to_correlation,
)

_BATCH_SIZE = 1 << 17  # pairs, so that a batch fits in the CPU cache
_MIN_BATCH_ROWS = 64  # Matrix products with fewer rows are slow.


@dataclass(frozen=True, eq=False)
class Batch:
    """The statistics of a subset of the pairs.

    Attributes:
        correlation: The marginal or partial correlation of the posterior scale H.
        prior: The same correlation of the target, or None for the identity.
        test: The correlation that the data add. Without an edge, its square is Beta(½, (n − 1)/2).
        prior_df: The degrees of freedom of the prior on a pair's 2 × 2 block.
        df: The degrees of freedom of the data (n).
    """

    correlation: np.ndarray
    prior: np.ndarray | None
    test: np.ndarray
    prior_df: float
    df: int

    @property
    def z(self) -> np.ndarray:
        return tails.correlation_z(self.test, self.df - 1)

    @property
    def pvalue(self) -> np.ndarray:
        return tails.two_sided_pvalue(self.z)

    @property
    def log_bf(self) -> np.ndarray:
        """The scaled log Bayes factor for an edge."""
        prior_shape = self.prior_df / 2
        posterior_shape = (self.prior_df + self.df) / 2
        log_bf = _compute_log_normalizer(posterior_shape) - _compute_log_normalizer(prior_shape)
        log_bf = log_bf - posterior_shape * np.log1p(-(self.correlation**2))
        return log_bf if self.prior is None else log_bf + prior_shape * np.log1p(-(self.prior**2))

    def take(self, indices: np.ndarray) -> Self:
        """Return the pairs with the given `indices` within this batch."""
        prior = None if self.prior is None else self.prior[indices]
        return replace(
            self, correlation=self.correlation[indices], prior=prior, test=self.test[indices]
        )


@dataclass(frozen=True, eq=False)
class Evidence(ABC):
    """All pairs of one table's varying columns, under a prior of the given weight (c)."""

    scatter: Scatter
    target: Target
    weight: float

    @property
    def n_pairs(self) -> int:
        return pairs.count_pairs(self.scatter.p)

    def __iter__(self) -> Iterator[tuple[int, Batch]]:
        """Yield consecutive batches, each after the condensed index of its first pair."""
        p = self.scatter.p
        step = max(_BATCH_SIZE // p, _MIN_BATCH_ROWS)
        starts = pairs.compute_row_starts(p)
        for row in range(0, p - 1, step):
            yield int(starts[row]), self._compute_batch(slice(row, row + step))

    def compute_pairs(self, indices: np.ndarray) -> Batch:
        """Return the statistics of the pairs with the increasing condensed `indices`."""
        batches = []
        for start, batch in self:
            low, high = np.searchsorted(indices, [start, start + len(batch.test)])
            batches.append(batch.take(indices[low:high] - start))
        return concatenate_batches(batches)

    def compute_screening_threshold(self, pvalue: float) -> np.ndarray:
        """Return a bound on `abs(batch.test)` that every pair with at most `pvalue` reaches."""
        return tails.critical_correlation(pvalue, self.scatter.df - 1) * (1 - 1e-6)

    def check_testable(self) -> None:
        """Raise ParameterError if the target was estimated from the data."""
        if self.target.is_learned:
            raise ParameterError(
                "a target learned from the same data gives no valid p-values or z-scores; use ",
                EntryPoint("infer_joint"),
                " for tests that pool the conditions, or the identity target",
            )

    @abstractmethod
    def _compute_batch(self, rows: slice) -> Batch:
        """Return the pairs of `rows` with all later columns."""


class MarginalEvidence(Evidence):
    """The dependence of each pair, ignoring the other variables."""

    def _compute_batch(self, rows: slice) -> Batch:
        n = self.scatter.df
        prior_df = self.weight + 3
        columns = slice(rows.start, None)
        if self.scatter.is_wide:
            sample = self.scatter.values[:, rows].T @ self.scatter.values[:, columns]
        else:
            sample = self.scatter.correlation[rows, columns]
        test = pairs.condense_matrix(sample)
        if self.target.matrix is None:
            return Batch(test * (n / (n + self.weight)), None, test, prior_df, n)
        block = self.target.matrix[rows, columns]
        prior_variances = np.diag(self.target.matrix)
        posterior_variances = self.weight * prior_variances + n
        correlation = self.weight * block + n * sample
        correlation /= np.sqrt(np.outer(posterior_variances[rows], posterior_variances[columns]))
        prior = block / np.sqrt(np.outer(prior_variances[rows], prior_variances[columns]))
        return Batch(
            pairs.condense_matrix(correlation), pairs.condense_matrix(prior), test, prior_df, n
        )


class ConditionalEvidence(Evidence):
    """The dependence of each pair, given all other variables."""

    @property
    def _is_factored(self) -> bool:
        return self.scatter.is_wide and self.target.matrix is None

    @cached_property
    def _posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """The partial correlations of H, or F where they are F'F; and diag(H⁻¹) / diag((cT)⁻¹)."""
        if self._is_factored:
            factor = compute_woodbury_factor(self.scatter.values, self.weight / self.scatter.df)
            precision_ratios = 1 - np.einsum("ij,ij->j", factor, factor)
            factor /= np.sqrt(precision_ratios)
            return factor, precision_ratios
        precision = invert_matrix(self.scatter.compute_posterior_scale(self.target, self.weight))
        prior = 1 if self.target.matrix is None else np.diag(self.target.inverse)
        return -to_correlation(precision), self.weight * np.diag(precision) / prior

    @cached_property
    def _prior(self) -> np.ndarray:
        return -to_correlation(self.target.inverse)

    def _compute_batch(self, rows: slice) -> Batch:
        source, precision_ratios = self._posterior
        columns = slice(rows.start, None)
        if self._is_factored:
            correlation = pairs.condense_matrix(source[:, rows].T @ source[:, columns])
        else:
            correlation = pairs.condense_matrix(source[rows, columns])
        prior = None
        if self.target.matrix is not None:
            prior = pairs.condense_matrix(self._prior[rows, columns])
        test = np.empty(len(correlation))
        _subtract_prior(
            correlation, np.empty(0) if prior is None else prior, precision_ratios[columns], test
        )
        return Batch(correlation, prior, test, self.weight + self.scatter.p + 1, self.scatter.df)


def concatenate_batches(batches: list[Batch]) -> Batch:
    """Return one batch with the pairs of all `batches`, which are from one `Evidence`."""
    priors = [batch.prior for batch in batches if batch.prior is not None]
    return replace(
        batches[0],
        correlation=np.concatenate([batch.correlation for batch in batches]),
        prior=np.concatenate(priors) if priors else None,
        test=np.concatenate([batch.test for batch in batches]),
    )


def zip_batches(conditions: Sequence[Evidence]) -> Iterator[tuple[int, Sequence[Batch]]]:
    """Yield the start index of each batch of pairs, and that batch in each of `conditions`."""
    for items in zip(*conditions, strict=True):
        starts, batches = zip(*items, strict=True)
        yield starts[0], batches


def _compute_log_normalizer(shape: float) -> float:
    """Return log(Γ(a) Γ(a − ½) / Γ(a + ½)²) for a = `shape`, without cancellation at large a."""
    return special.betaln(shape, 0.5) - np.log(np.sqrt(np.pi) * (shape - 0.5))


@kernel
def _subtract_prior(
    posterior: np.ndarray, prior: np.ndarray, precision_ratios: np.ndarray, test: np.ndarray
) -> None:
    """Fill `test` with the correlations of the 2 × 2 matrices H_aa.b − M_aa.b, where M = cT.

    The pairs are the top rows of the triangle over `precision_ratios`. An empty `prior` is zero.
    """
    start = 0
    node = 0
    while start < len(test):
        own = precision_ratios[node]
        others = precision_ratios[node + 1 :]
        posterior_row = posterior[start:]
        prior_row = prior[start:]
        out = test[start:]
        if len(prior):
            for k in range(len(others)):
                ratio = (1 - posterior_row[k] ** 2) / (1 - prior_row[k] ** 2)
                added = posterior_row[k] - prior_row[k] * ratio * np.sqrt(own * others[k])
                out[k] = added / np.sqrt((1 - own * ratio) * (1 - others[k] * ratio))
        else:
            for k in range(len(others)):
                ratio = 1 - posterior_row[k] ** 2
                out[k] = posterior_row[k] / np.sqrt((1 - own * ratio) * (1 - others[k] * ratio))
        start += len(others)
        node += 1
