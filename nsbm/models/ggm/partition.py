"""The reported blocks: a greedy search on ICL_ex that starts from the sampler's own blocks."""

import numpy as np

from beamcore._base import pairs
from beamcore._base.tables import Table
from nsbm.models.bernoulli.model import BernoulliModel
from nsbm.models.ggm.sampler import Posterior
from nsbm.models.search import greedy as search

_MAX_INITIAL_BLOCKS = 128  # the search costs the square of this


def find_blocks(posterior: Posterior, table: Table, rng: np.random.Generator) -> np.ndarray:
    """Return the block of each of `table.names` in the median probability graph."""
    p = posterior.data.p
    is_edge = posterior.probabilities.max(axis=1) > 0.5
    graph = pairs.build_adjacency(*pairs.to_endpoints(posterior.indices[is_edge], p), p)
    density = max(is_edge.sum(), 1) / pairs.count_pairs(p)
    concentration = posterior.traces[0].prior.parameters.concentration
    model = BernoulliModel(graph, within=(0.5, 1), between=(concentration, concentration / density))
    degrees = np.diff(graph.indptr)
    starts = [_pool_small_blocks(half[0].prior.links.labels, degrees) for half in posterior.halves]
    found = search.search_partition(model, rng, starts=starts, max_failures=1).labels
    labels = np.full(len(table.names), found.max() + 1)  # constant variables get their own block
    labels[table.varying] = found
    return search.renumber_blocks(labels)


def _pool_small_blocks(labels: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Return `labels` with all but the blocks of the largest total degree merged into one."""
    ranks = np.argsort(np.argsort(-np.bincount(labels, degrees), kind="stable"))
    return ranks[labels].clip(max=_MAX_INITIAL_BLOCKS - 1)
