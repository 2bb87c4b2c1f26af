"""From tables of several conditions to a network for each."""

from collections.abc import Hashable, Mapping
from typing import Any

from beamcore import BeamDiffFit
from beamcore._base.tables import Table, prepare_conditions
from nsbm.api.posterior import count_patterns
from nsbm.api.sampling import Sampling, fit_networks
from nsbm.api.settings import describe_conditions
from nsbm.fdr.qvalues import check_alpha
from nsbm.inputs.priors import build_pair_covariates
from nsbm.models.convergence import DEFAULT_CHAIN_COUNT
from nsbm.results.joint import JointNetworks
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.runtime.tasks import check_job_count


def infer_joint(
    tables: Any,
    alpha: float = 0.1,
    *,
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
) -> JointNetworks:
    """Find each condition's network of direct links, helped by the others.

    How much the conditions share is learned, so unrelated ones cost each other little. The false
    discovery rate holds within each condition, under the assumptions of ``infer_ggm``.

    Parameters
    ----------
    tables : mapping or list
        Each condition's samples. Columns are aligned by name.
    alpha : float, default 0.1
        The false discovery rate. ``select`` on the result gives another without a refit.
    transform : {"auto", "normal_scores", None}, default "auto"
        As in ``infer_ggm``, within each condition. "auto" makes one choice for all of them.
    covariates, exposure, subjects : column names or mapping, optional
        As in ``infer_ggm``: names of columns, or a mapping from each condition to its own.
    missing, family, n_factors, edge_prior, node_groups, n_chains, rng, n_jobs
        As in ``infer_ggm``. Each condition has its own hidden factors.

    Returns
    -------
    JointNetworks
        A network for each condition, with one partition of the nodes.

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
    >>> study = nsbm.simulate.band_conditions((100, 100), p=10, width=1)
    >>> list(nsbm.infer_joint(study.data).networks)
    ['c1', 'c2']
    """
    alpha = check_alpha(alpha)
    check_job_count(n_jobs)
    prepared = prepare_conditions(
        tables,
        transform=transform,
        covariates=covariates,
        missing=missing,
        family=family,
        exposure=exposure,
        subjects=subjects,
    )
    settings = describe_conditions(
        "infer_joint", prepared, rng, covariates=covariates, missing=missing
    )
    knowledge = build_pair_covariates(edge_prior, node_groups, next(iter(prepared.values())).names)
    sampling = Sampling(n_factors, n_chains, rng, n_jobs, knowledge)
    return _infer_tables(prepared, alpha, settings, sampling)


def infer_beam_diff(
    fit: BeamDiffFit,
    alpha: float,
    *,
    edge_prior: Any = None,
    node_groups: Any = None,
    n_chains: int,
    rng: Seed,
    n_jobs: int,
) -> JointNetworks:
    """Run the adaptive method on the tables of `fit`, with the transform that was passed to it."""
    settings = describe_conditions("infer_beam_diff", fit.tables, rng)
    knowledge = build_pair_covariates(edge_prior, node_groups, fit.names)
    sampling = Sampling(None, n_chains, rng, n_jobs, knowledge)
    return _infer_tables(fit.tables, alpha, settings, sampling)


def _infer_tables(
    prepared: Mapping[Hashable, Table], alpha: float, settings: dict[str, Any], sampling: Sampling
) -> JointNetworks:
    fitted = fit_networks(list(prepared.values()), alpha, settings, sampling)
    by_condition = dict(zip(prepared, fitted.networks, strict=True))
    patterns = count_patterns(fitted.posterior, fitted.tables[0])
    return JointNetworks(by_condition, patterns, fitted.settings)
