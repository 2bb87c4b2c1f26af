"""The null distribution: N(0, 1), except where the sampled graph lacks an edge.

A missed edge leaves a path of two edges unblocked, which shifts the pair that the path spans.
Dependence that is too weak and widespread for any sparse graph widens the null as a whole, as in
the empirical null of Efron (2004).
"""

import numpy as np

from nsbm.models.ggm.effects import tabulate_densities
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.state import Counts, Mixture, Null


def fit_null(
    mixture: Mixture,
    counts: Counts,
    df: np.ndarray,
    is_edge: np.ndarray,
    correlations: np.ndarray,
    parameters: Parameters,
) -> Mixture:
    """Return the mixture with the null's shift and scale refitted.

    A missed edge has about the smallest mean z-score of the prior. A path transmits it in
    proportion to r / (1 − r²), where r² is the mean over the edges' marginal `correlations`.
    The scale takes the variance in the `counts` of a scan that the shifts do not explain, less
    its standard error. With several conditions, the others tell which pairs are null, so that
    variance also bounds the shift, within two standard errors.
    """
    r2 = np.nansum(correlations[is_edge] ** 2) / (is_edge.sum() + parameters.pseudo_edge_count)
    # Pooling finds weaker edges, to the extent that the conditions share them.
    pooled_df = (is_edge @ df) @ is_edge.sum(axis=1) / max(is_edge.sum(), 1)
    missed_z = parameters.min_effect * np.sqrt(df.max() / max(pooled_df, df.max()))
    shift = min(float(missed_z * np.sqrt(r2) / (1 - r2)), parameters.max_null_shift)
    null_count = max(counts.null_count[0], 1)
    variance = counts.null_squares / null_count
    error = np.sqrt(2 / null_count)
    shifted = mixture.null.shifted_fraction * df / df.max()
    if len(df) > 1 and shifted.any():
        excess = variance.mean() - 1 + 2 * error / np.sqrt(len(df))
        shift = min(shift, float(np.sqrt(max(excess, 0) / shifted.mean())))
    variance -= error + shifted * shift**2
    sd = np.sqrt(variance.clip(1, parameters.max_null_sd**2))
    density = tabulate_densities(mixture.effect_sizes, shift, df)
    return mixture._replace(density=density, null=mixture.null._replace(sd=sd, shift=shift))


def update_null_weights(mixture: Mixture, degree: float, missed_degree: float, p: int) -> Mixture:
    """Return the mixture with the fraction of shifted pairs that the current graph implies.

    A node has `degree` edges on average, of which the graph lacks `missed_degree`. The number of
    unblocked paths between two nodes is about Poisson. Its mean is proportional to their prior
    probability of an edge, since the nodes of a block share neighbours. A path shifts the pair
    upwards if its two edges have the same sign.
    """
    path_count = missed_degree * (2 * degree - missed_degree)
    positive = mixture.effect_weights[: len(mixture.effect_sizes)].sum()
    null = mixture.null._replace(
        path_rate=float(path_count / max(degree, 1e-12)),
        shifted_fraction=float(-np.expm1(-path_count / p)),
        upward_fraction=float(1 - 2 * positive * (1 - positive)),
    )
    return mixture._replace(null=null)


def compute_null_moments(null: Null, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of the null at the mean prior, by condition."""
    shift = null.shift * np.sqrt(df / df.max())
    mean = shift * null.shifted_fraction * (2 * null.upward_fraction - 1)
    return null.sd * mean, null.sd**2 * (1 + shift**2 * null.shifted_fraction - mean**2)
