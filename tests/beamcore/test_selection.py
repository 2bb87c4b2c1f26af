"""The selection rules, on plain vectors and on fits."""

import json

import numpy as np
import pytest
from scipy import stats

import beamcore
from beamcore import families, rules, selection
from beamcore._base import pairs
from beamcore._base.edge_set import EdgeSet
from nsbm import simulate


def adjust_reference(pvalues, method):
    m = len(pvalues)
    if method == "bonferroni":
        return np.minimum(m * pvalues, 1)
    if method == "holm":
        steps = [min(np.sum(pvalues >= p) * p, 1) for p in pvalues]
        return np.array([np.max(steps, where=pvalues <= p, initial=0) for p in pvalues])
    return stats.false_discovery_control(pvalues, method=method.lower())


@pytest.mark.parametrize("method", selection.ADJUSTMENTS)
def test_adjustments_with_ties_and_missing_values(method):
    pvalues = (np.random.default_rng(0).random(200) ** 6).round(4)
    adjusted = selection.adjust(np.r_[np.nan, pvalues], method)
    np.testing.assert_allclose(adjusted, np.r_[np.nan, adjust_reference(pvalues, method)])


def test_higher_criticism_matches_fdrtool(reference):
    expected = json.loads((reference / "selection.json").read_text())["higher_criticism"]
    assert selection.higher_criticism(expected["pvalues"]) == expected["threshold"]


@pytest.fixture(scope="module", params=[("hub", 40, 400), ("band", 3000, 9), ("empty", 12, 30)])
def fit(request):
    graph, n, p = request.param
    return beamcore.beam(simulate.gaussian(graph, n=n, p=p).data)


@pytest.mark.parametrize("alpha", [1e-6, 0.1, 0.9])
@pytest.mark.parametrize("method", [name for name in rules.METHODS if name != "HC"])
def test_screening_retains_every_selected_edge(fit, method, alpha):
    for dependence in fit.marginal, fit.conditional:
        if method in rules.BAYESIAN:
            selected = dependence.select(alpha, method=method, null_share=0.7)
            adjusted = 0.7 / (0.7 + 0.3 * np.exp(dependence.condensed("log_bf").clip(max=700)))
            if method == "BFDR":
                order = np.argsort(adjusted)
                adjusted[order] = np.cumsum(adjusted[order]) / np.arange(1, len(order) + 1)
        else:
            selected = dependence.select(alpha, method=method)
            adjusted = selection.adjust(dependence.condensed("pvalue"), method)
        np.testing.assert_array_equal(
            pairs.condense_matrix(selected.adjacency.toarray()), adjusted <= alpha
        )
        edges = selected.edges
        indices = pairs.to_condensed_indices(
            edges.source.to_numpy(), edges.target.to_numpy(), len(fit.names)
        )
        np.testing.assert_allclose(edges.adjusted, adjusted[indices], atol=1e-12)
        np.testing.assert_allclose(edges.z, dependence.condensed("z")[indices])
        assert edges.adjusted.is_monotonic_increasing


def test_counting_matches_a_histogram():
    values = np.random.default_rng(0).standard_normal(500)
    counts = np.zeros(11, np.int64)
    rules._accumulate_histogram(values, 5.0, counts)
    expected, _ = np.histogram(np.abs(values), [*np.linspace(0, 2, 11), np.inf])
    np.testing.assert_array_equal(counts, expected)


def test_estimated_null_fraction_finds_edges_but_not_in_noise():
    simulation = simulate.gaussian("hub", n=400, p=40)
    for null_share in None, "HC":
        selected = beamcore.beam(simulation.data).select(method="blfdr", null_share=null_share)
        assert simulate.score(selected, simulation).power > 0.8
    for seed in range(20):
        noise = simulate.gaussian("empty", n=50, p=40, rng=seed).data
        assert beamcore.beam(noise).select(method="BFDR").n_edges == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "fdr"}, "method must be one of"),
        ({"method": "BH", "alpha": 5}, "alpha"),
        ({"method": "BH", "null_share": 0.9}, "leave it out"),
        ({"method": "BFDR", "null_share": 1.5}, "null_share"),
    ],
)
def test_invalid_options_raise(fit, options, message):
    with pytest.raises(ValueError, match=message):
        fit.select(**options)


def test_selection_is_an_edge_set(fit):
    selected = fit.select(method="BH")
    assert isinstance(selected, EdgeSet)
    assert selected.names.equals(fit.names)
    assert selected.n_edges == len(selected.edges) == selected.adjacency.nnz // 2


def test_simes_pvalue_is_the_smallest_bh_adjusted_pvalue():
    pvalues = np.random.default_rng(0).random((5, 7))
    expected = stats.false_discovery_control(pvalues, axis=1).min(axis=1)
    np.testing.assert_allclose(families.compute_simes_pvalue(pvalues), expected)
    assert families.compute_simes_pvalue(pvalues[0]) == pytest.approx(expected[0])


def test_there_is_no_default_method(fit):
    with pytest.raises(TypeError, match="method"):
        fit.select(0.1)
