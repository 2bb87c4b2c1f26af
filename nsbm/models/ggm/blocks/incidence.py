"""A list of pairs, indexed by node."""

from typing import NamedTuple, Self

import numpy as np

from beamcore._base.jit import kernel


class Incidence(NamedTuple):
    """The pairs of each node, in compressed sparse rows.

    Attributes:
        rows: Each pair's first endpoint.
        columns: Its second endpoint.
        starts: The first entry of each node.
        neighbours: By entry, the other endpoint.
        pair_indices: By entry, the pair's index in `rows`.
    """

    rows: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    neighbours: np.ndarray
    pair_indices: np.ndarray

    @classmethod
    def from_pairs(cls, rows: np.ndarray, columns: np.ndarray, p: int) -> Self:
        degrees = np.bincount(rows, minlength=p) + np.bincount(columns, minlength=p)
        starts = np.append(0, degrees.cumsum())
        incidence = cls(rows, columns, starts, *np.empty((2, 2 * len(rows)), np.int64))
        _fill_entries(incidence, starts.copy())
        return incidence

    def find_pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the index of each given pair in the list, or −1."""
        return _find_pairs(self, rows, columns)


@kernel
def _fill_entries(incidence: Incidence, next_entry: np.ndarray) -> None:
    for pair in range(len(incidence.rows)):
        i = incidence.rows[pair]
        j = incidence.columns[pair]
        for node, other in ((i, j), (j, i)):
            incidence.neighbours[next_entry[node]] = other
            incidence.pair_indices[next_entry[node]] = pair
            next_entry[node] += 1


@kernel
def _find_pairs(incidence: Incidence, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    starts = incidence.starts
    found = np.empty(len(rows), np.int64)
    for query in range(len(rows)):
        i = rows[query]
        j = columns[query]
        if starts[i + 1] - starts[i] > starts[j + 1] - starts[j]:
            i, j = j, i  # search the shorter row
        found[query] = -1
        for entry in range(starts[i], starts[i + 1]):
            if incidence.neighbours[entry] == j:
                found[query] = incidence.pair_indices[entry]
                break
    return found
