"""The search driver and its starts."""

import itertools

import numpy as np
import pytest

from nsbm import simulate
from nsbm.models.bernoulli.model import BernoulliModel
from nsbm.models.search.greedy import (
    climb_to_optimum,
    draw_labels,
    renumber_blocks,
    search_partition,
)
from nsbm.models.search.initialization import (
    bisect_blocks,
    build_degree_start,
    build_spectral_start,
)

LABELS = np.arange(180) % 6
GRAPH = simulate.block_graph(LABELS, 0.01 + 0.6 * np.eye(6))
parametrize_layouts = pytest.mark.parametrize(
    "weights", [GRAPH, GRAPH.toarray()], ids=["sparse", "dense"]
)


def is_same_partition(labels, other):
    return np.array_equal(labels[:, None] == labels, other[:, None] == other)


def draw_random_start(node_count, block_count, rng):
    return rng.permutation(node_count) % block_count


def test_blocks_are_renumbered_by_decreasing_size():
    assert renumber_blocks(np.array([7, 2, 2, 9, 2, 9])).tolist() == [2, 0, 0, 1, 0, 1]


@pytest.mark.parametrize("count", [1, 3, 40])
def test_search_finds_the_number_of_blocks_from_any_start(count):
    rng = np.random.default_rng(count)
    partition = search_partition(
        BernoulliModel(GRAPH), rng, starts=[draw_random_start(180, count, rng)]
    )
    assert is_same_partition(partition.labels, LABELS)


def test_splits_respect_max_blocks():
    partition = search_partition(BernoulliModel(GRAPH), np.random.default_rng(0), max_blocks=3)
    assert partition.labels.max() == 2


@pytest.mark.parametrize("seed", range(4))
def test_climb_is_monotone_and_reaches_a_local_maximum(seed):
    values = []

    class RecordingModel(BernoulliModel):
        def sweep_nodes(self, labels, *arguments):
            values.append(self.compute_criterion(labels))
            return super().sweep_nodes(labels, *arguments)

    rng = np.random.default_rng(seed)
    model = RecordingModel(simulate.small_world_graph(100, 4, rng=seed))
    labels, icl = climb_to_optimum(model, draw_random_start(100, 30, rng), rng)
    assert np.diff([*values, icl]).min() > -1e-9
    assert np.triu(model.compute_merge_deltas(labels), 1).max() < 1e-6
    for node, block in itertools.product(range(100), range(labels.max() + 1)):
        moved = np.where(np.arange(100) == node, block, labels)
        assert model.compute_criterion(renumber_blocks(moved)) < icl + 1e-6


def test_draws_move_only_nodes_with_an_uncertain_block():
    graph = GRAPH.tolil()
    graph[0] = graph[:, 0] = 0
    model = BernoulliModel(graph.tocsr())
    rng = np.random.default_rng(0)
    drawn = [draw_labels(model, LABELS, rng) for _ in range(20)]
    assert all(is_same_partition(labels[1:], LABELS[1:]) for labels in drawn)
    assert len({np.argmax(labels[1:] == labels[0]) for labels in drawn}) > 1


@parametrize_layouts
def test_spectral_start_finds_clear_blocks(weights):
    assert is_same_partition(build_spectral_start(weights, 6, np.random.default_rng(0)), LABELS)


@parametrize_layouts
def test_bisection_separates_two_merged_blocks(weights):
    side = bisect_blocks(weights, LABELS // 2, np.array([0, 2]), np.random.default_rng(0))
    assert is_same_partition(2 * (LABELS // 2) + side, np.where(LABELS == 3, 2, LABELS))


def test_degree_start_separates_hubs():
    assert is_same_partition(
        build_degree_start(simulate.hub_graph(60, 20), 4), np.arange(60) % 20 == 0
    )
