"""The state of one chain, and its updates: edges given priors, priors given edges, and scans."""

import numpy as np
import pandas as pd

from beamcore._base import pairs as indexing
from nsbm.models.ggm import effects, null
from nsbm.models.ggm.blocks.incidence import Incidence
from nsbm.models.ggm.blocks.model import GraphPrior
from nsbm.models.ggm.moments import Moments
from nsbm.models.ggm.patterns import compute_presence_rates
from nsbm.models.ggm.regressions import Regressions
from nsbm.models.ggm.rewiring import rewire_edges
from nsbm.models.ggm.screening import screen_pairs
from nsbm.models.ggm.shrinkage import fit_shrunk_regressions
from nsbm.models.ggm.state import Counts, EdgeState, Mixture, Pairs
from nsbm.models.ggm.statistic import compute_statistics
from nsbm.models.ggm.sweep import sweep_pairs
from nsbm.runtime.tasks import check_cancelled

_BATCH_TESTS = 200_000
_MAX_INACTIVE_BAYES_FACTOR = 0.98  # below 1, so that the background's exposure stays positive


def compute_batch_size(data: Moments) -> int:
    """Return the number of pairs to test at a time, for a prompt response to Ctrl-C."""
    return _BATCH_TESTS // len(data.df)


def is_screened(data: Moments) -> bool:
    """Return whether a scan screens the pairs, because they exceed one batch."""
    return indexing.count_pairs(data.p) > compute_batch_size(data)


def score_pairs(
    fits: Regressions, prior: GraphPrior, mixture: Mixture, rows: np.ndarray, columns: np.ndarray
) -> Pairs:
    """Return the pairs' z-scores, Bayes factors and probabilities, and leave `fits` unchanged."""
    scored = Pairs.from_endpoints(rows, columns, np.zeros((len(rows), len(fits.data.df)), bool))
    probabilities = prior.compute_probabilities(rows, columns)
    blocks = prior.assign_pairs(rows, columns)
    thresholds = np.full(len(rows), np.inf)  # no pair is active, so the graph stays as it is
    counts = Counts.create_zeros(mixture)
    rng = np.random.default_rng(0)
    sweep_pairs(fits, scored, probabilities, blocks, thresholds, mixture, counts, counts, rng)
    return scored


