"""Each input table gives the expected result, or an error with advice."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from beamcore._base.errors import ParameterError
from beamcore._base.tables import (
    MAX_VARIABLES,
    prepare_conditions,
    prepare_correlation,
    prepare_table,
)

both_transforms = pytest.mark.parametrize("transform", [None, "normal_scores"])


def make_frame(n=40, p=6, seed=0):
    values = np.random.default_rng(seed).standard_normal((n, p))
    return pd.DataFrame(values, columns=[f"v{k}" for k in range(p)])


def compute_correlation(table):
    return table.values.T @ table.values


@pytest.mark.parametrize("shape", [(5, 2), (43, 37), (100, 100), (101, 100), (22, 800)])
def test_values_give_the_correlation_matrix(shape):
    data = make_frame(*shape)
    table = prepare_table(data)
    np.testing.assert_allclose(compute_correlation(table), data.corr(), atol=1e-12)
    assert (table.n_samples, table.df) == (shape[0], shape[0] - 1)
    assert table.values.flags.f_contiguous and table.values.flags.writeable
    assert prepare_table(table) is table


@both_transforms
@pytest.mark.parametrize("order", "CF")
def test_input_is_not_modified(transform, order):
    data = np.array(make_frame(), order=order)
    prepare_table(data, transform=transform, covariates=np.arange(40) % 2)
    np.testing.assert_array_equal(data, make_frame())


def test_containers_agree():
    counts = np.random.default_rng(0).poisson(2, (30, 5))
    named = pd.DataFrame(counts)
    containers = [counts.tolist(), sparse.csr_array(counts), sparse.coo_matrix(counts)]
    containers += [named.astype(dtype) for dtype in ("Int64", "float32", object, str, "category")]
    for container in containers:
        np.testing.assert_allclose(
            prepare_table(container).values, prepare_table(counts).values, atol=1e-14
        )


def test_anndata_with_a_covariate_from_obs():
    anndata = pytest.importorskip("anndata")
    data = make_frame().rename(index=str)
    batch = ["a", "b"] * 20
    cells = anndata.AnnData(data)
    cells.obs["batch"] = batch
    table = prepare_table(cells, covariates="batch")
    np.testing.assert_allclose(table.values, prepare_table(data, covariates=batch).values)
    assert list(table.names) == list(data) and table.df == 38


@both_transforms
def test_constant_columns_are_named_and_kept(transform):
    data = make_frame()
    data.insert(2, "flat", 1e-7)
    data["rounding"] = np.where(np.arange(40) % 2, 0.1 + 0.2, 0.3)
    with pytest.warns(UserWarning, match="'flat', 'rounding'") as caught:
        table = prepare_table(data, transform=transform)
    assert caught[0].filename == __file__
    assert len(table.names) == 8 and list(table.varying) == [0, 1, 3, 4, 5, 6]
    np.testing.assert_array_equal(
        table.values, prepare_table(make_frame(), transform=transform).values
    )


@both_transforms
def test_scales_and_offsets_change_nothing(transform):
    rescaled = make_frame() * [1e9, 1e-9, 1, 1e200, 1e-200, 1] + [0, 0, 1e6, 0, 0, 0]
    expected = prepare_table(make_frame(), transform=transform).values
    np.testing.assert_allclose(
        prepare_table(rescaled, transform=transform).values, expected, atol=1e-9
    )


@both_transforms
@pytest.mark.parametrize("p", [6, 3000])
def test_a_collinear_pair_is_named(transform, p):
    data = make_frame(p=p)
    data = pd.concat([data, (1 - 2 * data.v3).rename("copy")], axis=1).round(6)
    with pytest.raises(ValueError, match="'v3' and 'copy' are perfectly correlated"):
        prepare_table(data, transform=transform)


def test_a_monotone_copy_matters_only_for_ranks():
    data = make_frame().assign(raw=lambda data: np.exp(data.v1))
    assert len(prepare_table(data).varying) == 7
    with pytest.raises(ValueError, match=r"'v1' and 'raw' .* ranks"):
        prepare_table(data, transform="normal_scores")


def test_equal_ranks_of_few_samples_refer_to_the_transform_parameter():
    data = make_frame(n=8).assign(raw=lambda data: np.exp(data.v1))
    with pytest.raises(ParameterError, match="pass transform=None") as error:
        prepare_table(data, transform="normal_scores")
    assert error.value.parameters == ("transform",)


def test_condition_context_preserves_parameter_references():
    with pytest.raises(ParameterError, match=r"^condition 'b': values are missing") as error:
        prepare_conditions({"a": make_frame(), "b": make_frame().assign(v1=np.nan)})
    assert error.value.parameters == ("missing", "missing")


@both_transforms
@pytest.mark.parametrize("index", [0, 6])
def test_a_total_score_is_named(transform, index):
    data = np.exp(make_frame())
    data.insert(index, "total", data.v0 + data.v2 + data.v5)
    with pytest.raises(ValueError, match="'total' is a weighted sum of 'v0', 'v2', 'v5'"):
        prepare_table(data.round(6), transform=transform)


def test_repeated_rows_and_outliers_are_not_collinearity():
    repeated_rows = pd.concat([make_frame(20, 30)] * 3)
    assert len(prepare_table(repeated_rows).varying) == 30
    sentinels = make_frame()
    sentinels.iloc[:2] = 1e9 * np.random.default_rng(1).random((2, 6))
    assert len(prepare_table(sentinels, transform="normal_scores").varying) == 6


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (make_frame(3, 2), "at least 5 samples"),
        (make_frame(0, 4), "at least 5 samples"),
        (make_frame(10, 1), "at least 2"),
        (np.ones((10, 3)), "at least 2 variables that vary"),
        (np.ones(10), "rows"),
        (make_frame().corr(), "infer_ggm_from_correlation"),
        (make_frame(p=3).cov().round(3).to_numpy(), "infer_ggm_from_correlation"),
        (make_frame().rename(columns={"v4": "v1"}), "repeated 'v1'"),
        (make_frame().assign(v2=np.r_[np.inf, np.zeros(39)]), "infinite values in column 'v2'"),
        (make_frame().assign(sex=["f", "m"] * 20), "'sex' holds repeated text.*covariates"),
        (make_frame().assign(v1=["n.d.", *map(str, range(39))]), "'v1' mixes.*'n.d.'"),
        (make_frame().assign(v1=[f"{k},5" for k in range(40)]), "'v1' holds numbers with commas"),
        (sparse.csr_array((10**6, MAX_VARIABLES + 1)), "limit is 100,000"),
    ],
)
def test_invalid_tables_raise(data, message):
    with pytest.raises(ValueError, match=message):
        prepare_table(data)


@pytest.mark.parametrize("data", ["table.csv", {"a": make_frame()}, make_frame() * 1j])
def test_unsupported_types_raise(data):
    with pytest.raises(TypeError):
        prepare_table(data)


@pytest.mark.parametrize("option", [{"transform": "log"}, {"missing": "mean"}, {"ddof": -1}])
def test_error_names_the_invalid_option(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        prepare_table(make_frame(), **option)


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("sample", [f"s{k}" for k in range(40)]),
        ("code", [f"{3 * k:03}" for k in range(40)]),
        ("Unnamed: 0", 7 * np.arange(40)),
        ("number", np.arange(1, 41)),
    ],
)
def test_ids_are_never_variables(name, column):
    data = make_frame()
    data.insert(0, name, column)
    assert list(prepare_table(data).names) == list(make_frame())


def test_missing_values_require_a_policy():
    data = make_frame()
    data.iloc[:3, 1] = data.iloc[10, 4] = np.nan
    with pytest.raises(ValueError, match=r"'v1' \(3\), 'v4' \(1\).*36 of 40.*4 of 6"):
        prepare_table(data)
    for missing, axis in ("drop_rows", 0), ("drop_columns", 1):
        table = prepare_table(data, missing=missing)
        expected = data.dropna(axis=axis)
        np.testing.assert_allclose(compute_correlation(table), expected.corr(), atol=1e-12)
        assert (table.n_samples, list(table.names)) == (len(expected), list(expected))


def test_lung_tumours_without_a_complete_row(real_data):
    data = pd.read_csv(real_data / "rppa/luad_with_nan.csv")
    with pytest.raises(ValueError, match="keeps 0 of 365 samples"):
        prepare_table(data, missing="drop_rows")
    assert prepare_table(data, missing="drop_columns").values.shape == (365, 195)


@pytest.mark.parametrize("shape", [(40, 6), (12, 30)])
def test_correlation_matrix_is_equivalent_to_its_table(shape):
    data = make_frame(*shape)
    for matrix in data.corr(), data.cov(), data.corr().iloc[::-1], data.corr().round(7):
        table = prepare_correlation(matrix, shape[0])
        np.testing.assert_allclose(compute_correlation(table), data.corr(), atol=2e-6)
        np.testing.assert_allclose(table.values.sum(axis=0), 0, atol=1e-12)
        assert table.df == shape[0] - 1 and list(table.names) == list(data)


@pytest.mark.parametrize("fill_value", [np.nan, 0.0])
@pytest.mark.parametrize("mask", [np.tri(6, dtype=bool), np.tri(6, dtype=bool).T])
def test_one_triangle_is_equivalent_to_the_matrix(mask, fill_value):
    data = make_frame()
    triangle = data.corr().where(mask, fill_value)
    no_diagonal = triangle.mask(np.eye(6, dtype=bool))
    for matrix in triangle, triangle.iloc[::-1], data.cov().where(mask, fill_value), no_diagonal:
        original = matrix.copy()
        table = prepare_correlation(matrix, 40)
        np.testing.assert_allclose(compute_correlation(table), data.corr(), atol=1e-10)
        pd.testing.assert_frame_equal(matrix, original)


def test_missing_value_in_a_triangle_raises():
    matrix = make_frame().corr().where(np.tri(6, dtype=bool))
    matrix.loc["v4", "v1"] = np.nan
    with pytest.raises(ValueError, match=r"'v1'.*'v4' are incomplete"):
        prepare_correlation(matrix, 40)


@pytest.mark.parametrize("diagonal", [0.0, np.nan, 1.0, np.inf])
def test_a_matrix_of_z_scores_is_not_a_table(diagonal):
    z = make_frame(30, 30).to_numpy(copy=True)
    z = z + z.T
    np.fill_diagonal(z, diagonal)
    with pytest.raises(ValueError, match=r"z-scores .* to nsbm\.infer,"):
        prepare_table(z)


def test_a_constant_variable_in_a_correlation_matrix():
    with pytest.warns(UserWarning, match="'v2'"):
        assert list(prepare_correlation(make_frame().assign(v2=1.0).corr(), 40).varying) == [
            0,
            1,
            3,
            4,
            5,
        ]


@pytest.mark.parametrize(
    ("matrix", "n", "message"),
    [
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], 30, r"smallest eigenvalue is -0\.8"),
        ([[1, 0.2], [0.5, 1]], 30, "symmetric"),
        ([[0, 0.2], [0.2, 0]], 30, "diagonal"),
        ([[1, -1], [-1, 1]], 30, "perfectly correlated"),
        (np.eye(3)[:2], 30, "square"),
        (np.eye(3), 3, "at least 5 samples"),
        (np.eye(3), None, "whole number"),
    ],
)
def test_invalid_correlation_matrices_raise(matrix, n, message):
    with pytest.raises(ValueError, match=message):
        prepare_correlation(matrix, n)


def test_conditions_are_aligned_by_name():
    other = make_frame(25, seed=1)
    tables = prepare_conditions({"a": make_frame(), "b": other.iloc[:, ::-1]})
    np.testing.assert_allclose(tables["b"].values, prepare_table(other).values)
    assert list(tables["b"].names) == list(make_frame())


def test_dropped_and_constant_columns_apply_to_all_conditions():
    incomplete = make_frame(seed=1).assign(v1=0.0, v3=np.nan)
    with pytest.warns(UserWarning, match="in condition 'b': 'v1'"):
        tables = prepare_conditions({"a": make_frame(), "b": incomplete}, missing="drop_columns")
    for table in tables.values():
        assert list(table.names[table.varying]) == ["v0", "v2", "v4", "v5"]
        assert len(table.names) == 5


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"a": make_frame()}, "only 'a'"),
        ({"a": make_frame(), "b": make_frame(3)}, "condition 'b': at least 5 samples"),
        ({"a": make_frame(), "b": make_frame().drop(columns=["v1", "v4"])}, "'b' lacks 'v1', 'v4'"),
    ],
)
def test_error_names_the_invalid_condition(tables, message):
    with pytest.raises(ValueError, match=message):
        prepare_conditions(tables)


def test_random_tables_give_unit_columns_or_an_error_with_advice():
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(300):
        n = rng.integers(0, 25)
        kinds = [
            *rng.standard_normal((5, n)),
            rng.integers(0, 2, n),
            rng.random(n) < 0.2,
            np.zeros(n),
            np.arange(n),
            np.where(rng.random(n) < 0.2, np.nan, rng.random(n)),
            [f"s{k}" for k in range(n)],
            rng.choice(["a", "b", None], n),
            pd.date_range("2020", periods=n),
            pd.Categorical(rng.choice(["low", "high"], n), ["low", "high"], ordered=True),
        ]
        indices = rng.integers(len(kinds), size=rng.integers(0, 7))
        data = pd.DataFrame({f"c{k}": kinds[index] for k, index in enumerate(indices)})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            warnings.simplefilter("error", RuntimeWarning)
            try:
                table = prepare_table(
                    data,
                    transform=rng.choice([None, "normal_scores"]),
                    missing=rng.choice([None, "drop_rows", "drop_columns"]),
                    covariates=rng.choice([None, "c0"]),
                )
            except ValueError as error:
                assert ";" in str(error), error
                outcomes.append(False)
            else:
                np.testing.assert_allclose(np.diag(compute_correlation(table)), 1)
                outcomes.append(True)
    assert 40 < sum(outcomes) < 260
