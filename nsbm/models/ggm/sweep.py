"""The Gibbs sweep: test each pair given the current graph, then draw its edge."""

import math
from typing import NamedTuple

import numpy as np

from beamcore._base.jit import inlined, kernel
from nsbm.models.draws import invert_cumulative_weights
from nsbm.models.ggm.regressions import Regressions, Workspace, allocate_workspace, update_edge
from nsbm.models.ggm.state import Z_LIMIT, Z_STEP, Counts, Mixture, Pairs
from nsbm.models.ggm.statistic import compute_statistic

_MAX_BAYES_FACTOR = 1e30


class _Likelihoods(NamedTuple):
    """One pair's likelihoods. The last effect class stands for separate classes by condition.

    Attributes:
        null: By condition, that of no edge.
        edge: By condition and class, that of an edge.
        joint: By pattern and class, that of all conditions together.
        pattern: By pattern, the mean of `joint` under `class_weights`.
        class_weights: The prior of the classes.
        squares: By condition, z².
        cell_weights: Scratch space for the posterior weights of all patterns and classes.
    """

    null: np.ndarray
    edge: np.ndarray
    joint: np.ndarray
    pattern: np.ndarray
    class_weights: np.ndarray
    squares: np.ndarray
    cell_weights: np.ndarray


@inlined
def _look_up_likelihoods(
    mixture: Mixture, k: int, z: float, shifted: float, out: _Likelihoods
) -> None:
    if math.isnan(z):  # rounding error, among variables that are almost collinear
        z = 0.0
    out.squares[k] = z * z
    class_count = len(mixture.effect_weights)
    z_bin = int((min(max(z / mixture.null.sd[k], -Z_LIMIT), Z_LIMIT) + Z_LIMIT) / Z_STEP + 0.5)
    separate = 0.0
    for m in range(class_count):
        out.edge[k, m] = mixture.density[k, z_bin, m]
        separate += mixture.effect_weights[m] * mixture.density[k, z_bin, m]
    out.edge[k, class_count] = separate
    central = mixture.density[k, z_bin, class_count]
    upward = mixture.null.upward_fraction
    with_path = upward * mixture.density[k, z_bin, class_count + 1]
    with_path += (1 - upward) * mixture.density[k, z_bin, class_count + 2]
    # `shifted` is an estimate, so the null is the likelier of that mixture and N(0, 1).
    out.null[k] = central + shifted * max(with_path - central, 0.0)


@inlined
def _combine_conditions(mixture: Mixture, pattern: int, likelihoods: _Likelihoods) -> float:
    """Store and return the likelihood of an edge with `pattern`."""
    class_count = len(likelihoods.class_weights)
    for m in range(class_count):
        likelihoods.joint[pattern, m] = 1.0
    for k in range(len(likelihoods.null)):
        presence = mixture.patterns.presence[pattern, k]
        absent = (1 - presence) * likelihoods.null[k]
        for m in range(class_count):
            likelihoods.joint[pattern, m] *= absent + presence * likelihoods.edge[k, m]
    total = 0.0
    for m in range(class_count):
        total += likelihoods.class_weights[m] * likelihoods.joint[pattern, m]
    likelihoods.pattern[pattern] = total
    return total


@inlined
def _invert_distribution(
    mixture: Mixture, block: int, likelihoods: _Likelihoods, target: float
) -> tuple[int, int]:
    """Return the pattern and the class at which the cumulative posterior weight passes `target`."""
    weights = likelihoods.cell_weights
    class_count = len(likelihoods.class_weights)
    for pattern in range(len(likelihoods.pattern)):
        for m in range(class_count):
            weight = likelihoods.class_weights[m] * likelihoods.joint[pattern, m]
            weights[pattern * class_count + m] = mixture.patterns.weights[block, pattern] * weight
    return divmod(invert_cumulative_weights(weights, target), class_count)


@inlined
def _set_edge(
    fits: Regressions, pairs: Pairs, pair: int, k: int, is_edge: bool, work: Workspace
) -> None:
    if is_edge or pairs.is_edge[pair, k]:
        step = int(is_edge) - int(pairs.is_edge[pair, k])
        update_edge(fits, k, pairs.rows[pair], pairs.columns[pair], step, work)
        pairs.is_edge[pair, k] = is_edge