class Chain:
    """A graph, the active set of pairs that a sweep updates, and the current priors."""

    indices: np.ndarray
    pairs: Pairs
    incidence: Incidence

    def __init__(
        self, data: Moments, prior: GraphPrior, mixture: Mixture, graph: EdgeState
    ) -> None:
        self.data = data
        self.prior = prior
        self.mixture = mixture
        self.parameters = prior.parameters
        self.rng = prior.rng
        self.inactive_counts = Counts.create_zeros(mixture)
        self.marginal_fits = Regressions.from_moments(data)
        self._set_active_pairs(graph)

    def get_graph(self) -> EdgeState:
        edges = self._find_edges()
        return EdgeState(self.indices[edges], self.pairs.is_edge[edges])

    def draw_edges(self) -> tuple[np.ndarray, Counts]:
        """Draw the active pairs' edges. Return their prior probabilities, and the counts."""
        prior = self.prior.compute_probabilities(self.pairs.rows, self.pairs.columns)
        return prior, self._sweep(self.pairs, prior, np.zeros(len(prior)), self.inactive_counts)

    def draw_priors(
        self,
        prior: np.ndarray,
        counts: Counts,
        *,
        with_mixture: bool = True,
        adjusts_evidence: bool = False,
    ) -> None:
        """Draw the graph's prior and the mixture, given the output of `draw_edges`."""
        pairs = self.pairs
        by_class = effects.compute_class_weights(self.mixture)
        by_class *= self.inactive_counts.likelihood_ratios
        total_prior = self.prior.compute_density() * indexing.count_pairs(self.data.p)
        inactive_edges = by_class * max(total_prior - prior.sum(), 0)
        adjustment = self.compute_evidence_adjustment() if adjusts_evidence else 0.0
        inactive_factor = min(by_class.sum(), _MAX_INACTIVE_BAYES_FACTOR)
        self.prior.draw(self.incidence, pairs.bayes_factor, adjustment, inactive_factor)
        if not with_mixture:
            return
        mixture = effects.draw_mixture(
            self.mixture, counts, self.inactive_counts, inactive_edges, self.parameters, self.rng
        )
        posterior = prior * pairs.bayes_factor / (prior * pairs.bayes_factor + 1 - prior)
        scale = 2 * compute_presence_rates(mixture.patterns).mean() / self.data.p
        degree = scale * (posterior.sum() + inactive_edges.sum())
        missed_degree = scale * (posterior @ (1 - posterior) + inactive_edges.sum())
        self.mixture = null.update_null_weights(mixture, degree, missed_degree, self.data.p)

    def fit_null(self, counts: Counts) -> None:
        """Fit the null's shift to the current edges, and its scale to the `counts` of a scan."""
        edges = self._find_edges()
        correlations = self._compute_marginal_statistics(edges)[1].T
        is_edge = self.pairs.is_edge[edges]
        self.mixture = null.fit_null(
            self.mixture, counts, self.data.df, is_edge, correlations, self.parameters
        )

    def scan_pairs(self) -> Counts:
        """Update all pairs, and choose the active set. Return the counts of a systematic sample.

        That sample, which in a small graph is every pair, also represents the inactive pairs.
        """
        self._draw_knowledge()
        p = self.data.p
        parameters = self.parameters
        pair_count = indexing.count_pairs(p)
        batch_size = compute_batch_size(self.data)
        graph = self.get_graph()
        density = max(self.prior.compute_density(), 2 / p)
        min_factor = min(
            parameters.min_active_probability / density, parameters.min_active_bayes_factor
        )
        active = []

        def scan_batch(indices: np.ndarray, inactive_counts: Counts) -> Counts:
            pairs = Pairs.from_endpoints(
                *indexing.to_endpoints(indices, p), graph.look_up_edges(indices)
            )
            prior = self.prior.compute_probabilities(pairs.rows, pairs.columns)
            thresholds = np.minimum(min_factor, parameters.min_active_prior / prior)
            thresholds[prior > parameters.min_active_prior] = 0
            counts = self._sweep(pairs, prior, thresholds, inactive_counts)
            active.append(EdgeState(indices[pairs.is_active], pairs.is_edge[pairs.is_active]))
            return counts

        stride = -(-pair_count // batch_size)
        sample = np.arange(self.rng.integers(stride), pair_count, stride)
        self.inactive_counts = Counts.create_zeros(self.mixture)
        counts = scan_batch(sample, self.inactive_counts)
        self.inactive_counts.likelihood_ratios[:] /= max(len(sample) - len(active[0].indices), 1)
        if is_screened(self.data):
            is_tested = screen_pairs(self.fits, parameters.screened_pairs_per_node)
            is_tested[graph.indices] = True
            is_tested[self.prior.find_likely_pairs(parameters.min_active_prior)] = True
            if knowledge := self.prior.knowledge:
                is_tested |= knowledge.find_likely_pairs(density, parameters.min_active_prior)
            is_tested[sample] = False
            for start in range(0, pair_count, batch_size):
                indices = start + np.flatnonzero(is_tested[start : start + batch_size])
                scan_batch(indices, Counts.create_zeros(self.mixture))
        del self.fits  # before the refit allocates as much memory again
        self._set_active_pairs(EdgeState.from_union(active))
        return counts

    def activate_likely_pairs(self) -> None:
        """Activate the pairs whose prior has become large since the last scan.

        In a large graph, a node would otherwise leave a new block before it had any edge there.
        """
        self._activate(pd.unique(self.prior.find_likely_pairs(self.parameters.min_active_prior)))

    def rewire_edges(self) -> None:
        """Propose a new endpoint for each edge."""
        edges = self._find_edges()
        endpoints = np.column_stack([self.pairs.rows[edges], self.pairs.columns[edges]])
        is_edge = self.pairs.is_edge[edges]
        min_correlation = float(self.parameters.min_rewiring_correlation)
        rewire_edges(self.fits, endpoints, is_edge, min_correlation, self.rng)
        indices = indexing.to_condensed_indices(endpoints[:, 0], endpoints[:, 1], self.data.p)
        has_moved = indices != self.indices[edges]
        if has_moved.any():
            destinations = self._activate(indices[has_moved])
            self.pairs.is_edge[edges[has_moved]] = False
            self.pairs.is_edge[destinations] = is_edge[has_moved]

    def compute_evidence_adjustment(self) -> np.ndarray:
        """Return the change of each log Bayes factor as a term of a node's joint evidence.

        Each edge is tested given the others, so the product of their Bayes factors counts their
        interaction twice, and the product for marginal tests not at all. To second order, the
        joint log likelihood ratio is the mean of the two.
        """
        edges = self._find_edges()
        marginal = self._compute_marginal_statistics(edges)[0].T
        conditional = self.pairs.z[edges]
        changes = ((marginal * np.sign(conditional)).clip(0) ** 2 - conditional**2) / 4
        adjustment = np.zeros(len(self.indices))
        adjustment[edges] = np.nansum(changes * self.pairs.is_edge[edges], axis=1)
        limit = self.parameters.max_evidence_adjustment
        return adjustment.clip(-limit, limit)

    def _draw_knowledge(self) -> None:
        """Draw the effect of the prior knowledge, if there is any."""
        if knowledge := self.prior.knowledge:
            indices = np.r_[self.indices, np.setdiff1d(knowledge.sample, self.indices)]
            rows, columns = indexing.to_endpoints(indices, self.data.p)
            scored = score_pairs(self.fits, self.prior, self.mixture, rows, columns)
            prior = self.prior.compute_block_probabilities(rows, columns)
            self.prior.knowledge = knowledge.draw(
                indices, len(self.indices), prior, scored.bayes_factor, self.rng
            )

    def _find_edges(self) -> np.ndarray:
        return np.flatnonzero(self.pairs.is_edge.any(axis=1))

    def _compute_marginal_statistics(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = self.pairs.rows[edges]
        return compute_statistics(self.marginal_fits, rows, self.pairs.columns[edges])

    def _activate(self, indices: np.ndarray) -> np.ndarray:
        """Add the distinct `indices` to the active set. Return the index of each in `pairs`."""
        rows, columns = indexing.to_endpoints(indices, self.data.p)
        found = self.incidence.find_pairs(rows, columns)
        new = np.flatnonzero(found < 0)
        if len(new):
            found[new] = len(self.indices) + np.arange(len(new))
            is_edge = np.zeros((len(new), len(self.data.df)), bool)
            added = Pairs.from_endpoints(rows[new], columns[new], is_edge)
            self.indices = np.concatenate([self.indices, indices[new]])
            self.pairs = Pairs(*map(np.concatenate, zip(self.pairs, added, strict=True)))
            self.incidence = Incidence.from_pairs(self.pairs.rows, self.pairs.columns, self.data.p)
        return found

    def _sweep(
        self, pairs: Pairs, prior: np.ndarray, thresholds: np.ndarray, inactive_counts: Counts
    ) -> Counts:
        check_cancelled()
        mixture = self.mixture
        if len(self.data.df) > 1:
            blocks = self.prior.assign_pairs(pairs.rows, pairs.columns)
        else:  # one pattern, so every block has the same weights
            blocks = np.zeros(len(prior), np.int64)
        counts = Counts.create_zeros(mixture)
        sweep_pairs(
            self.fits, pairs, prior, blocks, thresholds, mixture, counts, inactive_counts, self.rng
        )
        return counts

    def _set_active_pairs(self, graph: EdgeState) -> None:
        """Replace the active set. Refitting the regressions also clears their rounding errors."""
        rows, columns = indexing.to_endpoints(graph.indices, self.data.p)
        self.indices = graph.indices
        self.pairs = Pairs.from_endpoints(rows, columns, graph.is_edge)
        self.incidence = Incidence.from_pairs(rows, columns, self.data.p)
        self.fits = fit_shrunk_regressions(self.data, self.pairs, self.mixture, self.parameters)
