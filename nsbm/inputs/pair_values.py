"""One value for each pair of nodes, from any form of input and in any layout."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from beamcore._base.errors import Part
from nsbm.inputs.layouts import condense_input, reorder_pairs
from nsbm.inputs.pair_layout import RectangularLayout
from nsbm.inputs.rectangles import align_rectangle, flatten_input


class PairValues(NamedTuple):
    """A `vector` over the nodes `names`, which is condensed unless there is a `rectangle`.

    `pair_order` is that of the input, and of other inputs that are aligned with it.
    """

    vector: np.ndarray
    names: pd.Index
    rectangle: RectangularLayout | None
    pair_order: str | None

    @classmethod
    def from_input(
        cls, values: Any, layout_name: str | None, pair_order: str | None, *, compact: bool
    ) -> Self:
        """Copy `values`, in single precision if `compact` is set and the pair count is large."""
        if layout_name is None or layout_name == "symmetric":
            vector, names = condense_input(values, compact=compact, pair_order=pair_order)
            return cls(vector, names, None, pair_order)
        return cls(*flatten_input(values, layout_name, compact=compact), pair_order)

    def align_input(self, values: Any, subject: Part, *, compact: bool = False) -> np.ndarray:
        """Return `values` for the same pairs as `vector`. An error starts with `subject`."""
        if self.rectangle:
            other = flatten_input(values, self.rectangle.name, compact=compact)
            return align_rectangle(other, self.names, self.rectangle, subject)
        vector, names = condense_input(values, compact=compact, pair_order=self.pair_order)
        return reorder_pairs(vector, names, self.names, subject)
