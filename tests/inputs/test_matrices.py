from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

from beamcore._base import pairs
from nsbm import sources
from nsbm.inputs import condensed

as_statistics = partial(sources.as_statistics, pair_order="triu_indices")

P = 12
NAMES = ["HLA-A", "p44/42", "NA", "a,b", "IL1β", "007", "=1+1", "<b>", "i", "j", "k", "l"]
ROWS, COLUMNS = np.triu_indices(P, 1)
Z = np.random.default_rng(0).normal(0, 2, len(ROWS))
SQUARE = pairs.expand_vector(Z)
FRAME = pd.DataFrame(SQUARE, index=NAMES, columns=NAMES)
LONG = pd.DataFrame({"a": FRAME.index[ROWS], "b": FRAME.index[COLUMNS], "value": Z})

LAYOUTS = {
    **{f"diagonal {d}": pairs.expand_vector(Z, diagonal=d) for d in (0, 1, np.nan, np.inf)},
    "upper": np.triu(SQUARE),
    "lower": np.tril(SQUARE),
    "lower beside NaN": np.where(np.tri(P, dtype=bool), SQUARE, np.nan),
    "upper beside NaN": np.where(np.tri(P, dtype=bool), np.nan, SQUARE),
    "lower beside ones": np.where(np.tri(P, dtype=bool), SQUARE, 1),
    "masked": np.ma.masked_array(SQUARE + np.tri(P), np.tri(P)),
    "rounded mirror": np.triu(SQUARE) + np.tril(SQUARE).astype(np.float32),
    "lists": SQUARE.tolist(),
    "condensed": Z,
    "numbered pairs": pd.DataFrame({"i": COLUMNS, "j": ROWS, "z": Z})[::-1],
}
LABELLED = {
    "frame": FRAME,
    "nullable": FRAME.astype("Float64"),
    "columns in another order": FRAME[NAMES[::-1]],
    "header only": FRAME.reset_index(drop=True),
    "pairs": LONG,
    "categorical pairs": LONG.astype({"a": "category", "b": "category"}),
    "edge table": LONG.set_axis(["source", "target", "statistic"], axis=1).assign(note="x"),
    "stacked": FRAME.stack(),
}


@pytest.mark.parametrize("layout", [*LAYOUTS, *LABELLED])
def test_every_layout_gives_the_same_scores(layout):
    result = as_statistics({**LAYOUTS, **LABELLED}[layout])
    assert_array_equal(result.z, Z)
    assert list(result.names) == (NAMES if layout in LABELLED else list(range(P)))
    assert result.alternative == "two-sided"


@pytest.mark.parametrize("p", [2, 3, 255, 256, 257, 600])
def test_sizes_around_a_tile(p):
    z = np.random.default_rng(p).normal(size=pairs.count_pairs(p))
    z[1::20] = np.nan
    for matrix in (pairs.expand_vector(z), np.tril(pairs.expand_vector(z))):
        assert_array_equal(as_statistics(matrix, kind="z").z, z)


@pytest.mark.parametrize(
    ("pair_order", "vector"),
    [
        ("triu_indices", SQUARE[np.triu_indices(P, 1)]),
        ("tril_indices", SQUARE[np.tril_indices(P, -1)]),
        ("nilearn", SQUARE[np.tril_indices(P)]),
        # R indexes a matrix in column-major order.
        ("upper.tri", SQUARE.ravel("F")[~np.tri(P, dtype=bool).ravel("F")]),
        ("lower.tri", SQUARE.ravel("F")[np.tri(P, k=-1, dtype=bool).ravel("F")]),
    ],
)
def test_a_vector_is_read_in_its_pair_order(pair_order, vector):
    assert_array_equal(as_statistics(vector, pair_order=pair_order).z, Z)
    result = as_statistics(SQUARE**2, kind="chi2", df=1, signs=vector, pair_order=pair_order)
    assert_allclose(result.z, Z)


def test_a_numbered_index_matches_a_header_read_as_text():
    frame = pd.DataFrame(SQUARE, columns=[str(k) for k in range(P)])
    assert_array_equal(as_statistics(frame[frame.columns[::-1]]).z, Z)


def test_unlisted_pairs_are_untested():
    z = as_statistics(LONG.drop(index=[20, 30])).z
    assert list(np.flatnonzero(np.isnan(z))) == [20, 30]


