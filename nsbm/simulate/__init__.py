"""Data with a known network, to plan a study or to check a method."""

from nsbm.simulate.accuracy import Accuracy, score
from nsbm.simulate.conditions import Conditions, band_conditions, block_conditions
from nsbm.simulate.graphs import (
    GRAPHS,
    band_graph,
    block_graph,
    hub_graph,
    lattice_graph,
    random_graph,
    scale_free_graph,
    small_world_graph,
)
from nsbm.simulate.partitions import compute_adjusted_rand_index
from nsbm.simulate.samples import Simulation, gaussian, noisy, noisy_blocks

__all__ = [
    "GRAPHS",
    "Accuracy",
    "Conditions",
    "Simulation",
    "band_conditions",
    "band_graph",
    "block_conditions",
    "block_graph",
    "compute_adjusted_rand_index",
    "gaussian",
    "hub_graph",
    "lattice_graph",
    "noisy",
    "noisy_blocks",
    "random_graph",
    "scale_free_graph",
    "score",
    "small_world_graph",
]
