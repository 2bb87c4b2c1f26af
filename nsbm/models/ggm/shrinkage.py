"""The ridge on the neighbours' slopes that the prior of the effects implies.

An edge is drawn when its slope is estimated large, so least squares overstates the slopes.
"""

import numpy as np

from nsbm.models.ggm.effects import compute_effect_moments
from nsbm.models.ggm.moments import Moments
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.regressions import Regressions, fit_regressions
from nsbm.models.ggm.state import Mixture, Pairs
from nsbm.models.ggm.statistic import compute_statistics


def fit_shrunk_regressions(
    data: Moments, pairs: Pairs, mixture: Mixture, parameters: Parameters
) -> Regressions:
    """Return the regressions on the edges in `pairs`, with slopes shrunk to the mean effect."""
    edges = np.flatnonzero(pairs.is_edge.any(axis=1))
    graph = pairs.rows[edges], pairs.columns[edges], pairs.is_edge[edges]
    least_squares = fit_regressions(data, *graph)
    mean, mean_square = compute_effect_moments(mixture)
    # Shrinking a strong edge like a weak one would leave part of it in the residuals.
    max_squares = (compute_statistics(least_squares, *graph[:2])[0] ** 2).max(axis=0)
    prior_squares = np.full(data.p, mean_square)
    for endpoints in graph[:2]:
        np.fmax.at(prior_squares, endpoints, parameters.min_slope_variance_fraction * max_squares)
    # Pooled conditions share the bias of shrinkage, while their noise averages out.
    weight = parameters.ridge_weight / np.sqrt(len(data.df))
    penalty = weight / (prior_squares * least_squares.inverse[:, :, 0])
    del least_squares
    return fit_regressions(data, *graph, np.sqrt(penalty), mean / np.sqrt(data.df.max()))
