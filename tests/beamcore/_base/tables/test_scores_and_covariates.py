"""Normal scores and covariates leave independent columns independent."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from beamcore import tails
from beamcore._base import pairs
from beamcore._base.tables import latent, prepare_conditions, prepare_table, scores


def compute_pair_z(table):
    return tails.correlation_z(pairs.condense_matrix(table.values.T @ table.values), table.df - 1)


def test_scores_match_reference_implementation():
    values = np.random.default_rng(0).integers(0, [2, 5, 1000], (50, 3)).astype(float)
    blom = stats.norm.ppf((np.arange(1, 51) - 3 / 8) / (50 + 1 / 4))
    expected = [[blom[np.sort(column) == x].mean() for x in column] for column in values.T]
    np.testing.assert_allclose(scores.compute_normal_scores(values).T, expected, atol=1e-12)


def test_update_scores_matches_reference_implementation():
    rng = np.random.default_rng(0)
    means = 2 * rng.standard_normal(40)
    ordered = np.r_[np.zeros(12), np.arange(1, 29)]
    result = np.empty((1, 40))
    ranking = latent.Ranking(np.arange(40)[None], np.r_[True, np.diff(ordered) > 0][None])
    tie_variances = latent.update_scores(result, np.array([0]), means[None], ranking)

    def find_quantile(count):
        return optimize.brentq(lambda x: stats.norm.cdf(x - means).sum() - count, -20, 20)

    tied = stats.truncnorm(
        find_quantile(1e-3) - means[:12], find_quantile(12) - means[:12], means[:12]
    )
    expected = np.r_[tied.mean(), [find_quantile(rank + 0.5) for rank in range(12, 40)]]
    np.testing.assert_allclose(result[0], expected, atol=0.04)
    assert tie_variances[0] == pytest.approx(tied.var().sum(), rel=0.03)


def test_covariates_are_regressed_out():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((60, 4))
    covariates = pd.DataFrame({"age": 1e6 + rng.random(60), "site": list("abc") * 20})
    covariates["months"] = 12 * covariates.age
    covariates["constant"] = "x"
    design = np.c_[covariates.age - 1e6, pd.get_dummies(covariates.site)].astype(float)
    residuals = values - design @ np.linalg.lstsq(design, values, rcond=None)[0]
    data = pd.DataFrame(values, columns=list("wxyz"))
    labelled = data.rename(index=str)
    for table in (
        prepare_table(values, covariates=covariates),
        prepare_table(data.join(covariates), covariates=list(covariates)),
        prepare_table(labelled, covariates=covariates.rename(index=str).iloc[::-1]),
        prepare_table(data, covariates=covariates.iloc[::-1]),
        prepare_conditions([data, data], covariates={0: covariates, 1: covariates})[1],
    ):
        np.testing.assert_allclose(
            table.values.T @ table.values, np.corrcoef(residuals.T), atol=1e-8
        )
        assert table.df == 60 - 1 - 3 and len(table.names) == 4


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (["sex"], "no column is named 'sex'"),
        (np.arange(19.0), "19 rows"),
        (np.r_[np.nan, np.ones(19)], "missing"),
        (np.r_[np.inf, np.ones(19)], "infinity"),
        (pd.Series([f"s{k}" for k in range(20)]), "with these covariates"),
    ],
)
def test_invalid_covariates_raise(covariates, message):
    with pytest.raises(ValueError, match=message):
        prepare_table(np.random.default_rng(0).random((20, 3)), covariates=covariates)


EFFECTS = {
    "batch": lambda noise, x: noise + 2 * (x > 0),
    "small batch": lambda noise, x: noise + 5 * (x > 1.3),
    "skewed covariate": lambda noise, x: noise + np.exp(x),
    "strong covariate": lambda noise, x: noise + 10 * np.tanh(x),
    "multiplicative": lambda noise, x: np.exp(noise + np.exp(x) / 2),
    "skewed noise": lambda noise, x: np.exp(noise) + np.exp(x),
    "ordinal": lambda noise, x: np.digitize(noise + x, [-1, 0, 0.7, 1.5]),
}
COVARIATES = {
    "batch": lambda x: x > 0,
    "small batch": lambda x: x > 1.3,
    "strong covariate": np.tanh,
    "ordinal": lambda x: x,
}


@pytest.mark.filterwarnings("ignore:added noise")
@pytest.mark.parametrize("effect", EFFECTS)
def test_covariates_leave_no_dependence(effect):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((600, 1))
    data = EFFECTS[effect](rng.standard_normal((600, 60)), x)
    covariate = COVARIATES.get(effect, np.exp)(x)
    z = compute_pair_z(prepare_table(data, covariates=covariate, transform="normal_scores"))
    assert abs(z.mean()) < 0.1 and abs(z.std() - 1) < 0.06


def test_strong_covariate_preserves_true_correlation():
    rng = np.random.default_rng(0)
    dose = rng.lognormal(size=(2000, 1))
    data = np.exp(rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 2000) + dose)
    values = prepare_table(data, covariates=dose, transform="normal_scores").values
    assert values[:, 0] @ values[:, 1] == pytest.approx(0.5, abs=0.05)


def test_sparse_counts_keep_normal_tails():
    counts = np.random.default_rng(0).poisson(0.15, (100, 400))
    with pytest.warns(UserWarning, match="added noise"):
        z = compute_pair_z(prepare_table(counts, transform="normal_scores"))
    expected = len(z) * tails.two_sided_pvalue(3.5)
    assert np.sum(np.abs(z) > 3.5) < 1.5 * expected
    assert np.sum(np.abs(compute_pair_z(prepare_table(counts))) > 3.5) > 5 * expected


@pytest.mark.filterwarnings("ignore:added noise")
def test_noise_ignores_row_order_and_differs_between_tables():
    counts, other_counts = np.random.default_rng(0).poisson(0.15, (2, 100, 60))
    z = [
        compute_pair_z(prepare_table(x, transform="normal_scores"))
        for x in (counts, counts[::-1], other_counts)
    ]
    np.testing.assert_allclose(z[0], z[1], atol=1e-9)
    assert abs(np.corrcoef(z[0], z[2])[0, 1]) < 0.08


@pytest.mark.filterwarnings("error")
def test_columns_without_ties_get_no_noise():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((12, 300))
    covariates = rng.standard_normal((12, 2))
    whole, part = (
        prepare_table(table, covariates=covariates, transform="normal_scores")
        for table in (data, data[:, :5])
    )
    np.testing.assert_allclose(whole.values[:, :5], part.values, atol=1e-9)
