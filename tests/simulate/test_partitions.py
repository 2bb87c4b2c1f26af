"""The adjusted Rand index."""

import numpy as np
import pandas as pd
import pytest

from nsbm.simulate import compute_adjusted_rand_index


@pytest.mark.parametrize("node_count", [0, 1, 2, 3, 50, 200_000])
@pytest.mark.parametrize("block_count", [1, 3, 40])
def test_index_equals_that_of_scikit_learn(node_count, block_count):
    metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    labels = rng.integers(block_count, size=node_count)
    other_labels = np.where(rng.random(node_count) < 0.5, labels, rng.integers(2, size=node_count))
    expected = metrics.adjusted_rand_score(labels, other_labels)
    assert compute_adjusted_rand_index(labels, other_labels) == pytest.approx(expected)


def test_series_are_aligned_by_name():
    labels = pd.Series(["x", "x", "y", "y"], list("abcd"))
    assert compute_adjusted_rand_index(labels, labels[list("acbd")]) == 1


@pytest.mark.parametrize(
    "other_labels", [[0], [0, None], [[0, 1], [1, 0]], pd.Series([0, 1], ["a", "c"])]
)
def test_partitions_of_other_nodes_raise(other_labels):
    with pytest.raises(ValueError, match="other_labels must"):
        compute_adjusted_rand_index(pd.Series([0, 1], ["a", "b"]), other_labels)
