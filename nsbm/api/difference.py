"""From tables of several conditions to the pairs that differ between them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from beamcore._base import pairs
from beamcore._base.memory import require_bytes
from beamcore._base.tables import Table, prepare_conditions
from nsbm.api.comparison import Procedure, select_differences
from nsbm.api.observation import describe_observation
from nsbm.api.posterior import find_neighbours, map_to_input_pairs
from nsbm.api.settings import describe_conditions, describe_fit
from nsbm.fdr.qvalues import check_alpha
from nsbm.inputs.priors import build_pair_covariates
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.models.convergence import DEFAULT_CHAIN_COUNT
from nsbm.models.ggm.method import fit_tables
from nsbm.models.ggm.moments import compute_correlations
from nsbm.models.ggm.observation.conditions import complete_conditions
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.mixture.cross_weighting import CrossWeighting
from nsbm.results.comparison import Comparison
from nsbm.runtime.blas import limit_blas_threads
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.runtime.tasks import check_job_count
from nsbm.sources import permutations
from nsbm.sources.conditions import Contrasts, compute_contrasts
from nsbm.sources.contrasts import Conditioning, compute_max_set_size
from nsbm.sources.permutations import DEFAULT_PERMUTATION_COUNT, PermutationTests
from nsbm.sources.ranks import equalize_rank_attenuation
from nsbm.sources.shared_factors import share_factors

# A missed neighbour can create a difference, while a redundant one costs one degree of freedom.
MIN_NEIGHBOUR_PROBABILITY = 0.2
# Pairs are stratified at these |z| of their mean partial correlation, as edges differ more often.
POOLED_Z_BOUNDS = (1, 2, 3, 4, 6, 10)


def infer_difference(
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
    n_permutations: int = DEFAULT_PERMUTATION_COUNT,
    n_chains: int = DEFAULT_CHAIN_COUNT,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int = -1,
) -> Comparison:
    """Find the pairs whose partial correlation differs between two or more conditions.

    Each pair is compared given its neighbours in any condition and the hidden factors, against a
    permutation null. The block model learns from the other pairs where differences concentrate,
    and weights the Benjamini–Hochberg procedure.

    Parameters
    ----------
    tables : mapping or list
        Each condition's samples. Columns are aligned by name.
    alpha : float, default 0.1
        The false discovery rate. ``select`` on the result gives another without a refit.
    transform : {"auto", "normal_scores", None}, default "auto"
        As in ``infer_joint``.
    covariates, exposure, subjects : column names or mapping, optional
        As in ``infer_joint``. The conditions are taken as independent samples.
    edge_prior, node_groups : optional
        As in ``infer_joint``. They help to find each pair's neighbours.
    n_permutations : int, default 999
        The number of permutations, from 19 to 100,000. No q-value is below
        ``1 / (n_permutations + 1)``.
    missing, family, n_factors, n_chains, rng, n_jobs
        As in ``infer_ggm``. Each contrast allows for the hidden factors of all conditions.

    Returns
    -------
    Comparison
        The pairs that differ, with each condition's partial correlation, and tests of each node and
        of the whole network. An edge's effect is the first condition's partial correlation minus
        the second's or, among more conditions, the largest minus the smallest.

    Raises
    ------
    ValueError
        If the data or an option is invalid. The message names the cause.
    MemoryError
        If the job cannot fit in memory.

    Examples
    --------
    >>> import nsbm
    >>> study = nsbm.simulate.band_conditions((300, 300), p=10, width=1, shuffled=6)
    >>> nsbm.infer_difference(study.data).n_edges > 0
    True
    """
    alpha = check_alpha(alpha)
    n_permutations = permutations.check_permutation_count(n_permutations)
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
    _require_memory(list(prepared.values()))
    generator = np.random.default_rng(rng)
    knowledge = build_pair_covariates(edge_prior, node_groups, next(iter(prepared.values())).names)
    with limit_blas_threads():
        completed = complete_conditions(list(prepared.values()), Parameters())
    fitted, posterior = fit_tables(
        completed,
        Parameters(),
        n_factors=n_factors,
        n_chains=n_chains,
        rng=generator,
        n_jobs=n_jobs,
        pair_covariates=knowledge,
    )
    neighbours = find_neighbours(posterior, MIN_NEIGHBOUR_PROBABILITY)
    factor_weights = [
        weights[:, :count]
        for weights, count in zip(posterior.data.weights, posterior.data.n_factors, strict=True)
    ]
    del posterior
    with limit_blas_threads():
        samples, df = equalize_rank_attenuation(fitted, generator)
        factors = share_factors(samples, factor_weights, compute_max_set_size(df.min()) // 2)
        conditioning = Conditioning.from_graph(neighbours, factors.weights, int(df.min()))
        covariance = compute_correlations(factors.samples)
        factors.add_factors(covariance)
        is_ranked = fitted[0].transform == "normal_scores"
        contrasts = compute_contrasts(
            factors.samples,
            df,
            covariance,
            conditioning,
            is_ranked,
            n_permutations,
            generator,
            n_jobs,
        )
    tests, weighting = _map_to_inputs(contrasts, fitted[0], list(map(str, prepared)))
    result = select_differences(
        tests,
        [Procedure(weighting, adaptive=True)],
        alpha,
        n_chains=n_chains,
        rng=generator,
        n_jobs=n_jobs,
    )
    settings = {
        **result.settings,
        **describe_conditions(
            "infer_difference", prepared, rng, covariates=covariates, missing=missing
        ),
        **describe_fit(fitted[0], n_factors, n_chains),
        "hidden_factors": conditioning.factor_weights.shape[1],
        "n_permutations": n_permutations,
    }
    notes = tuple(
        f"{name}: {note}"
        for name, before, after in zip(prepared, completed, fitted, strict=True)
        for note in describe_observation({**before.observation, **after.observation})
    )
    return replace(result, settings=settings, diagnostics=replace(result.diagnostics, notes=notes))


def _require_memory(tables: Sequence[Table]) -> None:
    p = len(tables[0].names)
    job = f"Comparing {len(tables)} conditions on {p:,} variables"
    require_bytes((60 * len(tables) + 150) * pairs.count_pairs(p), job, "Keep fewer variables.")


def _map_to_inputs(
    contrasts: Contrasts, table: Table, condition_names: list[str]
) -> tuple[PermutationTests, CrossWeighting]:
    """Return the tests and the weighting of `contrasts`, in the order of `table.names`."""
    p = len(table.varying)
    indices = map_to_input_pairs(*np.triu_indices(p, 1), table)

    def expand_values(values: np.ndarray) -> np.ndarray:
        shape = *values.shape[:-1], pairs.count_pairs(len(table.names))
        expanded = np.full(shape, np.nan, values.dtype)
        expanded[..., indices] = values
        return expanded

    z = expand_values(contrasts.z)
    partial = expand_values(contrasts.partial)
    is_signed = len(partial) == 2
    histograms, node_squares = contrasts.summaries
    global_pvalue = permutations.compute_global_pvalue(
        [
            permutations.compute_simes_statistics(histograms, is_signed),
            permutations.compute_max_statistics(node_squares),
        ]
    )
    node_tests = permutations.compute_set_tests(node_squares, global_pvalue)
    node_tests = node_tests.set_axis(table.varying).reindex(range(len(table.names)))
    statistics = EdgeStatistics(
        z,
        table.names,
        partial[0] - partial[1] if is_signed else np.ptp(partial, axis=0),
        "two-sided" if is_signed else "greater",
        {"signed": is_signed, "global_pvalue": global_pvalue},
    )
    condition_effects = pd.DataFrame(partial.T, columns=condition_names)
    strata = np.digitize(np.abs(expand_values(contrasts.pooled_z)), POOLED_Z_BOUNDS)
    tests = PermutationTests(statistics, condition_effects, node_tests.set_axis(table.names))
    return tests, CrossWeighting(z, is_signed, strata)
