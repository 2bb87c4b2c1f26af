"""beamDiff: the common δ, the targets, the divergences and the three ways to select."""

import itertools
import json

import numpy as np
import pytest
from scipy import stats

import beamcore
from beamcore import families, selection
from beamcore._base import pairs
from nsbm import simulate


def apply_hierarchical_bh_reference(pvalues, alpha, within):
    simes = stats.false_discovery_control(pvalues, axis=1).min(axis=1)
    selected = stats.false_discovery_control(simes) <= alpha
    inner = stats.false_discovery_control(pvalues, axis=1) <= within * selected.mean()
    return selected[:, None] & inner


def apply_closed_testing_reference(row, alpha):
    """Reject each test in `row` if every intersection that includes it is rejected."""
    sets = [list(s) for k in row.argsort() + 1 for s in itertools.combinations(range(len(row)), k)]
    accepted = [s for s in sets if stats.chi2.sf(-2 * np.log(row[s]).sum(), 2 * len(s)) > alpha]
    return [not any(test in s for s in accepted) for test in range(len(row))]


def stack_selections(selections):
    return np.column_stack(
        [pairs.condense_matrix(s.adjacency.toarray()) for s in selections.values()]
    )


@pytest.fixture(scope="module")
def fading():
    simulation = simulate.block_conditions((60, 25, 150), p=32, n_blocks=4, fading=True)
    fit = beamcore.beam_diff(simulation.data)
    pvalues = np.column_stack(
        [condition_fit.conditional.condensed("pvalue") for condition_fit in fit.fits.values()]
    )
    return simulation, fit, pvalues


def test_delta_maximises_the_sum_of_the_likelihoods(fading):
    simulation, fit, _ = fading
    curve = fit.likelihood_curve()
    total = sum(beamcore.beam(x).likelihood_curve(curve.index) for x in simulation.data.values())
    np.testing.assert_allclose(curve, total)
    assert total.idxmax() == pytest.approx(fit.delta)
    expected = sum(condition_fit.log_marginal_likelihood for condition_fit in fit.fits.values())
    assert fit.log_marginal_likelihood == pytest.approx(expected)
    assert fit.shrinkage.idxmax() == "c2"


def test_copies_of_one_table_give_beam():
    data = simulate.gaussian("band", n=30, p=40).data
    twice = beamcore.beam_diff({"a": data, "b": data})
    np.testing.assert_allclose(twice.fits["b"].conditional.z, beamcore.beam(data).conditional.z)
    np.testing.assert_allclose(twice.divergence(), 0, atol=1e-8)


