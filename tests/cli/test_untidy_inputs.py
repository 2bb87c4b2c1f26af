"""End-to-node tests of irregular inputs, from a file to the printed table."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nsbm

DATA = pd.DataFrame(nsbm.simulate.gaussian(n=120, p=20).data).add_prefix("g")
NAMES = DATA.columns
Z = pd.DataFrame(nsbm.simulate.noisy("hub", 5, p=20, mixed_signs=True).data, NAMES, NAMES)
CLIQUES = nx.relabel_nodes(
    nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(5)), "n{}".format
)


def generate_noise(n, p):
    return pd.DataFrame(np.random.default_rng(n + p).normal(size=(n, p))).add_prefix("g")


@pytest.fixture
def clean(command):
    outcome = command("ggm", DATA)
    assert len(outcome.pairs) > 8
    return outcome


def test_constant_columns_are_named_and_change_nothing(command, clean):
    outcome = command("ggm", DATA.assign(flat=1e-7))
    assert "'flat'" in outcome.err and "× 21 variables" in outcome.err
    assert outcome.pairs == clean.pairs


@pytest.mark.parametrize(
    ("table", "phrases"),
    [
        (DATA.assign(duplicate=-2 * DATA.g3 + 1), ["'g3' and 'duplicate'"]),
        (DATA.assign(score=DATA.g1 + DATA.g2 + DATA.g3), ["'score'"]),
        (DATA[:3], ["at least 5 samples"]),
        (DATA.assign(g1=np.r_[np.inf, DATA.g1[1:]]), ["infinite", "'g1'"]),
        (DATA.corr(), ["--correlation N"]),
        (DATA.rename(columns={"g5": "g4"}), ["repeated 'g4'"]),
        (DATA.assign(sex=["f", "m"] * 60), ["'sex'", "--covariates", "--drop"]),
    ],
)
def test_invalid_tables_give_a_remedy(command, table, phrases):
    error = command("ggm", table).error
    assert all(phrase in error for phrase in phrases), error


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (DATA.assign(g0=DATA.g0 * 1e9, g1=DATA.g1 * 1e-9, g2=DATA.g2 + 1e6), ""),
        (np.exp(DATA), ""),
        (DATA.T, "--transpose"),
        (DATA.rename(index="s{}".format), ""),
        (DATA.assign(row=range(1, 121)), ""),
        (DATA.assign(incomplete=np.r_[np.nan, DATA.g1[1:] ** 2]), "--missing drop-columns"),
        (pd.concat([DATA, DATA[:1].assign(g0=np.nan)], ignore_index=True), "--missing drop-rows"),
    ],
)
def test_other_forms_give_the_same_network(command, clean, table, options):
    outcome = command("ggm", table, options)
    assert "120 samples × 20 variables" in outcome.err
    pd.testing.assert_frame_equal(outcome.table, clean.table, atol=1e-6)


@pytest.mark.parametrize("shape", [(43, 37), (40, 40), (22, 100), (50, 2)])
def test_any_shape_runs(command, shape):
    assert len(command("ggm", generate_noise(*shape)).pairs) <= 2


def test_covariates_remove_a_batch(command):
    batch = np.arange(200) % 2
    table = generate_noise(200, 30).add(2 * batch, axis=0)
    assert not command("ggm", table.assign(b=np.array(["x", "y"])[batch]), "--covariates b").pairs
    outcome = command("ggm", table, "--labels", pd.DataFrame({"b": batch}), "--categorical b")
    assert not outcome.pairs and "adjusted for b (2 groups)" in outcome.err


def test_a_correlation_matrix_equals_its_untransformed_table(command):
    from_matrix = command("ggm", DATA.corr(), "--correlation 120")
    assert from_matrix.pairs == command("ggm", DATA, "--transform none").pairs
    indefinite = pd.DataFrame([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], [*"abc"], [*"abc"])
    assert "-0.8" in command("ggm", indefinite, "--correlation 50").error


def test_special_names_are_preserved(command, clean):
    special_names = ["HLA-A", "p44/42", "NA", "a,b", "IL1β", "007", "=1+1", "<b>"]
    printed_names = dict(
        zip(NAMES, [name.replace("=", "'=") for name in special_names], strict=False)
    )
    outcome = command("ggm", DATA.set_axis([*special_names, *NAMES[8:]], axis=1))
    assert outcome.pairs == {
        frozenset(printed_names.get(node, node) for node in pair) for pair in clean.pairs
    }


def test_sample_size_alone_makes_no_difference(command):
    table = pd.DataFrame(nsbm.simulate.gaussian(n=550, p=20).data).add_prefix("g")
    table["size"] = ["small"] * 50 + ["large"] * 500
    outcome = command("joint", table, "--condition size --difference")
    assert not outcome.pairs and "smallest q-value" in outcome.err


def test_an_empty_network_is_saved(command):
    assert "0 edges (smallest q-value" in command("ggm", generate_noise(60, 11), "--out result").err
    assert len(nx.read_graphml("result/network.graphml")) == 11
    assert list(pd.read_csv("result/edges.csv").columns[:2]) == ["source", "target"]


def to_t_statistic(z):
    return np.sign(z) * stats.t.isf(stats.norm.sf(np.abs(z)), 48)


def to_edge_list(matrix):
    rows, columns = np.triu_indices(20, 1)
    values = matrix.to_numpy()[rows, columns]
    return pd.DataFrame({"source": NAMES[rows], "target": NAMES[columns], "value": values})


PVALUES = Z.map(lambda z: 2 * stats.norm.sf(abs(z)))


@pytest.mark.parametrize(
    "arguments",
    [
        [to_t_statistic(Z), "--kind t --df 48"],
        [to_t_statistic(Z) / np.sqrt(48 + to_t_statistic(Z) ** 2), "--kind r --n 50"],
        [PVALUES, "--kind p --signs", Z],
        [Z**2, "--kind chi2 --df 1 --signs", to_edge_list(Z)],
        [Z + np.diag([np.inf] * 20)],
        [Z.where(np.triu(np.ones((20, 20), bool), 1))],
        [Z.iloc[:, ::-1]],
        [to_edge_list(Z)],
        [-Z],
    ],
)
def test_other_forms_of_statistics_give_the_same_network(command, arguments):
    expected = command("infer", Z).pairs
    assert command("infer", *arguments).pairs == expected and len(expected) > 10


def test_invalid_matrices_give_a_remedy(command):
    assert "--kind p" in command("infer", PVALUES).error
    assert "--kind t needs --df" in command("infer", Z, "--kind t").error
    assert "('g0', 'g1')" in command("infer", Z + 9 * np.eye(20, k=1) * np.eye(20, 1)).error
    assert "nsbm ggm" in command("infer", DATA).error


def test_untested_and_certain_pairs(command):
    z = Z.copy()
    for (row, column), value in {(0, 1): np.nan, (5, 15): 40, (6, 16): -np.inf}.items():
        z.iloc[row, column] = z.iloc[column, row] = value
    pairs = command("infer", z).pairs
    assert {"g0", "g1"} not in pairs and {"g5", "g15"} in pairs and {"g6", "g16"} in pairs


def test_graphs_as_lists_and_matrices(command):
    edges = nx.to_pandas_edgelist(CLIQUES)
    nodes = command("cluster", edges).table
    assert nodes.block.tolist() in ([0] * 5 + [1] * 5, [1] * 5 + [0] * 5)
    assert command("cluster", nx.to_pandas_adjacency(CLIQUES), "--matrix").table.equals(nodes)
    assert "--matrix" in command("cluster", nx.to_pandas_adjacency(CLIQUES), "--header-row 1").error
    assert "--binarize" in command("cluster", edges.assign(weight=0.5)).error
    assert command("cluster", edges.assign(weight=0.5), "--binarize").table.equals(nodes)
    assert command("cluster", edges, "--blocks 3").table.block.nunique() == 3
    assert "--blocks" in command("cluster", edges, "--blocks 30").error


def test_real_graphs_keep_every_node(command, real_data):
    graphs = real_data / "graphs"
    blogs = ["cluster", graphs / "polblogs_edges.csv", "--nodes", graphs / "polblogs_labels.csv"]
    outcome = command(*blogs)
    assert len(outcome.table) == 1490 and (outcome.table.degree == 0).sum() == 266
    assert " directed edges" in outcome.err and "undirected" in command(*blogs, "--undirected").err
    assert "642 loops" in command("cluster", graphs / "email_eu_core_edges.csv").err


def test_the_prostate_proteins(command, real_data):
    outcome = command("ggm", real_data / "rppa/tcpa_prad.csv", "--statistic ren --chains 2")
    assert "164 samples × 189 variables" in outcome.err
    assert len(outcome.table) > 100 and outcome.table.qvalue.max() <= 0.1


def test_missing_values_are_integrated_out(command, clean):
    outcome = command("ggm", DATA.mask(np.eye(120, 20, dtype=bool)))
    assert "120 samples × 20 variables" in outcome.err and "20 missing values" in outcome.err
    assert len(outcome.pairs & clean.pairs) > 0.7 * len(clean.pairs)


def test_real_missing_values(command, real_data):
    path = real_data / "rppa/luad_with_nan.csv"
    table = nsbm.read_table(path)
    assert table.shape == (365, 223) and table.isna().any(axis=1).all()
    assert "keeps 0 of 365" in command("ggm", path, "--missing drop-rows").error
