"""A Metropolis move that transfers one endpoint of an edge to a neighbour of that endpoint."""

import math

import numpy as np

from beamcore._base.jit import kernel
from nsbm.models.ggm.regressions import (
    Regressions,
    allocate_workspace,
    find_slot,
    is_complete,
    update_edge,
)
from nsbm.models.ggm.statistic import compute_statistic


@kernel
def rewire_edges(
    fits: Regressions,
    endpoints: np.ndarray,
    is_edge: np.ndarray,
    min_correlation: float,
    rng: np.random.Generator,
) -> None:
    """Propose a new endpoint for each edge, and update `fits` and `endpoints` in place.

    Of two correlated variables, either masks the other's edge to a third, so single-pair updates
    mix slowly between them. The prior of an endpoint is proportional to its degree, which cancels
    the probability of proposing it.
    """
    work = allocate_workspace(fits)
    condition_count = is_edge.shape[1]
    for edge in range(len(endpoints)):
        k, side = divmod(int(rng.random() * 2 * condition_count), 2)
        while not is_edge[edge, k]:
            k = (k + 1) % condition_count
        fixed = endpoints[edge, 1 - side]
        old = endpoints[edge, side]
        start = 1 + fits.data.n_factors[k]
        candidate_count = fits.size[k, old] - start - 1
        if candidate_count < 1:
            continue
        slot = start + int(rng.random() * candidate_count)
        if fits.members[k, old, slot] == fixed:
            slot = start + candidate_count
        new = int(np.int64(fits.members[k, old, slot]))  # the type that the steps are compiled for
        is_allowed = abs(fits.data.correlation[k, old, new]) >= min_correlation
        for k in range(condition_count):
            is_allowed &= is_complete(fits, k, fixed) and not find_slot(fits, k, fixed, new)
        if not is_allowed:
            continue

        log_ratio = 0.0
        for k in range(condition_count):
            if is_edge[edge, k]:
                update_edge(fits, k, fixed, old, np.int64(-1), work)
                for endpoint, sign in ((new, 1), (old, -1)):
                    z = compute_statistic(fits, k, fixed, endpoint, work)[0]
                    log_ratio += sign * z * z / 2
        if log_ratio > math.log(rng.random()):
            endpoints[edge, side] = new
        for k in range(condition_count):
            if is_edge[edge, k]:
                update_edge(fits, k, fixed, endpoints[edge, side], np.int64(1), work)
