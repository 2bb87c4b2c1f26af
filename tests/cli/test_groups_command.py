"""`nsbm groups` on each kind of stack."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io

FAST = "--permutations 99 --chains 2"
NAMES = list("ABCDEF")
SUBJECTS = pd.DataFrame(
    {
        "scan": [f"s{index}" for index in range(24)],
        "id": np.arange(24) // 2,
        "visit": [2, 10] * 12,
        "age": np.arange(24) // 2 + 30,
    }
)


@pytest.fixture(scope="module")
def matrices():
    noise = np.random.default_rng(0).normal(size=(24, 6, 6))
    noise[1::2, 0, 1] += 10
    noise[:, 2, 3] += 2 * SUBJECTS.age
    return noise + noise.transpose(0, 2, 1)


def test_a_matlab_stack_with_named_nodes_and_their_groups(command, matrices):
    io.savemat("stack.mat", {"connectomes": matrices.T})
    nodes = pd.DataFrame({"node": NAMES, "system": list("xxyyzz")})
    outcome = command(
        "groups stack.mat --labels",
        SUBJECTS,
        "--group visit --covariates age --nbs-threshold 3 --alpha 0.05 --out result --nodes",
        nodes,
        "--node-groups",
        nodes,
        FAST,
    )
    assert outcome.status == 0 and "24 matrices × 6 nodes" in outcome.err
    edge = pd.read_csv("result/edges.csv").iloc[0]
    assert (edge.source, edge.target) == ("A", "B")
    assert (
        edge.effect
        == pytest.approx(edge.effect_in_10 - edge.effect_in_2)
        == pytest.approx(10, abs=2)
    )
    assert pd.read_csv("result/nodes.csv").node_group.tolist() == list("xxyyzz")
    settings = json.loads(Path("result/run.json").read_text("utf-8"))["settings"]
    described = [settings[key] for key in ("design", "covariates", "n_subjects")]
    assert described == ["two groups", ["age"], 24]


def test_a_directory_of_paired_matrices_in_a_chosen_order(command, matrices):
    Path("scans").mkdir()
    for name, matrix in zip(SUBJECTS.scan, matrices, strict=True):
        pd.DataFrame(matrix, NAMES, NAMES).to_csv(f"scans/{name}.csv")
    options = "--group visit --only 10 2 --subject-column id"
    edge = command(
        "groups scans --labels", SUBJECTS[::-1].reset_index(drop=True), options, FAST
    ).table.iloc[0]
    assert (edge.source, edge.target) == ("A", "B")
    assert edge.effect == pytest.approx(-10, abs=2)


def test_a_table_of_pairs_with_a_predictor(command, matrices):
    columns = {f"{NAMES[i]}.{NAMES[j]}": matrices[:, i, j] for j in range(6) for i in range(j)}
    table = SUBJECTS[["age"]].assign(**columns)
    edge = command("groups", table, "--predictor age", FAST).table.iloc[0]
    assert (edge.source, edge.target) == ("C", "D")
    assert edge.effect == pytest.approx(2, abs=0.3)
    assert "belongs in --predictor" in command("groups", table, "--group age").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--predictor"),
        ("--group visit --only 2 3", "no group is named '3'"),
        ("--predictor age --only 2", "specify --group"),
        ("--group visit --permutations 5", "--permutations must be"),
        ("--group visit --nodes input1.csv", "must list the 6 nodes"),
    ],
)
def test_invalid_options_name_their_flag(command, matrices, options, message):
    np.save("stack.npy", matrices)
    outcome = command("groups stack.npy --labels", SUBJECTS, options)
    assert outcome.status == 2 and message in outcome.err
