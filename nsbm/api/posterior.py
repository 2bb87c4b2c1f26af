"""From the posterior to networks: the scores of all pairs, the blocks and the diagnostics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base import pairs
from beamcore._base.messages import format_count
from beamcore._base.tables import Table
from nsbm.api.observation import describe_observation
from nsbm.fdr.qvalues import MAX_ALPHA, compute_qvalues
from nsbm.inputs.priors import PairCovariates
from nsbm.models.convergence import Convergence, warn_if_not_converged
from nsbm.models.ggm.chain import compute_batch_size, score_pairs
from nsbm.models.ggm.null import compute_null_moments
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.partition import find_blocks
from nsbm.models.ggm.patterns import compute_presence_rates
from nsbm.models.ggm.regressions import Regressions
from nsbm.models.ggm.sampler import Posterior
from nsbm.models.ggm.statistic import compute_statistics
from nsbm.results.diagnostics import Diagnostics
from nsbm.results.joint import Patterns
from nsbm.results.network import Network
from nsbm.results.prior_weights import describe_prior_weights, tabulate_prior_weights
from nsbm.results.scores import PairScores
from nsbm.runtime.blas import limit_blas_threads
from nsbm.runtime.tasks import run_tasks

# A pair that no chain drew has an ℓ-value from one state only, so no level may select it.
_MAX_UNSAMPLED_PROBABILITY = 0.99 * (1 - MAX_ALPHA)


def build_networks(
    posterior: Posterior,
    tables: Sequence[Table],
    parameters: Parameters,
    alpha: float,
    settings: dict[str, Any],
    rng: np.random.Generator,
    n_jobs: int,
    pair_covariates: PairCovariates | None = None,
) -> list[Network]:
    """Return a network for each condition. All have the same partition."""
    with limit_blas_threads():
        labels = find_blocks(posterior, tables[0], rng)
    convergences = posterior.assess_convergence()
    warn_if_not_converged(min(convergences), len(posterior.traces))
    prior_weights = None
    prior_notes: tuple[str, ...] = ()
    if pair_covariates is not None:
        stages = [stage for trace in posterior.traces for stage in trace.stages]
        draws = [stage.knowledge.coefficients for stage in stages if stage.knowledge]
        prior_weights = tabulate_prior_weights(pair_covariates, np.array(draws))
        prior_notes = describe_prior_weights(prior_weights)
    networks = []
    for k, scores in enumerate(_score_pairs(posterior, tables[0], parameters, n_jobs)):
        notes = [*describe_observation(tables[k].observation), *prior_notes]
        diagnostics = _compute_diagnostics(posterior, k, convergences[k], notes)
        factor_count = int(posterior.data.n_factors[k])
        own = {**settings, "n": tables[k].n_samples, "hidden_factors": factor_count}
        own |= {"scaled_rows": tables[k].has_scaled_rows, **tables[k].observation}
        scores = scores.attach_covariances(tables[k], posterior.data.weights[k, :, :factor_count])
        networks.append(
            Network(
                tables[k].names,
                labels,
                scores,
                alpha,
                diagnostics,
                own,
                prior_weights=prior_weights,
            )
        )
    return networks


def map_to_input_pairs(rows: np.ndarray, columns: np.ndarray, table: Table) -> np.ndarray:
    """Return the condensed indices, among `table.names`, of pairs of columns of `table.values`."""
    return pairs.to_condensed_indices(table.varying[rows], table.varying[columns], len(table.names))


def find_neighbours(posterior: Posterior, min_probability: float) -> sparse.csr_array:
    """Return the probabilities above `min_probability` in any condition, descending in each row."""
    p = posterior.data.p
    probabilities = posterior.probabilities.max(axis=1)
    is_likely = probabilities > min_probability
    lower, upper = pairs.to_endpoints(posterior.indices[is_likely], p)
    rows = np.r_[lower, upper]
    values = np.tile(probabilities[is_likely], 2)
    order = np.lexsort((-values, rows))
    starts = np.r_[0, np.bincount(rows, minlength=p).cumsum()]
    return sparse.csr_array((values[order], np.r_[upper, lower][order], starts), shape=(p, p))


def count_patterns(posterior: Posterior, table: Table) -> Patterns:
    """Return how often each pair was drawn with each set of conditions."""
    draws = [draw for trace in posterior.traces for draw in trace.draws]
    packed = pd.DataFrame(np.packbits(np.concatenate([draw.is_edge for draw in draws]), axis=1))
    counts = packed.assign(pair=np.concatenate([draw.indices for draw in draws])).value_counts()
    distinct = counts.index.to_frame().to_numpy()
    is_edge = np.unpackbits(distinct[:, :-1].astype(np.uint8), axis=1, count=len(posterior.data.df))
    endpoints = pairs.to_endpoints(distinct[:, -1].astype(np.int64), posterior.data.p)
    indices = map_to_input_pairs(*endpoints, table)
    return Patterns(indices, is_edge.astype(bool), counts.to_numpy() / len(draws))


def _score_pairs(
    posterior: Posterior, table: Table, parameters: Parameters, n_jobs: int
) -> list[PairScores]:
    """Return each condition's z-scores, ℓ-values and q-values, for all pairs of `table.names`."""
    data = posterior.data
    fits = posterior.fit_median_graph()
    z, lvalues = np.full((2, len(data.df), pairs.count_pairs(len(table.names))), np.nan, np.float32)

    def score_batch(nodes: range) -> None:
        _, rows, columns = pairs.list_row_pairs(nodes, data.p)
        indices = map_to_input_pairs(rows, columns, table)
        z[:, indices], lvalues[:, indices] = _score_unsampled_pairs(posterior, fits, rows, columns)

    batches = pairs.split_rows(data.p, compute_batch_size(data))
    run_tasks(score_batch, batches, n_jobs=n_jobs, label="Scoring all pairs", shared_memory=True)
    rows, columns = pairs.to_endpoints(posterior.indices, data.p)
    indices = map_to_input_pairs(rows, columns, table)
    effects = compute_statistics(fits, rows, columns)[1]
    order = np.argsort(indices)
    scores = []
    for k, probabilities in enumerate(posterior.probabilities.T):
        lvalues[k, np.isnan(z[k])] = np.nan
        is_sampled = (probabilities > 0) & ~np.isnan(z[k, indices])
        lvalues[k, indices[is_sampled]] = 1 - probabilities[is_sampled]
        listed = order[lvalues[k, indices[order]] <= MAX_ALPHA]
        candidates = lvalues[k, indices[listed]].astype(float)
        false_counts = posterior.estimate_false_counts(candidates) if len(data.df) == 1 else None
        qvalues = compute_qvalues(
            candidates, false_counts=false_counts, max_lvalue=parameters.max_lvalue
        )
        scores.append(PairScores(z[k], lvalues[k], indices[listed], qvalues, effects[k, listed]))
    return scores


