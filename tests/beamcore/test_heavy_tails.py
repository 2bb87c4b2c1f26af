"""`select` rejects a selection that heavy tails explain, and no other."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import beamcore
from beamcore import families, rules, tails
from beamcore._base import pairs
from beamcore._base.tables import prepare_table
from beamcore.heavy_tails import estimate_tail_excess

SHAPE = (100, 80)
LOGNORMAL = np.random.default_rng(0).lognormal(0, 1.5, SHAPE)
GENERATORS = {
    "lognormal": lambda rng: rng.lognormal(0, 1.5, SHAPE),
    "t3": lambda rng: rng.standard_t(3, SHAPE),
    "sparse counts": lambda rng: rng.poisson(0.1, SHAPE),
    "zero-inflated": lambda rng: (rng.random(SHAPE) < 0.15) * rng.standard_normal(SHAPE),
}


def simulate_chain(rng, row_count, column_count):
    noise = rng.standard_normal((row_count, column_count + 1))
    return noise[:, 1:] + noise[:, :-1]


@pytest.mark.parametrize("dependence", ["conditional", "marginal"])
@pytest.mark.parametrize("method", ["bonferroni", "holm", "BH", "BY"])
def test_lognormal_columns_raise_unless_transform_is_set(dependence, method):
    unchecked = getattr(beamcore.beam(LOGNORMAL, transform=None), dependence)
    checked = getattr(beamcore.beam(LOGNORMAL), dependence)
    pd.testing.assert_frame_equal(checked.z, unchecked.z, check_exact=True)
    assert unchecked.select(method=method).n_edges > 0
    with pytest.raises(ValueError, match=r"heavy tails.*normal_scores.*transform=None"):
        checked.select(method=method)
    scored = getattr(beamcore.beam(LOGNORMAL, transform="normal_scores"), dependence)
    assert scored.select(method=method).n_edges <= 1


@pytest.mark.parametrize("method", rules.BAYESIAN)
def test_bayes_factor_selections_are_checked(method):
    # The correlated columns keep the shrinkage below 1, where every Bayes factor would be 1.
    rng = np.random.default_rng(0)
    correlated = rng.standard_normal((100, 1)) + 0.3 * rng.standard_normal((100, 12))
    data = np.c_[LOGNORMAL, correlated]
    edges = beamcore.beam(data, transform=None).marginal.select(method=method, null_share=0.5).edges
    assert (edges.source < SHAPE[1]).mean() > 0.2
    with pytest.raises(ValueError, match="heavy tails"):
        beamcore.beam(data).marginal.select(method=method, null_share=0.5)


@pytest.mark.parametrize("distribution", GENERATORS)
@pytest.mark.parametrize("seed", range(20, 25))
def test_independent_columns_raise_or_select_nothing(distribution, seed):
    data = GENERATORS[distribution](np.random.default_rng(seed))
    if beamcore.beam(data, transform=None).select(method="BH").n_edges:
        with pytest.raises(ValueError, match="heavy tails"):
            beamcore.beam(data).select(method="BH")
    else:
        assert beamcore.beam(data).select(method="BH").n_edges == 0


def test_error_names_only_heavy_tailed_columns():
    gaussian = pd.DataFrame(np.random.default_rng(1).standard_normal((100, 20)))
    frame = gaussian.add_prefix("gaussian_").join(pd.DataFrame(LOGNORMAL).add_prefix("skewed_"))
    frame.insert(0, "constant", 1.0)
    with pytest.warns(UserWarning, match="constant"):
        fit = beamcore.beam(frame)
    with pytest.raises(ValueError, match="columns 'skewed_") as error:
        fit.select(method="BH")
    assert "gaussian_" not in str(error.value)


@pytest.mark.parametrize("shape", [(5, 2), (5, 300), (8, 50), (30, 2000), (5000, 10)])
def test_gaussian_tables_have_no_excess(shape):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        data = rng.standard_normal(shape) + seed * rng.standard_normal((shape[0], 1))
        covariates = rng.lognormal(size=(shape[0], 2)) if shape[0] > 7 and seed % 2 else None
        table = prepare_table(data, covariates=covariates)
        excess = estimate_tail_excess(table.values, 4.0, df=table.df)
        assert excess.pair_count == 0 and not len(excess.column_indices)


@pytest.mark.parametrize("alpha", [0.01, 0.1])
@pytest.mark.parametrize("method", rules.METHODS)
def test_r_example_selects(real_data, method, alpha):
    fit = beamcore.beam(pd.read_csv(real_data / "rppa/tcpa_prad.csv"), ddof=0)
    assert fit.select(alpha, method=method).n_edges > 0
    assert fit.marginal.select(alpha, method=method).n_edges > 0


def test_estimate_matches_hypergeometric_distribution():
    row_count = 100
    column_count = 60
    one_count = 8
    z_threshold = 3.5
    ones = np.tile(np.arange(row_count)[:, None] < one_count, column_count)
    values = prepare_table(np.random.default_rng(0).permuted(ones, axis=0)).values
    overlaps = np.arange(one_count + 1)
    correlations = (row_count * overlaps - one_count**2) / (one_count * (row_count - one_count))
    is_selected = np.abs(tails.correlation_z(correlations, row_count - 2)) >= z_threshold
    probability = stats.hypergeom.pmf(overlaps[is_selected], row_count, one_count, one_count).sum()
    expected = pairs.count_pairs(column_count) * (probability - tails.two_sided_pvalue(z_threshold))
    excess = estimate_tail_excess(values, z_threshold)
    assert abs(excess.pair_count - expected) < 4 * excess.standard_error < 0.2 * expected


def test_estimate_is_invariant_to_row_and_column_order():
    values = prepare_table(LOGNORMAL).values
    order = np.random.default_rng(0).permutation(SHAPE[1])
    expected = estimate_tail_excess(values, 4.0, tolerance=5)
    actual = estimate_tail_excess(values[::-1, order], 4.0, tolerance=5)
    assert actual.pair_count == expected.pair_count
    np.testing.assert_array_equal(order[actual.column_indices], expected.column_indices)


@pytest.mark.parametrize("method", families.METHODS)
def test_error_names_the_condition(method):
    tables = {"normal": simulate_chain(np.random.default_rng(0), *SHAPE), "skewed": LOGNORMAL}
    with pytest.raises(ValueError, match=r"heavy tails.*condition 'skewed'"):
        beamcore.beam_diff(tables).select(method=method)
    assert beamcore.beam_diff(tables, transform=None).select(method=method)["skewed"].n_edges


@pytest.mark.parametrize("options", [{"method": "BH"}, {"method": "BFDR", "null_share": 0.9}])
def test_pattern_checks_only_present_conditions(options):
    tables = {"normal": simulate_chain(np.random.default_rng(0), *SHAPE), "skewed": LOGNORMAL}
    fit = beamcore.beam_diff(tables)
    with pytest.raises(ValueError, match=r"heavy tails.*condition 'skewed'"):
        fit.select_pattern(present="skewed", **options)
    assert fit.select_pattern(present="normal", absent=[], **options).n_edges > 0


def test_default_accepts_every_table_that_no_transform_accepts():
    # Without its rare columns the table would be tall, and its total would be rejected.
    data = np.random.default_rng(0).standard_normal((30, 10))
    data = np.c_[data, data[:, :3].sum(axis=1), np.eye(30)[:, :25]]
    assert beamcore.beam(data).delta == beamcore.beam(data, transform=None).delta
