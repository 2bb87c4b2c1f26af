"""The flags of `nsbm cluster` for weighted and bipartite graphs."""

import numpy as np
import pandas as pd


def test_the_advice_for_weights_works(command):
    rows, columns = np.triu_indices(16, 1)
    weights = np.random.default_rng(0).normal(5.0 * (rows // 8 == columns // 8))
    edges = pd.DataFrame({"source": rows, "target": columns, "weight": weights})
    assert "pass --weight-type real to model" in command("cluster", edges).error
    outcome = command("cluster", edges, "--weight-type real")
    assert outcome.table.block.value_counts().tolist() == [8, 8]
    assert "120 undirected edges; real weights: normal" in outcome.err


def test_bipartite_matrix_and_edge_list(command):
    matrix = pd.DataFrame(np.kron(np.eye(2, dtype=int), np.ones((5, 7), int)))
    matrix = matrix.rename(index="drug{}".format, columns="gene{}".format)
    edges = (
        matrix.stack().loc[lambda values: values > 0].index.to_frame(False, ["source", "target"])
    )
    for arguments in ([matrix, "--matrix"], [edges], [edges, "--blocks 2,2"]):
        outcome = command("cluster", *arguments, "--bipartite")
        assert outcome.table.groupby("side").block.nunique().tolist() == [2, 2]
        assert "24 nodes, 70 bipartite edges" in outcome.err
    assert (
        "--blocks must be two numbers" in command("cluster", edges, "--bipartite --blocks 2").error
    )
    assert "--bipartite" in command("cluster", matrix, "--matrix").error
