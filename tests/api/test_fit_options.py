"""The options that follow R: block counts, priors, the null's sd, and given parameters."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nsbm
from nsbm import simulate

CONNECTIVITY = np.array([[0.6, 0.05], [0.05, 0.4]])
STUDY = simulate.noisy_blocks(60, CONNECTIVITY, 3)
Z = STUDY.data
TRUTH = {"connectivity": CONNECTIVITY, "mean": 3}


@pytest.mark.filterwarnings("ignore:the chains have not converged")
@pytest.mark.parametrize("independent", [False, True])
def test_range_of_block_counts_returns_the_highest_icl(independent):
    fit = nsbm.fit(Z, n_blocks=range(1, 5), independent=independent)
    assert [each.n_blocks for each in fit.candidates.values()] == list(fit.icl_curve.index)
    assert list(fit.candidates) == [1, 2, 3, 4]
    assert fit.icl == fit.icl_curve.max() == pytest.approx(nsbm.fit(Z, independent=independent).icl)
    assert simulate.compute_adjusted_rand_index(fit, STUDY) == 1
    single = nsbm.fit(Z, n_blocks=3, independent=independent)
    np.testing.assert_array_equal(single.labels, fit.candidates[3].labels)
    assert single.icl_curve.to_dict() == {3: fit.icl_curve[3]}


def test_icl_plot_shows_the_curve():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    fit = nsbm.fit(Z, n_blocks=[2, 1])
    np.testing.assert_array_equal(nsbm.plots.icl(fit, ax=axes).lines[0].get_ydata(), fit.icl_curve)
    with pytest.raises(ValueError, match=r"n_blocks=range\(1, 7\)"):
        nsbm.plots.icl(fit.candidates[2])


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("null_sd", [0.5, 8])
def test_null_sd_is_the_unit_of_the_statistics(null_sd, independent):
    expected = nsbm.fit(Z, null_sd=1, independent=independent).network
    network = nsbm.fit(null_sd * Z, null_sd=null_sd, independent=independent).network
    pd.testing.assert_frame_equal(network.qvalues, expected.qvalues)
    pd.testing.assert_frame_equal(network.statistics, null_sd * expected.statistics)
    assert network.diagnostics.null_sd == null_sd


def test_strong_priors_decide_the_parameters():
    hyperparameters = {"a": 1e5, "b": 3e5, "mean": 2.5, "weight": 1e6, "shape": 1e5, "scale": 4e5}
    with pytest.warns(UserWarning, match="does not fit"):
        fit = nsbm.fit(Z, independent=True, variance="unknown", hyperparameters=hyperparameters)
    for name, expected in {"connectivity": 0.25, "mean": 2.5, "sd": 2}.items():
        np.testing.assert_allclose(getattr(fit.parameters, name), expected, rtol=0.01)
    assert json.loads(json.dumps(fit.network.settings))["hyperparameters"] == hyperparameters


def test_given_variance_of_the_edges_has_the_highest_icl():
    noise = np.triu(np.random.default_rng(0).normal(0, np.sqrt(3), Z.shape), 1)
    z = Z + STUDY.truth.toarray() * (2 + noise + noise.T)
    with pytest.warns(UserWarning):
        wrong = [nsbm.fit(z, variance=value, independent=True, n_blocks=2) for value in (1, 16)]
    fit = nsbm.fit(z, variance=4, independent=True)
    assert (fit.parameters.sd == 2).all()
    np.testing.assert_allclose(np.diag(fit.parameters.mean), 5, atol=0.4)
    assert fit.icl > max(each.icl for each in wrong)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_blocks": 0}, "from 1 to 60; got 0"),
        ({"n_blocks": []}, "one or more integers"),
        ({"n_blocks": range(1, 10**12)}, "from 1 to 60"),
        ({"n_blocks": 2.0}, "integers"),
        ({"null_sd": 0}, "null_sd must be a finite number above 0"),
        ({"variance": -1}, "variance must be a number from"),
        ({"hyperparameters": {"tau": 1}}, "keys among a, b, mean"),
        ({"hyperparameters": {"b": np.nan}}, r"hyperparameters\['b'\] must be a number"),
        ({"hyperparameters": {"shape": 2}}, "need variance='unknown'"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(ValueError, match=message):
        nsbm.fit(Z, **options)


def test_coarse_pvalues_are_refused():
    with pytest.raises(ValueError, match=r"rounded .* use nsbm\.infer"):
        nsbm.fit(np.round(2 * stats.norm.sf(np.abs(Z)), 2), kind="p")


def test_parameters_of_a_fit_reproduce_its_network():
    frame = pd.DataFrame(Z).rename(index="g{}".format, columns="g{}".format)
    fit = nsbm.fit(frame, independent=True, variance="unknown")
    network = nsbm.infer_from_parameters(frame, fit.network.nodes.block[::-1], fit.parameters)
    pd.testing.assert_frame_equal(network.edges, fit.network.edges)


@pytest.mark.parametrize("mirrored", [0, 0.3])
def test_given_parameters_give_the_posterior_probabilities(mirrored):
    z = Z.copy()
    z[0, 1] = z[1, 0] = np.inf
    z[0, 2] = z[2, 0] = np.nan
    parameters = TRUTH | {"sd": 1.5, "mirrored": mirrored}
    network = nsbm.infer_from_parameters(2 * z, STUDY.labels, parameters, null_sd=2)
    w = CONNECTIVITY[STUDY.labels][:, STUDY.labels]
    null = (1 - w) * stats.norm.pdf(Z)
    edge = w * ((1 - mirrored) * stats.norm.pdf(Z, 3, 1.5) + mirrored * stats.norm.pdf(Z, -3, 1.5))
    upper = tuple(indices[2:] for indices in np.triu_indices(60, 1))
    np.testing.assert_allclose(network.lvalues.to_numpy()[upper], (null / (null + edge))[upper])
    assert network.lvalues.iloc[0, 1] == 0 and np.isnan(network.lvalues.iloc[0, 2])


def test_true_parameters_control_the_fdr():
    """The Monte Carlo error of the mean over 20 studies is 0.004."""
    studies = [simulate.noisy_blocks(60, CONNECTIVITY, 3, rng=seed) for seed in range(20)]
    networks = [nsbm.infer_from_parameters(each.data, each.labels, TRUTH) for each in studies]
    rates = [accuracy.fdr for accuracy in map(simulate.score, networks, studies)]
    assert np.mean(rates) == pytest.approx(0.1, abs=0.012)


def test_connectivity_of_0_and_1_gives_the_blocks_as_cliques():
    parameters = {"connectivity": np.eye(2), "mean": 1}
    network = nsbm.infer_from_parameters(Z, STUDY.labels, parameters, 0.01)
    assert network.n_edges == 2 * 30 * 29 // 2


@pytest.mark.parametrize(
    ("labels", "parameters", "message"),
    [
        (STUDY.labels + 1, TRUTH, "from 0 to 1, as the parameters have 2 blocks; got 2"),
        (STUDY.labels[1:], TRUTH, "must be 60 integers"),
        (pd.Series([0], ["x"]), TRUTH, "labels lacks"),
        (STUDY.labels, {"mean": 3}, "needs connectivity and mean"),
        (STUDY.labels, TRUTH | {"connectivity": 2}, "from 0 to 1; got 2"),
        (STUDY.labels, TRUTH | {"mean": [[1, 2], [3, 4]]}, "symmetric matrix"),
        (STUDY.labels, TRUTH | {"proportions": [1, 1]}, "sum to 1"),
    ],
)
def test_invalid_labels_and_parameters_raise(labels, parameters, message):
    with pytest.raises(ValueError, match=message):
        nsbm.infer_from_parameters(Z, labels, parameters)
