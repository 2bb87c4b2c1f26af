"""Tests of marginal correlations, and of partial ones where samples outnumber variables.

The public functions are the values of `SOURCES`, and have the names of its keys. They accept
`n_jobs` for that common signature, and use one thread.
"""

import math

import numpy as np
import pandas as pd

from beamcore._base import memory, pairs
from beamcore._base.tables import Table
from nsbm.inputs.matrices import convert_to_z
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.sources.products import compute_correlation_matrix, compute_inner_products


def pearson(table: Table, *, n_jobs: int = -1) -> EdgeStatistics:
    """Compute the exact test of Pearson's correlation for each pair of columns of `table`."""
    return _test_marginal_correlations(table, table.values)


def spearman(table: Table, *, n_jobs: int = -1) -> EdgeStatistics:
    """Compute Pearson's test on the ranks of `table`, from which covariates are already removed."""
    ranks = pd.DataFrame(table.values).rank().to_numpy() - (len(table.values) + 1) / 2
    return _test_marginal_correlations(table, ranks / np.linalg.norm(ranks, axis=0))


def fisher(table: Table, *, n_jobs: int = -1) -> EdgeStatistics:
    """Compute Fisher's transform of each partial correlation given all other columns of `table`."""
    p = len(table.varying)
    if table.df <= p:
        raise ValueError(
            f"Fisher's statistic on {p:,} variables needs at least "
            f"{p + 1 + table.n_samples - table.df:,} samples; got {table.n_samples:,}. "
            "Use the default statistic, which has no such limit."
        )
    memory.require_bytes(
        40 * p * p, f"Fisher's statistic on {p:,} variables", "Keep fewer variables."
    )
    precision = np.linalg.inv(compute_correlation_matrix(table))
    scale = precision.diagonal() ** -0.5
    r = -pairs.condense_matrix(precision * scale * scale[:, None])
    z = np.arctanh(r) * math.sqrt(table.df - p)
    return EdgeStatistics(z, table.names[table.varying], r)


def _test_marginal_correlations(table: Table, columns: np.ndarray) -> EdgeStatistics:
    """Test the correlations of `columns`, which are centred and have unit norm."""
    p = len(table.varying)
    memory.require_bytes(5 * p * p, f"Correlating {p:,} variables", "Keep fewer variables.")
    r = compute_inner_products(columns.T)
    np.clip(r, -1, 1, out=r)
    return EdgeStatistics(convert_to_z(r, "r", table.df - 1), table.names[table.varying], r)
