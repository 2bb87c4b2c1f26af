"""`infer` on a mapping of matrices."""

import numpy as np
import pandas as pd
import pytest

import beamcore
import nsbm
from beamcore._base import pairs
from nsbm import simulate
from nsbm.results.joint import Patterns
from nsbm.sources.other_conditions import estimate_null_correlation

FAST = {"n_chains": 2, "n_jobs": 1}
NAMES = [f"g{index}" for index in range(40)]


def draw_matrices(rng, count):
    truth = rng.random(780) < 0.08
    vectors = 2.5 * truth + rng.normal(size=(count, 780))
    return [pd.DataFrame(pairs.expand_vector(own), NAMES, NAMES) for own in vectors], truth


def test_conditions_with_one_graph_help_each_other(assert_fdr_controlled):
    proportions = []
    powers = []
    for rng in np.random.default_rng(0).spawn(3):
        (first, second, third), truth = draw_matrices(rng, 3)
        joint = nsbm.infer({"a": first, "b": second.iloc[::-1, ::-1], "c": third}, **FAST)
        selected = joint.networks["b"].scores.expand_qvalues() <= 0.1
        proportions.append(np.mean(~truth[selected]))
        powers.append(selected[truth].mean())
    assert_fdr_controlled(proportions, 0.1, max_standard_error=0.04)
    assert np.mean(powers) > 0.65  # Benjamini–Hochberg has about 0.3
    assert joint.common.n_edges > 0
    assert not (joint.common.adjacency > joint.networks["a"].adjacency).nnz
    np.testing.assert_array_equal(joint.networks["c"].labels, joint.labels)


def test_the_bias_of_exported_beam_diff_scores_is_removed(assert_fdr_controlled):
    study = simulate.band_conditions((100,) * 3, p=80, width=2, rng=1)
    fits = beamcore.beam_diff(study.data, "identity").fits
    joint = nsbm.infer({name: fit.conditional.z for name, fit in fits.items()}, **FAST)
    scores = [simulate.score(joint.networks[name], study.truth[name]) for name in fits]
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.02)
    assert any("common neighbour" in note for note in joint.diagnostics.notes)


@pytest.mark.parametrize("correlation", [0, -0.3, 0.8])
def test_the_null_correlation_ignores_common_edges(correlation):
    rng = np.random.default_rng(2)
    noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 20_000).T
    scores = noise + 4 * (rng.random(20_000) < 0.2)
    assert estimate_null_correlation(*scores) == pytest.approx(correlation, abs=0.03)


def test_a_pattern_has_the_bonferroni_bound():
    patterns = Patterns.from_marginals(np.array([[0.1, 0.9, np.nan], [0.8, 0.7, 0.1]]))
    assert patterns.pair_indices.tolist() == [0] and patterns.is_present.tolist() == [[True, False]]
    assert patterns.probabilities == pytest.approx([0.7])


def test_invalid_mappings_name_the_cause():
    (matrix,), _ = draw_matrices(np.random.default_rng(3), 1)
    with pytest.raises(ValueError, match="at least 2 conditions"):
        nsbm.infer({"a": matrix})
    with pytest.raises(ValueError, match=r"'b'.*same 40 nodes"):
        nsbm.infer({"a": matrix, "b": matrix.iloc[1:, 1:]})
    with pytest.raises(ValueError, match="df has no entry for 'b'"):
        nsbm.infer({"a": matrix, "b": matrix}, kind="t", df={"a": 10})
    with pytest.raises(ValueError, match="symmetric"):
        nsbm.infer({"a": matrix, "b": matrix}, layout="directed")
