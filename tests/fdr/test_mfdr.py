"""The closed-form ℓ-values and q-values of the Gaussian model."""

import json

import numpy as np
import pytest
from scipy import stats

from nsbm.fdr import mfdr
from nsbm.models.gaussian.parameters import BlockParameters


def test_lvalues_and_qvalues_agree_with_r(reference):
    r = {key: np.array(x) for key, x in json.loads((reference / "nsbm.json").read_text()).items()}
    parameters = BlockParameters(r["proportions"], r["connectivity"], r["mean"], r["sd"])
    lvalues = parameters.compute_lvalues(r["statistics"], r["labels"])
    np.testing.assert_allclose(lvalues, r["lvalues"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(
        mfdr.compute_model_qvalues(lvalues, parameters), r["qvalues"], rtol=0, atol=1e-9
    )


def build_single_block(connectivity, mean, sd):
    return BlockParameters(
        np.ones(1), *np.reshape([connectivity, mean, sd], (3, 1, 1)).astype(float)
    )


@pytest.mark.parametrize(
    ("mean", "sd"), [(2, 1), (-2, 1), (0, 1), (0, 2), (2, 0.6), (-3, 1.5), (2, 1 + 1e-13)]
)
def test_mfdr_matches_quadrature(mean, sd):
    x = np.linspace(-15, 15, 300_001)
    false = 0.4 * stats.norm.pdf(x)
    total = false + 0.6 * stats.norm.pdf(x, mean, sd)
    thresholds = np.array([0.45, 0.6, 0.9])
    expected = [
        false[false <= t * total].sum() / total[false <= t * total].sum() for t in thresholds
    ]
    np.testing.assert_allclose(
        mfdr.compute_mfdr(thresholds, build_single_block(0.6, mean, sd)), expected, atol=1e-4
    )


def test_lvalues_with_mirrored_edges():
    parameters = BlockParameters(np.ones(1), *np.reshape([0.3, -2.5, 1.2, 0.2], (4, 1, 1)))
    z = np.r_[np.linspace(-6, 6, 9), np.nan]
    null = 0.7 * stats.norm.pdf(z)
    edge = 0.3 * (0.8 * stats.norm.pdf(z, -2.5, 1.2) + 0.2 * stats.norm.pdf(z, 2.5, 1.2))
    np.testing.assert_allclose(
        parameters.compute_lvalues(z, np.zeros(5, int)), null / (null + edge)
    )


def test_interpolated_qvalues_are_close_to_exact_ones():
    parameters = build_single_block(0.1, 3, 1.2)
    z = np.random.default_rng(0).normal(2, 3, 200 * 199 // 2)
    lvalues = np.append(parameters.compute_lvalues(z, np.zeros(200, int)), 0)
    lvalues = lvalues[lvalues < 0.9]
    exact = mfdr.compute_mfdr(lvalues, parameters)
    np.testing.assert_allclose(
        mfdr.compute_model_qvalues(lvalues, parameters), exact, rtol=1e-4, atol=1e-12
    )
    assert (exact <= lvalues + 1e-12).all()