def _score_unsampled_pairs(
    posterior: Posterior, fits: Regressions, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return, by condition, the z-scores given `fits` and the ℓ-values under one chain's priors."""
    trace = posterior.traces[0]
    scored = score_pairs(fits, trace.prior, trace.mixture, rows, columns)
    probabilities = scored.probability_sum.clip(max=_MAX_UNSAMPLED_PROBABILITY)
    return scored.z.T, 1 - np.outer(compute_presence_rates(trace.mixture.patterns), probabilities)


def _compute_diagnostics(
    posterior: Posterior, k: int, convergence: Convergence, notes: list[str]
) -> Diagnostics:
    """Return the diagnostics of condition `k`, with the null that the recorded stages used."""
    nulls = [stage.null for trace in posterior.traces for stage in trace.stages]
    mean, variance = np.mean(
        [compute_null_moments(null, posterior.data.df) for null in nulls], axis=0
    )[:, k]
    if count := posterior.data.n_factors[k]:
        notes.append(
            f"Every test allows for {format_count(count, 'hidden factor')}: "
            "patterns that many variables share, such as batches. Known ones are better given as "
            "covariates."
        )
    sd = float(np.sqrt(variance))
    return Diagnostics(float(mean), sd, len(posterior.traces), *convergence, tuple(notes))
