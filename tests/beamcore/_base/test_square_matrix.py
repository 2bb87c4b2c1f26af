"""Alignment of labelled square matrices, and conversion to and from condensed vectors."""

import numpy as np
import pytest

from beamcore._base import pairs
from beamcore._base.square_matrix import LabelMismatchError, align_square_matrix

MATRIX = np.arange(9.0).reshape(3, 3)


def test_reference_axis_keeps_its_order():
    by_rows = align_square_matrix(MATRIX, [1, 2, 3], ["3", "1", "2"])
    assert by_rows.names.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(by_rows.values, MATRIX[:, [1, 2, 0]])
    by_columns = align_square_matrix(MATRIX, [1, 2, 3], ["3", "1", "2"], reference="columns")
    assert by_columns.names.tolist() == ["3", "1", "2"]
    np.testing.assert_array_equal(by_columns.values, MATRIX[[2, 0, 1]])


@pytest.mark.parametrize(("row_labels", "match"), [(None, True), (range(3), False)])
def test_axis_without_labels_is_matched_by_position(row_labels, match):
    aligned = align_square_matrix(MATRIX, row_labels, ["2", "0", "1"], match_default_labels=match)
    assert aligned.values is MATRIX
    assert aligned.names.tolist() == ["2", "0", "1"]


def test_mismatched_labels_raise():
    with pytest.raises(LabelMismatchError, match="no column is named 'c'"):
        align_square_matrix(MATRIX, "abc", "abd")


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16, bool])
@pytest.mark.parametrize("p", [2, 7])
def test_condensed_form_is_independent_of_dtype_and_memory_layout(p, dtype):
    matrix = np.random.default_rng(0).integers(0, 3, (p, p)).astype(dtype)
    expected = matrix[np.triu_indices(p, 1)]
    for layout in matrix, np.asfortranarray(matrix), matrix[:-1]:
        np.testing.assert_array_equal(pairs.condense_matrix(layout), expected, strict=True)
    expanded = pairs.expand_vector(expected, diagonal=1)
    upper = np.triu(matrix, 1)
    np.testing.assert_array_equal(expanded, upper + upper.T + np.eye(p, dtype=dtype), strict=True)
