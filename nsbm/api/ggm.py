"""From a table of samples to its network of direct links."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from beamcore import BeamFit
from beamcore._base import pairs
from beamcore._base.errors import EntryPoint, Parameter, ParameterError
from beamcore._base.tables import Table, prepare_correlation, prepare_table
from beamcore._base.tables.standardization import restandardize_table
from nsbm.api.matrix import infer_from_statistics
from nsbm.api.observation import describe_observation
from nsbm.api.posterior import map_to_input_pairs
from nsbm.api.sampling import Sampling, fit_networks
from nsbm.api.settings import describe_fit, describe_table
from nsbm.fdr.qvalues import check_alpha
from nsbm.inputs.matrices import as_statistics
from nsbm.inputs.priors import build_pair_covariates
from nsbm.models.convergence import DEFAULT_CHAIN_COUNT, check_chain_count
from nsbm.models.ggm.observation.method import observe_table
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.preprocessing import select_scale
from nsbm.results.network import Network
from nsbm.runtime.blas import limit_blas_threads
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.runtime.tasks import check_job_count
from nsbm.sources.named import SOURCES, compute


def infer_ggm(
    data: Any,
    alpha: float = 0.1,
    *,
    statistic: str | Callable = "adaptive",
    transform: str | None = "auto",
    covariates: Any = None,
    missing: str | None = "marginalize",
    family: str = "gaussian",
    exposure: Any = None,
    subjects: Any = None,
    n_factors: int | None = None,
    edge_prior: Any = None,
    node_groups: Any = None,
    n_chains: int = DEFAULT_CHAIN_COUNT,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int = -1,
) -> Network:
    """Find the pairs of variables that depend on each other given all the others.

    The model is a sparse Gaussian graphical model, each of whose variables may be observed through
    an increasing function: skewed, binary, ordinal or censored. Autocorrelated and near-identical
    rows are detected, and ``diagnostics.notes`` says what was allowed for.

    Parameters
    ----------
    data : array, DataFrame, sparse matrix or AnnData
        Samples in rows.
    alpha : float, default 0.1
        The false discovery rate. ``select`` on the result gives another without a refit.
    statistic : str or callable, default "adaptive"
        "adaptive" tests each pair given its neighbours, as the graph is learned. A name in
        ``nsbm.sources.SOURCES``, or a function of the table, gives z-scores for ``nsbm.infer``.
    transform : {"auto", "normal_scores", None}, default "auto"
        "normal_scores" keeps only each variable's ranks, and None takes the data as given. "auto"
        chooses by held-out likelihood, and ``settings["transform"]`` holds the choice.
    covariates : column names or table, optional
        Variables such as age or batch, with one row for each sample. Their effects on the mean and
        on the spread are removed, and need not be linear.
    missing : {"marginalize", "drop_rows", "drop_columns"}, default "marginalize"
        By default missing values are integrated out, and a row without a covariate is dropped.
    family : {"gaussian", "poisson"}, default "gaussian"
        "poisson" takes raw counts, and finds the network of their latent log rates.
    exposure : column name or array, optional
        For "poisson", each row's sequencing depth or total count. By default it is learned.
    subjects : column name or array, optional
        An identifier for each row, which repeated measures of one subject share.
    n_factors : int, optional
        The number of hidden factors that the adaptive statistic allows for. By default held-out
        likelihood chooses it, and ``settings["hidden_factors"]`` holds the number used.
    edge_prior, node_groups : optional
        Prior knowledge about the pairs, and known groups of nodes, as in ``nsbm.infer``.
    n_chains : int, default 4
        The number of chains, from 2 to 1024. If their two halves disagree, the number is doubled
        once, and a warning follows if they still do.
    rng : int or numpy.random.Generator, default 0
        The seed.
    n_jobs : int, default -1
        The number of threads; -1 for all cores. It never changes the result.

    Returns
    -------
    Network
        The selected edges, with partial correlations as their effects.

    Raises
    ------
    ValueError
        If the data or an option is invalid. The message names the cause.
    MemoryError
        If the job cannot fit in memory.

    References
    ----------
    Rebafka, Roquain and Villers (2022), and Kilian, Rebafka and Villers (2024), for the noisy
    stochastic block model.

    Examples
    --------
    >>> import nsbm
    >>> study = nsbm.simulate.gaussian("hub", n=500, p=10)
    >>> network = nsbm.infer_ggm(study.data, alpha=0.05)
    >>> nsbm.simulate.score(network, study).missed
    0
    """
    _check_options(alpha, statistic, n_factors, n_jobs)
    table = prepare_table(
        data,
        transform=transform,
        covariates=covariates,
        missing=missing,
        family=family,
        exposure=exposure,
        subjects=subjects,
    )
    options = {"statistic": statistic, "covariates": covariates, "missing": missing}
    settings = describe_table("infer_ggm", table, rng, **options)
    knowledge = build_pair_covariates(edge_prior, node_groups, table.names)
    sampling = Sampling(n_factors, n_chains, rng, n_jobs, knowledge)
    return _infer_table(table, alpha, statistic, settings, sampling)


def infer_ggm_from_correlation(
    correlation: Any,
    n: int,
    alpha: float = 0.1,
    *,
    statistic: str = "adaptive",
    n_factors: int | None = None,
    edge_prior: Any = None,
    node_groups: Any = None,
    n_chains: int = DEFAULT_CHAIN_COUNT,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int = -1,
) -> Network:
    """Run ``infer_ggm`` with ``transform=None`` on the Pearson correlations of ``n`` samples.

    Parameters
    ----------
    correlation : array or DataFrame
        A positive semi-definite correlation or covariance matrix, or one triangle of it.
    n : int
        The number of samples.
    alpha : float, default 0.1
        The false discovery rate. ``select`` on the result gives another without a refit.
    statistic : str, default "adaptive"
        As in ``infer_ggm``, except "spearman".
    n_factors, edge_prior, node_groups, n_chains, rng, n_jobs
        As in ``infer_ggm``.

    Returns
    -------
    Network
        The selected edges, with partial correlations as their effects.

    Raises
    ------
    ValueError
        If the data or an option is invalid. The message names the cause.
    MemoryError
        If the job cannot fit in memory.

    Examples
    --------
    >>> import nsbm
    >>> correlation = [[1, 0.6, 0.36], [0.6, 1, 0.6], [0.36, 0.6, 1]]
    >>> nsbm.infer_ggm_from_correlation(correlation, 200).nodes.degree.tolist()
    [1, 2, 1]
    """
    _check_options(alpha, statistic, n_factors, n_jobs)
    if callable(statistic) or statistic == "spearman":
        raise ParameterError(
            Parameter("statistic", statistic),
            " needs the samples themselves, not their correlations; pass them to ",
            EntryPoint("infer_ggm"),
        )
    table = prepare_correlation(correlation, n)
    settings = describe_table("infer_ggm_from_correlation", table, rng, statistic=statistic)
    knowledge = build_pair_covariates(edge_prior, node_groups, table.names)
    sampling = Sampling(n_factors, n_chains, rng, n_jobs, knowledge)
    return _infer_table(table, alpha, statistic, settings, sampling)


def infer_beam(
    fit: BeamFit,
    alpha: float,
    *,
    edge_prior: Any = None,
    node_groups: Any = None,
    n_chains: int,
    rng: Seed,
    n_jobs: int,
) -> Network:
    """Run the adaptive method on the table of `fit`, with the transform that was passed to it."""
    settings = describe_table("infer_beam", fit.table, rng)
    knowledge = build_pair_covariates(edge_prior, node_groups, fit.table.names)
    sampling = Sampling(None, n_chains, rng, n_jobs, knowledge)
    return _infer_table(fit.table, alpha, "adaptive", settings, sampling)


def _infer_table(
    table: Table, alpha: float, statistic: Any, settings: dict[str, Any], sampling: Sampling
) -> Network:
    if statistic == "adaptive":
        return fit_networks([table], float(alpha), settings, sampling).networks[0]
    parameters = Parameters()
    is_transformable = table.transform is not None
    with limit_blas_threads():
        (table,) = select_scale([restandardize_table(table, table.transform)], parameters)
        observed = observe_table(table, None, parameters, is_transformable=is_transformable)
    table = observed.draw
    scores = compute(statistic, table, n_jobs=sampling.n_jobs)
    if observed.calibration is not None:
        # The draw overstates the imputation's edges, which have no offset. NaN marks no test.
        scales, offsets, _ = observed.calibration.T
        scaled = np.flatnonzero((offsets == 0) | np.isnan(scales))
        rows, columns = pairs.to_endpoints(scaled, len(table.varying))
        scores.z[map_to_input_pairs(rows, columns, table)] *= scales[scaled]
    network = infer_from_statistics(
        as_statistics(scores),
        float(alpha),
        covariates=sampling.pair_covariates,
        n_chains=check_chain_count(sampling.n_chains),
        rng=sampling.rng,
        n_jobs=sampling.n_jobs,
    )
    settings = {**network.settings, **settings, **describe_fit(table, None, sampling.n_chains)}
    notes = *describe_observation(table.observation), *network.diagnostics.notes
    diagnostics = replace(network.diagnostics, notes=notes)
    settings |= table.observation
    scores_with_covariances = network.scores.attach_covariances(table)
    return replace(
        network, scores=scores_with_covariances, diagnostics=diagnostics, settings=settings
    )


def _check_options(alpha: float, statistic: Any, n_factors: int | None, n_jobs: int) -> None:
    check_alpha(alpha)
    check_job_count(n_jobs)
    names = ["adaptive", *SOURCES]
    if not callable(statistic) and not (isinstance(statistic, str) and statistic in names):
        raise ParameterError(
            Parameter("statistic"),
            f" must be a function or one of {', '.join(names)}; got {statistic!r}",
        )
    if n_factors is not None and statistic != "adaptive":
        raise ParameterError(
            Parameter("n_factors", n_factors),
            " requires ",
            Parameter("statistic", "adaptive"),
            f"; got {statistic!r}",
        )
