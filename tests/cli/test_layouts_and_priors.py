"""The command on bipartite and directed matrices, on two tables and with prior knowledge."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
GENES = [f"g{index}" for index in range(12)]
SCORES = pd.DataFrame(RNG.standard_normal((12, 12)), GENES, GENES)
SCORES.iloc[0, 1:4] = 8
EXPECTED = [["g0", "g1"], ["g0", "g2"], ["g0", "g3"]]
PRIOR_FILES = {
    "list.txt": "g0 g1\ng0 g2\ng5 other\n",
    "string.txt": "protein1 protein2 combined_score\ng0 g1 900\ng0 g2 400\ng5 other 700\n",
    "graph.sif": "g0 pp g1 g2\ng5 pp other\n",
    "matrix.csv": ",g1,g2,other\ng0,1,1,0\ng5,0,0,1\n",
}


def list_edges(outcome):
    return sorted(outcome.table[["source", "target"]].to_numpy().tolist())


@pytest.mark.parametrize(
    ("scores", "layout"),
    [(SCORES, "directed"), (SCORES[:5], "directed"), (SCORES[:5], "bipartite")],
)
def test_the_error_names_the_layout_that_works(command, scores, layout):
    assert "--layout bipartite" in command("infer", scores).error
    assert list_edges(command("infer", scores, "--alpha 0.01 --layout", layout)) == EXPECTED


@pytest.mark.parametrize("name", PRIOR_FILES)
def test_an_edge_prior_is_read_and_reported(command, name):
    Path(name).write_text(PRIOR_FILES[name])
    outcome = command("infer", SCORES, "--layout directed --edge-prior", name)
    listed_count = 4 if name.endswith(".sif") else 2
    assert f"{Path(name).stem!r} lists {listed_count} pairs" in outcome.err
    assert "match no node: 1;" in outcome.err


@pytest.mark.parametrize(
    ("name", "text"),
    [("sets.gmt", "set\tna\tg0\tg1\tg2\n"), ("sets.csv", "node,group\ng0,a\ng1,a\ng2,a\ng3,\n")],
)
def test_node_groups_are_read(command, name, text):
    Path(name).write_text(text)
    assert "lists 3 pairs" in command("infer", SCORES + SCORES.T, "--node-groups", name).err


def test_cross_matches_samples_and_removes_a_covariate(command):
    samples = [f"s{index}" for index in range(60)]
    left, right = (pd.DataFrame(RNG.standard_normal((60, 12)), samples, GENES) for _ in range(2))
    right["g1"] += 2 * left.g0
    batch = np.arange(60) % 2
    left = left.add(3 * batch, axis=0).assign(batch=batch)
    right = right.add(3 * batch, axis=0)[::-1]
    outcome = command("cross", left, right, "--categorical batch --alpha 0.001")
    assert list_edges(outcome) == [["g0", "g1"]]
    assert "60 samples × 12 and 12 variables" in outcome.err
