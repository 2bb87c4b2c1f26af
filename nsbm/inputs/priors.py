"""Prior knowledge as covariates of the pairs, for a model of the log odds of an edge.

Each prior divides the pairs into a few *levels*, by whether it lists them and by the ranks of its
values. Pairs with the same level in every prior form a *stratum*, which is one row of the design.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.memory import require_bytes
from nsbm.inputs.node_groups import match_node_groups
from nsbm.inputs.pair_layout import PairLayout, SymmetricLayout
from nsbm.inputs.prior_pairs import MatchedPrior, match_edge_prior

MAX_PRIOR_COUNT = 12
# Levels are equal intervals of normal scores within ± this, so that the extreme ones are small.
_SCORE_RANGE = 3.3
# The numbers of cuts by the number of priors, which keep the strata to a few hundred.
_CUT_COUNTS = (9, 9, 4, 3, 1)
_MAX_QUANTILE_SAMPLE = 1_000_000
# The log odds are linear in a value's normal score, with another slope in each tail beyond this.
_KNOT = 1.0
_CHUNK_SIZE = 1 << 20


class PriorSummary(NamedTuple):
    """How the prior `name` matched the nodes, and the number of pairs that it lists."""

    name: str
    listed_count: int
    unmatched_count: int
    uncovered_count: int


@dataclass(frozen=True, eq=False)
class PairCovariates:
    """The covariates of all pairs.

    Attributes
    ----------
    strata : ndarray of shape (pair_count,)
        Each pair's stratum, as an unsigned integer of one or two bytes.
    design : ndarray of shape (stratum_count, coefficient_count)
        The covariates of each stratum.
    counts : ndarray of shape (stratum_count,)
        The number of pairs in each stratum.
    contrasts : ndarray of shape (prior_count, coefficient_count)
        The difference of the covariates between each prior's highest and lowest level. Its product
        with the coefficients is the prior's *weight*, a log odds ratio.
    summaries : tuple of PriorSummary
        One for each prior.
    """

    strata: np.ndarray
    design: np.ndarray
    counts: np.ndarray
    contrasts: np.ndarray
    summaries: tuple[PriorSummary, ...]


def build_pair_covariates(
    edge_prior: Any, node_groups: Any, names: pd.Index, layout: PairLayout | None = None
) -> PairCovariates | None:
    """Return the covariates of `edge_prior` and `node_groups`, or None if both are None.

    `layout` is that of the pairs of the nodes `names`, and is symmetric by default.
    """
    layout = layout or SymmetricLayout(len(names))
    sources = _list_sources(edge_prior, node_groups)
    if not sources:
        return None
    require_bytes(12 * layout.pair_count, "Matching the prior knowledge", "Keep fewer nodes.")
    strata = np.zeros(layout.pair_count, np.uint8)
    design = np.empty((1, 0))
    counts = np.array([layout.pair_count])
    contrasts = []
    summaries = []
    cut_count = _CUT_COUNTS[min(len(sources), len(_CUT_COUNTS)) - 1]
    for name, parameter, prior in sources:
        matched = _match_source(name, parameter, prior, names, layout)
        levels, features = _divide_into_levels(matched.values, cut_count)
        strata, combinations, counts = _refine_strata(strata, len(design), levels, len(features))
        design = np.hstack([design[combinations[0]], features[combinations[1]]])
        contrasts.append(features[-1] - features[0])
        listed_count = int(np.count_nonzero(matched.values))
        unmatched_count = len(matched.unmatched_names)
        summaries.append(PriorSummary(name, listed_count, unmatched_count, matched.uncovered_count))
    return PairCovariates(strata, design, counts, linalg.block_diag(*contrasts), tuple(summaries))


def _list_sources(edge_prior: Any, node_groups: Any) -> list[tuple[str, str, Any]]:
    """Return the name, the parameter and the value of each prior."""
    sources = []
    if isinstance(edge_prior, Mapping):
        sources += [(str(name), "edge_prior", prior) for name, prior in edge_prior.items()]
    elif edge_prior is not None:
        sources.append(("edge_prior", "edge_prior", edge_prior))
    if node_groups is not None:
        sources.append(("node_groups", "node_groups", node_groups))
    if len(sources) > MAX_PRIOR_COUNT:
        raise ParameterError(
            Parameter("edge_prior"), f" takes at most {MAX_PRIOR_COUNT} priors; got {len(sources)}."
        )
    return sources


def _match_source(
    name: str, parameter: str, prior: Any, names: pd.Index, layout: PairLayout
) -> MatchedPrior:
    """Match `prior`, and name its `parameter` and its `name` in an error."""
    match = match_node_groups if parameter == "node_groups" else match_edge_prior
    try:
        return match(prior, names, layout)
    except (TypeError, ValueError) as error:
        key = "" if name == parameter else f" {name!r}"
        raise ParameterError(Parameter(parameter), f"{key}: {error}") from None


def _divide_into_levels(values: np.ndarray, cut_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the level of each of the non-negative `values`, and the covariates of each level.

    The covariates are an indicator of the positive values and a linear spline in the normal scores
    of their ranks, without the columns that are redundant.
    """
    listed = values[values > 0]
    sample = listed[:: 1 + len(listed) // _MAX_QUANTILE_SAMPLE]
    cuts = np.unique(sample)
    if len(cuts) > cut_count + 1:
        probabilities = special.ndtr(np.linspace(-_SCORE_RANGE, _SCORE_RANGE, cut_count + 2)[1:-1])
        cuts = np.unique(np.quantile(sample, probabilities, method="lower"))
    cuts = cuts[cuts < sample.max(initial=0)]
    has_unlisted = len(listed) < len(values)
    bounds = np.r_[[0] * (has_unlisted and len(listed) > 0), cuts].astype(np.float32)
    levels = np.zeros(len(values), np.uint8)
    for bound in bounds:
        levels += values > bound
    if not len(listed):
        return levels, np.empty((1, 0))

    fractions = np.bincount(cuts.searchsorted(sample)) / len(sample)
    scores = special.ndtri(fractions.cumsum() - fractions / 2)
    tails = np.maximum(scores - _KNOT, 0), np.minimum(scores + _KNOT, 0)
    # With half the normal score, the coefficients have a scale like that of the indicator.
    features = np.column_stack([np.ones(len(scores)), scores / 2, *tails])
    if has_unlisted:
        features = np.vstack([np.zeros(features.shape[1]), features])
    differences = features - features[0]
    ranks = [np.linalg.matrix_rank(differences[:, : count + 1]) for count in range(4)]
    return levels, features[:, np.diff(ranks, prepend=0) > 0]


def _refine_strata(
    strata: np.ndarray, stratum_count: int, levels: np.ndarray, level_count: int
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray], np.ndarray]:
    """Return the strata of `strata` × `levels`, their old strata and levels, and their sizes."""
    chunks = [slice(start, start + _CHUNK_SIZE) for start in range(0, len(strata), _CHUNK_SIZE)]

    def combine_codes(chunk: slice) -> np.ndarray:
        return strata[chunk].astype(np.int64) * level_count + levels[chunk]

    size = stratum_count * level_count
    counts = np.sum([np.bincount(combine_codes(chunk), minlength=size) for chunk in chunks], axis=0)
    occupied = np.flatnonzero(counts)
    if len(occupied) > np.iinfo(np.uint16).max:
        raise ParameterError(
            Parameter("edge_prior"),
            f" divides the pairs into {len(occupied):,} strata, and the limit is 65,535; pass "
            "fewer priors.",
        )
    mapping = (np.cumsum(counts > 0) - 1).astype(np.min_scalar_type(len(occupied)))
    refined = np.concatenate([mapping[combine_codes(chunk)] for chunk in chunks])
    return refined, np.divmod(occupied, level_count), counts[occupied]
