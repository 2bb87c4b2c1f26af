"""Membership probabilities (τ) of a block model, by variational EM."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from beamcore._base.messages import warn
from nsbm.models.bernoulli.model import BernoulliModel
from nsbm.models.gaussian.binning import BIN_COUNT, CENTRES
from nsbm.models.gaussian.em import fit_histograms
from nsbm.models.gaussian.model import NoisyModel
from nsbm.models.gaussian.parameters import estimate_parameters
from nsbm.runtime.tasks import check_cancelled

MAX_STEPS = 1000
# EM stops when a step changes a node's memberships by less than this, on average.
TOLERANCE = 3e-5
# The initial step size, and its factor after each oscillation.
DAMPING = 0.7

# From p × K memberships: the M step, then each node's expected log-likelihood in each block.
Scorer = Callable[[np.ndarray], np.ndarray]


def compute_memberships(scorer: Scorer, labels: np.ndarray) -> np.ndarray:
    """Return the p × K fixed point of EM with `scorer`, starting from `labels`."""
    memberships = np.eye(labels.max() + 1)[labels]
    step_size = DAMPING
    previous_change = np.zeros_like(memberships)
    for _ in range(MAX_STEPS):
        check_cancelled()
        log_sizes = np.log(memberships.sum(axis=0) + 1e-300)
        updated = special.softmax(scorer(memberships) + log_sizes, axis=1)
        change = updated - memberships
        if np.vdot(change, previous_change) < 0:  # the simultaneous updates oscillate
            step_size *= DAMPING
        if step_size * np.abs(change).sum() < TOLERANCE * len(labels):
            return updated
        memberships += step_size * change
        previous_change = change
    warn(f"variational EM has not converged after {MAX_STEPS} steps")
    return memberships


def build_graph_scorer(model: BernoulliModel) -> Scorer:
    """Return the scorer of `model`, whose cost is proportional to the number of edges."""
    p = model.weights.shape[0]
    degree_corrected = model.prior.degree_corrected
    graphs = [
        model.weights[:, direction * p : (direction + 1) * p]
        for direction in range(model.prior.direction_count)
    ]
    # The rate of a pair is w_ql times the source's out-degree and the target's in-degree.
    propensities = [
        graph.sum(axis=1)[:, None] if degree_corrected else np.ones((p, 1)) for graph in graphs
    ]

    def compute_scores(memberships: np.ndarray) -> np.ndarray:
        scores = np.zeros_like(memberships)
        for graph, source, target in zip(graphs, propensities, propensities[::-1], strict=True):
            node_edges = graph @ memberships
            exposure = (target * memberships).sum(axis=0) - target * memberships
            edge_counts = memberships.T @ node_edges
            pair_counts = (source * memberships).T @ exposure
            rate = (edge_counts + 1e-9) / (pair_counts + 2e-9)
            pair_term = -rate if degree_corrected else np.log1p(-np.minimum(rate, 1 - 1e-9))
            edge_term = np.log(rate) if degree_corrected else np.log(rate) - pair_term
            scores += node_edges @ edge_term.T + source * (exposure @ pair_term.T)
        return scores

    return compute_scores


def build_noisy_scorer(model: NoisyModel) -> Scorer:
    """Return the scorer of `model`, with the edges marginalized."""
    p = len(model.codes)
    code_count = BIN_COUNT + 1
    rows = (model.codes + code_count * np.arange(p, dtype=np.int32)).ravel()
    indicators = sparse.csc_array(
        (np.ones(p * p), rows, p * np.arange(p + 1)), shape=(p * code_count, p)
    )

    def compute_scores(memberships: np.ndarray) -> np.ndarray:
        histograms = (indicators @ memberships).reshape(p, code_count, -1).transpose(0, 2, 1)
        counts = np.tensordot(memberships.T, histograms, 1)
        counts /= 1 + np.eye(len(counts))[..., None]
        fit = fit_histograms(counts, model.prior)
        parameters = estimate_parameters(fit, model.prior, memberships.sum(axis=0))
        log_ratios = np.logaddexp(0, parameters.compute_log_odds(CENTRES))
        log_ratios += np.log1p(-parameters.connectivity)[..., None]
        return np.tensordot(histograms[..., :BIN_COUNT], log_ratios, ((1, 2), (1, 2)))

    return compute_scores
