"""The entry point for any matrix of statistics."""

from collections.abc import Hashable, Mapping
from typing import Any, overload

from numpy.typing import ArrayLike

from beamcore import BeamDiffFit, BeamFit
from beamcore._base.errors import Parameter, ParameterError
from nsbm.api.ggm import infer_beam
from nsbm.api.joint import infer_beam_diff
from nsbm.api.joint_statistics import infer_joint_statistics
from nsbm.api.matrix import check_independent, infer_from_statistics
from nsbm.fdr.qvalues import check_alpha
from nsbm.inputs.matrices import as_statistics
from nsbm.inputs.priors import build_pair_covariates
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.models.convergence import DEFAULT_CHAIN_COUNT, check_chain_count
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.runtime.tasks import check_job_count


@overload
def infer(
    statistics: BeamDiffFit,
    alpha: float = ...,
    *,
    edge_prior: Any = ...,
    node_groups: Any = ...,
    n_chains: int = ...,
    rng: Seed = ...,
    n_jobs: int = ...,
) -> JointNetworks: ...


@overload
def infer(
    statistics: Mapping[Hashable, Any],
    alpha: float = ...,
    *,
    independent: bool = ...,
    kind: str | None = ...,
    df: Any = ...,
    n: Any = ...,
    signs: Any = ...,
    alternative: str = ...,
    pair_order: str | None = ...,
    edge_prior: Any = ...,
    node_groups: Any = ...,
    n_chains: int = ...,
    rng: Seed = ...,
    n_jobs: int = ...,
) -> JointNetworks: ...


@overload
def infer(
    statistics: ArrayLike | EdgeStatistics | BeamFit,
    alpha: float = ...,
    *,
    independent: bool = ...,
    kind: str | None = ...,
    df: ArrayLike | None = ...,
    n: ArrayLike | None = ...,
    signs: ArrayLike | None = ...,
    alternative: str = ...,
    layout: str | None = ...,
    pair_order: str | None = ...,
    edge_prior: Any = ...,
    node_groups: Any = ...,
    n_chains: int = ...,
    rng: Seed = ...,
    n_jobs: int = ...,
) -> Network: ...


