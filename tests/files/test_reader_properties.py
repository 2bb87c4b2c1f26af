"""Seeded random files: a valid one is read correctly, and a damaged one gets a clear error."""

import csv

import numpy as np
import pandas as pd
import pytest

from beamcore._base.errors import ParameterError
from beamcore._base.tables import prepare_correlation, prepare_table
from nsbm.files import read_edges, read_matrix, read_table
from nsbm.inputs.graphs import validate_graph
from nsbm.sources import as_statistics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

NAMES = ["HLA-A", "p44/42", "NA", "a,b", "IL1β", "007", "<b>", 'x"y', "a;b", "two words", "G1"]
INSERTIONS = [
    *',;\t"\n\r .-e#\0é',
    "NA",
    "inf",
    "1e999",
    "",
    "\n\n",
    ",,",
    "1,234",
    "Total",
    "9" * 30,
]
PREFIXED_TYPES = (ValueError, TypeError, ParameterError)  # re-raised by add_error_context


def generate_table(rng):
    n = rng.integers(6, 80)
    p = rng.integers(2, len(NAMES))
    values = rng.normal(size=(n, p)) * 10.0 ** rng.integers(-1, 5, p)
    table = pd.DataFrame(values.round(rng.choice([2, 4, 9])), columns=rng.permutation(NAMES)[:p])
    return table.mask(rng.random((n, p)) < rng.choice([0, 0, 0.03]))


def format_randomly(table, rng):
    separator = str(rng.choice([*",;\t"]))
    ids = [None, [f"s{row}" for row in range(len(table))], range(1, len(table) + 1)][rng.choice(3)]
    lines = (table if ids is None else table.set_axis(ids)).to_csv(
        sep=separator,
        decimal=str(rng.choice([".", ","])),
        index=ids is not None,
        index_label=["", "sample", False][rng.choice(3)],
        na_rep="NA",
        quoting=[csv.QUOTE_MINIMAL, csv.QUOTE_ALL][rng.choice(2)],
    )
    lines = lines.splitlines()
    for _ in range(rng.choice(3)):
        lines.insert(
            rng.integers(len(lines) + 1), rng.choice(["", separator * (table.shape[1] - 1)])
        )
    title = rng.choice(["", "\ufeff", "Results\n", f"Results{separator}\n\n"])
    return title + rng.choice(["\n", "\r\n"]).join(lines)


@pytest.mark.parametrize("seed", range(4))
def test_randomly_formatted_tables_are_read_correctly(tmp_path, seed):
    rng = np.random.default_rng(seed)
    path = tmp_path / "t.csv"
    for _ in range(25):
        table = generate_table(rng)
        path.write_bytes(format_randomly(table, rng).encode())
        result = read_table(path)
        assert list(result.columns) == list(table.columns)
        np.testing.assert_allclose(result, table, rtol=1e-12)


def check_table(path, **options):
    table = prepare_table(
        read_table(path, **options), transform="normal_scores", missing="drop_rows"
    )
    np.testing.assert_allclose(np.linalg.norm(table.values, axis=0), 1)


def check_matrix(path):
    result = as_statistics(read_matrix(path), kind="z")
    assert result.names.is_unique and 2 * len(result.z) == len(result.names) * (
        len(result.names) - 1
    )


def check_edges(path):
    graph = validate_graph(read_edges(path), binarize=True)
    assert graph.names.is_unique and not graph.adjacency.diagonal().any()


CHECKS = [check_table, lambda path: check_table(path, transpose=True), check_matrix, check_edges]


@pytest.mark.parametrize("seed", range(4))
def test_damaged_files_give_a_valid_result_or_a_clear_error(tmp_path, seed):
    rng = np.random.default_rng(seed)
    path = tmp_path / "t.csv"
    for _ in range(25):
        table = generate_table(rng)[:9]
        layouts = [table, table.cov(), table.cov().stack().reset_index()]
        text = format_randomly(layouts[rng.choice(3)], rng)
        for _ in range(rng.integers(1, 6)):
            index = rng.integers(len(text) + 1)
            text = (
                text[:index]
                + INSERTIONS[rng.choice(len(INSERTIONS))]
                + text[index + rng.choice([0, 1, 9, 999]) :]
            )
        path.write_bytes(text.encode())
        for check in CHECKS:
            try:
                check(path)
            except ValueError as error:
                assert_raised_by_library(error)


def assert_raised_by_library(error):
    """Assert that `error` has one line and originates in a `raise` statement of the library."""
    while type(error.__context__) in PREFIXED_TYPES and str(error).endswith(str(error.__context__)):
        error = error.__context__
    innermost_entry = pytest.ExceptionInfo.from_exception(error).traceback[-1]
    assert innermost_entry.frame.f_globals["__name__"].startswith(("nsbm", "beamcore")), error
    assert "raise" in str(innermost_entry.statement) and "\n" not in str(error), error


EXTREME_CELLS = [np.nan, None, pd.NA, np.inf, -np.inf, 1e308, 5e-324, 0, True, "x", "1,5", ""]


def corrupt_frame(frame, rng):
    """Return a copy of `frame` with one random defect in its cells, types, shape or labels."""
    frame = frame.copy()
    name = frame.columns[rng.integers(frame.shape[1])]
    match rng.integers(7):
        case 0 | 1:
            cells = frame[name].to_numpy(object, copy=True)
            cells[rng.random(len(cells)) < rng.choice([0.1, 1])] = EXTREME_CELLS[rng.choice(12)]
            frame[name] = pd.Series(cells, frame.index).infer_objects()
        case 2:
            frame[name] = frame[name].astype(rng.choice(["str", "category", "object"]))
        case 3:
            frame = frame.convert_dtypes()
        case 4:
            frame = frame.iloc[: rng.integers(4), : rng.integers(1, 4)]
        case 5:
            frame["copy"] = frame[name]
        case 6:
            frame = frame.set_axis([name] * len(frame))
    return frame


VALIDATORS = [
    lambda data: prepare_table(data, transform="normal_scores", missing="drop_rows").values,
    lambda data: prepare_table(data, missing="drop_columns").values,
    lambda data: prepare_correlation(data, 50).values,
    lambda data: np.fmax.reduce(as_statistics(data, kind="z").z).clip(-9, 9),
    lambda data: validate_graph(data, binarize=True).adjacency.data,
]


@pytest.mark.parametrize("seed", range(4))
def test_corrupted_frames_give_a_valid_result_or_a_clear_error(seed):
    rng = np.random.default_rng(seed)
    for _ in range(30):
        table = generate_table(rng)
        frame = corrupt_frame(
            [table, table.corr(), table.corr().stack().reset_index()][rng.choice(3)], rng
        )
        data = frame.to_numpy() if rng.random() < 0.3 else frame
        for validate in VALIDATORS:
            try:
                assert np.isfinite(validate(data)).all()
            except (ValueError, TypeError) as error:
                assert_raised_by_library(error)
