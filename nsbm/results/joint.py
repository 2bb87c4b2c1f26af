"""The networks of several conditions."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base.edge_set import EdgeSet
from beamcore._base.messages import join_names
from nsbm.fdr.qvalues import MAX_ALPHA, compute_qvalues
from nsbm.results.diagnostics import Diagnostics
from nsbm.results.network import Network
from nsbm.results.scores import PairScores


class Patterns(NamedTuple):
    """The posterior of the conditions in which a pair is an edge; one row per pair and pattern."""

    #: The condensed index of the pair.
    pair_indices: np.ndarray
    #: Rows × conditions: whether the pattern has the edge in each condition.
    is_present: np.ndarray
    #: The posterior probability that the pair has exactly that pattern.
    probabilities: np.ndarray

    @classmethod
    def from_marginals(cls, lvalues: np.ndarray) -> Self:
        """Return each pair's most probable pattern, from the conditions × pairs `lvalues`.

        Its probability is Bonferroni's lower bound, which holds under any dependence.
        """
        is_present = lvalues < 0.5
        probabilities = 1 - np.minimum(lvalues, 1 - lvalues).sum(axis=0)
        indices = np.flatnonzero(is_present.any(axis=0) & (probabilities > 0))
        return cls(indices, is_present[:, indices].T, probabilities[indices])


@dataclass(frozen=True, eq=False, repr=False)
class JointNetworks(EdgeSet):
    """A network for each condition, with one partition of the nodes.

    Attributes
    ----------
    networks : dict of Network
        The network of each condition, by name. ``alpha`` is the nominal false discovery rate
        within each.
    patterns : Patterns
        The posterior of the conditions in which each pair is an edge.
    settings : dict
        The method, its options, the seed and the input sizes.

    Examples
    --------
    >>> import nsbm
    >>> tables = nsbm.simulate.band_conditions((40, 40), p=10, width=1).data
    >>> joint = nsbm.infer_joint(tables)
    >>> list(joint.networks)
    ['c1', 'c2']
    >>> type(joint.specific("c1")).__name__
    'Network'
    """

    networks: dict[Hashable, Network]
    patterns: Patterns
    settings: dict[str, Any]

    def select(self, alpha: float) -> Self:
        """Return the networks at another false discovery rate, without refitting.

        Parameters
        ----------
        alpha : float
            The nominal false discovery rate, in (0, 0.9].

        Returns
        -------
        JointNetworks
            In each condition, the pairs whose q-value is at most ``alpha``.

        Raises
        ------
        ValueError
            If ``alpha`` is out of range.
        """
        networks = {name: network.select(alpha) for name, network in self.networks.items()}
        return replace(self, networks=networks)

    @cached_property
    def common(self) -> Network:
        """The edges that are present in every condition, with q-values for that hypothesis."""
        return self.specific(*self.networks)

    def specific(self, *conditions: Hashable) -> Network:
        """Select the edges that are present in ``conditions`` and absent from all others.

        Parameters
        ----------
        *conditions : hashable
            One or more keys of ``networks``.

        Returns
        -------
        Network
            The edges, with ℓ-values and q-values for that pattern. An edge's effect is its mean
            over ``conditions``, and its statistic is the one of minimum magnitude among them.

        Raises
        ------
        ValueError
            If ``conditions`` is empty or holds an unknown name.
        """
        if not conditions or not set(conditions) <= set(self.networks):
            raise ValueError(
                f"name one or more of the conditions {join_names(list(self.networks))}; "
                f"got {list(conditions)}"
            )
        present_scores = [
            network.scores for name, network in self.networks.items() if name in conditions
        ]
        lvalues = self._compute_pattern_lvalues(conditions)
        listed = np.flatnonzero(lvalues < MAX_ALPHA)
        qvalues = compute_qvalues(lvalues[listed])
        effects = []
        for scores in present_scores:  # a selected pair is also selected in each of `conditions`
            rows = np.searchsorted(scores.listed, listed)
            qvalues = np.maximum(qvalues, scores.qvalues[rows])
            effects.append(scores.effects[rows])
        statistics = _select_min_magnitudes([scores.statistics for scores in present_scores])
        return replace(
            self._first_network,
            scores=PairScores(statistics, lvalues, listed, qvalues, np.mean(effects, axis=0)),
            diagnostics=self.diagnostics,
            settings={**self.settings, "present": [str(name) for name in conditions]},
        )

    @property
    def n_edges(self) -> int:
        """The number of rows of ``edges``, which is the sum over the conditions."""
        return sum(network.n_edges for network in self.networks.values())

    @property
    def edges(self) -> pd.DataFrame:
        """The edges of all conditions in one table, with a ``condition`` column."""
        tables = [network.edges for network in self.networks.values()]
        for name, table in zip(self.networks, tables, strict=True):
            table.insert(0, "condition", pd.Series([name] * len(table), dtype=object))
        nonempty_tables = [table for table in tables if len(table)]
        return pd.concat(nonempty_tables or tables[:1], ignore_index=True)

    @property
    def adjacency(self) -> sparse.csr_array:
        """The 0/1 matrix of the pairs that are selected in any condition."""
        return sum(network.adjacency for network in self.networks.values()).sign()  # type: ignore

    @property
    def diagnostics(self) -> Diagnostics:
        """The mean over the conditions. ``converged`` is true only if it is in each."""
        parts = {name: network.diagnostics for name, network in self.networks.items()}
        null_mean, null_sd, agreement = np.mean(
            [(part.null_mean, part.null_sd, part.agreement) for part in parts.values()], axis=0
        ).tolist()
        return Diagnostics(
            null_mean=null_mean,
            null_sd=null_sd,
            n_runs=self._first_network.diagnostics.n_runs,
            agreement=agreement,
            converged=all(part.converged for part in parts.values()),
            notes=tuple(f"{name}: {note}" for name, part in parts.items() for note in part.notes),
        )

    @cached_property
    def names(self) -> pd.Index:
        """The nodes, in input order."""
        return self._first_network.names

    @property
    def labels(self) -> np.ndarray:
        """Each node's block, which all conditions have in common."""
        return self._first_network.labels

    @property
    def n_blocks(self) -> int:
        """The number of blocks."""
        return self._first_network.n_blocks

    @property
    def alpha(self) -> float:
        """The nominal false discovery rate."""
        return self._first_network.alpha

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{name}: {network.n_edges:,}" for name, network in self.networks.items()
        )
        return f"JointNetworks({len(self.names):,} nodes, FDR {self.alpha:g}; edges in {counts})"

    @property
    def _first_network(self) -> Network:
        return next(iter(self.networks.values()))

    def _compute_pattern_lvalues(self, conditions: tuple[Hashable, ...]) -> np.ndarray:
        """Return each pair's probability of not being an edge in exactly `conditions`."""
        pattern = np.array([name in conditions for name in self.networks])
        is_match = (self.patterns.is_present == pattern).all(axis=1)
        lvalues = np.ones_like(self._first_network.scores.lvalues)
        lvalues[self.patterns.pair_indices[is_match]] -= self.patterns.probabilities[is_match]
        # A conjunction is at most as probable as each of its terms.
        for network, is_present in zip(self.networks.values(), pattern, strict=True):
            marginal = network.scores.lvalues
            np.maximum(lvalues, marginal if is_present else 1 - marginal, out=lvalues)
        return lvalues


def _select_min_magnitudes(vectors: list[np.ndarray]) -> np.ndarray:
    """Return, for each index, the entry of `vectors` with the minimum absolute value."""
    result = vectors[0]
    for vector in vectors[1:]:
        result = np.where(abs(vector) < abs(result), vector, result)
    return result
