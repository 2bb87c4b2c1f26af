"""The result of a comparison of conditions or of subjects."""

from dataclasses import dataclass, field

import pandas as pd

from nsbm.results.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Network):
    """The pairs that differ, with permutation tests of the nodes and of the whole network.

    It is a :class:`Network`. Each ``adjusted_pvalue`` controls the family-wise error rate among the
    rows of its table.

    Attributes
    ----------
    condition_effects : DataFrame
        The partial correlation in each condition, or the adjusted mean of each group, for the pairs
        in ``scores.listed``. ``edges`` has them as the columns ``effect_in_<name>``.
    node_tests : DataFrame
        For each node: the mean squared score of its pairs, and the p-values that none differs.
    node_groups : Series or None
        In a study of subjects, each node's group.
    block_tests : DataFrame or None
        The same tests for the pairs within each of ``node_groups``, and between each two.
    components, component_edges : DataFrame or None
        The components of the network-based statistic, if it was requested, and their edges.

    Examples
    --------
    >>> import nsbm
    >>> study = nsbm.simulate.band_conditions((300, 300), p=10, width=1, shuffled=6)
    >>> comparison = nsbm.infer_difference(study.data)
    >>> comparison.global_pvalue < 0.01
    True
    >>> list(comparison.edges.columns[-2:])
    ['effect_in_c1', 'effect_in_c2']
    """

    condition_effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    node_tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    node_groups: pd.Series | None = None
    block_tests: pd.DataFrame | None = None
    components: pd.DataFrame | None = None
    component_edges: pd.DataFrame | None = None

    @property
    def global_pvalue(self) -> float:
        """The permutation p-value of the hypothesis that no pair differs. No q-value is lower."""
        return self.settings["global_pvalue"]

    @property
    def edges(self) -> pd.DataFrame:
        """One row for each pair that differs, with its value in each condition or group."""
        effects = {
            f"effect_in_{name}": column.to_numpy(float)[self._selected_rows]
            for name, column in self.condition_effects.items()
        }
        return super().edges.assign(**effects)

    @property
    def nodes(self) -> pd.DataFrame:
        """The columns of :attr:`Network.nodes`, with each node's p-values and its group."""
        columns = {name: self.node_tests[name].to_numpy() for name in ("pvalue", "adjusted_pvalue")}
        if self.node_groups is not None:
            columns["node_group"] = self.node_groups.to_numpy()
        return super().nodes.assign(**columns)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Those of ``block_tests``, ``components`` and ``component_edges`` that were computed."""
        tables = {
            "block_tests": self.block_tests,
            "components": self.components,
            "component_edges": self.component_edges,
        }
        return super().tables | {name: own for name, own in tables.items() if own is not None}
