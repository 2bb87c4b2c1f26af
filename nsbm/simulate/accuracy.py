"""The accuracy of a selected network against the true one."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from scipy import sparse

from beamcore._base.edge_set import EdgeSet
from beamcore._base.errors import Parameter, ParameterError
from nsbm.results.joint import JointNetworks
from nsbm.simulate.conditions import Conditions
from nsbm.simulate.graphs import GraphLike, to_adjacency
from nsbm.simulate.samples import Simulation


@dataclass(frozen=True, repr=False)
class Accuracy:
    """The confusion counts of a selection of edges.

    Attributes
    ----------
    true : int
        The number of true positives.
    false : int
        The number of false positives.
    missed : int
        The number of false negatives.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.Accuracy(true=9, false=1, missed=3)
    Accuracy(10 edges, FDR 0.100, power 0.750)
    """

    true: int
    false: int
    missed: int

    @property
    def fdr(self) -> float:
        """The false discovery proportion, or 0 for no selected edge. Its mean is the FDR."""
        return self.false / max(self.true + self.false, 1)

    @property
    def power(self) -> float:
        """The fraction of the true edges that are selected, or 0 for no true edge."""
        return self.true / max(self.true + self.missed, 1)

    def __repr__(self) -> str:
        selected_count = self.true + self.false
        return f"Accuracy({selected_count:,} edges, FDR {self.fdr:.3f}, power {self.power:.3f})"


def score(
    found: "EdgeSet | GraphLike | Mapping[Hashable, EdgeSet | GraphLike]",
    truth: "Simulation | Conditions | EdgeSet | GraphLike | Mapping[Hashable, GraphLike]",
) -> Accuracy:
    """Compare selected edges with the true ones.

    Parameters
    ----------
    found : result, adjacency matrix or networkx.Graph
        The selected edges. For several conditions, a ``JointNetworks`` or a mapping by name.
    truth : Simulation, Conditions, adjacency matrix or networkx.Graph
        The true edges, with the nodes in the same order. A mapping gives those of each condition.

    Returns
    -------
    Accuracy
        The numbers of true, false and missed edges, summed over any conditions.

    Raises
    ------
    ValueError
        If the two arguments differ in their conditions or in their number of nodes.

    Examples
    --------
    >>> from nsbm import simulate
    >>> simulate.score(simulate.band_graph(5, 1), simulate.hub_graph(5, 3))
    Accuracy(4 edges, FDR 0.500, power 0.667)
    """
    if isinstance(found, JointNetworks):
        found = found.networks
    if isinstance(truth, Simulation | Conditions):
        truth = truth.truth
    if not isinstance(found, Mapping) and not isinstance(truth, Mapping):
        return _compare_graphs(_get_adjacency(found), _get_adjacency(truth))
    if not isinstance(found, Mapping) or not isinstance(truth, Mapping) or {*found} != {*truth}:
        raise ParameterError(
            Parameter("found"), " and ", Parameter("truth"), " must cover the same conditions"
        )
    parts = [score(found[name], truth[name]) for name in truth]
    return Accuracy(
        true=sum(part.true for part in parts),
        false=sum(part.false for part in parts),
        missed=sum(part.missed for part in parts),
    )


def _compare_graphs(found: sparse.csr_array, truth: sparse.csr_array) -> Accuracy:
    """Return the confusion counts of the symmetric 0/1 matrices `found` and `truth`."""
    if found.shape != truth.shape:
        raise ParameterError(
            Parameter("found"),
            f" has {found.shape[0]} nodes, but ",
            Parameter("truth"),
            f" has {truth.shape[0]}",
        )
    true_count = int(found.multiply(truth).sum()) // 2
    return Accuracy(true_count, found.nnz // 2 - true_count, truth.nnz // 2 - true_count)


def _get_adjacency(graph: "EdgeSet | GraphLike") -> sparse.csr_array:
    return to_adjacency(graph.adjacency if isinstance(graph, EdgeSet) else graph)