def test_the_pooled_target_is_beam_on_all_samples(fading):
    simulation, _, _ = fading
    tables = simulation.data
    merged = np.vstack([stats.zscore(x, ddof=1) for x in tables.values()])
    expected = beamcore.beam(merged, ddof=3).covariance
    np.testing.assert_allclose(beamcore.beam_diff(tables, "pooled").target, expected, atol=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("target", ["pooled", "em"])
def test_learned_targets_estimate_better_and_are_well_conditioned(target):
    simulation = simulate.band_conditions((30, 30), p=60, width=2)
    truth = pairs.condense_matrix(-simulation.precision["c1"].toarray())
    fits = [beamcore.beam_diff(simulation.data, name) for name in ("identity", target)]
    plain, learned = (fit.fits["c1"].conditional.condensed("correlation") for fit in fits)
    assert np.corrcoef(learned, truth)[0, 1] > np.corrcoef(plain, truth)[0, 1] + 0.05
    assert np.linalg.cond(fits[1].target) < 200


def test_em_is_more_robust_than_pooling_to_an_outlying_condition():
    tables = simulate.band_conditions((300,) * 4, p=20, width=2).data
    expected = np.corrcoef(np.vstack(list(tables.values())).T)
    tables["outlier"] = simulate.gaussian("hub", n=3000, p=20).data
    em, pooled = (beamcore.beam_diff(tables, name) for name in ("em", "pooled"))
    assert np.linalg.norm(em.target - expected) < np.linalg.norm(pooled.target - expected)
    assert em.log_marginal_likelihood > pooled.log_marginal_likelihood


def test_learned_targets_raise_for_pvalues(fading):
    simulation, _, _ = fading
    fit = beamcore.beam_diff(simulation.data, "pooled")
    condition_fit = fit.fits["c1"]
    for request in (
        lambda: condition_fit.conditional.pvalue,
        lambda: condition_fit.marginal.z,
        lambda: condition_fit.select(method="BH"),
        lambda: fit.select(method="hierarchical_BH"),
        fit.select_pattern,
    ):
        with pytest.raises(ValueError, match=r"nsbm\.infer_joint"):
            request()
    edges = condition_fit.select(method="BFDR", null_share=0.5).edges
    assert len(edges) and "pvalue" not in edges


@pytest.mark.parametrize(("sizes", "target"), [((12, 30), "identity"), ((5, 20), "em")])
def test_divergences_match_monte_carlo(sizes, target):
    simulation = simulate.band_conditions(sizes, p=6, width=2, shuffled=6)
    fit = beamcore.beam_diff(simulation.data, target)
    distributions = {"precision": [], "covariance": []}
    for condition_fit in fit.fits.values():
        df = fit.delta + condition_fit.table.df
        distributions["precision"].append(
            stats.wishart(df, condition_fit.precision.to_numpy() / df)
        )
        distributions["covariance"].append(
            stats.invwishart(df, condition_fit.covariance.to_numpy() * (df - 7))
        )
    for name, (row_posterior, column_posterior) in distributions.items():
        draws = row_posterior.rvs(3000, random_state=0).T
        negative_log_density = -column_posterior.logpdf(draws)
        for kind, values in (
            (f"{name}_cross_entropy", negative_log_density),
            ("kl", negative_log_density + row_posterior.logpdf(draws)),
        ):
            value = fit.divergence(kind).loc["c1", "c2"]
            assert value == pytest.approx(values.mean(), abs=4 * stats.sem(values))
    entropy = fit.divergence("precision_cross_entropy").loc["c2", "c2"]
    assert entropy == pytest.approx(distributions["precision"][1].entropy())
    np.testing.assert_allclose(
        fit.divergence(symmetric=True), fit.divergence() + fit.divergence().T
    )


def test_true_discoveries_match_cherry(reference):
    expected = json.loads((reference / "selection.json").read_text())["closed_testing"]
    bounds = families.bound_true_discoveries(expected["pvalues"], expected["alpha"])
    np.testing.assert_array_equal(bounds, expected["true_discoveries"])


@pytest.mark.parametrize(("alpha", "within"), [(0.1, 0.1), (0.3, 0.02), (1e-30, 0.1)])
def test_hierarchical_bh_matches_reference_implementation(fading, alpha, within):
    _, fit, pvalues = fading
    actual = stack_selections(fit.select(alpha, method="hierarchical_BH", within=within))
    np.testing.assert_array_equal(actual, apply_hierarchical_bh_reference(pvalues, alpha, within))


def test_closed_testing_matches_reference_implementation(fading):
    _, fit, pvalues = fading
    actual = stack_selections(fit.select(0.1, method="closed_testing"))
    np.testing.assert_array_equal(
        actual, [apply_closed_testing_reference(r, 0.1 / len(pvalues)) for r in pvalues]
    )
    assert actual.any()


def test_common_edges_take_the_largest_pvalue(fading):
    _, fit, pvalues = fading
    for options, columns in ({}, [0, 1, 2]), ({"present": ["c1", "c3"], "absent": []}, [0, 2]):
        actual = pairs.condense_matrix(fit.select_pattern(**options).adjacency.toarray())
        expected = selection.adjust(pvalues[:, columns].max(axis=1), "BH") <= 0.1
        np.testing.assert_array_equal(actual, expected)
    assert actual.any()


def test_one_condition_cannot_dominate_a_pattern():
    simulation = simulate.block_conditions((3000,) * 3, p=24, n_blocks=4, fading=True)
    fit = beamcore.beam_diff(simulation.data)
    truth = simulation.truth
    for options, edges in (
        ({}, simulation.common),
        ({"present": "c1"}, truth["c1"] - truth["c2"]),
        ({"absent": "c3"}, truth["c2"] - truth["c3"]),
    ):
        accuracy = simulate.score(fit.select_pattern(**options), edges)
        assert accuracy.fdr <= 0.2 and accuracy.power > 0.7
    product = fit.select_pattern(method="BFDR", null_share=0.9)
    assert simulate.score(product, simulation.common).fdr > 0.4
    log_bfs = [condition_fit.conditional.log_bf.to_numpy() for condition_fit in fit.fits.values()]
    edges = product.edges
    np.testing.assert_allclose(edges.log_bf, sum(log_bfs)[edges.source, edges.target])


def test_a_small_sample_is_no_evidence_of_absence():
    fit = beamcore.beam_diff(simulate.band_conditions((1000, 15), p=40).data)
    assert fit.select_pattern(present="c1").n_edges == 0


def test_invalid_options_raise(fading):
    simulation, fit, _ = fading
    for request, message in (
        (lambda: beamcore.beam_diff(simulation.data, "mean"), "'pooled'"),
        (lambda: fit.divergence("hellinger"), "kind"),
        (lambda: fit.select(method="BH"), "hierarchical_BH"),
        (lambda: fit.select(method="closed_testing", within=0.1), "within"),
        (lambda: fit.select_pattern(present="c9"), "no condition is 'c9'"),
        (lambda: fit.select_pattern(present="c1", absent="c1"), "both"),
    ):
        with pytest.raises(ValueError, match=message):
            request()
