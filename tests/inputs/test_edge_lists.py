"""Graphs and statistics recognise the same edge lists."""

import numpy as np
import pandas as pd
import pytest

from nsbm.inputs.edge_lists import is_edge_frame
from nsbm.inputs.graphs import validate_graph
from nsbm.inputs.matrices import as_statistics


@pytest.mark.parametrize(
    "headers",
    [
        ("statistic", "Source", "Target"),
        ("Statistic", " SOURCE", "target "),
        ("z", "From", "To"),
    ],
)
def test_endpoint_headers_ignore_case_and_position(headers):
    table = pd.DataFrame([(4.0, "a", "b"), (-2.0, "a", "c"), (0.5, "b", "c")], columns=headers)
    for frame in table, table.assign(note="text"):
        if "note" in frame and headers[0] == "z":
            continue  # Two columns of values need one that is named "statistic".
        statistics = as_statistics(frame)
        assert statistics.z.tolist() == [4.0, -2.0, 0.5]
        graph = validate_graph(frame, binarize=True)
        assert graph.names.tolist() == statistics.names.tolist() == ["a", "b", "c"]


def test_matrix_with_nodes_named_source_and_target_is_not_an_edge_list():
    names = ["source", "target", "other"]
    frame = pd.DataFrame(1 - np.eye(3, dtype=int), names, names)
    assert not is_edge_frame(frame)
    assert validate_graph(frame).names.tolist() == names


@pytest.mark.parametrize(("shape", "expected"), [((9, 2), True), ((9, 3), True), ((9, 4), False)])
def test_unnamed_integer_columns_are_an_edge_list_up_to_three(shape, expected):
    assert is_edge_frame(pd.DataFrame(np.ones(shape, int))) == expected
