"""The validated table, and its minimum size."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from beamcore._base import pairs
from beamcore._base.messages import join_names, warn

MIN_DF = 4


@dataclass(frozen=True)
class Samples:
    """Numeric columns, and what is known of their rows.

    Attributes:
        values: Rows × variables, with NaN only if missing values are marginalised.
        names: The variables.
        covariates: One row for each sample.
        dropped_names: The variables that were dropped for missing values.
        family: "gaussian" or "poisson" for a method with an observation model, and otherwise None.
        exposure: Each row's exposure, if it was given.
        subjects: Each row's subject as an integer from 0, if they were given.
        dropped_row_count: The number of rows that were dropped.
    """

    values: np.ndarray
    names: pd.Index
    covariates: pd.DataFrame
    dropped_names: pd.Index
    family: str | None = None
    exposure: np.ndarray | None = None
    subjects: np.ndarray | None = None
    dropped_row_count: int = 0

    def select_columns(self, names: pd.Index) -> Self:
        """Return the samples of the variables `names`, in that order."""
        if self.names.equals(names):
            return self
        return replace(self, values=self.values[:, self.names.get_indexer(names)], names=names)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Standardised samples, so that `values.T @ values` is the correlation matrix.

    Attributes:
        values: Rows × usable columns, in double precision with contiguous columns. Each column is
            centred, free of the covariates and of unit length. A table made from a correlation
            matrix has artificial rows, so count samples by `n_samples` or `df`.
        names: All p variables.
        varying: The indices in `names` of the columns of `values`. The others are constant.
        n_samples: The number of samples used (n).
        df: The degrees of freedom: n − ddof − the rank of the covariates.
        transform: "normal_scores"; None for the measured scale; or "auto" for the measured scale
            while the choice between the two is still open.
        samples: What the table was computed from; None if that was a correlation matrix.
        has_scaled_rows: Whether each row was divided by its estimated scale.
        observation: The settings that record what an observation model has allowed for.
    """

    values: np.ndarray
    names: pd.Index
    varying: np.ndarray
    n_samples: int
    df: int
    transform: str | None = None
    samples: Samples | None = None
    has_scaled_rows: bool = False
    observation: Mapping[str, Any] = field(default_factory=dict)

    def to_nodes(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the endpoints in `names` of condensed `indices` over the columns of `values`."""
        rows, columns = pairs.to_endpoints(indices, len(self.varying))
        return self.varying[rows], self.varying[columns]

    def label_matrix(self, matrix: np.ndarray) -> pd.DataFrame:
        """Extend `matrix` over the columns of `values` to all `names`, with NaN for the others."""
        varying_names = self.names[self.varying]
        frame = pd.DataFrame(matrix, index=varying_names, columns=varying_names, copy=False)
        return frame.reindex(index=self.names, columns=self.names)

    def __repr__(self) -> str:
        return f"Table({self.n_samples:,} samples × {len(self.names):,} variables)"


class SupportsToDf(Protocol):
    """A container that converts to a DataFrame, such as an AnnData."""

    def to_df(self) -> pd.DataFrame: ...


TableLike = ArrayLike | pd.DataFrame | sparse.sparray | sparse.spmatrix | SupportsToDf | Table
CovariatesLike = ArrayLike | pd.DataFrame | Mapping


def check_sample_size(n_samples: int, used_df: int) -> None:
    """Raise ValueError if `n_samples` − `used_df` is below `MIN_DF`."""
    if n_samples - used_df < MIN_DF:
        reason = " with these covariates" if used_df > 1 else ""
        raise ValueError(
            f"at least {MIN_DF + used_df} samples are needed{reason}, one in each row; "
            f"got {n_samples}"
        )


def find_varying_columns(is_constant: np.ndarray, names: pd.Index, context: str = "") -> np.ndarray:
    """Return the indices of the columns outside `is_constant`, and warn of the constant ones.

    `context` is inserted in the warning, as in " in condition 'a'".
    """
    varying = np.flatnonzero(~is_constant)
    if len(varying) < 2:
        raise ValueError(f"at least 2 variables that vary are needed; got {len(varying)}")
    if is_constant.any():
        constant = join_names(names[is_constant])
        warn(f"kept as isolated nodes, being constant or unobserved{context}: {constant}")
    return varying
