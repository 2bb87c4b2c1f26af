"""Networks of which only the selected edges are known, as in a result of format version 1."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from beamcore._base.errors import Parameter, ParameterError
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TruncatedNetwork(Network):
    """A network whose scores are NaN for the pairs with a q-value above `max_alpha`."""

    max_alpha: float

    def select(self, alpha: float) -> Self:
        """Return the network at the false discovery rate `alpha`, which is at most `max_alpha`."""
        network = super().select(alpha)
        if network.alpha > self.max_alpha:
            raise ParameterError(
                Parameter("alpha", alpha),
                f" is above the saved level, {self.max_alpha:g}, and format version 1 stores only "
                "the edges that were selected. Fit the data again to select more",
            )
        return network

    @cached_property
    def _interval_columns(self) -> dict[str, np.ndarray]:
        """No intervals, since they depend on the scores of all pairs."""
        return {}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TruncatedJointNetworks(JointNetworks):
    """Truncated networks of several conditions, with their common edges but no other pattern."""

    saved_common: TruncatedNetwork

    def specific(self, *conditions: Hashable) -> Network:
        """Return the common edges if `conditions` are all of them, and otherwise raise."""
        if set(conditions) != set(self.networks):
            raise ValueError(
                "format version 1 stores each condition's edges and the common ones, but not the "
                f"edges specific to {list(conditions)}. Fit the data again to select those"
            )
        return self.saved_common.select(self.alpha)
