"""The degree-corrected background: i and j are joined at odds of rate × θ_i × θ_j."""

import math
from functools import cache

import numpy as np
from scipy import special

from beamcore._base.jit import kernel
from nsbm.models.draws import draw_categorical, invert_cumulative_weights
from nsbm.models.ggm.blocks.incidence import Incidence

_PROPENSITIES = 1.5 ** np.arange(-5.0, 13)  # the grid of θ
_LOG_PROPENSITIES = np.log(_PROPENSITIES)


class Background:
    """The overall `rate`, and each node's degree `propensity` (θ), with a learned distribution."""

    def __init__(self, p: int) -> None:
        self.rate = 2 / (p + 2)
        self.propensity = np.ones(p)

    def set_hubs(self, hubs: np.ndarray) -> None:
        """Give the pairs of `hubs` even prior odds."""
        self.propensity[hubs] = 1 / self.rate

    def compute_odds(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.rate * self.propensity[rows] * self.propensity[columns]

    def draw(
        self,
        active: Incidence,
        bayes_factors: np.ndarray,
        inactive_factor: float,
        rng: np.random.Generator,
    ) -> None:
        """Draw the background's edges, then the rate, the distribution of θ, and each θ."""
        uniforms = rng.random(len(bayes_factors))
        degrees, exposure = _draw_degrees(
            active, bayes_factors, inactive_factor, self.rate, self.propensity, uniforms
        )
        # The rate has a Gamma(2, 1) prior.
        self.rate = rng.standard_gamma(degrees.sum() / 2 + 2) / (exposure @ self.propensity / 2 + 1)
        likelihoods = _compute_likelihoods(degrees, self.rate * exposure)
        distributions = _tabulate_distributions()
        log_weights = np.log(likelihoods @ distributions.T + 1e-300).sum(axis=0)
        distribution = distributions[draw_categorical(log_weights, rng)]
        self.propensity = _draw_propensities(likelihoods, distribution, rng.random(len(degrees)))


@cache
def _tabulate_distributions() -> np.ndarray:
    """Return a grid of distributions of θ with mean 1: log-normal, or with a power-law tail."""
    logs = _LOG_PROPENSITIES - np.linspace(-2.5, 0, 251)[:, None]
    shapes = [-((logs / sd) ** 2) / 2 for sd in np.linspace(0.05, 1.2, 6)]
    shapes += [-power * (logs + np.exp(-3 * logs) / 3) for power in np.geomspace(4, 1.1, 5)]
    shifted = special.softmax(shapes, axis=-1)
    return shifted[np.arange(len(shapes)), np.abs(shifted @ _PROPENSITIES - 1).argmin(axis=1)]


@kernel
def _draw_degrees(
    active: Incidence,
    bayes_factors: np.ndarray,
    inactive_factor: float,
    rate: float,
    propensity: np.ndarray,
    uniforms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's drawn degree, and its expected degree per unit of rate and propensity."""
    degrees = np.zeros(len(propensity))
    exposure = np.empty(len(propensity))
    total = propensity.sum()
    detection_rate = 1 - inactive_factor
    for node in range(len(propensity)):
        exposure[node] = detection_rate * (total - propensity[node])
    for pair in range(len(active.rows)):
        i = active.rows[pair]
        j = active.columns[pair]
        odds = rate * propensity[i] * propensity[j]
        posterior_odds = odds * bayes_factors[pair]
        is_drawn = uniforms[pair] * (1 + posterior_odds) < posterior_odds
        for node, other in ((i, j), (j, i)):
            degrees[node] += is_drawn
            exposure[node] += propensity[other] * (1 / (1 + odds) - detection_rate)
    return degrees, exposure


@kernel
def _compute_likelihoods(degrees: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return, by node and value of θ, the Poisson likelihood scaled to a maximum of 1."""
    likelihoods = np.empty((len(degrees), len(_PROPENSITIES)))
    for node in range(len(degrees)):
        maximum = -np.inf
        for a in range(len(_PROPENSITIES)):
            value = degrees[node] * _LOG_PROPENSITIES[a] - expected[node] * _PROPENSITIES[a]
            likelihoods[node, a] = value
            maximum = max(maximum, value)
        for a in range(len(_PROPENSITIES)):
            likelihoods[node, a] = math.exp(likelihoods[node, a] - maximum)
    return likelihoods


@kernel
def _draw_propensities(
    likelihoods: np.ndarray, distribution: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    propensity = np.empty(len(uniforms))
    weights = np.empty(len(distribution))
    for node in range(len(uniforms)):
        total = 0.0
        for a in range(len(distribution)):
            weights[a] = likelihoods[node, a] * distribution[a]
            total += weights[a]
        propensity[node] = _PROPENSITIES[invert_cumulative_weights(weights, uniforms[node] * total)]
    return propensity
