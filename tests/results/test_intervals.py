"""The coverage of the effects' intervals among the selected edges."""

import numpy as np
import pytest
from scipy import stats

import nsbm
from nsbm import simulate


def test_coverage_holds_among_weak_selected_edges_where_the_usual_interval_fails():
    is_covered = []
    is_covered_by_wald = []
    for seed in range(8):
        study = simulate.noisy("random", 2.5, p=150, rng=seed)
        edges = nsbm.infer(study.data, 0.2, n_jobs=1).edges
        truth = 2.5 * study.truth.toarray()[edges.source, edges.target]
        is_covered += list((edges.effect_low <= truth) & (truth <= edges.effect_high))
        is_covered_by_wald += list((edges.effect - truth).abs() <= 1.96)
    standard_error = np.sqrt(0.95 * 0.05 / len(is_covered))
    assert standard_error < 0.02
    assert np.mean(is_covered) > 0.95 - 2 * standard_error
    assert np.mean(is_covered_by_wald) < 0.85


def test_a_strong_correlation_has_fishers_interval():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(2_000, 30))
    data[:, 1] -= 0.3 * data[:, 0]
    edge = nsbm.infer(np.corrcoef(data.T), kind="r", n=2_000, independent=True).edges.iloc[0]
    expected = stats.pearsonr(data[:, 0], data[:, 1]).confidence_interval()
    assert (edge.effect_low, edge.effect_high) == pytest.approx(expected, abs=0.001)


def test_intervals_contain_the_effect_and_zero_if_that_is_plausible():
    z = simulate.noisy("band", 3, p=30, mixed_signs=True).data
    z[0, 1] = z[1, 0] = -np.inf
    z[0, 2] = z[2, 0] = np.nan
    network = nsbm.infer(z, 0.5)
    edges = network.edges
    assert edges.effect.between(edges.effect_low, edges.effect_high).all()
    uncertain = edges[edges.lvalue > 0.05]
    assert len(uncertain) and (uncertain.effect_low * uncertain.effect_high <= 0).all()
    strict = network.select(0.01).edges
    assert strict.equals(edges.head(len(strict)))
