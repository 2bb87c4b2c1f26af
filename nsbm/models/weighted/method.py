"""The clustering of a weighted or bipartite graph: one search over partitions and variants."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np

from nsbm.models.search.greedy import Partition, search_partition
from nsbm.models.search.initialization import build_side_starts
from nsbm.models.weighted.graph import WeightedGraph
from nsbm.models.weighted.model import WeightedModel
from nsbm.models.weighted.variants import Variant

MAX_VARIANT_UPDATES = 3


def search_variants(
    graph: WeightedGraph,
    variants: Sequence[Variant],
    rng: np.random.Generator,
    *,
    degree_corrected: bool,
    max_failures: int,
    max_blocks: int,
) -> tuple[WeightedModel, Partition]:
    """Alternate between the best of `variants` given the partition, and a search given the variant.

    The first variant is the best for one block on each side.
    """
    search = partial(search_partition, rng=rng, max_failures=max_failures, max_blocks=max_blocks)
    model = select_model(graph, variants, degree_corrected, graph.sides)
    starts: list[np.ndarray] = []
    for features in graph.list_start_features():
        starts += build_side_starts(features, graph.sides, rng, max_blocks)
    partition = search(model, starts=starts)
    for _ in range(MAX_VARIANT_UPDATES):
        best_model = select_model(graph, variants, degree_corrected, partition.labels)
        if best_model.variant is model.variant:
            break
        model = best_model
        partition = search(model, starts=[partition.labels])
    return model, partition


def select_model(
    graph: WeightedGraph, variants: Sequence[Variant], degree_corrected: bool, labels: np.ndarray
) -> WeightedModel:
    """Return the model of that one of `variants` under which `labels` has the highest ICL_ex."""
    criteria = []
    for _, group in groupby(variants, lambda variant: id(variant.encoded_weights)):
        members = list(group)
        model = WeightedModel(graph, members[0], degree_corrected=degree_corrected)
        sums = model.sum_blocks(labels)
        criteria += [model.compute_variant_criterion(sums, variant) for variant in members]
    return WeightedModel(
        graph, variants[int(np.argmax(criteria))], degree_corrected=degree_corrected
    )
