"""The z-scores that every source of statistics returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nsbm.inputs.pair_layout import PairLayout, RectangularLayout, SymmetricLayout


@dataclass(frozen=True, eq=False)
class EdgeStatistics:
    """One z-score for each pair of named nodes, about N(0, 1) where there is no edge.

    Attributes
    ----------
    z : numpy.ndarray
        A vector in the order of ``numpy.triu_indices(p, 1)``, or row by row if there is a
        ``rectangle``. NaN marks a pair that was not tested, and ±inf a certain edge.
    names : pandas.Index
        The nodes.
    effect : numpy.ndarray or None
        Signed effect sizes, such as partial correlations, in the order of ``z``.
    alternative : {"two-sided", "greater"}
        "greater" if only positive z-scores are evidence for an edge.
    settings : dict
        The options that produced the z-scores, as JSON-serialisable values.
    rectangle : RectangularLayout or None
        The nodes of the rows and of the columns of a bipartite or a directed matrix.

    Examples
    --------
    >>> statistics = EdgeStatistics(np.array([4.2, -0.3, 0.8]), pd.Index(["a", "b", "c"]))
    >>> statistics.alternative
    'two-sided'
    """

    z: np.ndarray
    names: pd.Index
    effect: np.ndarray | None = None
    alternative: str = "two-sided"
    settings: dict[str, Any] = field(default_factory=dict)
    rectangle: RectangularLayout | None = None

    @property
    def is_discrete(self) -> bool:
        """Whether ``z`` comes from rounded or permutation p-values, whose smallest is a bound."""
        return "pvalue_resolution" in self.settings

    @property
    def is_marginal(self) -> bool:
        """Whether ``z`` is known to test marginal correlations."""
        statistic = self.settings.get("statistic")
        return self.settings.get("marginal", statistic in ("pearson", "spearman"))

    @property
    def pair_layout(self) -> PairLayout:
        """The mapping between the entries of ``z`` and the pairs of nodes."""
        return self.rectangle or SymmetricLayout(len(self.names))
