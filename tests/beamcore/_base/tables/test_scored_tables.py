"""Normal scores that are computed later, and the noise on tied columns."""

import numpy as np
import pandas as pd
import pytest

from beamcore._base.tables import prepare_conditions, prepare_table
from beamcore._base.tables.standardization import restandardize_table

pytestmark = pytest.mark.filterwarnings("ignore:added noise")


def compute_correlations(data, **options):
    values = prepare_table(data, transform="normal_scores", **options).values
    return values.T @ values


@pytest.mark.parametrize("has_covariates", [False, True])
@pytest.mark.parametrize("kind", ["counts", "binary", "mixed"])
def test_jitter_is_invariant_to_row_and_column_order(kind, has_covariates):
    rng = np.random.default_rng(0)
    data = rng.poisson(0.15, (100, 40)).astype(float)
    if kind == "binary":  # every column has the same values
        data = rng.permuted(np.tile(np.arange(100)[:, None] < 9, 40), axis=0)
    elif kind == "mixed":
        data[:, ::2] = rng.standard_normal((100, 20))
    covariates = rng.standard_normal((100, int(has_covariates)))
    rows = rng.permutation(100)
    columns = rng.permutation(40)
    expected = compute_correlations(data, covariates=covariates if has_covariates else None)
    actual = compute_correlations(
        data[rows][:, columns], covariates=covariates[rows] if has_covariates else None
    )
    np.testing.assert_allclose(actual, expected[np.ix_(columns, columns)], atol=1e-8)


def test_duplicate_rare_columns_get_independent_jitter_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).poisson(0.15, (100, 10))).add_prefix("gene_")
    frame["first"] = frame["second"] = (np.arange(100) < 2).astype(int)
    expected = compute_correlations(frame)
    assert abs(expected[-1, -2]) < 0.5
    actual = compute_correlations(frame.iloc[:, ::-1])
    np.testing.assert_allclose(actual[::-1, ::-1], expected, atol=1e-8)


def test_conditions_with_equal_marginal_distributions_get_independent_jitter():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.1, (100, 60))
    tables = prepare_conditions([counts, rng.permuted(counts, axis=0)], transform="normal_scores")
    upper = np.triu_indices(60, 1)
    correlations = [(table.values.T @ table.values)[upper] for table in tables.values()]
    assert abs(np.corrcoef(correlations)[0, 1]) < 4 / np.sqrt(len(upper[0]))


@pytest.mark.parametrize("replacement", [0.0, np.nan])
def test_scored_table_ignores_later_changes_to_the_input(replacement):
    data = np.random.default_rng(0).lognormal(size=(50, 6))
    expected = prepare_table(data, transform="normal_scores").values
    table = prepare_table(data, transform="auto")
    np.testing.assert_array_equal(restandardize_table(table, "normal_scores").values, expected)
    data[:10] = replacement
    np.testing.assert_allclose(restandardize_table(table, "normal_scores").values, expected)
