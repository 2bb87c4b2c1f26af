import json

import networkx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import nsbm
from beamcore._base import pairs
from nsbm.api import comparison
from nsbm.inputs.designs import build_design
from nsbm.sources import group_differences, groups

FAST = {"n_permutations": 99, "n_chains": 2}
P = 24
GROUPS = np.arange(30) >= 12
MODULE = np.triu_indices(P, 1)[1] < 8


def draw_connectomes(rng, n=30):
    """Draw `n` subjects × pairs, with random effects for each subject and each of its nodes."""
    rows, columns = np.triu_indices(P, 1)
    nodes = 0.3 * rng.normal(size=(n, P)) + 0.15 * rng.normal(size=(n, 1))
    return rng.normal(size=(n, len(rows))) + nodes[:, rows] + nodes[:, columns]


def compute_statistics(values, labels=None, order=None, **options):
    """Return t or F and its df, with row i of `values` at row `order[i]` of the design."""
    design = build_design(values, labels, **options)
    study = groups.prepare_study(values, pd.RangeIndex(P), design, "two-sided")
    order = np.arange(len(design.regressors)) if order is None else order
    statistics, df = study.model.compute_statistics(study.adjusted.residuals, order[None])
    return statistics[0], np.broadcast_to(df, statistics.shape)[0]


def compute_residual_squares(values, *columns):
    design = np.column_stack(columns).astype(float)
    return ((values - design @ np.linalg.pinv(design) @ values) ** 2).sum(axis=0)


def test_without_covariates_the_statistic_is_welchs():
    rng = np.random.default_rng(0)
    values = draw_connectomes(rng)
    order = rng.permutation(30)
    expected = stats.ttest_ind(values[GROUPS[order]], values[~GROUPS[order]], equal_var=False)
    assert_allclose(
        compute_statistics(values, GROUPS, order), [expected.statistic, expected.df], atol=1e-4
    )


def test_with_covariates_the_statistic_matches_a_regression_on_permuted_residuals():
    rng = np.random.default_rng(1)
    values = draw_connectomes(rng)
    order = rng.permutation(30)
    covariates = rng.normal(size=(30, 2))
    nuisance = np.c_[np.ones(30), covariates]
    y = (values - nuisance @ np.linalg.pinv(nuisance) @ values)[np.argsort(order)]
    design = np.c_[nuisance, GROUPS]
    pseudoinverse = np.linalg.pinv(design)
    residuals = y - design @ pseudoinverse @ y
    residual_df = 1 - np.diag(design @ pseudoinverse)
    variance = sum(
        (pseudoinverse[-1, g] ** 2).sum() * (residuals[g] ** 2).sum(axis=0) / residual_df[g].sum()
        for g in (GROUPS, ~GROUPS)
    )
    assert_allclose(
        compute_statistics(values, GROUPS, order, covariates=covariates)[0],
        pseudoinverse[-1] @ y / variance**0.5,
        atol=1e-4,
    )


def test_several_groups_get_welchs_analysis_of_variance():
    labels = np.repeat([0, 1, 2], [6, 10, 14])
    values = draw_connectomes(np.random.default_rng(10)) * (1 + labels[:, None])
    parts = [values[labels == label] for label in range(3)]
    sizes = np.bincount(labels)[:, None]
    means = np.array([part.mean(axis=0) for part in parts])
    weights = sizes / [part.var(axis=0, ddof=1) for part in parts]
    between = (weights * (means - np.average(means, 0, weights)) ** 2).sum(axis=0) / 2
    imbalance = ((1 - weights / weights.sum(axis=0)) ** 2 / (sizes - 1)).sum(axis=0)
    expected = between / (1 + imbalance / 4), 8 / (3 * imbalance)
    assert_allclose(compute_statistics(values, labels), expected, rtol=1e-3, atol=1e-4)