def infer(
    statistics: ArrayLike | EdgeStatistics | BeamFit | BeamDiffFit | Mapping[Hashable, Any],
    alpha: float = 0.1,
    *,
    independent: bool = False,
    kind: str | None = None,
    df: ArrayLike | None = None,
    n: ArrayLike | None = None,
    signs: ArrayLike | None = None,
    alternative: str = "two-sided",
    layout: str | None = None,
    pair_order: str | None = None,
    edge_prior: Any = None,
    node_groups: Any = None,
    n_chains: int = DEFAULT_CHAIN_COUNT,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int = -1,
) -> Network | JointNetworks:
    """Find the edges among tested pairs of nodes, at a false discovery rate of `alpha`.

    The nodes are grouped into blocks, and the ℓ-value of a pair depends on its own statistic and on
    the connectivity of its two blocks. The rate holds if the statistics of unlinked pairs are
    approximately normal, with one mean and scale. They may be dependent.

    Parameters
    ----------
    statistics : array_like, DataFrame, EdgeStatistics, BeamFit, BeamDiffFit or mapping
        A matrix, a vector with its `pair_order`, or a table of source, target and statistic. NaN
        marks a pair that was not tested. A fit by `beamcore.beam` or `beamcore.beam_diff` is
        analysed from its own data, and accepts none of the options that describe statistics. A
        mapping from conditions to symmetric matrices gives a network for each, helped by the
        others; `df`, `n` and `signs` may then be mappings too.
    alpha : float, default 0.1
        The false discovery rate, in (0, 0.9]. `Network.select` applies another without a refit.
    independent : bool, default False
        Whether the statistics are known to be independent, and exactly N(0, 1) for unlinked pairs.
        This disables the empirical null and the dependence correction, so that dense blocks of
        effects below 2 can be detected.
    kind : {"z", "t", "r", "chi2", "exponential", "p"}, optional
        The type of the statistics; z-scores by default.
    df : float or array_like, optional
        The degrees of freedom of "t", "r" or "chi2".
    n : int or array_like, optional
        The sample size of "r", as an alternative to `df`.
    signs : array_like, optional
        Signed effects that give "chi2" and "p" a direction.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        The sign of the statistics of edges.
    layout : {"symmetric", "bipartite", "directed"}, optional
        "bipartite" if the rows and the columns are two sets of nodes, and "directed" for effects
        of the rows on the columns within one set. Either has blocks for the rows and for the
        columns. The default is "symmetric".
    pair_order : {"triu_indices", "tril_indices", "lower.tri", "upper.tri", "nilearn"}, optional
        The function of numpy or R that extracted a vector from its matrix. "nilearn" is
        "tril_indices" with the diagonal. It is required for a vector of more than 3 values.
    edge_prior : matrix, edge list, graph or Network, or a mapping of several, optional
        Knowledge about the pairs that does not come from these data, such as a database, an earlier
        study or distances. Nodes are matched by name. Its weight is estimated, and is reported in
        `Network.prior_weights`.
    node_groups : sequence, Series, mapping or DataFrame, optional
        Known groups, such as pathways: a label for each node, or the members of each group. The
        pairs with a common group are a further prior.
    n_chains : int, default 4
        The number of chains, from 2 to 1024. If their two halves disagree, the number is doubled
        once, and a warning follows if they still do.
    rng : int, numpy.random.Generator or None, default 0
        The seed or the generator of the random draws.
    n_jobs : int, default -1
        The number of threads; -1 for all cores. It does not affect the result.

    Returns
    -------
    Network or JointNetworks
        The selected edges, with the ℓ-value and the q-value of every pair. The result is
        `JointNetworks` for a mapping, and for a fit by `beamcore.beam_diff`.

    Raises
    ------
    ValueError
        If `statistics` is malformed, does not match `kind` or has no tested pair; if its null is
        too shifted or too wide to fit; or if an option is out of range.
    TypeError
        If `independent` is not a boolean.
    MemoryError
        If the fit needs more memory than is available.

    References
    ----------
    Rebafka, T., Roquain, E. and Villers, F. (2022). Powerful multiple testing of paired null
    hypotheses using a latent graph model. Electronic Journal of Statistics.

    Efron, B. (2004). Large-scale simultaneous hypothesis testing: the choice of a null hypothesis.
    Journal of the American Statistical Association 99, 96–104.

    Sun, W. and Cai, T. T. (2007). Oracle and adaptive compound decision rules for false discovery
    rate control. Journal of the American Statistical Association 102(479), 901–912.

    Examples
    --------
    >>> import nsbm
    >>> z = nsbm.simulate.noisy_blocks(40, [[0.5, 0.02], [0.02, 0.5]], 4).data
    >>> network = nsbm.infer(z, alpha=0.05)
    >>> network.n_blocks
    2
    >>> bool(network.edges.qvalue.max() <= 0.05)
    True
    """
    alpha = check_alpha(alpha)
    check_job_count(n_jobs)
    independent = check_independent(independent)
    n_chains = check_chain_count(n_chains)
    if isinstance(statistics, BeamFit | BeamDiffFit):
        options = {"kind": kind, "df": df, "n": n, "signs": signs, "layout": layout}
        _check_beam_options({**options, "pair_order": pair_order}, independent, alternative)
        keywords = {"edge_prior": edge_prior, "node_groups": node_groups, "n_chains": n_chains}
        if isinstance(statistics, BeamFit):
            return infer_beam(statistics, alpha, rng=rng, n_jobs=n_jobs, **keywords)
        return infer_beam_diff(statistics, alpha, rng=rng, n_jobs=n_jobs, **keywords)
    conversion: dict[str, Any] = {"kind": kind, "df": df, "n": n, "signs": signs}
    conversion |= {"alternative": alternative, "layout": layout, "pair_order": pair_order}
    if isinstance(statistics, Mapping):
        return infer_joint_statistics(
            statistics,
            alpha,
            conversion,
            independent=independent,
            edge_prior=edge_prior,
            node_groups=node_groups,
            n_chains=n_chains,
            rng=rng,
            n_jobs=n_jobs,
        )
    scores = as_statistics(statistics, **conversion)
    return infer_from_statistics(
        scores,
        alpha,
        independent=independent,
        covariates=build_pair_covariates(edge_prior, node_groups, scores.names, scores.pair_layout),
        n_chains=n_chains,
        rng=rng,
        n_jobs=n_jobs,
    )


def _check_beam_options(options: dict[str, Any], independent: bool, alternative: str) -> None:
    """Raise unless all `options` are None, and `independent` and `alternative` are the defaults."""
    names = [name for name, value in options.items() if value is not None]
    if independent:
        names.append("independent")
    if alternative != "two-sided":
        names.append("alternative")
    if names:
        raise ParameterError(
            "A beam fit describes its own statistics, so it does not accept ", Parameter(names[0])
        )
