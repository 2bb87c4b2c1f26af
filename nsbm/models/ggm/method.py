"""The default method from validated tables to a posterior, for one condition or several."""

from collections.abc import Sequence

import numpy as np

from beamcore._base import memory, pairs
from beamcore._base.tables import Table
from nsbm.inputs.priors import PairCovariates
from nsbm.models.convergence import DEFAULT_CHAIN_COUNT, check_chain_count
from nsbm.models.ggm import factors, moments
from nsbm.models.ggm.blocks.knowledge import Knowledge
from nsbm.models.ggm.factor_weights import refit_factor_weights
from nsbm.models.ggm.initialization import Start
from nsbm.models.ggm.observation.method import Observation
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.preprocessing import preprocess_tables
from nsbm.models.ggm.regressions import compute_capacity
from nsbm.models.ggm.sampler import Posterior, sample_posterior
from nsbm.runtime.blas import limit_blas_threads

# Below this many nodes times conditions, a sweep is too short to gain from threads.
MIN_NODES_FOR_THREADS = 150


def fit_tables(
    tables: Sequence[Table],
    parameters: Parameters,
    *,
    n_factors: int | None,
    n_chains: int,
    rng: np.random.Generator,
    n_jobs: int,
    pair_covariates: PairCovariates | None = None,
) -> tuple[list[Table], Posterior]:
    """Return the preprocessed tables, and the posterior of the graphs of their columns."""
    n_chains = check_chain_count(n_chains)
    factors.check_factor_count(n_factors, tables)
    _require_memory(tables)
    with limit_blas_threads():
        observations = preprocess_tables(tables, n_factors, parameters)
        tables = [own.table for own in observations]
        factors.check_factor_count(n_factors, tables)  # dependent rows lower the limit
        selected = [
            own.factors or factors.select_factors(own.table, n_factors, parameters)
            for own in observations
        ]
        correlation = moments.compute_correlations([table.values for table in tables])
        weights = [own.weights for own in selected]
        data = moments.Moments.from_tables(
            tables, correlation, weights, _stack_calibrations(observations)
        )
        del observations
        hubs = np.concatenate([own.hubs for own in selected])
        start = Start.from_tables(tables, hubs, parameters)
        data = refit_factor_weights(tables, data, start, parameters)
    if pair_covariates is not None:
        start = start._replace(knowledge=Knowledge.from_covariates(pair_covariates, tables[0]))
    n_jobs = n_jobs if len(tables) * data.p >= MIN_NODES_FOR_THREADS else 1
    return tables, sample_posterior(data, start, parameters, n_chains, rng, n_jobs)


def _stack_calibrations(observations: Sequence[Observation]) -> np.ndarray | None:
    """Return the conditions' calibrations, or None if no condition has any."""
    if all(own.calibration is None for own in observations):
        return None
    pair_count = pairs.count_pairs(len(observations[0].table.varying))
    stacked = np.empty((len(observations), pair_count, 3), np.float32)
    for target, own in zip(stacked, observations, strict=True):
        target[:] = (1, 0, 1) if own.calibration is None else own.calibration
    return stacked


def _require_memory(tables: Sequence[Table]) -> None:
    """Raise MemoryError unless the correlations, the scores and the regressions fit in memory."""
    p = len(tables[0].names)
    df = np.array([table.df for table in tables])
    regression_bytes = DEFAULT_CHAIN_COUNT * 4 * p * compute_capacity(p, df) ** 2
    matrix_bytes = (8 + moments.select_dtype(len(tables), p).itemsize) * p * p
    conditions = f" in {len(tables)} conditions" if len(tables) > 1 else ""
    memory.require_bytes(
        len(tables) * (matrix_bytes + regression_bytes),
        f"A network of {p:,} variables{conditions}",
        "Keep fewer variables, such as those that vary most.",
    )
