"""Two independent halves of chains, and the posterior probabilities that they estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from beamcore._base import pairs
from nsbm.models.convergence import Convergence, compare_halves, plan_chain_counts
from nsbm.models.ggm import phases, tail_area
from nsbm.models.ggm.initialization import Start
from nsbm.models.ggm.moments import Moments
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.phases import Phase, Trace
from nsbm.models.ggm.regressions import Regressions, fit_regressions
from nsbm.models.ggm.state import EdgeState
from nsbm.runtime.tasks import run_tasks

_NODES_PER_SEARCH = 600  # the budget of searches grows with p, up to `_MAX_SEARCHES`
_MAX_SEARCHES = 16


@dataclass(frozen=True, eq=False)
class Posterior:
    """The traces of the chains, in two halves that share no draw and no edge."""

    data: Moments
    halves: tuple[list[Trace], list[Trace]]

    @property
    def traces(self) -> list[Trace]:
        return self.halves[0] + self.halves[1]

    @cached_property
    def indices(self) -> np.ndarray:
        """The sorted condensed indices of the pairs that were active in a recorded stage."""
        active = [stage.indices for trace in self.traces for stage in trace.stages]
        return np.sort(pd.unique(np.concatenate(active)))

    @cached_property
    def probabilities(self) -> np.ndarray:
        """By pair of `indices` and condition, the posterior probability of an edge."""
        return self.average_traces(self.traces)

    def average_traces(self, traces: Sequence[Trace]) -> np.ndarray:
        """Return the Rao–Blackwellised estimate of `probabilities` from `traces` alone."""
        stages = [stage for trace in traces for stage in trace.stages]
        probability, draw_count = np.zeros((2, len(self.indices)))
        presence = np.zeros((len(self.indices), len(self.data.df)))
        for stage in stages:
            rows = np.searchsorted(self.indices, stage.indices)
            probability[rows] += stage.probability / len(stages)
            draw_count[rows] += stage.draw_count
            presence[rows] += stage.presence_sum
        return ((probability / draw_count.clip(1))[:, None] * presence).clip(max=1)

    def find_likely_edges(self, traces: Sequence[Trace], min_probability: float) -> EdgeState:
        """Return the edges whose probability exceeds `min_probability` in any of `traces`."""
        is_edge = (
            np.max([self.average_traces([trace]) for trace in traces], axis=0) > min_probability
        )
        is_listed = is_edge.any(axis=1)
        return EdgeState(self.indices[is_listed], is_edge[is_listed])

    def fit_median_graph(self) -> Regressions:
        """Return the regressions on the edges with a probability above 1/2, the likeliest first."""
        order = np.argsort(-self.probabilities.max(axis=1), kind="stable")
        rows, columns = pairs.to_endpoints(self.indices[order], self.data.p)
        return fit_regressions(self.data, rows, columns, self.probabilities[order] > 0.5)

    def estimate_false_counts(self, lvalues: np.ndarray) -> np.ndarray:
        """Return the expected null pairs with ℓ up to each of `lvalues`, for one condition.

        The tail areas hold while a z-score hardly changes between sweeps, so while a node has under
        one neighbour on average. A longer list gets the posterior's own expectation.
        """
        stages = [stage for trace in self.traces for stage in trace.stages]
        priors = [(stage.indices, stage.priors) for stage in stages if stage.priors]
        log_odds, null_counts = tail_area.count_null_pairs(self.indices, priors)
        weights = np.sum([means.effect_weights for _, means in priors], axis=0)
        mixture = self.traces[0].mixture._replace(effect_weights=weights / weights.sum())
        counts = tail_area.estimate_false_counts(lvalues, log_odds, null_counts, mixture)
        order = np.argsort(lvalues, kind="stable")
        counts[order[self.data.p // 2 :]] = lvalues[order].cumsum()[self.data.p // 2 :]
        return counts

    def assess_convergence(self) -> list[Convergence]:
        """Compare the two halves, in each condition."""
        first, second = (1 - self.average_traces(half).T for half in self.halves)
        return list(map(compare_halves, first, second))


def sample_posterior(
    data: Moments,
    start: Start,
    parameters: Parameters,
    n_chains: int,
    rng: np.random.Generator,
    n_jobs: int,
) -> Posterior:
    """Run `n_chains` chains, and add more within the budget until their halves agree."""
    posterior = Posterior(data, ([], []))
    for total_count in plan_chain_counts(n_chains):
        generators = rng.spawn(total_count - len(posterior.traces))
        first, second = _run_chains(data, start, parameters, generators, n_jobs).halves
        posterior = Posterior(data, (posterior.halves[0] + second, posterior.halves[1] + first))
        if all(convergence.converged for convergence in posterior.assess_convergence()):
            break
    return posterior


def _run_chains(
    data: Moments,
    start: Start,
    parameters: Parameters,
    generators: list[np.random.Generator],
    n_jobs: int,
) -> Posterior:
    """Start the chains, search for blocks until that finds no more edges, then sample.

    Each chain finds only some blocks of a large graph, so a phase starts from the likely edges of
    all the chains in its half.
    """

    def collect_traces(traces: list[Trace]) -> Posterior:
        return Posterior(data, (traces[: len(traces) // 2], traces[len(traces) // 2 :]))

    def run_phase(
        posterior: Posterior, phase: Phase, min_probability: float, label: str
    ) -> Posterior:
        items = []
        for half in filter(None, posterior.halves):
            shared = posterior.find_likely_edges(half, min_probability)
            items += [(trace, shared) for trace in half]
        steps = phases.count_steps(data, phase)
        task = partial(_resume_chain, data, phase)
        return collect_traces(run_tasks(task, items, n_jobs=n_jobs, label=label, step_count=steps))

    task = partial(phases.start_chain, data, start, parameters)
    posterior = collect_traces(run_tasks(task, generators, n_jobs=n_jobs, label="Starting chains"))
    window = parameters.min_search_count
    search = phases.plan_search(parameters)
    margins: list[float] = []  # by search, the expected true less false edges of the median graph
    for index in range(np.clip(data.p // _NODES_PER_SEARCH, window, _MAX_SEARCHES)):
        label = f"Searching for blocks, round {index + 1}"
        posterior = run_phase(posterior, search, parameters.min_shared_probability, label)
        margins.append((2 * posterior.probabilities - 1).clip(0).sum())
        if index >= window and margins[-1] < parameters.min_search_growth * margins[-1 - window]:
            break
    return run_phase(posterior, phases.plan_sampling(data.p, parameters), 0.5, "Sampling graphs")


def _resume_chain(data: Moments, phase: Phase, item: tuple[Trace, EdgeState]) -> Trace:
    return phases.run_phase(data, phase, *item)
