"""From a matrix of statistics for each condition to a network for each."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.memory import require_bytes
from beamcore._base.messages import join_names
from beamcore._base.tables.conditions import add_condition_context
from nsbm.api.matrix import infer_from_statistics
from nsbm.inputs.layouts import reorder_pairs
from nsbm.inputs.matrices import as_statistics
from nsbm.inputs.priors import build_pair_covariates
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.models.empirical_null import estimate_null
from nsbm.models.mixture.cross_weighting import find_blocks
from nsbm.results.joint import JointNetworks, Patterns
from nsbm.results.network import Network
from nsbm.runtime.blas import limit_blas_threads
from nsbm.runtime.seeds import Seed, get_recorded_seed
from nsbm.sources.linear_model import normalize_chi_squares
from nsbm.sources.other_conditions import build_condition_covariates
from nsbm.sources.path_bias import estimate_path_bias

# A larger score is a certain edge, and would only dominate the weights of the conditions.
_MAX_SCORE = 8
# The z-score, pooled over the conditions, from which the bias of paths is removed.
_MIN_BIAS_SIGNIFICANCE = 2
_PATH_BIAS_NOTE = (
    "Unlinked pairs with a common neighbour have shifted scores, as shrunken partial correlations "
    "do, and the test corrects for it."
)


def infer_joint_statistics(
    matrices: Mapping[Hashable, Any],
    alpha: float,
    conversion: Mapping[str, Any],
    *,
    independent: bool,
    edge_prior: Any,
    node_groups: Any,
    n_chains: int,
    rng: Seed,
    n_jobs: int,
) -> JointNetworks:
    """Fit each of `matrices` with the others as prior knowledge, whose weight is learned.

    `conversion` holds the options of `as_statistics`. Each is one value, or a mapping by condition.
    """
    statistics = _align_conditions(matrices, conversion)
    first = next(iter(statistics.values()))
    two_sided = first.alternative == "two-sided"
    job = f"Joining {len(statistics)} conditions of {len(first.names):,} nodes"
    require_bytes((40 * len(statistics) + 60) * len(first.z), job, "Keep fewer nodes.")
    knowledge = build_pair_covariates(edge_prior, node_groups, first.names)
    generator = np.random.default_rng(rng)
    options: dict[str, Any] = {"independent": independent, "n_chains": n_chains, "n_jobs": n_jobs}
    fit_matrix = partial(infer_from_statistics, alpha=alpha, rng=generator, **options)

    def fit_conditions(given: Sequence[EdgeStatistics]) -> tuple[list[Network], np.ndarray]:
        """Return the network of each of `given`, and their standardized scores."""
        fitted = []
        with limit_blas_threads():
            scores = np.array([_standardize_scores(own, independent) for own in given])
            for index, name in enumerate(statistics):
                covariates = build_condition_covariates(scores, index, two_sided, knowledge)
                with add_condition_context(name):
                    fitted.append(fit_matrix(given=given[index], covariates=covariates))
        return fitted, scores

    fitted, scores = fit_conditions(list(statistics.values()))
    notes: tuple[str, ...] = ()
    if not independent and not first.is_marginal:
        corrected = _correct_path_bias(list(statistics.values()), fitted, scores)
        if corrected:
            fitted, scores = fit_conditions(corrected)
            notes = (_PATH_BIAS_NOTE,)

    labels = _find_common_blocks(scores, two_sided, generator)
    common = {"method": "infer_joint_statistics", "seed": get_recorded_seed(rng)}
    networks = {
        name: replace(
            network,
            labels=labels,
            scores=replace(network.scores, statistics=own.z),
            diagnostics=replace(network.diagnostics, notes=network.diagnostics.notes + notes),
            settings=network.settings | common,
        )
        for (name, own), network in zip(statistics.items(), fitted, strict=True)
    }
    settings = fitted[0].settings | common
    if "df" in settings:
        settings["df"] = {str(name): own.settings.get("df") for name, own in networks.items()}
    lvalues = np.array([network.scores.lvalues for network in networks.values()])
    return JointNetworks(networks, Patterns.from_marginals(lvalues), settings)


def _align_conditions(
    matrices: Mapping[Hashable, Any], conversion: Mapping[str, Any]
) -> dict[Hashable, EdgeStatistics]:
    """Return the z-scores of `matrices`, with the nodes in the order of the first."""
    if len(matrices) < 2:
        raise ValueError(
            f"A mapping must hold the matrices of at least 2 conditions; got {len(matrices)}."
        )
    for option, value in conversion.items():
        if isinstance(value, Mapping) and (absent := [k for k in matrices if k not in value]):
            raise ParameterError(Parameter(option), f" has no entry for {join_names(absent)}.")
    aligned: dict[Hashable, EdgeStatistics] = {}
    for name, matrix in matrices.items():
        options = {
            option: value[name] if isinstance(value, Mapping) else value
            for option, value in conversion.items()
        }
        with add_condition_context(name):
            own = as_statistics(matrix, **options)
            first = next(iter(aligned.values()), own)
            if own.rectangle or own.alternative != first.alternative:
                raise ValueError(
                    "joint networks need symmetric matrices with one alternative; pass each "
                    "matrix on its own."
                )
            z, effect = (
                reorder_pairs(vector, own.names, first.names, "the matrix")
                for vector in (own.z, own.z if own.effect is None else own.effect)
            )
        aligned[name] = replace(own, z=z, effect=effect, names=first.names)
    return aligned


def _standardize_scores(statistics: EdgeStatistics, independent: bool) -> np.ndarray:
    """Return the scores under their empirical null, with 0 for a pair that was not tested."""
    two_sided = statistics.alternative == "two-sided"
    null = estimate_null(statistics.z, two_sided=two_sided, independent=independent)
    scores = (statistics.z - null.input_mean) / null.sd
    return np.nan_to_num(scores).clip(-_MAX_SCORE, _MAX_SCORE)


def _correct_path_bias(
    statistics: Sequence[EdgeStatistics], networks: Sequence[Network], scores: np.ndarray
) -> list[EdgeStatistics]:
    """Return `statistics` without the bias that their `networks` imply; empty if there is none."""
    biases = [
        estimate_path_bias(own, network.scores.lvalues)
        for own, network in zip(scores, networks, strict=True)
    ]
    if sum(bias.significance for bias in biases) < _MIN_BIAS_SIGNIFICANCE * len(biases) ** 0.5:
        return []
    return [
        replace(own, z=bias.correct_scores(own.z))
        for own, bias in zip(statistics, biases, strict=True)
    ]


def _find_common_blocks(
    scores: np.ndarray, two_sided: bool, rng: np.random.Generator
) -> np.ndarray:
    """Return the blocks of the evidence for an edge in any row of `scores`."""
    # A one-sided score is replaced by the two-sided one with the same p-value.
    squares = (scores if two_sided else special.ndtri(special.ndtr(-scores) / 2)) ** 2
    with limit_blas_threads():
        return find_blocks(normalize_chi_squares(squares.sum(axis=0), len(scores)), False, rng)
