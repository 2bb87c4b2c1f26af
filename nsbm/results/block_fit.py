"""A fit of the published Noisy Stochastic Block Model."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from beamcore._base.messages import format_count
from nsbm.models import variational
from nsbm.models.gaussian.model import NoisyModel
from nsbm.models.gaussian.parameters import BlockParameters
from nsbm.results.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class BlockFit:
    """One partition of the nodes, its parameters and its networks: the result of `nsbm.fit`.

    Attributes
    ----------
    parameters : BlockParameters
        The estimates `proportions` (π), `connectivity` (w), `mean` (μ) and `sd` (σ), and the
        fraction of the edges with the mean −μ, `mirrored`.
    icl : float
        The exact ICL at the probabilities of the edges, plus their entropy.
    network : Network
        The network at a false discovery rate of 0.1, with every ℓ-value and q-value.
    candidates : dict of int to BlockFit
        If `n_blocks` was a range, the fit for each number of blocks. Otherwise it is empty.

    Examples
    --------
    >>> import nsbm
    >>> fit = nsbm.fit(nsbm.simulate.noisy_blocks(40, [[0.5, 0.02], [0.02, 0.5]], 4).data)
    >>> fit.select(0.05).alpha
    0.05
    >>> fit.memberships().shape
    (40, 2)
    """

    parameters: BlockParameters
    icl: float
    network: Network
    _model: NoisyModel
    candidates: dict[int, "BlockFit"] = field(default_factory=dict)

    @property
    def names(self) -> pd.Index:
        """The nodes, in input order."""
        return self.network.names

    @property
    def labels(self) -> np.ndarray:
        """Each node's block (Z), from 0 for the largest."""
        return self.network.labels

    @property
    def n_blocks(self) -> int:
        """The number of blocks (K)."""
        return self.network.n_blocks

    @property
    def icl_curve(self) -> pd.Series:
        """The ICL for each number of blocks that was fitted."""
        fits = self.candidates or {self.n_blocks: self}
        curve = pd.Series({count: fit.icl for count, fit in fits.items()}, name="icl")
        return curve.rename_axis("n_blocks")

    def select(self, alpha: float = 0.1) -> Network:
        """Select the pairs whose q-value is at most `alpha`.

        Parameters
        ----------
        alpha : float, default 0.1
            The false discovery rate.

        Returns
        -------
        Network
            The selected edges.

        Raises
        ------
        ValueError
            If `alpha` is not in (0, 0.9].
        """
        return self.network.select(alpha)

    def memberships(self) -> pd.DataFrame:
        """Compute each node's probability of each block (τ), by variational EM from `labels`.

        Returns
        -------
        DataFrame
            One row for each node and one column for each block. Each row sums to 1.
        """
        scorer = variational.build_noisy_scorer(self._model)
        probabilities = variational.compute_memberships(scorer, self.labels)
        return pd.DataFrame(probabilities, index=self.names).rename_axis(columns="block")

    def __repr__(self) -> str:
        nodes = format_count(len(self.names), "node")
        return f"BlockFit({nodes}, {format_count(self.n_blocks, 'block')}, ICL {self.icl:.1f})"
