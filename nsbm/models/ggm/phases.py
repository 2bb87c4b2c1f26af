"""The phases of one chain. A phase has stages: each is a scan of all pairs, then sweeps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from beamcore._base import pairs
from nsbm.models.ggm import screening
from nsbm.models.ggm.blocks.knowledge import Knowledge
from nsbm.models.ggm.blocks.model import GraphPrior
from nsbm.models.ggm.chain import Chain, compute_batch_size, is_screened
from nsbm.models.ggm.effects import initialize_mixture
from nsbm.models.ggm.initialization import Start
from nsbm.models.ggm.moments import Moments
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.state import EdgeState, Mixture, Null
from nsbm.models.ggm.tail_area import PriorSums, average_sweeps

_REFERENCE_NODE_COUNT = 200  # above it, the sweeps of a stage fall as 1/√p
_MAX_STAGE_OPERATIONS = 3e6  # in tests of a pair with few neighbours
_THINNING = 4  # sweeps for each stored graph


class Phase(NamedTuple):
    """One stage of burn-in, then `recorded_stage_count` stages, each of `sweep_count` sweeps.

    A search omits the adjustment of the joint evidence, so that the first few edges of a block
    persist until it grows. The sampling phase then removes the cliques that arose by chance.
    """

    sweep_count: int
    recorded_stage_count: int
    is_search: bool


class Stage(NamedTuple):
    """The record of one stage. The arrays are those of `Pairs`, for the pairs at `indices`."""

    indices: np.ndarray
    probability: np.ndarray
    draw_count: np.ndarray
    presence_sum: np.ndarray
    null: Null
    knowledge: Knowledge | None
    priors: PriorSums | None = None


@dataclass(frozen=True, eq=False)
class Trace:
    """What a chain recorded in its last phase, and the state in which it ended."""

    stages: list[Stage]
    draws: list[EdgeState]
    graph: EdgeState
    prior: GraphPrior
    mixture: Mixture


def plan_search(parameters: Parameters) -> Phase:
    return Phase(parameters.search_sweep_count, 1, is_search=True)


def plan_sampling(p: int, parameters: Parameters) -> Phase:
    """Return the sampling phase. With more nodes, each sweep determines the priors better."""
    sweep_count = parameters.max_sampling_sweep_count * min(np.sqrt(_REFERENCE_NODE_COUNT / p), 1)
    return Phase(max(int(sweep_count), parameters.search_sweep_count), 2, is_search=False)


def count_steps(data: Moments, phase: Phase) -> int:
    """Return the maximum number of progress steps that `phase` reports."""
    scan_steps = 1
    if is_screened(data):
        scan_steps += 1 + pairs.count_pairs(data.p) // compute_batch_size(data)
        scan_steps += len(screening.split_nodes(data))
    return (1 + phase.recorded_stage_count) * (scan_steps + phase.sweep_count)


def start_chain(
    data: Moments, start: Start, parameters: Parameters, rng: np.random.Generator
) -> Trace:
    """Run a new chain without blocks, first among the candidates of `start` and then all pairs."""
    prior = GraphPrior(data.p, parameters, rng)
    prior.knowledge = start.knowledge
    prior.background.set_hubs(start.hubs)
    indices = pd.unique(
        np.r_[pairs.find_incident_pairs(start.hubs, data.p), rng.permutation(start.candidates)]
    )
    graph = EdgeState(indices, np.zeros((len(indices), len(data.df)), bool))
    mixture = initialize_mixture(data.df, prior.links.block_count, parameters, rng)
    chain = Chain(data, prior, mixture, graph)
    for _ in range(parameters.search_sweep_count // 2):
        chain.draw_edges()
        chain.rewire_edges()
    chain.scan_pairs()  # the graph is still too sparse for this scan to fit the null
    sweep_count = _limit_sweeps(chain, plan_sampling(data.p, parameters).sweep_count // 2 + 1)
    for sweep in range(sweep_count):
        # The effects are held at first, or the neighbours of a hub would determine their sign.
        chain.draw_priors(*chain.draw_edges(), with_mixture=2 * sweep >= sweep_count)
    return Trace([_record_stage(chain, sweep_count)], [], chain.get_graph(), prior, chain.mixture)


def run_phase(data: Moments, phase: Phase, trace: Trace, shared: EdgeState) -> Trace:
    """Add the `shared` edges to a chain, initialise its blocks from them, and run `phase`."""
    chain = Chain(data, trace.prior, trace.mixture, EdgeState.from_union([trace.graph, shared]))
    chain.prior.initialize_blocks(*pairs.to_endpoints(shared.indices, data.p))
    stages = []
    draws = []
    for stage in range(1 + phase.recorded_stage_count):
        chain.fit_null(chain.scan_pairs())
        sweep_count = _limit_sweeps(chain, phase.sweep_count)
        priors = []
        for sweep in range(sweep_count):
            if sweep % 2:
                chain.rewire_edges()
            elif sweep and is_screened(data):
                chain.activate_likely_pairs()
            prior, counts = chain.draw_edges()
            if stage and not phase.is_search:
                priors.append(PriorSums.from_sweep(chain, prior))
            chain.draw_priors(prior, counts, adjusts_evidence=not phase.is_search)
            if stage and len(data.df) > 1 and sweep % _THINNING == 0:
                draws.append(chain.get_graph())
        if stage:
            means = average_sweeps(priors) if priors else None
            stages.append(_record_stage(chain, sweep_count)._replace(priors=means))
    return Trace(stages, draws, chain.get_graph(), chain.prior, chain.mixture)


def _limit_sweeps(chain: Chain, sweep_count: int) -> int:
    """Return `sweep_count`, reduced towards `_MAX_STAGE_OPERATIONS` but to a quarter at least."""
    operations = len(chain.indices) * (1 + chain.fits.size**2 / 100).mean(axis=1).sum()
    affordable_count = _MAX_STAGE_OPERATIONS / max(operations, 1)
    return int(np.clip(affordable_count, sweep_count // 4 + 2, sweep_count))


def _record_stage(chain: Chain, sweep_count: int) -> Stage:
    active = chain.pairs
    probability = active.probability_sum / sweep_count
    return Stage(
        chain.indices,
        probability,
        active.draw_count,
        active.presence_sum,
        chain.mixture.null,
        chain.prior.knowledge,
    )
