"""beam against the values that R's beam 2.0.2 computed."""

import json

import numpy as np
import pandas as pd
import pytest

import beamcore

QUANTITIES = {
    "marginal_correlation": ("marginal", "correlation"),
    "marginal_log_bf": ("marginal", "log_bf"),
    "marginal_pvalue": ("marginal", "pvalue"),
    "partial_correlation": ("conditional", "correlation"),
    "conditional_log_bf": ("conditional", "log_bf"),
    "conditional_pvalue": ("conditional", "pvalue"),
}


def assert_agrees(fit, expected):
    for name in "delta", "shrinkage", "log_marginal_likelihood":
        assert getattr(fit, name) == pytest.approx(expected[name], rel=1e-5)
    upper = np.triu_indices(len(fit.names), 1)
    for name, (dependence, quantity) in QUANTITIES.items():
        actual = getattr(getattr(fit, dependence), quantity).to_numpy()[upper][
            : len(expected[name])
        ]
        tolerance = 0 if quantity == "pvalue" else 1e-6
        np.testing.assert_allclose(actual, expected[name], rtol=1e-5, atol=tolerance, err_msg=name)
    for method, counts in expected["edges_at_0.1"].items():
        for dependence, count in counts.items():
            assert getattr(fit, dependence).select(0.1, method=method).n_edges == count, (
                method,
                dependence,
            )


@pytest.mark.parametrize("case", ["tall", "wide", "tall_ar1_target", "wide_ar1_target"])
def test_simulated_tables(reference, case):
    expected = json.loads((reference / "beam.json").read_text())[case]
    data = pd.read_csv(reference / f"{case[:4]}.csv")
    lags = np.abs(np.subtract.outer(*[np.arange(data.shape[1])] * 2))
    fit = beamcore.beam(data, target=0.3**lags if "ar1" in case else None, ddof=0)
    assert_agrees(fit, expected)
    np.testing.assert_allclose(fit.covariance, expected["covariance_standardised"], atol=1e-5)
    np.testing.assert_allclose(fit.precision, expected["precision_standardised"], atol=1e-5)


def test_prostate_proteins(real_data):
    expected = json.loads((real_data.parent / "reference/beam_tcpa_prad.json").read_text())
    assert_agrees(beamcore.beam(pd.read_csv(real_data / "rppa/tcpa_prad.csv"), ddof=0), expected)
