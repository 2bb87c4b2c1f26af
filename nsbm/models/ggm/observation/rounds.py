"""A table with latent cells: imputation in rounds, each given the likely edges of the last."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from beamcore._base import pairs
from beamcore._base.tables import MIN_DF, Table
from nsbm.models.ggm import factors
from nsbm.models.ggm.factor_weights import run_pilot_chain
from nsbm.models.ggm.initialization import Start
from nsbm.models.ggm.moments import Moments, compute_correlations
from nsbm.models.ggm.observation.calibration import calibrate_scores
from nsbm.models.ggm.observation.chained_equations import Equations
from nsbm.models.ggm.observation.latent_table import LatentTable
from nsbm.models.ggm.observation.pooling import Imputations
from nsbm.models.ggm.observation.rows import RowDependence, compute_design_effects
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.rescoring import estimate_row_scales, standardise_columns

# A round records this many tables over the observed fraction of a typical pair's information.
_TABLES_PER_INFORMATION = 4
_SEARCH_ROUND_COUNT = 2  # the first graph is that of the noisy margins, so it is found again
# A pair is an edge of the imputation from this probability: a superfluous one only adds a slope.
_MIN_PROBABILITY = 0.2
_MAX_THINNING = 8
_MAX_OPERATIONS = 6e6  # draws of a cell in the recorded sweeps of a round
_MAX_TABLE_COUNT = 16  # the last round has twice as many


class PooledTable(NamedTuple):
    """The result of the imputation.

    Attributes:
        table: Artificial rows with the mean scatter matrix of the completed tables.
        draw: The last completed table.
        factors: The hidden factors of the imputation.
        data: The moments of `table`, with the calibration of its z-scores.
        graph: The adjacency matrix of the imputation's edges.
        information: The fraction that is observed for a slope between poorly observed columns.
    """

    table: Table
    draw: Table
    factors: factors.Factors
    data: Moments
    graph: sparse.csr_array
    information: float


def impute_table(
    latent: LatentTable,
    table: Table,
    dependence: RowDependence,
    n_factors: int | None,
    parameters: Parameters,
) -> PooledTable:
    """Return the pooled imputations of `latent`, which describes the cells of `table`.

    Noisy copies of a sparse graph's variables resemble hidden factors. So the factors are chosen
    after the rounds on the graph alone, and the rounds then start again if there are any.
    """
    run_round = partial(_run_round, latent, table, dependence, parameters)

    def search_graph(selected: factors.Factors) -> PooledTable:
        pooled = run_round(None, selected)
        for _ in range(_SEARCH_ROUND_COUNT):
            pooled = run_round(pooled, pooled.factors)
        return pooled

    start = replace(table, values=standardise_columns(latent.residuals))
    initial_count = (n_factors or 0) + latent.has_learned_exposure
    pooled = search_graph(factors.select_factors(start, initial_count, parameters))
    count = None if n_factors is None else initial_count
    selected = factors.select_factors(pooled.draw, count, parameters)
    if selected.weights.shape[1] > initial_count:
        pooled = search_graph(selected)
    elif selected.weights.shape[1] == initial_count:
        pooled = pooled._replace(factors=selected)
    return run_round(pooled, pooled.factors, is_last=True)


def _run_round(
    latent: LatentTable,
    table: Table,
    dependence: RowDependence,
    parameters: Parameters,
    previous: PooledTable | None,
    selected: factors.Factors,
    *,
    is_last: bool = False,
) -> PooledTable:
    """Impute given the `selected` factors and the likely edges of the `previous` round."""
    p = len(table.varying)
    graph = sparse.csr_array((p, p), dtype=bool)
    count, thinning = _MAX_TABLE_COUNT // 2, 1
    if previous is not None:
        graph = _find_graph(previous, parameters)
        if is_last:
            graph = graph + previous.graph
        count, thinning = _plan_sweeps(latent, graph, previous.information)
        count *= 1 + is_last
    latent.refit_margins(table, parameters)
    equations = Equations.from_graph(graph, selected.weights)
    imputations, draw = _record_tables(latent, equations, table, count, thinning, parameters)

    variances = imputations.compute_null_variances(latent.is_discrete)
    scales = imputations.compute_slope_scales()
    if dependence.is_present:
        means = standardise_columns(imputations.given_factors.compute_means())
        design_effects = compute_design_effects(means, dependence)
        draw = replace(draw, df=max(round(table.df / np.median(design_effects)), MIN_DF))
        design_effects *= draw.df / table.df
        variances *= design_effects
        scales /= np.sqrt(design_effects)
    pooled = replace(draw, values=imputations.compute_rows())
    selected = factors.refit_factors(pooled, selected)
    data = Moments.from_tables([pooled], compute_correlations([pooled.values]), [selected.weights])
    data = data._replace(
        calibration=calibrate_scores(data, graph, variances, scales, is_final=is_last)
    )
    conditional = imputations.given_graph.compute_split_reliabilities()[latent.columns]
    information = float(np.quantile(conditional, 0.25) ** 2)
    return PooledTable(pooled, draw, selected, data, graph, information)


def _plan_sweeps(
    latent: LatentTable, graph: sparse.csr_array, information: float
) -> tuple[int, int]:
    """Return the number of tables to record, and the sweeps for each, within `_MAX_OPERATIONS`."""
    sweep_count = _TABLES_PER_INFORMATION / information
    count = min(round(sweep_count), _MAX_TABLE_COUNT)
    operations = len(latent.values) * (1 + np.diff(graph.indptr)[latent.columns] ** 2 / 200).sum()
    sweep_count = min(sweep_count, _MAX_OPERATIONS / operations)
    return count, int(np.clip(sweep_count // count, 1, _MAX_THINNING))


def _record_tables(
    latent: LatentTable,
    equations: Equations,
    table: Table,
    count: int,
    thinning: int,
    parameters: Parameters,
) -> tuple[Imputations, Table]:
    """Record `count` tables, `thinning` sweeps apart, after half as many sweeps of burn-in.

    Return their sums, and the last of them.
    """
    for _ in range(count * thinning // 2):
        latent.draw_columns(equations)
    row_scales = estimate_row_scales(replace(table, values=latent.residuals), parameters)
    imputations = Imputations(latent.residuals.shape, count, thinning, equations)
    for _ in range(count):
        for _ in range(thinning):
            latent.draw_columns(equations)
        values = latent.residuals if row_scales is None else latent.residuals / row_scales[:, None]
        values = standardise_columns(values)
        imputations.add_table(values)
    return imputations, replace(table, values=values, has_scaled_rows=row_scales is not None)


def _find_graph(pooled: PooledTable, parameters: Parameters) -> sparse.csr_array:
    """Return the adjacency matrix of the likely edges of a pilot chain on `pooled`."""
    data = pooled.data
    start = Start.from_tables([pooled.table], pooled.factors.hubs, parameters)
    (stage,) = run_pilot_chain(data, start, parameters).stages
    indices = stage.indices[stage.probability > _MIN_PROBABILITY]
    return pairs.build_adjacency(*pairs.to_endpoints(indices, data.p), data.p)
