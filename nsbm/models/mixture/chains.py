"""Independent chains: each searches for a partition, then samples partitions from there."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.design_effect import compute_node_weights
from nsbm.models.mixture.grid import Grid, GridOffsets
from nsbm.models.mixture.misspecification import NullMisspecificationModel
from nsbm.models.mixture.model import MixtureModel
from nsbm.models.mixture.prior_knowledge import CoefficientSampler
from nsbm.models.mixture.weights import build_starts, build_weights
from nsbm.models.search.greedy import draw_labels, search_partition
from nsbm.models.search.initialization import Weights
from nsbm.runtime.tasks import check_cancelled, run_tasks

# The chains cycle through these offsets, which are evenly spaced on both axes.
GRID_OFFSETS = [
    GridOffsets(-0.375, -0.125),
    GridOffsets(-0.125, 0.375),
    GridOffsets(0.125, -0.375),
    GridOffsets(0.375, 0.125),
]
BURN_IN_SWEEPS = 2
SAMPLING_SWEEPS = 8
# From this mean size of the blocks, their parameters are precise enough to need a finer grid.
FINE_GRID_BLOCK_SIZE = 40
# A search has failed if its gain is less than this fraction of the best search's gain.
MIN_RELATIVE_GAIN = 0.8
# If a larger fraction of the edges has one sign, the signed weights add no information.
MAX_SIGN_FRACTION = 0.95


class Draw(NamedTuple):
    """A partition, and the log odds of no edge in each of its block pairs and bins.

    With prior knowledge, a pair's covariates times `coefficients` are subtracted from `log_odds`.
    """

    labels: np.ndarray
    log_odds: np.ndarray
    coefficients: np.ndarray = np.empty(0)


class Chain(NamedTuple):
    """The draws of a chain, and the mean fraction of the pairs with a misspecified null."""

    draws: list[Draw]
    misspecified_fraction: float


class Sample(NamedTuple):
    """The output of all chains.

    Attributes
    ----------
    labels : ndarray
        The best partition that any search found.
    chains : list of Chain
        The chains to average.
    halves : list of list of Chain
        Two lists of chains with no search in common, for the convergence diagnostic.
    """

    labels: np.ndarray
    chains: list[Chain]
    halves: list[list[Chain]]


class _SearchTask(NamedTuple):
    """The input of a search. All `weights` propose starts, and the first also proposes splits."""

    offsets: GridOffsets
    weights: list[Weights]
    rng: np.random.Generator


class _SearchResult(NamedTuple):
    """A partition, and its gain in the criterion over a single block."""

    labels: np.ndarray
    gain: float


class _ChainTask(NamedTuple):
    """The input of a chain, which starts from `labels`."""

    offsets: GridOffsets
    labels: np.ndarray
    rng: np.random.Generator


def generate_samples(
    binned: BinnedScores,
    min_misspecification: float,
    chain_counts: Sequence[int],
    rng: np.random.Generator,
    n_jobs: int,
) -> Iterator[Sample]:
    """Yield a sample for each of the increasing `chain_counts`, reusing the earlier searches.

    `min_misspecification` is a probability of a misspecified null that applies to every block pair,
    in addition to the one from its own scores.
    """
    searches: list[_SearchResult] = []
    for chain_count in chain_counts:
        searches += _run_searches(binned, range(len(searches), chain_count), rng, n_jobs)
        yield _run_chains(binned, min_misspecification, searches, rng, n_jobs)


def run_single_chain(
    binned: BinnedScores, chain_index: int, rng: np.random.Generator
) -> tuple[np.ndarray, Chain]:
    """Return the partition that search `chain_index` finds, and the chain that starts from it."""
    (search,) = _run_searches(binned, range(chain_index, chain_index + 1), rng, n_jobs=1)
    task = _ChainTask(_get_offsets(chain_index), search.labels, rng)
    return search.labels, _run_chain(binned, 0.0, task)


def compute_max_blocks(p: int) -> int:
    """Return the number of blocks whose pairs cost about as much as the pairs of `p` nodes."""
    return min(max(p // 40, 64), 128)


def _get_offsets(chain_index: int) -> GridOffsets:
    return GRID_OFFSETS[chain_index % len(GRID_OFFSETS)]


def _run_searches(
    binned: BinnedScores, chain_indices: range, rng: np.random.Generator, n_jobs: int
) -> list[_SearchResult]:
    """Search for the initial partition of each chain in `chain_indices`."""
    unsigned, signed = run_tasks(
        partial(build_weights, binned),
        [False, True],
        n_jobs=n_jobs,
        label="Starting",
        shared_memory=True,
    )
    if binned.independent:
        weight_cycle = [[unsigned], [signed]]
    elif binned.two_group.effect_weights.sum(axis=1).max() > MAX_SIGN_FRACTION:
        weight_cycle = [[unsigned]]
    else:
        # Signed weights cannot detect blocks with both signs, so no search uses them alone.
        weight_cycle = [[unsigned, signed], [unsigned], [unsigned], [unsigned]]
    tasks = [
        _SearchTask(_get_offsets(index), weight_cycle[index % len(weight_cycle)], generator)
        for index, generator in zip(chain_indices, rng.spawn(len(chain_indices)), strict=True)
    ]
    return run_tasks(partial(_run_search, binned), tasks, n_jobs=n_jobs, label="Finding blocks")


def _run_chains(
    binned: BinnedScores,
    min_misspecification: float,
    searches: Sequence[_SearchResult],
    rng: np.random.Generator,
    n_jobs: int,
) -> Sample:
    """Run one chain for each of `searches`.

    For independent scores, a chain whose search failed starts from the best partition. Otherwise
    each starts from its own, since structure that few searches find is often caused by dependence.
    """
    chain_count = len(searches)
    gains = [result.gain for result in searches]
    best_index = int(np.argmax(gains))
    min_gain = MIN_RELATIVE_GAIN * gains[best_index] if binned.independent else -np.inf
    start_indices = [index if gain >= min_gain else best_index for index, gain in enumerate(gains)]
    # A chain that starts from the other half's search is not independent of that half. If that
    # leaves a half empty, a further chain from its own best search represents it.
    halves = []
    for half in range(chain_count // 2), range(chain_count // 2, chain_count):
        members = [index for index in half if start_indices[index] in half]
        if not members:
            members = [len(start_indices)]
            start_indices.append(max(half, key=gains.__getitem__))
        halves.append(members)
    generators = rng.spawn(len(start_indices))
    tasks = [
        _ChainTask(_get_offsets(index), searches[start_index].labels, generators[index])
        for index, start_index in enumerate(start_indices)
    ]
    chains = run_tasks(
        partial(_run_chain, binned, min_misspecification),
        tasks,
        n_jobs=n_jobs,
        label="Drawing",
        step_count=BURN_IN_SWEEPS + SAMPLING_SWEEPS,
    )
    half_chains = [[chains[index] for index in members] for members in halves]
    return Sample(searches[best_index].labels, chains[:chain_count], half_chains)


def _build_model(
    binned: BinnedScores, offsets: GridOffsets, weights: Weights, resolution: int = 1
) -> MixtureModel:
    weak_effects = binned.independent
    grid = Grid(binned.bins, binned.two_group, weak_effects, offsets, resolution)
    return MixtureModel(binned.codes, grid, weights)


def _run_search(binned: BinnedScores, task: _SearchTask) -> _SearchResult:
    """Return the partition that `task` finds, and its gain over one block under the base prior.

    Blocks are split only after the prior is estimated, when a further block costs little.
    """
    model = _build_model(binned, task.offsets, task.weights[0])
    max_blocks = compute_max_blocks(binned.node_count)
    search = partial(search_partition, model, task.rng, max_blocks=max_blocks)
    starts = [
        start
        for weights in task.weights
        for start in build_starts(binned.codes, weights, task.rng, max_blocks)
    ]
    labels = search(starts=starts, max_failures=0).labels
    model.update_prior(labels)
    labels = search(starts=[labels], max_failures=1).labels
    model.update_prior(labels, weights=0.0)
    return _SearchResult(
        labels, model.compute_criterion(labels) - model.compute_criterion(binned.codes.sides)
    )


def _run_chain(binned: BinnedScores, min_misspecification: float, task: _ChainTask) -> Chain:
    """Draw partitions from their posterior from `task.labels`, updating the prior in each sweep."""
    labels = task.labels
    resolution = 2 if len(labels) >= FINE_GRID_BLOCK_SIZE * (labels.max() + 1) else 1
    model = _build_model(binned, task.offsets, np.empty((0, 0)), resolution)
    null_model = None
    if not binned.independent:
        null_model = NullMisspecificationModel(model.grid, binned.two_group)
        if labels.max() > binned.codes.sides[-1]:
            model.node_weights[:] = compute_node_weights(binned, labels)
    sampler = (
        CoefficientSampler(binned, binned.covariates, model.grid) if binned.covariates else None
    )
    draws = []
    misspecified_fraction = 0.0
    for sweep_index in range(BURN_IN_SWEEPS + SAMPLING_SWEEPS):
        check_cancelled()
        labels = draw_labels(model, labels, task.rng)
        posterior = model.compute_posterior(labels)
        misspecification = np.zeros(len(posterior.counts))
        if null_model:
            misspecification = null_model.estimate_probabilities(posterior)
        model.update_prior(labels, 1 - misspecification)
        if sweep_index < BURN_IN_SWEEPS:
            continue
        misspecification = 1 - (1 - misspecification) * (1 - min_misspecification)
        misspecified_counts = misspecification @ posterior.counts
        lvalues = posterior.probabilities @ model.grid.lvalues
        if null_model:
            pooled_lvalues = null_model.compute_pooled_lvalues(misspecified_counts)
            lvalues = lvalues + misspecification[:, None] * (pooled_lvalues - lvalues)
        lvalues = np.clip(lvalues, 1e-30, 1 - 1e-6, dtype=np.float32)
        draw = Draw(labels.astype(np.uint8), np.log(lvalues / (1 - lvalues)))
        if sampler:
            connectivity = posterior.probabilities @ model.grid.cell_connectivity
            connectivity += misspecification * (binned.two_group.density - connectivity)
            coefficients, intercepts = sampler.draw_coefficients(
                labels, connectivity, draw.log_odds, task.rng
            )
            log_odds = draw.log_odds - intercepts[:, None].astype(np.float32)
            draw = Draw(draw.labels, log_odds, coefficients)
        draws.append(draw)
        misspecified_fraction += misspecified_counts.sum() / binned.counts.sum() / SAMPLING_SWEEPS
    return Chain(draws, float(misspecified_fraction))
