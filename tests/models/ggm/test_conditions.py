"""`infer_joint`: the interface, the FDR and the power."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import beamcore
import nsbm
from nsbm import simulate

ALPHA = 0.1
infer_joint = partial(nsbm.infer_joint, n_chains=2, n_jobs=1)


def simulate_conditions(seed):
    return simulate.band_conditions((300, 200, 250), p=40, width=2, shuffled=6, rng=seed)


def compute_mean_power(scores):
    return np.mean([score.power for score in scores])


@pytest.fixture(scope="module")
def replicates():
    studies = map(simulate_conditions, range(10))
    return [(infer_joint(study.data), study) for study in studies]


@pytest.fixture(scope="module")
def joint(replicates):
    return replicates[0][0]


@pytest.fixture(scope="module")
def study(replicates):
    return replicates[0][1]


@pytest.mark.parametrize("alpha", [0.02, 0.05, 0.1])
@pytest.mark.parametrize("name", ["c1", "c2", "c3"])
def test_fdr_and_power_in_each_condition(replicates, name, alpha, assert_fdr_controlled):
    scores = [
        simulate.score(joint.networks[name].select(alpha), study.truth[name])
        for joint, study in replicates
    ]
    assert_fdr_controlled([score.fdr for score in scores], alpha, max_standard_error=0.015)
    assert compute_mean_power(scores) > 0.85


def test_fdr_and_power_of_the_common_edges(replicates, assert_fdr_controlled):
    scores = [simulate.score(joint.common, study.common) for joint, study in replicates]
    assert_fdr_controlled([score.fdr for score in scores], ALPHA, max_standard_error=0.02)
    assert compute_mean_power(scores) > 0.85


def test_fdr_and_power_of_the_specific_edges(replicates, assert_fdr_controlled):
    scores = []
    for joint, study in replicates:
        first, second, third = (truth.toarray() > 0 for truth in study.truth.values())
        scores.append(simulate.score(joint.specific("c3"), third & ~first & ~second))
    assert_fdr_controlled([score.fdr for score in scores], ALPHA, max_standard_error=0.03)
    assert compute_mean_power(scores) > 0.6


def test_specific_rejects_an_unknown_condition(joint):
    with pytest.raises(ValueError, match="c9"):
        joint.specific("c9")


def test_conditions_share_the_blocks(joint):
    for network in joint.networks.values():
        np.testing.assert_array_equal(network.labels, joint.labels)


@pytest.mark.parametrize("alpha", [0.01, 0.1, 0.5])
def test_a_common_edge_is_in_every_network(joint, alpha):
    result = joint.select(alpha)
    assert result.common.n_edges > 0
    for network in result.networks.values():
        assert not (result.common.adjacency > network.adjacency).nnz


def test_select_applies_to_every_network(joint):
    strict = joint.select(0.001)
    assert strict.common.alpha == strict.networks["c2"].alpha == 0.001
    assert len(strict.edges) < len(joint.edges)
    assert len(joint.edges) == sum(network.n_edges for network in joint.networks.values())


def test_columns_are_aligned_by_name(joint, study):
    tables = {name: pd.DataFrame(data) for name, data in study.data.items()}
    tables["c2"] = tables["c2"].iloc[:, ::-1]
    pd.testing.assert_frame_equal(infer_joint(tables).edges, joint.edges)


@pytest.mark.parametrize("target", ["identity", "pooled"])
def test_a_beam_diff_fit_gives_the_networks_of_infer_joint(joint, study, target):
    result = nsbm.infer(beamcore.beam_diff(study.data, target), n_chains=2)
    pd.testing.assert_frame_equal(result.edges, joint.edges, atol=1e-6)


@pytest.mark.parametrize("infer", [nsbm.infer_joint, nsbm.infer_difference])
def test_errors_name_the_invalid_condition(study, infer):
    data = study.data["c1"]
    for tables in {"bad": data}, {"a": data, "bad": data[:3]}, {"a": data, "bad": data[:, :30]}:
        with pytest.raises(ValueError, match="bad"):
            infer(tables)


def test_pooling_equal_graphs_raises_the_power(assert_fdr_controlled):
    separate = []
    pooled = []
    for seed in range(6):
        study = simulate.band_conditions((50,) * 4, p=40, width=3, rng=seed)
        if seed < 3:
            separate.append(
                simulate.score(nsbm.infer_ggm(study.data["c1"], n_chains=2), study.truth["c1"])
            )
        pooled.append(simulate.score(infer_joint(study.data), study))
    assert_fdr_controlled([score.fdr for score in pooled], ALPHA, max_standard_error=0.02)
    assert compute_mean_power(pooled) > 1.5 * compute_mean_power(separate)


def test_fdr_of_a_steep_tree_in_small_conditions(draw_tree, assert_fdr_controlled):
    scores = []
    for rng in np.random.default_rng(0).spawn(6):
        data, truth = draw_tree(rng, 90)
        joint = infer_joint(dict(enumerate(np.split(data, 3))))
        scores.append(simulate.score(joint.networks[0], truth))
    assert_fdr_controlled([score.fdr for score in scores], ALPHA, max_standard_error=0.02)
    assert compute_mean_power(scores) > 0.7