def test_input_is_neither_modified_nor_aliased():
    vector = Z.copy()
    result = as_statistics(vector, alternative="less")
    assert_array_equal(result.z, -Z)
    assert_array_equal(result.effect, Z)
    assert_array_equal(vector, Z)
    assert not np.shares_memory(as_statistics(vector).z, vector)
    assert sources.as_statistics(result) is result


def test_many_nodes_take_single_precision_without_losing_small_pvalues(monkeypatch):
    monkeypatch.setattr(condensed, "_MIN_SINGLE_PRECISION_PAIRS", len(Z))
    assert as_statistics(SQUARE).z.dtype == np.float32
    z = as_statistics(np.full(len(Z), 1e-300), kind="p").z
    assert z.dtype == np.float32
    assert_allclose(z, stats.norm.isf(1e-300), rtol=1e-6)


def test_each_kind_recovers_the_z_scores():
    t = np.sign(Z) * stats.t.isf(stats.norm.sf(abs(Z)), 9)
    p = 2 * stats.norm.sf(abs(Z))
    for values, options in [
        (t, {"kind": "t", "df": 9}),
        (t, {"kind": "t", "df": np.full((P, P), 9)}),
        (t / np.sqrt(9 + t**2), {"kind": "r", "n": 11}),
        (t / np.sqrt(9 + t**2), {"kind": "r", "df": 9}),
        (Z**2, {"kind": "chi2", "df": 1, "signs": np.sign(SQUARE)}),
        (stats.chi2.isf(p, 4), {"kind": "chi2", "df": 4, "signs": Z}),
        (p, {"kind": "p", "signs": Z}),
        (stats.norm.sf(Z), {"kind": "p", "alternative": "greater"}),
    ]:
        assert_allclose(as_statistics(values, **options).z, Z, atol=1e-7)


def test_signs_are_aligned_by_name():
    pvalues = 2 * FRAME.abs().map(stats.norm.sf)
    result = as_statistics(pvalues, kind="p", signs=FRAME.iloc[::-1, ::-1])
    assert_allclose(result.z, Z)
    assert_array_equal(result.effect, Z)


def test_a_pair_with_too_few_samples_is_untested():
    n = np.r_[2, np.full(len(Z) - 1, 30)]
    z = as_statistics(np.tanh(Z), kind="r", n=n).z
    assert list(np.flatnonzero(np.isnan(z))) == [0]


@pytest.mark.parametrize("df", [None, 1, 5])
def test_unsigned_statistics_are_standard_normal_under_the_null(df):
    rng = np.random.default_rng(1)
    size = pairs.count_pairs(200)
    values = rng.chisquare(df, size) if df else rng.random(size)
    result = as_statistics(values, kind="chi2" if df else "p", df=df)
    assert result.alternative == "greater"
    assert stats.kstest(result.z, "norm").pvalue > 0.01
    assert stats.spearmanr(result.z, values).statistic == pytest.approx(1 if df else -1)


def test_extreme_tails_are_accurate():
    assert_allclose(
        as_statistics([1e-300, 0, 0.5], kind="p").z, [stats.norm.isf(1e-300), np.inf, 0], atol=1e-9
    )
    # With 2 degrees of freedom the tail of chi-square is exp(−x/2).
    z = as_statistics([2e3, 2e5, 2], kind="chi2", df=2).z
    assert_allclose(special.log_ndtr(-z), [-1e3, -1e5, -1])
    z = as_statistics([1e4, np.inf, 0], kind="chi2", df=1, signs=[-1, 1, 1]).z
    assert_allclose(z, [-100, np.inf, 0], atol=1e-9)
    z = as_statistics([60, -80, np.inf], kind="t", df=1e9).z
    assert_allclose(z, [60, -80, np.inf], rtol=1e-5)
    assert list(as_statistics([1, -1 - 1e-9, 0], kind="r", n=9).z) == [np.inf, -np.inf, 0]


