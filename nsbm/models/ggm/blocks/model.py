"""The prior probability of an edge, from the blocks and the background together."""

import numpy as np

from beamcore._base import pairs
from nsbm.models.ggm.blocks.background import Background
from nsbm.models.ggm.blocks.incidence import Incidence
from nsbm.models.ggm.blocks.initialization import partition_graph
from nsbm.models.ggm.blocks.knowledge import Knowledge
from nsbm.models.ggm.blocks.links import Links
from nsbm.models.ggm.parameters import Parameters


class GraphPrior:
    """The prior of a graph on `p` nodes. No blocks are linked before `initialize_blocks`."""

    def __init__(self, p: int, parameters: Parameters, rng: np.random.Generator) -> None:
        self.p = p
        self.parameters = parameters
        self.rng = rng
        self.links = Links(p, parameters, rng)
        self.background = Background(p)
        self.knowledge: Knowledge | None = None
        self._has_blocks = False

    def compute_probabilities(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return each pair's prior probability of an edge, given any prior knowledge."""
        probabilities = self.compute_block_probabilities(rows, columns)
        if self.knowledge is None:
            return probabilities
        indices = pairs.to_condensed_indices(rows, columns, self.p)
        return self.knowledge.apply_offsets(probabilities, indices)

    def compute_block_probabilities(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the probability that either cause joins each pair."""
        unlinked = 1 - self.links.get_connectivity(rows, columns)
        return 1 - unlinked / (1 + self.background.compute_odds(rows, columns))

    def assign_pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the lower of each pair's blocks if they are linked, or else the block count."""
        links = self.links
        lower = np.minimum(links.labels[rows], links.labels[columns])
        return np.where(links.get_connectivity(rows, columns) > 0, lower, links.block_count)

    def find_likely_pairs(self, min_prior: float) -> np.ndarray:
        """Return the condensed indices of the pairs of links, or hubs, that reach `min_prior`."""
        hubs = np.flatnonzero(self.background.rate * self.background.propensity >= min_prior)
        linked = pairs.to_condensed_indices(*self.links.find_linked_pairs(min_prior), self.p)
        return np.r_[linked, pairs.find_incident_pairs(hubs, self.p)]

    def compute_density(self) -> float:
        """Return the approximate mean probability over all pairs."""
        linked = self.links.compute_expected_edges() / pairs.count_pairs(self.p)
        odds = self.background.rate * self.background.propensity.mean() ** 2
        return 1 - (1 - linked) / (1 + odds)

    def initialize_blocks(self, rows: np.ndarray, columns: np.ndarray) -> None:
        """Replace the blocks by the stars and clusters of the given edges."""
        graph = pairs.build_adjacency(rows, columns, self.p)
        cluster_size = self.parameters.initial_cluster_size
        labels, hubs = partition_graph(graph, self.links.block_count, cluster_size, self.rng)
        self.links.initialize(labels, rows, columns)
        self.background.propensity[hubs] = 1
        self._has_blocks = True

    def draw(
        self,
        active: Incidence,
        bayes_factors: np.ndarray,
        adjustment: np.ndarray | float,
        inactive_factor: float,
    ) -> None:
        """Draw each cause given the other. The arguments are those of `Links.draw`."""
        if self._has_blocks:
            odds = self.background.compute_odds(active.rows, active.columns)
            given_background = bayes_factors * (1 + odds) / (1 + odds * bayes_factors)
            self.links.draw(active, given_background, adjustment, inactive_factor, self.rng)
        connectivity = self.links.get_connectivity(active.rows, active.columns)
        given_links = bayes_factors / (1 + connectivity * (bayes_factors - 1))
        self.background.draw(active, given_links, inactive_factor, self.rng)
