"""beam against the model's formulas, evaluated directly on full matrices."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import beamcore
from beamcore import evidence
from beamcore._base import pairs
from beamcore._base.tables import prepare_correlation
from nsbm import simulate


def simulate_samples(n, p):
    return simulate.gaussian("band", n=n, p=p, rng=n).data


def make_target(p):
    return np.cov(np.random.default_rng(0).standard_normal((p, 4 * p)))


def compute_log_likelihood(scatter, n, target, delta):
    p = len(scatter)
    prior = (delta - p - 1) * target
    gammas = special.multigammaln((delta + n) / 2, p) - special.multigammaln(delta / 2, p)
    sizes = (
        delta * np.linalg.slogdet(prior)[1] - (delta + n) * np.linalg.slogdet(prior + scatter)[1]
    )
    return gammas + (sizes - n * p * np.log(np.pi)) / 2


def compute_pair_quantities(prior, posterior, prior_df, n):
    """Return the statistics of a pair from its 2 × 2 blocks `prior` and `posterior`."""
    prior_r, posterior_r, test_r = (
        m[0, 1] / np.sqrt(m[0, 0] * m[1, 1]) for m in (prior, posterior, posterior - prior)
    )

    def compute_log_density(df, r):
        gammas = special.multigammaln(df / 2, 2) - 2 * special.gammaln((df + 1) / 2)
        return gammas - df / 2 * np.log(1 - r * r)

    pvalue = stats.beta.sf(test_r**2, 0.5, (n - 1) / 2)
    return {
        "correlation": posterior_r,
        "log_bf": compute_log_density(prior_df + n, posterior_r)
        - compute_log_density(prior_df, prior_r),
        "pvalue": pvalue,
        "z": np.sign(test_r) * stats.norm.isf(pvalue / 2),
    }


@pytest.mark.parametrize("shape", [(40, 9), (9, 9), (8, 12)])
@pytest.mark.parametrize("has_target", [False, True])
def test_every_quantity_matches_its_formula(shape, has_target, monkeypatch):
    monkeypatch.setattr(evidence, "_BATCH_SIZE", 1)
    monkeypatch.setattr(evidence, "_MIN_BATCH_ROWS", 4)
    data = simulate_samples(*shape)
    n = len(data) - 1
    p = data.shape[1]
    target = make_target(p) if has_target else np.eye(p)
    fit = beamcore.beam(data, target if has_target else None)
    scatter = n * np.corrcoef(data.T)
    prior = (fit.delta - p - 1) * target
    posterior = prior + scatter

    assert fit.log_marginal_likelihood == pytest.approx(
        compute_log_likelihood(scatter, n, target, fit.delta)
    )
    curve = fit.likelihood_curve()
    np.testing.assert_allclose(
        curve, [compute_log_likelihood(scatter, n, target, d) for d in curve.index]
    )
    assert fit.shrinkage == pytest.approx(0.999) or curve.argmax() == 50
    np.testing.assert_allclose(fit.covariance, posterior / (fit.delta + n - p - 1))
    np.testing.assert_allclose(fit.precision, (fit.delta + n) * np.linalg.inv(posterior))
    for pair in itertools.combinations(range(p), 2):
        block = np.ix_(pair, pair)
        conditional_blocks = [
            np.linalg.inv(np.linalg.inv(matrix)[block]) for matrix in (prior, posterior)
        ]
        for dependence, expected in (
            (
                fit.marginal,
                compute_pair_quantities(prior[block], posterior[block], fit.delta - p + 2, n),
            ),
            (fit.conditional, compute_pair_quantities(*conditional_blocks, fit.delta, n)),
        ):
            for name, value in expected.items():
                assert getattr(dependence, name).iloc[pair] == pytest.approx(
                    value, rel=1e-6, abs=1e-9
                )


def test_small_sample_pvalues_are_uniform_without_edges():
    rng = np.random.default_rng(0)
    fits = [beamcore.beam(rng.standard_normal((8, 40))) for _ in range(20)]
    for dependence in "marginal", "conditional":
        pvalues = np.concatenate([getattr(fit, dependence).condensed("pvalue") for fit in fits])
        assert np.mean(pvalues < 0.05) == pytest.approx(0.05, abs=0.006)


def test_z_stays_finite_where_pvalues_underflow():
    dependence = beamcore.beam(simulate_samples(50_000, 6)).conditional
    assert dependence.pvalue.iloc[0, 1] == 0 and -200 < dependence.z.iloc[0, 1] < -40


def test_constant_columns_are_isolated():
    data = pd.DataFrame(simulate_samples(60, 8), columns=list("abcdefgh"))
    reference = beamcore.beam(data)
    data.insert(3, "flat", 1e-7)
    with pytest.warns(UserWarning, match="flat"):
        fit = beamcore.beam(data)
    z = fit.conditional.z
    assert z.loc["flat"].drop("flat").isna().all() and fit.precision["flat"].isna().all()
    pd.testing.assert_frame_equal(z.drop(index="flat", columns="flat"), reference.conditional.z)
    compact = fit.conditional.condensed("z", dtype=np.float32)
    np.testing.assert_array_equal(compact, pairs.condense_matrix(z.to_numpy()).astype(np.float32))
    selected = fit.select(method="BH")
    pd.testing.assert_frame_equal(selected.edges, reference.select(method="BH").edges)
    assert selected.adjacency.shape == (9, 9) and selected.n_edges > 0


@pytest.mark.parametrize("shape", [(60, 8), (15, 30)])
def test_a_correlation_matrix_gives_the_same_fit(shape):
    data = simulate_samples(*shape)
    fit = beamcore.beam(prepare_correlation(np.corrcoef(data.T), len(data)))
    np.testing.assert_allclose(fit.conditional.z, beamcore.beam(data).conditional.z, atol=1e-7)


def test_a_labelled_target_is_aligned():
    names = list("abcde")
    data = pd.DataFrame(simulate_samples(30, 5), columns=names)
    target = pd.DataFrame(make_target(5), names, names)
    expected = beamcore.beam(data, target.to_numpy()).delta
    assert beamcore.beam(data, target.iloc[::-1, ::-1]).delta == expected
    with pytest.raises(ValueError, match="lacks 'e'"):
        beamcore.beam(data, target.iloc[:4, :4])


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (np.eye(4), "5 × 5"),
        ("pooled", "5 × 5"),
        (np.ones((5, 5)), "positive definite"),
        (np.tri(5), "symmetric"),
    ],
)
def test_invalid_targets_raise(target, message):
    with pytest.raises(ValueError, match=message):
        beamcore.beam(simulate_samples(30, 5), target)


def test_repeated_samples_still_give_a_fit():
    fit = beamcore.beam(np.repeat(simulate_samples(8, 200), 3, axis=0))
    assert np.isfinite(fit.conditional.condensed("z")).all()


def test_selection_needs_no_square_matrix():
    data = np.random.default_rng(0).standard_normal((20, 4000))
    beamcore.beam(data[:, :50]).select(method="BH")
    tracemalloc.start()
    beamcore.beam(data).select(method="BH")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * 4000**2


def test_a_fit_can_be_pickled():
    fit = beamcore.beam(simulate_samples(30, 5))
    assert pickle.loads(pickle.dumps(fit)).conditional.z.equals(fit.conditional.z)
    assert "30 samples × 5 variables" in repr(fit)
