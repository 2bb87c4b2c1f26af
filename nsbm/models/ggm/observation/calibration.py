"""From a z-score of the pooled imputations to one of the observed data."""

import numpy as np
from scipy import sparse

from beamcore._base import pairs
from nsbm.models.ggm.chain import compute_batch_size
from nsbm.models.ggm.moments import Moments
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.statistic import compute_statistics
from nsbm.runtime.tasks import check_cancelled


def calibrate_scores(
    data: Moments,
    graph: sparse.csr_array,
    variances: np.ndarray,
    scales: np.ndarray,
    *,
    is_final: bool,
) -> np.ndarray:
    """Return `Moments.calibration` for the one condition of `data`, imputed given `graph`.

    An edge of `graph` gets Wald's test: its z-score times its entry of `scales`. Any other pair
    gets the score test given `graph`: its z-score there, over the root of its null variance in
    `variances`. The score test moves with the sampled graph as Wald's does, so that a chain can
    tell an edge from a path.

    A sampled graph often lacks a poorly observed edge, whose paths would then appear as edges. So
    if the calibration `is_final`, the move is reduced to the observed fraction of the information
    on the endpoints' worst edge. With complete data all of this leaves the z-scores as they are.
    """
    edge_rows, edge_columns = (own.astype(np.int64) for own in sparse.triu(graph).coords)
    fits = fit_regressions(data, edge_rows, edge_columns, np.ones((len(edge_rows), 1), bool))
    edge_scales = scales[edge_rows, edge_columns]
    fractions = np.ones(data.p)
    for endpoints in (edge_rows, edge_columns) if is_final else ():
        np.minimum.at(fractions, endpoints, edge_scales**2)
    calibration = np.empty((pairs.count_pairs(data.p), 3), np.float32)
    for nodes in pairs.split_rows(data.p, compute_batch_size(data)):
        check_cancelled()
        indices, rows, columns = pairs.list_row_pairs(nodes, data.p)
        z = np.nan_to_num(compute_statistics(fits, rows, columns)[0][0])
        scale = scales[rows, columns] * np.minimum(fractions[rows], fractions[columns])
        inflation = variances[rows, columns] ** -0.5
        calibration[indices] = np.c_[scale, z * (inflation - scale), inflation]
    edges = pairs.to_condensed_indices(edge_rows, edge_columns, data.p)
    calibration[edges] = np.c_[edge_scales, np.zeros(len(edges)), 1 / edge_scales]
    return calibration[None]