def test_pvalues_of_one_stay_finite_and_lowest():
    pvalues = np.random.default_rng(2).random(pairs.count_pairs(100))
    pvalues[pvalues > 0.6] = 1
    pvalues[0] = np.nan
    z = as_statistics(pvalues, kind="p").z
    assert np.isnan(z[0])
    assert_allclose(z[pvalues == 1], stats.norm.ppf(0.2), atol=0.03)
    assert_allclose(z[pvalues < 1], stats.norm.isf(pvalues[pvalues < 1]))
    with pytest.warns(UserWarning, match="96% of the p-values are 1"):
        as_statistics(np.where(pvalues > 0.05, 1, pvalues), kind="p")


@pytest.mark.parametrize(("count", "size"), [(100, 66), (100, 3160), (999, 66), (10_000, 300)])
def test_a_zero_among_discrete_pvalues_is_below_their_resolution(count, size):
    exceedances = np.r_[0, np.random.default_rng(3).integers(1, count, size - 1)]
    z = as_statistics(exceedances / count, kind="p").z
    assert_allclose(stats.norm.sf(z), (exceedances + 1) / (count + 1))


def test_a_zero_among_continuous_pvalues_is_an_underflow():
    result = as_statistics(np.r_[0, np.random.default_rng(4).random(65)], kind="p")
    assert result.z[0] == np.inf and not result.is_discrete


def make_asymmetric_frame():
    frame = FRAME.copy()
    frame.iloc[3, 1] += 0.5
    frame.iloc[0, 4] += 2
    return frame


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (make_asymmetric_frame(), {}, "worst pair, .'HLA-A', 'IL1β'."),
        (stats.norm.sf(SQUARE), {}, r"\[0, 1\].*p-values.*correlations"),
        (np.tanh(SQUARE), {}, r"\[-1, 1\].*p-values.*correlations"),
        (abs(SQUARE), {}, "No value is negative"),
        (SQUARE[:5], {}, "infer_ggm"),
        (SQUARE[:5], {}, "layout='bipartite'.*layout='directed'"),
        (make_asymmetric_frame(), {}, "layout='bipartite'.*layout='directed'"),
        (SQUARE, {"layout": "square"}, "layout must be one of"),
        (Z, {"pair_order": None}, "pair_order='triu_indices'"),
        (Z, {"pair_order": "upper"}, "pair_order must be one of"),
        (Z**2 / 8 - 2, {}, "log Bayes factors"),
        (stats.norm.logsf(Z / 2), {}, "log p-values"),
        (Z[:-1], {}, "55 or 66"),
        (np.zeros((1, 1)), {}, "from 2 to"),
        (np.broadcast_to(0.0, (200_000, 200_000)), {}, "from 2 to 100,000"),
        (np.full((4, 4), np.nan), {}, "nothing to test"),
        ([["a", "b"], ["c", "d"]], {}, "real numbers"),
        (SQUARE + 1j, {}, "real numbers"),
        (FRAME.rename(columns={"i": "x"}), {}, "no column is named 'i'"),
        (FRAME.rename(index={"i": "j"}), {}, "repeated 'j'"),
        (pd.concat([LONG, LONG[:1].assign(value=9)]), {}, "two values"),
        (LONG.assign(other=1.0), {}, "several columns"),
        (LONG.assign(a=LONG.a.mask(LONG.index == 4)), {}, "Row 5"),
        (SQUARE, {"kind": "f"}, "kind must be one of"),
        (SQUARE, {"kind": "p"}, r"values in \[0, 1\]"),
        (SQUARE, {"kind": "chi2", "df": 1}, "values in"),
        (SQUARE, {"kind": "t"}, "needs df"),
        (SQUARE, {"kind": "t", "df": 0}, "above 0"),
        (SQUARE, {"kind": "t", "df": "9"}, "above 0"),
        (SQUARE, {"df": 9}, "df goes with"),
        (SQUARE, {"signs": SQUARE}, "signs goes with"),
        (SQUARE, {"alternative": "both"}, "alternative must be"),
        (np.tanh(Z), {"kind": "r"}, "either n"),
        (np.tanh(Z), {"kind": "r", "n": 2}, "above 2"),
        (Z**2, {"kind": "chi2", "df": 1, "signs": Z[:3]}, "same 12 nodes"),
    ],
)
def test_invalid_input_raises(values, options, message):
    with pytest.raises(ValueError, match=message):
        as_statistics(values, **options)


def test_sparse_matrix_raises():
    with pytest.raises(TypeError, match="zero or untested"):
        as_statistics(sparse.csr_array(SQUARE))