def test_paired_one_sample_and_continuous_statistics_match_scipy():
    rng = np.random.default_rng(11)
    values = draw_connectomes(rng)
    age = rng.normal(size=30)
    order = rng.permutation(30)
    paired = compute_statistics(values[order], order // 15, subjects=order % 15)
    assert_allclose(paired[0], stats.ttest_rel(values[15:], values[:15]).statistic, atol=1e-4)
    assert paired[1][0] == pytest.approx(14)
    one_sample = compute_statistics(values, reference_mean=0.2)[0]
    assert_allclose(one_sample, stats.ttest_1samp(values, 0.2).statistic, atol=1e-4)
    fit = stats.linregress(age, values[:, 0])
    assert compute_statistics(values, predictor=age)[0][0] == pytest.approx(
        fit.slope / fit.stderr, abs=1e-4
    )
    assert group_differences(values, predictor=age).effect[0] == pytest.approx(fit.slope)


def test_repeated_measures_match_nested_regressions():
    rng = np.random.default_rng(12)
    values = draw_connectomes(rng)
    subjects, visits = np.divmod(np.arange(30), 3)
    motion = rng.normal(size=30)
    nuisance = np.eye(10)[subjects], motion
    reduced = compute_residual_squares(values, *nuisance)
    full = compute_residual_squares(values, *nuisance, np.eye(3)[visits])
    statistics, _ = compute_statistics(values, visits, subjects=subjects, covariates=motion)
    assert_allclose(statistics, (reduced - full) / 2 / (full / 17), atol=1e-4)
    permutations = build_design(values, visits, subjects=subjects).draw_permutations(50, rng)
    assert (subjects[permutations] == subjects).all()
    assert len(np.unique(permutations, axis=0)) == 50


def test_repeated_scans_of_independent_groups_count_once():
    values = draw_connectomes(np.random.default_rng(13))
    scans = np.vstack([values + 1, values - 1])
    result = group_differences(scans, np.tile(GROUPS, 2), subjects=np.arange(60) % 30)
    assert_allclose(result.z, group_differences(values, GROUPS).z, atol=0.02)
    assert [result.settings[key] for key in ("design", "n", "n_subjects")] == ["two groups", 60, 30]


@pytest.mark.parametrize("noise", ["skewed", "unequal variance", "confounded"])
def test_the_null_has_no_heavier_tails_than_a_standard_normal(noise):
    rng = np.random.default_rng(2)
    values = rng.normal(size=(30, pairs.count_pairs(200)))
    age = GROUPS + rng.normal(size=30)
    if noise == "skewed":
        values = np.exp(values)
    elif noise == "unequal variance":
        values[~GROUPS] *= 3
    else:
        values += 2 * age[:, None]
    covariates = age if noise == "confounded" else None
    z = group_differences(values, GROUPS, covariates=covariates, n_permutations=99).z
    assert 0.93 < z.std() < 1.02
    assert 0.008 < max(np.mean(z > 2.326), np.mean(z < -2.326)) < 0.012
    assert np.mean(abs(z) > 3) < 1.3 * 2 * stats.norm.sf(3)


DESIGNS = {
    "two groups": {"groups": GROUPS},
    "several groups": {"groups": np.arange(30) % 3},
    "continuous": {"predictor": np.arange(30.0) ** 2},
    "paired": {"groups": np.arange(30) % 2, "subjects": np.arange(30) // 2},
    "repeated measures": {"groups": np.arange(30) % 3, "subjects": np.arange(30) // 3},
    "one sample": {"reference_mean": 0},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_global_pvalue_is_uniform_however_dependent_the_pairs(design):
    rng = np.random.default_rng(3)
    options = DESIGNS[design]
    pvalues = []
    for _ in range(60):
        shifts = 2 * rng.normal(size=(30, 1))[options.get("subjects", np.arange(30))]
        age = rng.normal(size=(30, 1))
        values = draw_connectomes(rng)[:, :45] + shifts + age - age.mean()
        result = group_differences(values, covariates=age, n_permutations=19, rng=rng, **options)
        pvalues.append(result.settings["global_pvalue"])
    assert result.settings["design"] == design
    # The standard errors are 0.039 for both. Ties among 20 ranks raise the mean above 0.525.
    assert np.mean(np.array(pvalues) <= 0.1) <= 0.18
    assert 0.45 < np.mean(pvalues) < 0.7


def test_a_module_in_real_connectomes_gains_power(real_data):
    values = pd.read_csv(real_data / "brain/nbs_schizophrenia_edges.csv").to_numpy()
    rng = np.random.default_rng(4)
    false_discovery_proportions = []
    counts = []
    for _ in range(6):
        labels = rng.permutation(27) < 12
        is_member = rng.permutation(74) < 15
        truth = pairs.condense_matrix(np.outer(is_member, is_member)) & (rng.random(2701) < 0.6)
        planted = values + np.outer(labels, 1.2 * values.std(axis=0) * truth)
        network = nsbm.infer_groups(planted, labels, n_permutations=99, n_chains=2, n_jobs=1)
        selected = network.scores.expand_qvalues() <= 0.1
        pvalues = 2 * stats.norm.sf(abs(network.scores.statistics))
        false_discovery_proportions.append((selected & ~truth).sum() / max(selected.sum(), 1))
        counts.append(
            [selected @ (1 * truth), (stats.false_discovery_control(pvalues) <= 0.1) @ (1 * truth)]
        )
    # Shared noise makes a few proportions near 1, so their mean needs benchmarks/group_study.py.
    assert np.median(false_discovery_proportions) <= 0.1
    weighted_count, plain_count = np.sum(counts, axis=0)
    assert weighted_count > 1.5 * plain_count


def test_headers_decide_the_pairs_and_a_covariate_keeps_the_findings(real_data):
    table = pd.read_csv(real_data / "brain/adhd_frontal.csv")
    with pytest.warns(UserWarning, match="left out the columns .*Age"):
        network = nsbm.infer_groups(table, table.Group, covariates=table[["Age"]], n_chains=2)
    assert network.n_edges >= 30 and network.settings["covariates"] == ["Age"]
    unnamed = group_differences(
        table.iloc[:, 3:].to_numpy(), table.Group, covariates=table.Age, pair_order="upper.tri"
    )
    assert_array_equal(unnamed.z, network.scores.statistics)


def test_nodes_blocks_and_components_locate_a_module():
    values = draw_connectomes(np.random.default_rng(14)) + 2.5 * np.outer(GROUPS, MODULE)
    systems = {"a": range(8), "b": range(8, 16), "c": range(16, 23)}
    with pytest.warns(UserWarning, match="23 have no group"):
        result = nsbm.infer_groups(
            values, GROUPS, node_groups=systems, nbs_threshold=3.5, n_permutations=199, n_chains=2
        )
    assert np.flatnonzero(result.nodes.adjusted_pvalue <= 0.05).tolist() == list(range(8))
    blocks = result.block_tests
    assert blocks.query("adjusted_pvalue <= 0.05")[
        ["source", "target", "n_pairs"]
    ].values.tolist() == [["a", "a", 28]]
    assert len(blocks) == 6 and blocks.effect[0] == pytest.approx(2.5, abs=0.6)
    t = stats.ttest_ind(values[GROUPS], values[~GROUPS], equal_var=False).statistic
    graph = networkx.from_numpy_array(pairs.expand_vector(1 * (abs(t) > 3.5)))
    largest = graph.subgraph(max(networkx.connected_components(graph), key=len))
    expected = [0, len(largest), largest.size(), largest.size(), 1 / 200]
    assert result.components.iloc[0].tolist() == expected
    assert len(result.component_edges) == graph.size()


def test_several_groups_report_their_means_and_an_unsigned_range():
    labels = np.array(list("abc") * 10)
    values = draw_connectomes(np.random.default_rng(15)) - 4 * np.outer(labels == "b", MODULE)
    result = nsbm.infer_groups(values, labels, n_permutations=99, n_chains=2)
    edge = result.edges.iloc[0]
    column = values[:, pairs.to_condensed_indices(int(edge.source), int(edge.target), P)]
    means = [column[labels == label].mean() for label in "abc"]
    assert_allclose(
        edge[["effect_in_a", "effect_in_b", "effect_in_c", "effect"]], [*means, np.ptp(means)]
    )
    assert result.n_edges >= 27 and not result.settings["signed"]


def test_layouts_names_signs_and_threads(monkeypatch):
    values = draw_connectomes(np.random.default_rng(6)) + 3 * np.outer(GROUPS, MODULE)
    names = [f"region {k}" for k in range(P)]
    labels = np.where(GROUPS, "treated", "control")
    expected = nsbm.infer_groups(values, labels, names=names, n_jobs=1, **FAST)
    assert json.loads(json.dumps(expected.settings))["groups"] == ["control", "treated"]
    assert expected.edges.qvalue.min() >= 0.01
    edge = expected.edges.iloc[0]
    column = values[
        :, pairs.to_condensed_indices(names.index(edge.source), names.index(edge.target), P)
    ]
    assert edge.effect == pytest.approx(column[GROUPS].mean() - column[~GROUPS].mean())

    monkeypatch.setattr(groups, "_MIN_PARALLEL_PAIRS", 0)
    monkeypatch.setattr(comparison, "MIN_PAIRS_FOR_THREADS", 0)
    stacked = np.array([pairs.expand_vector(row, diagonal=np.inf) for row in values])
    frames = [pd.DataFrame(matrix, names, names) for matrix in stacked]
    frames[3] = frames[3].iloc[::-1, ::-1]
    for network in (
        nsbm.infer_groups(stacked, labels, names=names, n_jobs=2, **FAST),
        nsbm.infer_groups(frames, list(labels), **FAST),
    ):
        pd.testing.assert_frame_equal(network.edges, expected.edges)

    for alternative, min_count, max_count in [("greater", 28, 35), ("less", 0, 0)]:
        edge_count = nsbm.infer_groups(values, labels, alternative=alternative, **FAST).n_edges
        assert min_count <= edge_count <= max_count
    swapped = pd.Categorical(labels, ["treated", "control"])
    lower = nsbm.infer_groups(values, swapped, alternative="less", **FAST)
    assert (lower.edges.effect[:28] < 0).sum() == 28


def test_labelled_subjects_are_matched_by_name():
    rng = np.random.default_rng(7)
    table = pd.DataFrame(draw_connectomes(rng)).rename(index="subject {}".format)
    metadata = pd.DataFrame({"group": GROUPS, "site": rng.choice(["a", "b"], 30)}, table.index)
    results = [
        group_differences(table, rows.group, covariates=rows[["site"]], n_permutations=19).z
        for rows in (metadata, metadata[::-1])
    ]
    assert_array_equal(*results)


def test_constant_and_incomplete_pairs_are_untested():
    values = draw_connectomes(np.random.default_rng(8))
    values[:, 0] = 0.1
    values[4, 1] = np.nan
    values[:, 2] = GROUPS
    original = values.copy()
    with pytest.warns(UserWarning, match="1 pairs are NaN"):
        z = group_differences(values, GROUPS).z
    assert list(np.flatnonzero(np.isnan(z))) == [0, 1]
    assert z[2] > 8
    assert_array_equal(values, original)


VALUES = draw_connectomes(np.random.default_rng(9))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups": np.zeros(30)}, "at least two"),
        ({"groups": np.arange(30.0)}, "belongs in predictor"),
        ({"groups": None}, "exactly one of"),
        ({"predictor": np.arange(30)}, "exactly one of"),
        ({"groups": None, "predictor": list("ab") * 15}, "must hold numbers"),
        ({"groups": None, "predictor": np.ones(30)}, "not constant"),
        ({"groups": None, "reference_mean": np.nan}, "finite number"),
        ({"groups": np.arange(30) % 3, "alternative": "less"}, "needs a direction"),
        ({"subjects": [29, *range(1, 30)]}, "3 subjects with repeated measures"),
        ({"node_groups": ["a"]}, "24 nodes"),
        ({"node_groups": {"a": [0, 1], "b": [1, 2]}}, "more than once"),
        ({"node_groups": {"x": "a", "y": "a"}}, "at least two of the nodes"),
        ({"nbs_threshold": -1}, "nbs_threshold"),
        ({"nbs_measure": "mass"}, "nbs_measure"),
        ({"pair_order": "upper"}, "pair_order"),
        ({"groups": np.arange(30) < 2}, "at least 3"),
        ({"groups": GROUPS[1:]}, "30 subjects"),
        ({"groups": [None, *GROUPS[1:]]}, "missing values"),
        ({"covariates": 2.0 * GROUPS}, "determine the group"),
        ({"covariates": VALUES[:, :28]}, "fewer covariates"),
        ({"covariates": "age"}, "one row for each"),
        ({"matrices": np.where(VALUES > 3, np.inf, VALUES)}, "infinite value"),
        ({"matrices": np.ones_like(VALUES)}, "No pair"),
        ({"matrices": np.zeros((P, P, 30))}, "first axis"),
        ({"matrices": [*VALUES[1:], VALUES[0, :10]]}, "same 24 nodes"),
        ({"names": ["a"]}, "24 nodes"),
        ({"n_permutations": 5}, "n_permutations"),
        ({"alternative": "up"}, "alternative"),
        ({"alpha": 5}, "alpha"),
    ],
)
def test_invalid_input_raises_value_error(changes, message):
    with pytest.raises(ValueError, match=message):
        nsbm.infer_groups(**{"matrices": VALUES, "groups": GROUPS, **changes})
