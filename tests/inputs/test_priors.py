"""The forms of `edge_prior` and `node_groups`."""

import networkx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from beamcore._base import pairs
from nsbm.inputs.priors import build_pair_covariates
from nsbm.inputs.rectangles import build_layout

NAMES = pd.Index(list("abcde"))
EDGES = [("a", "b"), ("d", "c"), ("e", "c"), ("d", "e")]
GRAPH = networkx.Graph(EDGES)
FRAME = networkx.to_pandas_adjacency(GRAPH, list(NAMES))
EXPECTED = pairs.condense_matrix(FRAME.to_numpy())
TABLE = pd.DataFrame(EDGES, columns=["protein1", "protein2"])
EDGE_PRIORS = {
    "array": FRAME.to_numpy(),
    "lower triangle": np.tril(FRAME).astype(bool),
    "sparse": sparse.coo_array(np.tril(FRAME)),
    "frame in another order": FRAME.iloc[::-1, [1, 0, 2, 4, 3]],
    "frame with NaN": FRAME.where(FRAME > 0),
    "header only": FRAME.reset_index(drop=True),
    "tuples": EDGES,
    "set": set(EDGES),
    "table": TABLE,
    "repeats and loops": pd.concat([TABLE, TABLE, TABLE.assign(protein2=TABLE.protein1)]),
    "named columns": TABLE.set_axis(["Source", "Target"], axis=1).assign(year=range(4), weight=-2),
    "stacked": FRAME.stack(),
    "graph": GRAPH,
    "directed graph": networkx.DiGraph(EDGES),
}
LABELS = ["x", "x", "y", "y", "y"]
NODE_GROUPS = {
    "labels": LABELS,
    "integer labels": np.array([1, 1, 0, 0, 0]),
    "series": pd.Series(LABELS, NAMES)[::-1],
    "unnamed series": pd.Series(LABELS),
    "by node": dict(zip(NAMES, LABELS, strict=True)),
    "overlapping sets": {"x": {"a", "b"}, "y": ["c", "d", "e"], "z": ["c", "d"], "empty": []},
    "table": pd.DataFrame({"node": NAMES, "group": LABELS}),
}


def get_listed_mask(covariates):
    return covariates.design[covariates.strata, 0]


@pytest.mark.parametrize("form", EDGE_PRIORS)
def test_every_form_of_edge_prior_lists_the_same_pairs(form):
    covariates = build_pair_covariates(EDGE_PRIORS[form], None, NAMES)
    assert_array_equal(get_listed_mask(covariates), EXPECTED)
    assert covariates.summaries == (("edge_prior", 4, 0, 0),)


@pytest.mark.parametrize("form", NODE_GROUPS)
def test_every_form_of_node_groups_lists_the_same_pairs(form):
    covariates = build_pair_covariates(None, NODE_GROUPS[form], NAMES)
    assert_array_equal(get_listed_mask(covariates), EXPECTED)


def test_nodes_without_a_label_share_no_group():
    covariates = build_pair_covariates(None, ["x", "x", None, np.nan, None], NAMES)
    assert np.flatnonzero(get_listed_mask(covariates)).tolist() == [0]


def test_unmatched_names_are_counted_for_each_prior():
    priors = {"first": [("a", "b"), ("a", "?"), ("!", "?")], "second": GRAPH}
    covariates = build_pair_covariates(priors, {"x": ["a", "c", "?"]}, NAMES)
    assert covariates.summaries == (
        ("first", 1, 2, 3),
        ("second", 4, 0, 0),
        ("node_groups", 1, 1, 3),
    )
    assert_array_equal(covariates.design[covariates.strata, 1], EXPECTED)
    assert_array_equal(covariates.counts, np.bincount(covariates.strata))


def test_numbered_nodes_match_an_edge_list_of_integers_or_text():
    for prior in [(0, 1), (4, 3)], [("0", "1"), ("4", "3")], np.array([[0, 1, 0.5], [4, 3, 0.5]]):
        covariates = build_pair_covariates(prior, None, pd.RangeIndex(5))
        assert np.flatnonzero(get_listed_mask(covariates)).tolist() == [0, 9]


def test_only_the_ranks_of_absolute_weights_count():
    weights = pairs.expand_vector(np.random.default_rng(0).standard_normal(pairs.count_pairs(60)))
    signed, squared = (
        build_pair_covariates(prior, None, pd.RangeIndex(60)) for prior in (weights, weights**2)
    )
    assert_array_equal(signed.strata, squared.strata)
    order = np.argsort(np.abs(pairs.condense_matrix(weights)))
    assert (np.diff(signed.strata[order].astype(int)) >= 0).all()
    assert signed.design.shape == (10, 3)


@pytest.mark.parametrize(
    ("layout_name", "columns", "prior", "expected"),
    [
        ("directed", "ab", [("b", "a")], [0, 0, 1, 0]),
        ("directed", "ab", networkx.Graph([("b", "a")]), [0, 1, 1, 0]),
        ("bipartite", "xy", [("a", "y"), ("x", "b"), ("a", "b")], [0, 1, 1, 0]),
        ("bipartite", "xy", np.array([[0, 1], [0, 0]]), [0, 1, 0, 0]),
    ],
)
def test_rectangular_layouts(layout_name, columns, prior, expected):
    names, layout = build_layout(pd.Index(["a", "b"]), pd.Index(list(columns)), layout_name)
    assert_array_equal(get_listed_mask(build_pair_covariates(prior, None, names, layout)), expected)


@pytest.mark.parametrize(
    ("edge_prior", "node_groups", "message"),
    [
        ({"db": [("A", "B")]}, None, "edge_prior 'db': none of its names, such as 'A'"),
        (np.ones((4, 4)), None, r"shape \(5, 5\)"),
        ("string.tsv", None, "expected a matrix"),
        (TABLE.assign(x=1.0, y=2.0), None, "several columns"),
        ([("a", None), ("a", "b")], None, "row 1 lacks"),
        (None, LABELS[1:], "node_groups: expected one label for each of the 5 nodes"),
    ],
)
def test_invalid_priors_raise(edge_prior, node_groups, message):
    with pytest.raises(ValueError, match=message):
        build_pair_covariates(edge_prior, node_groups, NAMES)
