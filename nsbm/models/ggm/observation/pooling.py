"""Multiple imputation: the mean scatter matrix of several completed tables, and its precision.

Imputed values carry no evidence for a pair outside the imputation's graph. So that pair's pooled
z-score is too small, and its null variance is the fraction of information that was observed.
"""

import numpy as np
from scipy import linalg

from beamcore._base.tables.scores import compute_variance_inflation
from nsbm.models.ggm.observation.chained_equations import Equations
from nsbm.models.ggm.rescoring import standardise_columns


class CellMoments:
    """The mean and the variance of each cell, over `count` successive tables with unit columns."""

    def __init__(self, shape: tuple[int, ...], count: int) -> None:
        self._count = count
        self._index = 0
        self._sums = [np.zeros(shape, order="F") for _ in range(2)]  # by half of the tables
        self._squares = np.zeros(shape, order="F")

    def add_table(self, values: np.ndarray) -> None:
        self._sums[self._index >= self._count // 2] += values
        self._squares += values**2
        self._index += 1

    def compute_means(self) -> np.ndarray:
        return (self._sums[0] + self._sums[1]) / self._count

    def compute_reliabilities(self) -> np.ndarray:
        """Return 1 less each cell's variance, relative to its variable's.

        This includes the Monte Carlo variance of the cell's mean.
        """
        variances = self._squares / self._count - self.compute_means() ** 2
        return 1 - len(variances) * variances

    def compute_split_reliabilities(self) -> np.ndarray:
        """Return each column's reliability without that variance, from the two halves."""
        half_count = self._count // 2
        products = np.einsum("ij,ij->j", *self._sums) / (half_count * (self._count - half_count))
        return products.clip(1 / len(self._squares), 1)


class Imputations:
    """Running sums over completed tables with unit columns.

    Attributes:
        given_factors: The moments of the tables' residuals on the factor scores.
        given_graph: Those of the residuals on the neighbours too.
    """

    def __init__(
        self, shape: tuple[int, ...], count: int, thinning: int, equations: Equations
    ) -> None:
        self.equations = equations
        self.count = count
        self.thinning = thinning
        self.given_factors = CellMoments(shape, count)
        self.given_graph = CellMoments(shape, count)
        self._tables: list[np.ndarray] = []
        self._scatter: np.ndarray | float = 0.0

    def add_table(self, values: np.ndarray) -> None:
        if len(values) > values.shape[1]:
            self._scatter += values.T @ values
        else:
            self._tables.append(values)
        errors = self.equations.compute_errors(values)
        weights = self.equations.factor_weights
        if weights.size:
            scores = linalg.orth(values @ weights)
            values = standardise_columns(values - scores @ (scores.T @ values))
            errors -= scores @ (scores.T @ errors)
        self.given_factors.add_table(values)
        self.given_graph.add_table(standardise_columns(errors))

    def compute_rows(self) -> np.ndarray:
        """Return artificial rows whose scatter matrix is the mean of the tables'."""
        if not self._tables:
            variances, vectors = linalg.eigh(np.asarray(self._scatter) / self.count)
            return np.asfortranarray((vectors * np.sqrt(variances.clip(0))).T)
        rows = np.vstack(self._tables) / np.sqrt(self.count)
        return np.asfortranarray(
            np.linalg.qr(rows, mode="r") if len(rows) > rows.shape[1] else rows
        )

    def compute_null_variances(self, is_discrete: np.ndarray) -> np.ndarray:
        """Return each pair's null variance of the pooled z-score, with its Monte Carlo part.

        A discrete column's reliabilities are raised towards 1 until its tests have normal tails.
        """
        means = self.given_factors.compute_means()
        reliabilities = self.given_factors.compute_reliabilities()
        inflation = compute_variance_inflation(standardise_columns(means[:, is_discrete]))
        average = reliabilities[:, is_discrete].mean(axis=0)
        reliabilities[:, is_discrete] *= np.minimum(inflation, 1 / average)
        lost = (1 - reliabilities.mean(axis=0)).clip(0).astype(np.float32)
        variances = _multiply_columns(reliabilities) + np.outer(lost, lost / self.count)
        return variances.clip(0.5 / self.count, 1, out=variances)

    def compute_slope_scales(self) -> np.ndarray:
        """Return, by pair, a slope's standard error with complete data over its actual one.

        By Rubin's (1987) rule that is the root of the observed fraction of information. The
        neighbours lower the fraction, and the slopes' random walk adds a variance that falls with
        the number of sweeps.
        """
        reliabilities = self.given_factors.compute_reliabilities()
        marginal = self.given_factors.compute_split_reliabilities()
        fractions = _multiply_columns(reliabilities * marginal / reliabilities.mean(axis=0))
        ratios = (self.given_graph.compute_split_reliabilities() / marginal).clip(max=1)
        squares = ratios.astype(np.float32) ** 2
        fractions *= np.maximum.outer(squares, squares)
        fractions.clip(1 / len(reliabilities), 1, out=fractions)
        return np.sqrt(
            fractions / (1 + (1 - fractions) ** 2 / (fractions * self.count * self.thinning))
        )


def _multiply_columns(values: np.ndarray) -> np.ndarray:
    """Return the mean product of each pair of columns, in single precision."""
    values = values.astype(np.float32)
    return values.T @ (values / len(values))
