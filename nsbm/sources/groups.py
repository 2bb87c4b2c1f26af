"""Permutation tests of the connections of subjects, for every design of `nsbm.infer_groups`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError
from nsbm.inputs.designs import Design, build_design
from nsbm.inputs.matrices import check_alternative
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.inputs.subjects import stack_connections
from nsbm.runtime.blas import limit_blas_threads
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.runtime.tasks import check_cancelled, run_tasks
from nsbm.sources import permutations
from nsbm.sources.components import ComponentTest
from nsbm.sources.linear_model import (
    AdjustedPairs,
    LinearModel,
    normalize_statistics,
)
from nsbm.sources.node_groups import GroupPairs
from nsbm.sources.permutations import DEFAULT_PERMUTATION_COUNT, PermutationTests, Summaries
from nsbm.sources.whitening import whiten_residuals

_PERMUTATIONS_PER_TASK = 50
_PAIRS_PER_PRODUCT = 1_024
_MIN_PARALLEL_PAIRS = 5_000


class Study(NamedTuple):
    """The connections of a study of subjects, adjusted for its covariates."""

    names: pd.Index
    model: LinearModel
    adjusted: AdjustedPairs
    #: As requested. For "less" the contrast of `model` is negated.
    alternative: str

    @property
    def two_sided(self) -> bool:
        """Whether negative scores are evidence. Those of an F-test are not."""
        return self.alternative == "two-sided" and self.model.contrast_count == 1

    def expand_values(self, values: np.ndarray) -> np.ndarray:
        """Return `values`, whose last axis is the tested pairs, with NaN for the other pairs."""
        expanded = np.full((*values.shape[:-1], pairs.count_pairs(len(self.names))), np.nan)
        expanded[..., self.adjusted.pair_indices] = values
        return expanded


def group_differences(
    matrices: ArrayLike | pd.DataFrame | Sequence[pd.DataFrame],
    groups: ArrayLike | None = None,
    *,
    predictor: ArrayLike | None = None,
    reference_mean: float | None = None,
    subjects: ArrayLike | None = None,
    covariates: ArrayLike | pd.DataFrame | None = None,
    names: Sequence[Hashable] | pd.Index | None = None,
    pair_order: str = "triu_indices",
    alternative: str = "two-sided",
    n_permutations: int = DEFAULT_PERMUTATION_COUNT,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int = -1,
) -> EdgeStatistics:
    """Compute t or F for each pair, and convert it to a z-score by its permutation null.

    The residuals from the covariates are permuted by subject (Freedman and Lane), which preserves
    the dependence between pairs. Permutations preserve skewness but mix the subjects' variances,
    and sign flips by subject do the opposite, so the null takes the heavier tail of the two.

    Parameters
    ----------
    matrices : array_like, DataFrame or list of DataFrame
        One symmetric matrix for each subject, in a layout of :func:`nsbm.infer_groups`.
    groups, predictor, reference_mean, subjects
        The design, as in :func:`nsbm.infer_groups`.
    covariates : array_like or DataFrame, optional
        Numeric or categorical columns, with one row for each subject.
    names : sequence, optional
        The names of the nodes, if ``matrices`` has none.
    pair_order : str, default "triu_indices"
        The order of the pairs in a vector without pair names.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        The sign of the effects to detect.
    n_permutations : int, default 999
        The number of permutations, from 19 to 100,000.
    rng : int or numpy.random.Generator, default 0
        The seed.
    n_jobs : int, default -1
        The number of threads; -1 for all cores. It never changes the result.

    Returns
    -------
    EdgeStatistics
        The z-scores, with the effects of :func:`nsbm.infer_groups`.
        ``settings["global_pvalue"]`` is the p-value for the hypothesis that no pair differs.

    Raises
    ------
    TypeError
        If ``matrices`` is not a collection of matrices.
    ValueError
        If an input or an option is invalid, or no pair can be tested.

    Examples
    --------
    >>> import numpy as np
    >>> from nsbm.sources import group_differences
    >>> values = np.random.default_rng(0).normal(size=(12, 10))
    >>> group_differences(values, [0, 1] * 6, n_permutations=19).z.shape
    (10,)
    """
    n_permutations = permutations.check_permutation_count(n_permutations)
    values, node_names = stack_connections(matrices, names, pair_order)
    design = build_design(
        matrices,
        groups,
        predictor=predictor,
        reference_mean=reference_mean,
        subjects=subjects,
        covariates=covariates,
    )
    study = prepare_study(values, node_names, design, alternative)
    del values
    return permute_study(study, n_permutations, np.random.default_rng(rng), n_jobs).statistics


def prepare_study(values: np.ndarray, names: pd.Index, design: Design, alternative: str) -> Study:
    """Fit the covariates of `design` to the matrices × pairs `values`."""
    check_alternative(alternative)
    with limit_blas_threads():
        model = LinearModel.from_design(design)
        if model.contrast_count > 1 and alternative != "two-sided":
            raise ParameterError(
                Parameter("alternative", alternative),
                f" needs a direction, which {len(design.group_names)} groups do not have; keep "
                "two groups, or use the default.",
            )
        adjusted = model.remove_covariates(design.averaging @ values)
    if alternative == "less":
        model = replace(model, contrasts=-model.contrasts)
    return Study(names, model, adjusted, alternative)


def permute_study(
    study: Study,
    permutation_count: int,
    rng: np.random.Generator,
    n_jobs: int,
    node_groups: pd.Series | None = None,
    component_test: ComponentTest | None = None,
) -> PermutationTests:
    """Test the pairs and the nodes of `study`, and optionally `node_groups` and the components."""
    tested = study.adjusted.pair_indices
    node_count = len(study.names)
    sets = permutations.build_node_sets(tested, node_count)
    if node_groups is not None:
        group_pairs = GroupPairs.from_groups(node_groups, tested)
        sets = sparse.vstack([sets, group_pairs.sets], format="csr")
    with limit_blas_threads():
        whitened = whiten_residuals(study.adjusted.residuals, tested, node_count)
        resampler = _Resampler(study, whitened, sets, component_test)
        statistics, scores = resampler.compute_scores(resampler.build_identity(1))
        whitened_squares = [resampler.compute_whitened_squares(resampler.build_identity(1))]
    batches = run_tasks(
        resampler.resample_batch,
        permutations.plan_batches(permutation_count, _PERMUTATIONS_PER_TASK, rng),
        n_jobs=n_jobs if len(tested) >= _MIN_PARALLEL_PAIRS else 1,
        label="Permuting",
    )
    observed = Summaries.from_scores(scores, sets, study.two_sided)
    summaries = Summaries.concatenate([observed, *(batch.summaries for batch in batches)])
    node_squares, group_squares = np.hsplit(summaries.mean_squares, [node_count])
    whitened_squares += [batch.whitened_squares for batch in batches]
    bulk_statistics = permutations.compute_bulk_statistics(summaries.histograms, study.two_sided)
    global_pvalue = permutations.compute_global_pvalue(
        [
            permutations.compute_simes_statistics(summaries.histograms, study.two_sided),
            permutations.compute_max_statistics(node_squares),
            permutations.compute_max_statistics(np.vstack(whitened_squares)),
            bulk_statistics,
        ]
    )
    z = permutations.calibrate_scores(scores[0], np.sum([own.pooled for own in batches], axis=0))

    design = study.model.design
    is_signed = study.model.contrast_count == 1
    means = study.adjusted.group_means
    effects = study.adjusted.coefficients[0] if is_signed else np.ptp(means, axis=0)
    settings: dict[str, Any] = {
        **design.to_settings(),
        "alternative": study.alternative,
        "signed": is_signed,
        "n_permutations": permutation_count,
        "global_pvalue": global_pvalue,
        "widespread_pvalue": permutations.compute_global_pvalue([bulk_statistics]),
    }
    alternative = "two-sided" if study.two_sided else "greater"
    tests = PermutationTests(
        EdgeStatistics(
            study.expand_values(z), study.names, study.expand_values(effects), alternative, settings
        ),
        pd.DataFrame(study.expand_values(means).T, columns=design.group_names),
        permutations.compute_set_tests(node_squares, global_pvalue).set_axis(study.names),
    )
    if node_groups is not None:
        table = group_pairs.table.assign(effect=group_pairs.sets @ effects)
        table = table.join(permutations.compute_set_tests(group_squares, global_pvalue))
        table = table.sort_values(["adjusted_pvalue", "pvalue"], ignore_index=True)
        tests = tests._replace(node_groups=node_groups, block_tests=table)
    if component_test is not None:
        null_sizes = np.concatenate([batch.max_component_sizes for batch in batches])
        components, edges = component_test.build_tables(statistics[0], null_sizes)
        tests = tests._replace(components=components, component_edges=edges)
    return tests


class _Batch(NamedTuple):
    """The output of a batch of resamples."""

    summaries: Summaries
    whitened_squares: np.ndarray
    max_component_sizes: np.ndarray
    #: The histogram of all scores under each scheme: permutations if they apply, and sign flips.
    pooled: np.ndarray


@dataclass(frozen=True)
class _Resampler:
    """Recomputes the scores of `study`, and summarizes them over `sets` and by `component_test`."""

    study: Study
    whitened_residuals: np.ndarray
    sets: sparse.csr_array
    component_test: ComponentTest | None

    def build_identity(self, count: int) -> np.ndarray:
        """Return `count` permutations that move no row."""
        return np.tile(np.arange(len(self.study.adjusted.residuals)), (count, 1))

    def compute_scores(self, orders: np.ndarray, signs: np.ndarray | int = 1) -> np.ndarray:
        """Return t or F, and then its normal score, for the resamples `orders` and `signs`."""
        model = self.study.model
        residuals = self.study.adjusted.residuals
        results = np.empty((2, len(orders), residuals.shape[1]), np.float32)
        for start in range(0, residuals.shape[1], _PAIRS_PER_PRODUCT):
            check_cancelled()
            chunk = slice(start, start + _PAIRS_PER_PRODUCT)
            statistics, df = model.compute_statistics(residuals[:, chunk], orders, signs)
            results[0, :, chunk] = statistics
            results[1, :, chunk] = normalize_statistics(statistics, df, model.contrast_count)
        return results

    def compute_whitened_squares(
        self, orders: np.ndarray, signs: np.ndarray | int = 1
    ) -> np.ndarray:
        """Return each node's mean squared score on the whitened residuals, for each resample."""
        study = self.study
        two_sided = study.alternative == "two-sided"
        correlations = study.model.compute_correlations(self.whitened_residuals, orders, signs)
        squares = [permutations.average_squares(own, self.sets, two_sided) for own in correlations]
        return len(self.whitened_residuals) * np.mean(squares, axis=0)[:, : len(study.names)]

    def resample_batch(self, batch: tuple[int, np.random.Generator]) -> _Batch:
        """Run a `batch`, which is a number of resamples and their generator."""
        size, rng = batch
        design = self.study.model.design
        orders = self.build_identity(size)
        signs: np.ndarray | int = design.draw_signs(size, rng)
        pooled = []
        if design.is_permutable:
            _, flipped_scores = self.compute_scores(orders, signs)
            pooled.append(permutations.count_scores(flipped_scores).sum(axis=0))
            orders = design.draw_permutations(size, rng)
            signs = 1
        statistics, scores = self.compute_scores(orders, signs)
        summaries = Summaries.from_scores(scores, self.sets, self.study.two_sided)
        pooled.append(summaries.histograms.sum(axis=0))
        test = self.component_test
        sizes = np.empty(0) if test is None else test.compute_max_sizes(statistics)
        whitened_squares = self.compute_whitened_squares(orders, signs)
        return _Batch(summaries, whitened_squares, sizes, np.array(pooled))
