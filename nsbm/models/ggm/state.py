"""The containers that the Gibbs sweep reads and writes, besides the regressions."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

Z_LIMIT = 10.0  # the outer two bins of a z-score hold the tails beyond this
Z_STEP = 0.1
Z_CUTS = np.r_[-np.inf, np.arange(-Z_LIMIT + Z_STEP / 2, Z_LIMIT, Z_STEP), np.inf]


class Null(NamedTuple):
    """The z-score of a pair without an edge: `sd` × a mixture of N(0, 1) and N(±shift, 1).

    Attributes:
        sd: The scale, by condition.
        shift: The mean that a path through a missed edge causes, in the largest condition.
        path_rate: A pair's expected number of such paths, per unit of its prior probability.
        shifted_fraction: The probability of such a path at the mean prior.
        upward_fraction: The fraction of those paths whose shift is positive.
    """

    sd: np.ndarray
    shift: float = 0.0
    path_rate: float = 0.0
    shifted_fraction: float = 0.0
    upward_fraction: float = 0.5


class PatternPrior(NamedTuple):
    """The prior of the conditions in which an edge is present.

    Attributes:
        presence: By pattern and condition, the probability of being present.
        weights: Those of the patterns by block, and in the last row for pairs outside the blocks.
        overall_weights: Those of the patterns among all edges.
        block_type_weights: The probability that a block follows each pattern, then that it mixes.
        exception_rate: The fraction of a block's edges that do not follow its pattern.
    """

    presence: np.ndarray
    weights: np.ndarray
    overall_weights: np.ndarray
    block_type_weights: np.ndarray
    exception_rate: float


class Mixture(NamedTuple):
    """The distribution of a pair's z-scores, with and without an edge.

    Attributes:
        density: By condition and bin of z / `null.sd`, the probability under each effect class,
            then under the null with the means 0, +shift and −shift.
        effect_sizes: The positive classes' mean z-scores in the largest condition.
        effect_weights: Those of the positive classes, then of the negative ones.
        common_weight: The probability that an edge has one class in all of its conditions.
        null: The distribution without an edge.
        patterns: The prior of an edge's conditions.
    """

    density: np.ndarray
    effect_sizes: np.ndarray
    effect_weights: np.ndarray
    common_weight: float
    null: Null
    patterns: PatternPrior


class Counts(NamedTuple):
    """The sufficient statistics of one sweep for the `Mixture`.

    Attributes:
        effects: Edges by common class; the last entry counts those with separate classes.
        separate_effects: The expected classes of those separate effects.
        presence: By pattern, the edges in each condition.
        patterns: By block, the edges of each pattern.
        pattern_log_likelihoods: By block, that of each pattern over that of the outside mixture.
        likelihood_ratios: Their sum over the pairs, in the order of `effects`.
        null_squares: By condition, the sum of ℓ z².
        null_count: The sum of ℓ, as one entry.
    """

    effects: np.ndarray
    separate_effects: np.ndarray
    presence: np.ndarray
    patterns: np.ndarray
    pattern_log_likelihoods: np.ndarray
    likelihood_ratios: np.ndarray
    null_squares: np.ndarray
    null_count: np.ndarray

    @classmethod
    def create_zeros(cls, mixture: Mixture) -> Self:
        class_count = len(mixture.effect_weights)
        return cls(
            np.zeros(class_count + 1),
            np.zeros(class_count),
            np.zeros(mixture.patterns.presence.shape),
            np.zeros(mixture.patterns.weights.shape),
            np.zeros(mixture.patterns.weights.shape),
            np.zeros(class_count + 1),
            np.zeros(len(mixture.null.sd)),
            np.zeros(1),
        )


class EdgeState(NamedTuple):
    """Condensed indices of pairs, and by pair and condition whether each is an edge."""

    indices: np.ndarray
    is_edge: np.ndarray

    @classmethod
    def from_union(cls, graphs: Sequence[Self]) -> Self:
        """Return the sorted pairs of all `graphs`, each with the edges that any gives it."""
        indices, is_edge = map(np.concatenate, zip(*graphs, strict=True))
        order = np.argsort(indices, kind="stable")
        starts = np.flatnonzero(np.diff(indices[order], prepend=-1))
        return cls(indices[order[starts]], np.logical_or.reduceat(is_edge[order], starts))

    def look_up_edges(self, indices: np.ndarray) -> np.ndarray:
        """Return the rows of `is_edge` for any sorted `indices`."""
        rows = np.searchsorted(indices, self.indices)
        is_listed = np.append(indices, -1)[rows] == self.indices
        is_edge = np.zeros((len(indices), self.is_edge.shape[1]), bool)
        is_edge[rows[is_listed]] = self.is_edge[is_listed]
        return is_edge


class Pairs(NamedTuple):
    """Pairs to update, with their state.

    Attributes:
        rows: The lower endpoint.
        columns: The higher endpoint.
        is_edge: By condition, whether the pair is an edge now.
        z: By condition, its z-score at the last update.
        bayes_factor: Its Bayes factor then.
        is_active: Whether it then qualified for the active set.
        probability_sum: The sum over updates of its probability of an edge in any condition.
        draw_count: The number of updates that drew an edge.
        presence_sum: The sum over those of its probability of being present in each condition.
    """

    rows: np.ndarray
    columns: np.ndarray
    is_edge: np.ndarray
    z: np.ndarray
    bayes_factor: np.ndarray
    is_active: np.ndarray
    probability_sum: np.ndarray
    draw_count: np.ndarray
    presence_sum: np.ndarray

    @classmethod
    def from_endpoints(cls, rows: np.ndarray, columns: np.ndarray, is_edge: np.ndarray) -> Self:
        count = len(rows)
        return cls(
            rows,
            columns,
            is_edge,
            np.zeros(is_edge.shape, np.float32),
            np.zeros(count),
            np.zeros(count, bool),
            np.zeros(count),
            np.zeros(count),
            np.zeros(is_edge.shape),
        )
