"""The observation layer through the public functions."""

import numpy as np
import pandas as pd
import pytest

import nsbm
from nsbm import simulate


def add_missing_values(latent, rng):
    return np.where(rng.random(latent.shape) < 0.15, np.nan, latent), {}


def add_covariate(latent, rng):
    score = rng.standard_normal((len(latent), 1))
    return np.sin(2 * score) + np.exp(score / 2) * latent, {"covariates": np.exp(score)}


def repeat_rows(latent, rng):
    return np.repeat(latent, 2, axis=0), {}


def draw_compositions(latent, rng):
    weights = np.exp(latent + rng.standard_normal(latent.shape[1]))
    return rng.multinomial(2000, weights / weights.sum(axis=1)[:, None]), {"family": "poisson"}


def test_fdr_is_controlled_over_the_kinds_of_measurement(assert_fdr_controlled):
    scores = []
    for seed, observe in enumerate(
        [add_missing_values, add_covariate, repeat_rows, draw_compositions] * 2
    ):
        rng = np.random.default_rng(seed)
        study = simulate.gaussian("random", n=400, p=24, mixed_signs=True, rng=rng)
        data, options = observe(np.asarray(study.data), rng)
        scores.append(simulate.score(nsbm.infer_ggm(data, n_chains=2, **options), study))
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.035)
    assert min(score.power for score in scores) > 0.7


@pytest.mark.parametrize("statistic", ["adaptive", "pearson"])
def test_pair_that_is_never_observed_together_is_not_tested(statistic):
    frame = pd.DataFrame(simulate.gaussian("band", n=120, p=6).data, columns=[*"abcdef"])
    frame.loc[:59, "a"] = frame.loc[60:, "b"] = np.nan
    network = nsbm.infer_ggm(frame, 0.5, statistic=statistic, n_chains=2)
    assert np.isnan(network.lvalues.loc["a", "b"]) and not network.adjacency[0, 1]
    assert (network.settings["missing_values"], network.settings["untested_pairs"]) == (120, 1)
    assert "120 missing values" in " ".join(network.diagnostics.notes)


def test_imputed_network_does_not_depend_on_the_column_order():
    rng = np.random.default_rng(0)
    data = add_missing_values(np.asarray(simulate.gaussian("hub", n=80, p=10).data), rng)[0]
    frame = pd.DataFrame(data).add_prefix("v")
    expected = nsbm.infer_ggm(frame, n_chains=2).lvalues
    actual = nsbm.infer_ggm(frame.iloc[:, ::-1], n_chains=2).lvalues
    np.testing.assert_allclose(actual.iloc[::-1, ::-1], expected, atol=1e-4)


def test_conditions_take_named_subjects_and_drop_rows_without_one():
    study = simulate.band_conditions((60, 60), p=6, width=1)
    subjects = [None, *np.arange(59) // 3]
    tables = {name: pd.DataFrame(data).assign(who=subjects) for name, data in study.data.items()}
    settings = nsbm.infer_joint(tables, subjects="who", n_chains=2).networks["c1"].settings
    assert [settings[key] for key in ("p", "subject_count", "dropped_rows")] == [6, 20, 1]


def test_unequal_missingness_is_not_a_difference():
    rng = np.random.default_rng(0)
    data = np.asarray(simulate.gaussian("band", n=1200, p=8, rng=rng).data)
    tables = {"a": data[:600], "b": np.where(rng.random((600, 8)) < 0.4, np.nan, data[600:])}
    assert nsbm.infer_difference(tables, n_chains=2).n_edges == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "binomial"}, "family must be one of"),
        ({"exposure": np.ones(20)}, "exposure requires family='poisson'"),
        ({"family": "poisson", "exposure": np.linspace(-1, 1, 20)}, "must be positive"),
        ({"family": "poisson", "transform": "normal_scores"}, "omit transform"),
        ({"subjects": np.arange(19)}, "subjects: .* 19 rows"),
        ({"subjects": "who"}, "no column is named 'who'"),
    ],
)
def test_invalid_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        nsbm.infer_ggm(np.random.default_rng(0).poisson(5, (20, 4)), **options)


def test_normalised_counts_are_refused():
    with pytest.raises(ValueError, match="needs raw counts"):
        nsbm.infer_ggm(np.random.default_rng(0).random((20, 4)), family="poisson")
