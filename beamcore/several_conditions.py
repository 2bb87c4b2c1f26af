"""beamDiff: the conjugate model for several conditions with one prior."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from beamcore import divergence, families, heavy_tails, patterns, rules, selection, targets
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, quote_name
from beamcore._base.tables import Table, prepare_conditions
from beamcore._base.tables.table import CovariatesLike, TableLike
from beamcore.conjugate import Likelihood, Scatter, Target, require_square_matrices
from beamcore.evidence import Evidence
from beamcore.one_condition import BeamFit, compute_likelihood_curve
from beamcore.selected_edges import Selection, build_selection

ConditionName = TypeVar("ConditionName", bound=Hashable)

_TARGET_ESTIMATORS = {"pooled": targets.estimate_pooled_target, "em": targets.estimate_em_target}


def beam_diff(
    tables: Mapping[ConditionName, TableLike] | Sequence[TableLike],
    target: str | ArrayLike | None = "identity",
    *,
    ddof: int = 1,
    transform: str | None = "auto",
    covariates: CovariatesLike | None = None,
    missing: str | None = None,
) -> "BeamDiffFit":
    """Fit every condition under one prior, with δ chosen by the joint marginal likelihood.

    Parameters
    ----------
    tables : dict or list
        The table of each condition, as for ``beam``. Columns are aligned by name. The conditions
        of a list are its indices.
    target : {"identity", "pooled", "em"}, array or DataFrame
        The prior mean of the covariance. "pooled" is the posterior mean from all samples
        together, and "em" the regularised maximum of the joint likelihood. These two learned
        targets estimate better when conditions are similar, but give no p-values.
    ddof : int
        The degrees of freedom that centring uses in each condition.
    transform : {"auto", "normal_scores", None}
        As for ``beam``.
    covariates : str, list of str or dict, optional
        Names of columns, or the covariates of each condition. Their effects are removed.
    missing : {"drop_rows", "drop_columns"}, optional
        What to drop where values are missing. A column is dropped from every condition.

    Returns
    -------
    BeamDiffFit
        The posteriors of all conditions.

    Raises
    ------
    TypeError
        If ``tables`` is not a mapping or a list of tables.
    ValueError
        If there are fewer than 2 conditions, their variables differ, or ``beam`` would reject a
        table or an option.

    References
    ----------
    Speranza, I. (2017). *A method for the joint inference of multiple Gaussian graphical models in
    high-dimensional setting.* Master's thesis, Politecnico di Milano.

    Examples
    --------
    >>> import numpy as np
    >>> import beamcore
    >>> control, treated = np.random.default_rng(0).standard_normal((2, 50, 4))
    >>> list(beamcore.beam_diff({"control": control, "treated": treated}).fits)
    ['control', 'treated']
    """
    prepared = prepare_conditions(
        tables, transform=transform, covariates=covariates, missing=missing, ddof=ddof
    )
    scatters = [Scatter.from_table(table) for table in prepared.values()]
    if isinstance(target, str) and target != "identity":
        if target not in _TARGET_ESTIMATORS:
            raise ParameterError(
                Parameter("target"),
                f" must be 'identity', 'pooled', 'em' or a matrix; got {target!r}",
            )
        prior = _TARGET_ESTIMATORS[target](scatters)
    else:
        prior = targets.validate_target(target, next(iter(prepared.values())))
    likelihood = Likelihood(scatters, prior)
    weight = likelihood.optimize_weight()
    fits = {
        name: BeamFit(table, scatter, prior, weight)
        for (name, table), scatter in zip(prepared.items(), scatters, strict=True)
    }
    return BeamDiffFit(fits, scatters, prior, weight, likelihood)


@dataclass(frozen=True, eq=False, repr=False)
class BeamDiffFit:
    """The posteriors of several conditions, as ``beam_diff`` returns them.

    Attributes
    ----------
    fits : dict
        The ``BeamFit`` of each condition.

    Examples
    --------
    >>> import numpy as np
    >>> import beamcore
    >>> fit = beamcore.beam_diff(list(np.random.default_rng(0).standard_normal((3, 50, 4))))
    >>> fit.divergence("kl").shape
    (3, 3)
    """

    fits: dict[Hashable, BeamFit]
    _scatters: list[Scatter]
    _target: Target
    _weight: float
    _likelihood: Likelihood

    @property
    def tables(self) -> dict[Hashable, Table]:
        """The standardised table of each condition."""
        return {name: fit.table for name, fit in self.fits.items()}

    @property
    def names(self) -> pd.Index:
        """The variables, in the order of the first condition."""
        return self._first_fit.names

    @property
    def delta(self) -> float:
        """The degrees of freedom of the common prior (δ)."""
        return self._first_fit.delta

    @property
    def shrinkage(self) -> pd.Series:
        """The weight of the target in each condition's posterior mean."""
        values = [fit.shrinkage for fit in self.fits.values()]
        return pd.Series(values, self._conditions, name="shrinkage")

    @property
    def log_marginal_likelihood(self) -> float:
        """The joint log marginal likelihood at the fitted δ."""
        return float(self._likelihood(self._weight))

    @property
    def target(self) -> pd.DataFrame:
        """The prior mean of the standardised covariance."""
        require_square_matrices(2, len(self.names))
        matrix = self._target.matrix
        matrix = np.eye(self._likelihood.p) if matrix is None else matrix.copy()
        return self._first_fit.table.label_matrix(matrix)

    def likelihood_curve(self, deltas: ArrayLike | None = None) -> pd.Series:
        """Evaluate the joint log marginal likelihood as a function of δ.

        Parameters
        ----------
        deltas : array_like, optional
            Values of δ above p + 1. The default is a grid around the fitted value.

        Returns
        -------
        pandas.Series
            The joint log marginal likelihood, indexed by δ.

        Raises
        ------
        ValueError
            If one of ``deltas`` is at most p + 1.
        """
        return compute_likelihood_curve(self._likelihood, self._weight, deltas)

    def divergence(self, kind: str = "kl", *, symmetric: bool = False) -> pd.DataFrame:
        """Compute the divergences between the posteriors of the conditions.

        They also grow with a difference in sample size, so compare them only with each other.

        Parameters
        ----------
        kind : {"kl", "covariance_cross_entropy", "precision_cross_entropy"}
            "kl" is KL(row‖column), which is the same for the covariance and the precision.
        symmetric : bool
            Whether to add the two directions.

        Returns
        -------
        pandas.DataFrame
            One row and one column for each condition.

        Raises
        ------
        ValueError
            If ``kind`` is unknown.
        """
        if kind not in divergence.KINDS:
            raise ParameterError(
                Parameter("kind"), f" must be one of {list(divergence.KINDS)}; got {kind!r}"
            )
        matrix = divergence.compute_divergences(self._scatters, self._target, self._weight, kind)
        conditions = self._conditions
        return pd.DataFrame(matrix + matrix.T if symmetric else matrix, conditions, conditions)

    def select(
        self,
        alpha: float = 0.1,
        *,
        method: str,
        within: float | None = None,
        marginal: bool = False,
    ) -> dict[Hashable, Selection]:
        """Select the edges of each condition by a classical rule.

        As with one condition, the error rate on a fixed sparse graph can be well above ``alpha``.
        ``nsbm.infer(fit)`` corrects that, and pools the conditions.

        Parameters
        ----------
        alpha : float
            The level.
        method : {"hierarchical_BH", "closed_testing"}
            Hierarchical BH targets the FDR of the pairs and the mean FDR within them. Closed
            testing, with Fisher's combination, targets the family-wise error rate.
        within : float, optional
            The level of the second stage of hierarchical BH. The default is ``alpha``.
        marginal : bool
            Whether to test marginal, and not conditional, dependence.

        Returns
        -------
        dict
            The ``Selection`` of each condition.

        Raises
        ------
        ValueError
            If an option is invalid, the target is learned, or heavy tails invalidate a
            condition's p-values, as in ``Dependence.select``.

        References
        ----------
        Peterson, C. B., Bogomolov, M., Benjamini, Y. and Sabatti, C. (2016). Many phenotypes
        without many false discoveries: error controlling strategies for multitrait association
        studies. *Genetic Epidemiology* 40, 45–56.

        Goeman, J. J. and Solari, A. (2011). Multiple testing for exploratory research.
        *Statistical Science* 26(4), 584–597.
        """
        alpha = selection.check_proportion(alpha, "alpha")
        method = selection.match_method(method, families.METHODS)
        if within is not None and method != "hierarchical_BH":
            raise ParameterError(
                Parameter("within"),
                " applies only to ",
                Parameter("method", "hierarchical_BH"),
                "; leave it out",
            )
        within = alpha if within is None else selection.check_proportion(within, "within")
        evidence = self._get_evidence(marginal)
        selected_pairs = families.select_pairs(list(evidence.values()), alpha, within, method)
        selections = {}
        for (name, fit), selected in zip(self.fits.items(), selected_pairs, strict=True):
            self._check_tails(name, selected.batch.z, alpha)
            selections[name] = build_selection(fit.table, selected, alpha, method)
        return selections

    def select_pattern(
        self,
        alpha: float = 0.1,
        *,
        present: Hashable | Iterable[Hashable] = None,
        absent: Hashable | Iterable[Hashable] = None,
        method: str = "BH",
        null_share: float | None = None,
        marginal: bool = False,
    ) -> Selection:
        """Select the edges that are in all ``present`` conditions and in no ``absent`` one.

        With neither given, these are the edges common to all conditions.

        Parameters
        ----------
        alpha : float
            The level.
        present : condition or list, optional
            The default is every condition that is not in ``absent``.
        absent : condition or list, optional
            The default is every condition that is not in ``present``. With ``[]`` the other
            conditions are unconstrained.
        method : {"BH", "BY", "holm", "bonferroni", "BFDR", "blfdr"}
            The first four test the pattern against all others. "BFDR" and "blfdr" multiply Bayes
            factors, as Speranza does. They compare the pattern only with its opposite, so strong
            evidence in one condition can suffice.
        null_share : float, optional
            For "BFDR" and "blfdr", the fraction of pairs without the pattern. By default it is
            estimated by higher criticism.
        marginal : bool
            Whether to test marginal, and not conditional, dependence.

        Returns
        -------
        Selection
            The edges with the pattern, and their correlation in each condition.

        Raises
        ------
        ValueError
            If an option or a condition is invalid, or heavy tails invalidate the p-values of a
            ``present`` condition, as in ``Dependence.select``.
        """
        alpha = selection.check_proportion(alpha, "alpha")
        method = selection.match_method(method, patterns.METHODS)
        evidence = self._get_evidence(marginal)
        present_names, absent_names = self._resolve_pattern(present, absent)
        pattern = patterns.Pattern(
            [evidence[name] for name in present_names], [evidence[name] for name in absent_names]
        )
        rules.check_null_share_applies(null_share, method)
        if method in selection.ADJUSTMENTS:
            indices, columns = pattern.select_by_pvalue(alpha, method)
        else:
            if null_share is not None:
                null_share = selection.check_proportion(null_share, "null_share")
            indices, columns = pattern.select_by_bayes_factor(alpha, method, null_share)

        batches = {name: evidence[name].compute_pairs(indices) for name in self.fits}
        present_z = np.abs([batches[name].z for name in present_names])
        if method in rules.BAYESIAN:
            # One condition can dominate a product of Bayes factors, so the largest |z| is checked.
            present_z[:] = present_z.max(axis=0)
        for name, selected_z in zip(present_names, present_z, strict=True):
            self._check_tails(name, selected_z, alpha)

        for name, batch in batches.items():
            columns[f"correlation_{name}"] = batch.correlation
        order = np.argsort(columns["adjusted"], kind="stable")
        columns = {name: column[order] for name, column in columns.items()}
        endpoints = self._first_fit.table.to_nodes(indices[order])
        return Selection(alpha, method, self.names, endpoints, columns)

    def __repr__(self) -> str:
        sizes = f"{len(self.fits)} conditions × {len(self.names):,} variables"
        return f"BeamDiffFit({sizes}, δ = {self.delta:,.1f})"

    @property
    def _first_fit(self) -> BeamFit:
        return next(iter(self.fits.values()))

    @property
    def _conditions(self) -> pd.Index:
        return pd.Index(list(self.fits), name="condition", tupleize_cols=False)

    def _check_tails(self, name: Hashable, selected_z: np.ndarray, alpha: float) -> None:
        context = f" of condition {quote_name(name)}"
        heavy_tails.check_tails(self.fits[name].table, selected_z, alpha, context)

    def _resolve_pattern(
        self, present: Hashable | Iterable[Hashable], absent: Hashable | Iterable[Hashable]
    ) -> tuple[list[Hashable], list[Hashable]]:
        """Return the `present` and the `absent` conditions as lists, with the defaults applied."""
        present_names = self._list_conditions(present)
        absent_names = self._list_conditions(absent)
        remaining = [name for name in self.fits if name not in present_names + absent_names]
        if present is None:
            present_names = remaining
        elif absent is None:
            absent_names = remaining
        if not present_names or set(present_names) & set(absent_names):
            raise ParameterError(
                "a pattern needs a condition in ",
                Parameter("present"),
                ", and none in both that and ",
                Parameter("absent"),
            )
        return present_names, absent_names

    def _list_conditions(self, names: Hashable | Iterable[Hashable]) -> list[Hashable]:
        """Return `names`, which is None, one condition or several, as a list of distinct ones."""
        if names is None:
            return []
        is_single = np.isscalar(names) or (isinstance(names, Hashable) and names in self.fits)
        conditions: list = [names]
        if isinstance(names, Iterable) and not is_single:
            conditions = list(dict.fromkeys(names))
        if unknown := [name for name in conditions if name not in self.fits]:
            raise ValueError(
                f"no condition is {join_names(unknown)}; choose from {join_names(self.fits)}"
            )
        return conditions

    def _get_evidence(self, marginal: bool) -> dict[Hashable, Evidence]:
        return {
            name: (fit.marginal if marginal else fit.conditional).evidence
            for name, fit in self.fits.items()
        }
