"""The steps that `infer_ggm` and `infer_joint` share: from prepared tables to their networks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from beamcore._base.tables import Table
from nsbm.api.posterior import build_networks
from nsbm.api.settings import describe_fit
from nsbm.inputs.priors import PairCovariates
from nsbm.models.ggm.method import fit_tables
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.sampler import Posterior
from nsbm.results.network import Network
from nsbm.runtime.seeds import Seed


class Sampling(NamedTuple):
    """The options of the sampler, as the entry points document them."""

    n_factors: int | None
    n_chains: int
    rng: Seed
    n_jobs: int
    pair_covariates: PairCovariates | None


class FittedNetworks(NamedTuple):
    """The network of each condition, and what they were built from."""

    networks: list[Network]
    tables: list[Table]
    posterior: Posterior
    settings: dict[str, Any]


def fit_networks(
    tables: Sequence[Table], alpha: float, settings: dict[str, Any], sampling: Sampling
) -> FittedNetworks:
    """Sample the graphs of `tables`, and select each one's edges at `alpha`."""
    generator = np.random.default_rng(sampling.rng)
    parameters = Parameters()
    tables, posterior = fit_tables(
        tables,
        parameters,
        n_factors=sampling.n_factors,
        n_chains=sampling.n_chains,
        rng=generator,
        n_jobs=sampling.n_jobs,
        pair_covariates=sampling.pair_covariates,
    )
    settings = {**settings, **describe_fit(tables[0], sampling.n_factors, sampling.n_chains)}
    networks = build_networks(
        posterior,
        tables,
        parameters,
        alpha,
        settings,
        generator,
        sampling.n_jobs,
        sampling.pair_covariates,
    )
    return FittedNetworks(networks, tables, posterior, settings)
