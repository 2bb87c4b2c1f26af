"""The inputs and the result of `nsbm.infer`."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import beamcore
import nsbm
from beamcore._base import pairs
from nsbm import simulate

P = 60
SIMULATION = simulate.noisy_blocks(P, [[0.4, 0.02], [0.02, 0.2]], 3, mixed_signs=True, rng=1)
Z = pairs.condense_matrix(SIMULATION.data)
TRUTH = pairs.condense_matrix(SIMULATION.truth.toarray()) > 0
NAMES = pd.Index([f"n{node}" for node in range(P)])
infer = partial(nsbm.infer, pair_order="triu_indices")


@pytest.fixture(scope="module")
def default_network():
    return infer(SIMULATION.data)


def get_edge_mask(network):
    return pairs.condense_matrix(network.adjacency.toarray()) > 0


def test_the_result_is_consistent(default_network):
    edges = default_network.edges
    assert len(edges) > 150
    assert edges.qvalue.max() <= 0.1 and edges.qvalue.is_monotonic_increasing
    assert edges.lvalue.mean() == pytest.approx(edges.qvalue.max())
    assert np.array_equal(edges.effect, SIMULATION.data[edges.source, edges.target])
    assert np.array_equal(
        get_edge_mask(default_network.select(0.02)), get_edge_mask(infer(Z, 0.02))
    )
    assert json.loads(json.dumps(default_network.settings))["seed"] == 0


def test_the_blocks_are_found(default_network):
    assert default_network.n_blocks == 2
    assert abs(np.corrcoef(default_network.labels, SIMULATION.labels)[0, 1]) > 0.9


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("shift", [0, 0.6])
def test_flipping_every_sign_changes_nothing(independent, shift):
    z = np.r_[0, np.nan, Z[2:] + shift]
    original, negated = (infer(sign * z, independent=independent) for sign in (1, -1))
    np.testing.assert_array_equal(original.scores.lvalues, negated.scores.lvalues)
    np.testing.assert_array_equal(original.scores.qvalues, negated.scores.qvalues)
    assert np.array_equal(original.labels, negated.labels)
    assert original.diagnostics.null_mean == -negated.diagnostics.null_mean


@pytest.mark.parametrize(
    "statistics",
    [
        Z,
        np.triu(SIMULATION.data),
        *(pairs.expand_vector(Z, diagonal=value) for value in (1, np.nan, np.inf)),
        pd.DataFrame(SIMULATION.data, NAMES, NAMES).iloc[:, ::-1],
    ],
)
def test_every_layout_gives_the_same_network(default_network, statistics):
    np.testing.assert_array_equal(infer(statistics).scores.lvalues, default_network.scores.lvalues)


def test_a_long_table_gives_the_same_network(default_network):
    rows, columns = np.triu_indices(P, 1)
    table = pd.DataFrame({"source": NAMES[rows], "target": NAMES[columns], "statistic": Z})
    network = infer(table)
    assert network.names.equals(NAMES)
    assert np.array_equal(get_edge_mask(network), get_edge_mask(default_network))


T = np.sign(Z) * stats.t.isf(special.ndtr(-np.abs(Z)), 20)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (T, {"kind": "t", "df": 20}),
        (T / np.sqrt(20 + T**2), {"kind": "r", "n": 22}),
        (Z**2, {"kind": "chi2", "df": 1, "signs": Z}),
        (2 * special.ndtr(-np.abs(Z)), {"kind": "p", "signs": Z}),
    ],
)
def test_every_kind_gives_the_same_network(default_network, values, options):
    assert np.array_equal(get_edge_mask(infer(values, **options)), get_edge_mask(default_network))


def test_pvalues_without_signs_find_edges_of_both_signs():
    pvalues = 2 * special.ndtr(-np.abs(Z))
    pvalues[:2] = 0, 1
    is_edge = get_edge_mask(infer(pvalues, kind="p"))
    assert is_edge[0] and not is_edge[1]
    assert is_edge[TRUTH & (Z < 0)].mean() > 0.7 and is_edge[TRUTH & (Z > 0)].mean() > 0.7
    assert (~TRUTH[is_edge]).mean() < 0.16


@pytest.mark.parametrize(("alternative", "sign"), [("greater", 1), ("less", -1)])
def test_a_one_sided_test_finds_only_its_side(alternative, sign):
    z = np.r_[-sign * np.inf, -sign * 40, Z[2:]]
    network = infer(z, alternative=alternative)
    assert network.settings["one_sided"]
    assert np.all(sign * network.edges.effect > 0)
    assert get_edge_mask(network)[TRUTH & (sign * z > 0)].mean() > 0.5


def test_nan_pairs_are_not_tested(default_network):
    missing = np.random.default_rng(0).random(len(Z)) < 0.05
    missing[: P - 1] = True  # a whole node
    network = infer(np.where(missing, np.nan, Z))
    assert np.array_equal(np.isnan(network.scores.expand_qvalues()), missing)
    assert not get_edge_mask(network)[missing].any()
    assert (
        np.mean(get_edge_mask(network)[~missing] != get_edge_mask(default_network)[~missing]) < 0.01
    )


def test_extreme_scores_are_selected_and_do_not_affect_other_pairs(default_network):
    indices = np.flatnonzero(TRUTH)[::50][:5]
    z = Z.copy()
    z[indices] = 40, -40, np.inf, -np.inf, 1e300
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        network = infer(z)
    assert network.scores.lvalues[indices].max() < 1e-20
    assert np.mean(get_edge_mask(network) != get_edge_mask(default_network)) < 0.01


@pytest.mark.parametrize(
    ("z", "n_edges"),
    [([5.0], 1), ([0.3], 0), ([5, 0.1, -0.4], 1), ([0.0] * 45, 0), ([np.inf] * 45, 45)],
)
@pytest.mark.parametrize("independent", [False, True])
def test_tiny_and_constant_inputs(z, n_edges, independent):
    assert infer(np.array(z), kind="z", independent=independent).n_edges == n_edges


def test_edge_statistics_forward_effects_and_settings():
    statistics = nsbm.EdgeStatistics(Z.astype(np.float32), NAMES, Z / 10, "greater", {"n": 50})
    network = nsbm.infer(statistics)
    np.testing.assert_allclose(network.edges.effect, network.edges.statistic / 10, rtol=1e-6)
    assert network.edges.effect.min() > 0
    assert (network.settings["n"], network.settings["alternative"]) == (50, "greater")


def test_the_input_is_not_modified():
    z = Z.copy()
    nsbm.infer(nsbm.EdgeStatistics(z, NAMES))
    assert np.array_equal(z, Z)


def test_threads_do_not_change_the_result():
    simulation = simulate.noisy_blocks(600, 0.002 + 0.08 * np.eye(3), 3.5)
    serial, parallel = (infer(simulation.data, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(serial.scores.lvalues, parallel.scores.lvalues)
    assert serial.n_blocks == 3
    assert simulate.score(serial, simulation).fdr == pytest.approx(0.1, abs=0.015)


def test_diagnostics_report_the_null(default_network):
    assert (default_network.diagnostics.notes, default_network.diagnostics.converged) == ((), True)
    assert 0.8 < default_network.diagnostics.agreement < 1
    diagnostics = infer(1.5 * simulate.noisy("hub", 4).data - 0.5).diagnostics
    assert (diagnostics.null_mean, diagnostics.null_sd) == pytest.approx((-0.5, 1.5), abs=0.04)
    assert len(diagnostics.notes) == 2


@pytest.mark.parametrize(
    ("statistics", "options", "message"),
    [
        (special.ndtr(Z), {}, "p-values"),
        (np.tanh(Z), {}, "correlations"),
        (Z, {"alpha": 10}, "alpha"),
        (Z, {"n_jobs": 0}, "n_jobs"),
        (Z, {"independent": "no"}, "True or False"),
        (nsbm.EdgeStatistics(Z[1:], NAMES), {"pair_order": None}, "one score for each pair"),
        (nsbm.EdgeStatistics(Z * np.nan, NAMES), {"pair_order": None}, "NaN"),
    ],
)
def test_invalid_input_raises(statistics, options, message):
    error_type = TypeError if "independent" in options else ValueError
    with pytest.raises(error_type, match=message):
        infer(statistics, **options)


def test_a_beam_fit_takes_no_options_for_matrices():
    fit = beamcore.beam(simulate.gaussian("hub", n=30, p=10).data)
    with pytest.raises(ValueError, match="beam fit") as error:
        nsbm.infer(fit, kind="t", df=3)
    assert error.value.parameters == ("kind",)
