"""A network with the stability of its edges and of its nodes' strengths."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from nsbm.results.network import Network

#: The fraction of the samples that a subsample omits: 1/e, as does a draw with replacement.
DROPPED_FRACTION = 0.368
#: The correlation that the strengths of 95% of the subsamples must reach, as in R's bootnet.
MIN_CORRELATION = 0.7


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BootstrapNetwork(Network):
    """The network of all samples, with its refits to subsamples: the result of ``bootstrap``.

    The refits were selected at ``settings["bootstrap_alpha"]``, which ``select`` does not change.

    Attributes
    ----------
    selection_counts : scipy.sparse.csr_array of shape (p, p)
        The number of subsamples in which each pair was selected.
    subsample_strengths : ndarray of shape (subsample_count, p)
        The nodes' strengths in each of those subsamples.
    strength_correlations : DataFrame
        One row for each case-dropping subsample: the fraction of the samples that was ``dropped``,
        and the ``correlation`` of its nodes' strengths with those from all samples.

    Examples
    --------
    >>> import nsbm
    >>> data = nsbm.simulate.gaussian("hub", n=800, p=10).data
    >>> network = nsbm.bootstrap(data, n_resamples=2, statistic="fisher")
    >>> network.frequencies.shape
    (10, 10)
    """

    selection_counts: sparse.csr_array
    subsample_strengths: np.ndarray
    strength_correlations: pd.DataFrame

    @property
    def frequencies(self) -> pd.DataFrame:
        """The p × p fractions of the subsamples that selected each pair. The diagonal is NaN."""
        matrix = self.selection_counts.toarray() / len(self.subsample_strengths)
        np.fill_diagonal(matrix, np.nan)
        return pd.DataFrame(matrix, index=self.names, columns=self.names, copy=False)

    @property
    def edges(self) -> pd.DataFrame:
        """The edges, with the fraction of the subsamples that selected each as ``frequency``."""
        counts = self.selection_counts[self.endpoints] if self.n_edges else np.zeros(0)
        return super().edges.assign(frequency=counts / len(self.subsample_strengths))

    @property
    def nodes(self) -> pd.DataFrame:
        """The nodes, with the 2.5% and 97.5% quantiles of their strengths in the subsamples."""
        low, high = np.quantile(self.subsample_strengths, [0.025, 0.975], axis=0)
        return super().nodes.assign(strength_low=low, strength_high=high)

    @property
    def stability(self) -> pd.DataFrame:
        """The correlations of the strengths, summarised by the fraction of samples dropped.

        ``stable_fraction`` is the fraction of the subsamples whose correlation is at least 0.7.
        """
        subsamples = self.strength_correlations
        subsamples = subsamples.assign(is_stable=subsamples.correlation >= MIN_CORRELATION)
        return subsamples.groupby("dropped", as_index=False).agg(
            n_subsamples=("correlation", "size"),
            mean_correlation=("correlation", "mean"),
            min_correlation=("correlation", "min"),
            stable_fraction=("is_stable", "mean"),
        )

    @property
    def cs_coefficient(self) -> float:
        """The largest dropped fraction up to which 95% of the subsamples are stable; 0 if none."""
        stability = self.stability
        is_stable = (stability.stable_fraction >= 0.95).cummin()
        return float(stability.dropped[is_stable].to_numpy().max(initial=0))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that ``save`` writes besides the edges and the nodes, by name."""
        return {**super().tables, "stability": self.stability}