@kernel
def sweep_pairs(
    fits: Regressions,
    pairs: Pairs,
    prior: np.ndarray,
    blocks: np.ndarray,
    min_bayes_factor: np.ndarray,
    mixture: Mixture,
    active_counts: Counts,
    inactive_counts: Counts,
    rng: np.random.Generator,
) -> None:
    """Draw each pair's edges from its `prior` probability and its z-scores.

    `blocks` gives each pair's row of the pattern weights. A pair that is no edge, and whose Bayes
    factor is below its `min_bayes_factor`, stays out of the graph; its draw is only counted, in
    `inactive_counts`.
    """
    patterns = mixture.patterns
    pattern_count, condition_count = patterns.presence.shape
    separate = len(mixture.effect_weights)
    outside = len(patterns.weights) - 1
    work = allocate_workspace(fits)
    likelihoods = _Likelihoods(
        np.empty(condition_count),
        np.empty((condition_count, separate + 1)),
        np.empty((pattern_count, separate + 1)),
        np.empty(pattern_count),
        np.empty(separate + 1),
        np.empty(condition_count),
        np.empty(pattern_count * (separate + 1)),
    )
    for m in range(separate):
        likelihoods.class_weights[m] = mixture.common_weight * mixture.effect_weights[m]
    likelihoods.class_weights[separate] = 1 - mixture.common_weight

    for pair in range(len(pairs.rows)):
        # The likelihoods of no edge, and of an edge under each set of pattern weights.
        block = blocks[pair]
        null = 1.0
        was_edge = False
        shifted = 1 - math.exp(-mixture.null.path_rate * prior[pair])
        for k in range(condition_count):
            z = compute_statistic(fits, k, pairs.rows[pair], pairs.columns[pair], work)[0]
            pairs.z[pair, k] = z
            _look_up_likelihoods(mixture, k, z, shifted, likelihoods)
            null *= likelihoods.null[k]
            was_edge |= pairs.is_edge[pair, k]
        in_block = outside_blocks = overall = 0.0
        for pattern in range(pattern_count):
            total = _combine_conditions(mixture, pattern, likelihoods)
            in_block += total * patterns.weights[block, pattern]
            outside_blocks += total * patterns.weights[outside, pattern]
            overall += total * patterns.overall_weights[pattern]
        null = max(null, overall / _MAX_BAYES_FACTOR, 1e-300)
        null_weight = null * (1 / prior[pair] - 1)
        probability = in_block / (in_block + null_weight)

        # The sufficient statistics that do not depend on the draw.
        pairs.bayes_factor[pair] = (overall if block == outside else in_block) / null
        pairs.probability_sum[pair] += probability
        is_active = was_edge or pairs.bayes_factor[pair] >= min_bayes_factor[pair]
        pairs.is_active[pair] = is_active
        active_counts.null_count[0] += 1 - probability
        for k in range(condition_count):
            active_counts.null_squares[k] += (1 - probability) * likelihoods.squares[k]
        for pattern in range(pattern_count):
            if not is_active:
                scale = patterns.overall_weights[pattern] / null
                for m in range(separate + 1):
                    inactive_counts.likelihood_ratios[m] += scale * likelihoods.joint[pattern, m]
            elif pattern_count > 1 and block != outside:
                own = (1 - patterns.exception_rate) * likelihoods.pattern[pattern]
                own += patterns.exception_rate * outside_blocks
                ratio = (null_weight + own) / (null_weight + outside_blocks)
                active_counts.pattern_log_likelihoods[block, pattern] += math.log(ratio)

        # The edge, then its pattern and class, then its conditions.
        is_drawn = rng.random() < probability
        if not (is_drawn or was_edge):
            continue
        counts = active_counts if is_active else inactive_counts
        pattern = m = 0
        if is_drawn:
            pattern, m = _invert_distribution(mixture, block, likelihoods, rng.random() * in_block)
            counts.effects[m] += 1
            counts.patterns[block, pattern] += 1
            pairs.draw_count[pair] += 1
        for k in range(condition_count):
            is_edge = False
            if is_drawn:
                presence = patterns.presence[pattern, k] * likelihoods.edge[k, m]
                presence /= presence + (1 - patterns.presence[pattern, k]) * likelihoods.null[k]
                pairs.presence_sum[pair, k] += presence
                is_edge = rng.random() < presence
                counts.presence[pattern, k] += is_edge
            if is_edge and m == separate:
                for own_class in range(separate):
                    ratio = likelihoods.edge[k, own_class] / likelihoods.edge[k, separate]
                    counts.separate_effects[own_class] += mixture.effect_weights[own_class] * ratio
            if is_active:
                _set_edge(fits, pairs, pair, k, is_edge, work)
