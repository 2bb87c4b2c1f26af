"""The candidate distributions of a graph's weights.

Under a wrong distribution, blocks form to absorb skewness or overdispersion. So the scale of real
weights and the dispersion of counts are chosen by ICL_ex, which includes every constant.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nsbm.models.weighted import families
from nsbm.models.weighted.families import Family
from nsbm.models.weighted.graph import WeightedGraph

# The sizes r of the negative binomial. 1 is the geometric distribution, and infinity is Poisson's.
SIZES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 64.0, math.inf)
# The powers of the Box–Cox transform of positive weights. 1/3 makes Gamma weights nearly normal.
POWERS = {"log": 0.0, "cube root": 1 / 3}


class Variant(NamedTuple):
    """One distribution of the edges and the weights.

    Attributes
    ----------
    name : str
        A description, which is unique among the variants of a graph.
    edges, values : Family
        The families of a pair's number of edges, and of an edge's value.
    encoded_weights : ndarray
        The value of each of the graph's distinct weights.
    is_multigraph : bool
        Whether a value is a number of edges, so that zeros have no model of their own.
    log_constant : float
        The log base measure of all weights, with the Jacobian of their encoding.
    """

    name: str
    edges: Family
    values: Family
    encoded_weights: np.ndarray
    is_multigraph: bool
    log_constant: float


def list_variants(graph: WeightedGraph, kind: str | None, degree_corrected: bool) -> list[Variant]:
    """Return the candidates for weights of `kind`, which is "real", "count" or None."""
    if degree_corrected:
        edges = families.build_count_family(graph.density, math.inf)
    else:
        edges = families.build_bernoulli_family(graph.density)
    if kind == "count" and graph.edge_count:
        return list(_iterate_count_variants(graph, edges, degree_corrected))
    if kind == "real" and len(graph.weights) > 1:
        return list(_iterate_real_variants(graph, edges))
    return [Variant("none", edges, Family(), graph.weights * 0, False, 0.0)]


def _iterate_count_variants(
    graph: WeightedGraph, edges: Family, degree_corrected: bool
) -> Iterator[Variant]:
    """Yield the models of all pairs' counts, then the hurdle models of an edge's count minus 1."""
    weights = graph.weights
    excesses = weights - 1
    # Only the Poisson family stays conjugate with degree correction.
    for size in (math.inf,) if degree_corrected else SIZES:
        family = families.build_count_family(graph.frequencies @ weights / graph.pair_count, size)
        constant = graph.frequencies @ families.compute_log_base_measure(family, weights)
        yield Variant(_name_count_family(size), family, Family(), weights, True, constant)
    for size in SIZES:
        family = families.build_count_family(graph.frequencies @ excesses / graph.edge_count, size)
        constant = graph.frequencies @ families.compute_log_base_measure(family, excesses)
        yield Variant(
            f"hurdle {_name_count_family(size)}", edges, family, excesses, False, constant
        )


def _name_count_family(size: float) -> str:
    return "Poisson" if math.isinf(size) else f"negative binomial of size {size:g}"


def _iterate_real_variants(graph: WeightedGraph, edges: Family) -> Iterator[Variant]:
    """Yield a normal model of the standardized weights on each scale."""
    family = families.build_normal_family()
    unit = np.abs(graph.weights).max()  # squares of the weights themselves may overflow
    for name, values, log_derivatives in _iterate_scales(graph.weights / unit, graph.frequencies):
        centred = values - np.average(values, weights=graph.frequencies)
        sd = math.sqrt(np.average(centred**2, weights=graph.frequencies))
        if not 0 < sd < math.inf:
            continue
        standardized = centred / sd
        log_jacobians = log_derivatives - math.log(sd) - math.log(unit)
        log_terms = families.compute_log_base_measure(family, standardized) + log_jacobians
        yield Variant(name, edges, family, standardized, False, graph.frequencies @ log_terms)


def _iterate_scales(
    weights: np.ndarray, frequencies: np.ndarray
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield the name, values and log derivatives of each transform of the ascending `weights`."""
    yield "normal", weights, np.zeros(len(weights))
    if weights[0] > 0 or weights[-1] < 0:
        logs = np.log(np.abs(weights))
        for name, power in POWERS.items():
            values = np.expm1(power * logs) / power if power else logs
            yield f"normal after {name}", values, (power - 1) * logs
    cumulative = frequencies.cumsum()
    low, median, high = weights[
        cumulative.searchsorted(cumulative[-1] * np.array([0.25, 0.5, 0.75]))
    ]
    if high > low:  # for heavy tails on both sides
        scaled = (weights - median) / (high - low)
        yield "normal after asinh", np.arcsinh(scaled), -np.log(np.hypot(1, scaled) * (high - low))
