"""The terms of ICL_ex for an observed graph, with the parameters integrated out."""

import math
from typing import NamedTuple

from beamcore._base.jit import inlined, kernel
from nsbm.models.bernoulli.counts import BlockCounts


class BernoulliPrior(NamedTuple):
    """Beta(a, b) on a block pair's density, or Gamma(a, b) on its rate if `degree_corrected`."""

    a: float
    b: float
    a_within: float
    b_within: float
    degree_corrected: bool
    direction_count: int


@inlined
def compute_log_gamma(x: float) -> float:
    """Return log Γ(`x`), by Stirling's series where that is exact to rounding, as it is faster."""
    if x < 12:
        return math.lgamma(x)
    r = 1 / (x * x)
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) * r * x
    return (x - 0.5) * math.log(x) - x + 0.5 * math.log(2 * math.pi) + series


@inlined
def _compute_log_integral(
    edge_count: float, pair_count: float, a: float, b: float, degree_corrected: bool
) -> float:
    """Return the log evidence of a block pair, without the normalizing constant of the prior."""
    if degree_corrected:
        return compute_log_gamma(a + edge_count) - (a + edge_count) * math.log(b + pair_count)
    return (
        compute_log_gamma(a + edge_count)
        + compute_log_gamma(b + pair_count - edge_count)
        - compute_log_gamma(a + b + pair_count)
    )


@inlined
def compute_between_integral(edge_count: float, pair_count: float, prior: BernoulliPrior) -> float:
    """Return the log evidence of two distinct blocks, plus its value for a `pair_count` of 0."""
    return _compute_log_integral(edge_count, pair_count, prior.a, prior.b, prior.degree_corrected)


@inlined
def count_pairs_within(size: float, prior: BernoulliPrior) -> float:
    """Return the number of pairs of nodes in a block of `size`."""
    return size * (size if prior.degree_corrected else size - 1) * prior.direction_count / 2


@inlined
def compute_within_term(edge_count: float, size: float, prior: BernoulliPrior) -> float:
    """Return the log evidence of a block's inner edges, plus log `size`! of the partition prior."""
    a = prior.a_within
    b = prior.b_within
    pair_count = count_pairs_within(size, prior)
    empty = _compute_log_integral(0.0, 0.0, a, b, prior.degree_corrected)
    log_integral = _compute_log_integral(edge_count, pair_count, a, b, prior.degree_corrected)
    return log_integral - empty + compute_log_gamma(size + 1)


@inlined
def compute_degree_term(degree: float, size: float, prior: BernoulliPrior) -> float:
    """Return the log evidence of the division of a block's total `degree` among `size` nodes."""
    if size == 0 or not prior.degree_corrected:
        return 0.0
    return compute_log_gamma(size) - compute_log_gamma(size + degree) + degree * math.log(size)


@kernel
def compute_icl(counts: BlockCounts, prior: BernoulliPrior) -> float:
    """Return ICL_ex of a partition with `counts`, without the terms of the nodes' own degrees."""
    sizes, edges, degrees = counts
    total = 0.0
    node_count = 0.0
    empty = compute_between_integral(0.0, 0.0, prior)
    for block, size in enumerate(sizes):
        node_count += size
        total += compute_within_term(edges[0, block, block], size, prior)
        for direction in range(prior.direction_count):
            total += compute_degree_term(degrees[direction, block], size, prior)
            for other in range(block):
                pair_count = size * sizes[other]
                edge_count = edges[direction, block, other]
                total += compute_between_integral(edge_count, pair_count, prior) - empty
    # The normalizing constant of `nsbm.models.partition_prior`.
    return total + math.lgamma(float(len(sizes))) - math.lgamma(len(sizes) + node_count)
