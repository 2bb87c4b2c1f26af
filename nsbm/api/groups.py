"""From a connectivity matrix for each subject to the connections that differ."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nsbm.api.comparison import Procedure, select_differences
from nsbm.fdr.qvalues import check_alpha
from nsbm.inputs.designs import build_design
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.inputs.subjects import assign_node_groups, stack_connections
from nsbm.models.convergence import DEFAULT_CHAIN_COUNT, check_chain_count
from nsbm.models.mixture.cross_weighting import CrossWeighting
from nsbm.results.comparison import Comparison
from nsbm.runtime.blas import limit_blas_threads
from nsbm.runtime.seeds import DEFAULT_SEED, Seed, get_recorded_seed
from nsbm.runtime.tasks import check_job_count
from nsbm.sources.components import ComponentTest, check_component_options
from nsbm.sources.groups import Study, permute_study, prepare_study
from nsbm.sources.node_groups import cluster_nodes
from nsbm.sources.permutations import DEFAULT_PERMUTATION_COUNT, check_permutation_count
from nsbm.sources.whitening import compute_whitened_scores

# The test for a widespread difference has this fraction of α as its level.
WIDESPREAD_ALPHA_FRACTION = 1 / 3
# The procedure for widespread differences is skipped if it could only give larger q-values.
MAX_WIDESPREAD_QVALUE = 0.2


def infer_groups(
    matrices: ArrayLike | pd.DataFrame | Sequence[pd.DataFrame],
    groups: ArrayLike | None = None,
    alpha: float = 0.1,
    *,
    predictor: ArrayLike | None = None,
    reference_mean: float | None = None,
    subjects: ArrayLike | None = None,
    covariates: ArrayLike | pd.DataFrame | None = None,
    names: Sequence[Hashable] | pd.Index | None = None,
    pair_order: str = "triu_indices",
    node_groups: Any = None,
    alternative: str = "two-sided",
    nbs_threshold: float | None = None,
    nbs_measure: str = "extent",
    n_permutations: int = DEFAULT_PERMUTATION_COUNT,
    n_chains: int = DEFAULT_CHAIN_COUNT,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int = -1,
) -> Comparison:
    """Find the connections that differ between groups of subjects, or change with a predictor.

    Each pair gets a t-test or an F-test with a permutation null. The block model learns from the
    other pairs where differences concentrate, and weights the Benjamini–Hochberg procedure. No
    q-value is below the permutation p-value of the global null. So for exchangeable subjects the
    probability of any finding is at most ``alpha``, under any dependence between the pairs.

    Parameters
    ----------
    matrices : array_like, DataFrame or list of DataFrame
        One symmetric matrix for each subject or scan: a list of arrays or DataFrames, an array of
        subjects × nodes × nodes, or subjects × pairs. Headers such as "A|B" name the pairs of a
        table. A pair that is constant, or NaN in any subject, is not tested.
    groups : array_like, optional
        The group or the condition of each matrix: two or more labels, in sorted or category order.
    alpha : float, default 0.1
        The nominal false discovery rate.
    predictor : array_like, optional
        In place of ``groups``, a number for each matrix, such as age or a symptom score.
    reference_mean : float, optional
        In place of ``groups``, the mean of a connection under the null of a one-sample test.
    subjects : array_like, optional
        The subject of each matrix, for repeated measures. A subject's matrices with the same group
        or predictor are averaged. If a subject has several of those, the test is within subjects.
    covariates : array_like or DataFrame, optional
        Numeric or categorical columns, with one row for each matrix.
    names : sequence, optional
        The names of the nodes, if ``matrices`` has none.
    pair_order : str, default "triu_indices"
        The order of the pairs in a vector without pair names, as in :func:`nsbm.infer`.
    node_groups : sequence or mapping, optional
        The group of each node, such as its brain system, for ``block_tests``. By default the nodes
        are clustered by their mean connectivity.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        The sign of the effects to detect. More than two groups allow only the default.
    nbs_threshold : float, optional
        The primary threshold on t or F, such as 3.1, which adds the network-based statistic.
    nbs_measure : {"extent", "intensity"}, default "extent"
        The size of a component: its edges, or the sum of their excesses over the threshold.
    n_permutations : int, default 999
        The number of permutations, from 19 to 100,000. No q-value is below
        ``1 / (n_permutations + 1)``.
    n_chains : int, default 4
        The number of independent fits of the weights. If their two halves disagree, it is doubled
        once.
    rng : int or numpy.random.Generator, default 0
        The seed.
    n_jobs : int, default -1
        The number of threads; -1 for all cores. It never changes the result.

    Returns
    -------
    Comparison
        The selected connections, with tests of the nodes, of the node groups and of the whole
        network. An edge's effect is adjusted for ``covariates``. It is the second group's mean
        minus the first's, the range of more groups' means, the slope on ``predictor``, or the mean
        minus ``reference_mean``.

    Raises
    ------
    TypeError
        If ``matrices`` is not a collection of matrices.
    ValueError
        If an input or an option is invalid, or no pair can be tested.
    MemoryError
        If the estimated memory use exceeds the available memory.

    References
    ----------
    Ignatiadis and Huber (2021). Covariate powered cross-weighted multiple testing. Journal of the
    Royal Statistical Society B, 83(4), 720–751.

    Winkler, Ridgway, Webster, Smith and Nichols (2014). Permutation inference for the general
    linear model. NeuroImage, 92, 381–397.

    Zalesky, Fornito and Bullmore (2010). Network-based statistic: identifying differences in brain
    networks. NeuroImage, 53(4), 1197–1207.

    Examples
    --------
    >>> import numpy as np
    >>> import nsbm
    >>> values = np.random.default_rng(0).normal(size=(20, 45))  # 20 subjects, 10 nodes
    >>> values[10:, :9] += 4
    >>> network = nsbm.infer_groups(values, ["control"] * 10 + ["treated"] * 10)
    >>> network.settings["groups"]
    ['control', 'treated']
    """
    alpha = check_alpha(alpha)
    n_chains = check_chain_count(n_chains)
    n_permutations = check_permutation_count(n_permutations)
    check_component_options(nbs_threshold, nbs_measure)
    check_job_count(n_jobs)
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
    if node_groups is None:
        node_groups = cluster_nodes(values.mean(axis=0), node_names)
    else:
        node_groups = assign_node_groups(node_groups, node_names)
    del values
    component_test = None
    if nbs_threshold is not None:
        nbs_threshold = float(nbs_threshold)
        component_test = ComponentTest(
            node_names, study.adjusted.pair_indices, nbs_threshold, nbs_measure, study.two_sided
        )

    generator = np.random.default_rng(rng)
    tests = permute_study(study, n_permutations, generator, n_jobs, node_groups, component_test)
    procedures = _list_procedures(study, tests.statistics)
    result = select_differences(
        tests, procedures, alpha, n_chains=n_chains, rng=generator, n_jobs=n_jobs
    )
    settings = {"method": "infer_groups", **result.settings, "seed": get_recorded_seed(rng)}
    settings |= {"nbs_threshold": nbs_threshold, "nbs_measure": nbs_measure}
    return replace(result, settings=settings)


def _list_procedures(study: Study, statistics: EdgeStatistics) -> list[Procedure]:
    """Return the procedure for local differences and, given evidence, that for widespread ones.

    A widespread difference looks like the noise that all connections of a subject share. Whitening
    removes it, and Storey's estimate mistakes that noise for it. So the second procedure, which
    does not whiten and is adaptive, needs a permutation test to have excluded the noise.
    """
    with limit_blas_threads():
        whitened = compute_whitened_scores(
            study.model, study.adjusted.residuals, study.adjusted.pair_indices, len(study.names)
        )
    strata = np.zeros(len(statistics.z), np.intp)
    weighting = CrossWeighting(study.expand_values(whitened), study.two_sided, strata)
    procedures = [Procedure(weighting, adaptive=False)]
    min_qvalue = statistics.settings["widespread_pvalue"] / WIDESPREAD_ALPHA_FRACTION
    if min_qvalue <= MAX_WIDESPREAD_QVALUE:
        weighting = CrossWeighting(statistics.z, study.two_sided, strata)
        procedures.append(Procedure(weighting, adaptive=True, min_qvalue=min_qvalue))
    return procedures
