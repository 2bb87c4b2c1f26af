"""The pairs among which a chain draws its first graph."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from beamcore import beam
from beamcore._base.tables import Table
from nsbm.models.ggm.blocks.knowledge import Knowledge
from nsbm.models.ggm.parameters import Parameters


class Start(NamedTuple):
    """The condensed indices of beam's strongest pairs, and the nodes that explain a component.

    The pairs of those `hubs` are updated first, or their neighbours would be joined to each other.
    """

    candidates: np.ndarray
    hubs: np.ndarray
    knowledge: Knowledge | None = None

    @classmethod
    def from_tables(cls, tables: Sequence[Table], hubs: np.ndarray, parameters: Parameters) -> Self:
        count = parameters.initial_pairs_per_node * len(tables[0].varying)
        candidates = [_find_strongest_pairs(table, count) for table in tables]
        return cls(np.unique(np.concatenate(candidates)), np.unique(hubs))


def _find_strongest_pairs(table: Table, count: int) -> np.ndarray:
    """Return the `count` pairs with beam's largest absolute partial correlations."""
    indices = np.empty(0, np.int64)
    strengths = np.empty(0)
    threshold = 0.0
    for start, batch in beam(table).conditional.evidence:
        magnitudes = np.abs(batch.correlation)
        new = np.flatnonzero(magnitudes >= threshold)
        indices = np.r_[indices, start + new]
        strengths = np.r_[strengths, magnitudes[new]]
        if len(indices) > count:
            strongest = np.argpartition(-strengths, count)[:count]
            indices = indices[strongest]
            strengths = strengths[strongest]
            threshold = strengths.min()
    return indices
