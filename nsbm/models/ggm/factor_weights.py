"""Weights of the factor scores that allow for the graph.

A principal component also contains the graph's own dependence, and that error shifts the tests.
Bartlett's (1937) weights, the precision matrix times the loadings, do not. For each variable they
are its slope on the factor over its residual variance, given its neighbours.
"""

from collections.abc import Sequence

import numpy as np

from beamcore._base import pairs
from beamcore._base.tables import Table
from nsbm.models.ggm.initialization import Start
from nsbm.models.ggm.moments import Moments
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.phases import Trace, start_chain
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.state import EdgeState
from nsbm.models.ggm.statistic import compute_statistics


def refit_factor_weights(
    tables: Sequence[Table], data: Moments, start: Start, parameters: Parameters
) -> Moments:
    """Return `data` with weights given the graph of a pilot chain.

    Only the certain edges count, since the scores would favour the others.
    """
    if not data.n_factors.any():
        return data
    graph = run_pilot_chain(data, start, parameters).graph
    endpoints = pairs.to_endpoints(graph.indices, data.p)
    for _ in range(parameters.iteration_count):
        fits = fit_regressions(data, *endpoints, _find_certain_edges(data, graph))
        weights = [
            np.linalg.qr(slopes / variance)[0]
            for slopes, variance in map(fits.compute_factor_slopes, range(len(tables)))
        ]
        data = Moments.from_tables(tables, data.correlation, weights, data.calibration)
    return data


def run_pilot_chain(data: Moments, start: Start, parameters: Parameters) -> Trace:
    """Return the trace of a short chain without blocks, which has a fixed seed."""
    return start_chain(data, start, parameters, np.random.default_rng(0))


def _find_certain_edges(data: Moments, graph: EdgeState) -> np.ndarray:
    """Return a mask of the edges of `graph` beyond the universal threshold √(2 log m)."""
    endpoints = pairs.to_endpoints(graph.indices, data.p)
    z = compute_statistics(fit_regressions(data, *endpoints, graph.is_edge), *endpoints)[0].T
    return graph.is_edge & (z * z > 2 * np.log(pairs.count_pairs(data.p)))
