"""Compatibility with the results in tests/data/v1, which nsbm 0.1.0 wrote."""

import json
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nsbm
from nsbm import simulate
from nsbm.cli import main

pytestmark = pytest.mark.usefixtures("short_chains")
STORED_RESULTS = Path(__file__).parents[1] / "data" / "v1"
KINDS = ["cluster", "difference", "fit", "ggm", "groups", "infer", "joint"]


@pytest.fixture(scope="module", autouse=True)
def disable_plots():
    """Omit the figures of report.html, which dominate the time of `save`."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
        yield


def simulate_scores():
    return simulate.noisy("band", 6, p=16).data


def simulate_conditions():
    """Return a table with the stored condition names, which occur in column names and keys."""
    tables = [
        pd.DataFrame(simulate.gaussian(graph, n=200, p=8).data).add_prefix("g")
        for graph in ("band", "hub")
    ]
    return pd.concat([tables[0].assign(condition="c1"), tables[1].assign(condition="c2")])


def run_command(command, table, output_directory, *options, index=False):
    input_path = output_directory.with_name("input.csv")
    table.to_csv(input_path, index=index)
    arguments = [command, str(input_path), "--out", str(output_directory), "--jobs", "1", *options]
    assert main(arguments) == 0


def write_result(kind, output_directory):
    """Write a result through the command or library call that wrote the stored one."""
    match kind:
        case "cluster":
            edges = nx.to_pandas_edgelist(nx.barbell_graph(5, 0))
            run_command("cluster", edges, output_directory)
        case "difference":
            options = ["--condition", "condition", "--difference"]
            run_command("joint", simulate_conditions(), output_directory, *options)
        case "fit":
            nsbm.save(nsbm.fit(simulate_scores(), n_jobs=1).select(0.1), output_directory)
        case "ggm":
            pytest.importorskip("openpyxl")
            table = pd.DataFrame(simulate.gaussian("band", n=200, p=8).data).add_prefix("g")
            run_command("ggm", table, output_directory, "--excel")
        case "groups":
            values = np.random.default_rng(0).normal(size=(30, 28))
            values[15:, :3] += 6
            network = nsbm.infer_groups(values, np.repeat(["a", "b"], 15), n_jobs=1)
            nsbm.save(network, output_directory)
        case "infer":
            names = [f"n{index}" for index in range(16)]
            table = pd.DataFrame(simulate_scores(), names, names)
            run_command("infer", table, output_directory, index=True)
        case "joint":
            options = ["--condition", "condition"]
            run_command("joint", simulate_conditions(), output_directory, *options)
        case _:
            raise ValueError(f"kind must be one of {KINDS}; got {kind!r}")


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def read_record(directory):
    return json.loads((directory / "run.json").read_text(encoding="utf-8"))


def read_csv_columns(directory):
    """Return the set of (file name, column name)."""
    return {
        (path.name, column)
        for path in directory.glob("*.csv")
        for column in pd.read_csv(path, nrows=0).columns
    }


def read_graphml_attributes(directory):
    """Return the set of (domain, attribute name, attribute type)."""
    keys = ElementTree.parse(directory / "network.graphml").findall("{*}key")
    return {(key.get("for"), key.get("attr.name"), key.get("attr.type")) for key in keys}


def collect_key_paths(mapping):
    """Return the path of every key at any depth, such as ("settings", "n", "c1")."""
    paths = {(key,) for key in mapping}
    for key, value in mapping.items():
        if isinstance(value, dict):
            paths |= {(key, *path) for path in collect_key_paths(value)}
    return paths


def read_record_keys(directory):
    return collect_key_paths(read_record(directory))


def read_file_names(directory):
    return {path.name for path in directory.iterdir()}


@pytest.fixture(scope="module")
def replacement():
    return nsbm.infer(simulate.noisy("band", 6, p=7).data, n_jobs=1)


@pytest.fixture(scope="module", params=KINDS)
def fresh_directory(request, tmp_path_factory):
    """A new result, in a directory that is named after its kind."""
    output_directory = tmp_path_factory.mktemp("fresh") / request.param
    write_result(request.param, output_directory)
    return output_directory


def test_every_stored_result_is_covered_and_has_version_1():
    versions = {path.name: read_record(path)["format_version"] for path in STORED_RESULTS.iterdir()}
    assert versions == dict.fromkeys(KINDS, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_save_replaces_a_stored_result_and_keeps_other_files(kind, replacement, tmp_path):
    output_directory = shutil.copytree(STORED_RESULTS / kind, tmp_path / kind)
    (output_directory / "notes.txt").write_bytes(b"unrelated")
    nsbm.save(replacement, output_directory)
    nsbm.save(replacement, tmp_path / "expected")
    expected = {**read_files(tmp_path / "expected"), "notes.txt": b"unrelated"}
    assert read_files(output_directory) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_result_opens_whole_and_can_be_saved_again(kind, tmp_path):
    result = nsbm.load(STORED_RESULTS / kind)
    record = read_record(STORED_RESULTS / kind)
    assert (result.n_edges, result.settings) == (record["n_edges"], record["settings"])
    nsbm.save(result, tmp_path)
    for path in (STORED_RESULTS / kind).glob("*.csv"):
        expected = pd.read_csv(path)
        actual = pd.read_csv(tmp_path / path.name)[expected.columns]
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    assert read_record(tmp_path).get("diagnostics") == record.get("diagnostics")
    assert nsbm.load(tmp_path).edges.equals(result.edges)


@pytest.mark.parametrize("kind", ["ggm", "joint"])
def test_a_stored_network_selects_only_up_to_its_level(kind):
    result = nsbm.load(STORED_RESULTS / kind)
    qvalues = pd.read_csv(STORED_RESULTS / kind / "edges.csv").qvalue
    assert 0 < result.select(1e-5).select(1e-4).n_edges == (qvalues <= 1e-4).sum()
    with pytest.raises(ValueError, match=r"alpha=0.2 is above the saved level, 0.1, and format"):
        result.select(0.2)


def test_stored_conditions_have_no_specific_edges():
    with pytest.raises(ValueError, match="format version 1"):
        nsbm.load(STORED_RESULTS / "joint").specific("c1")


def test_a_stored_clustering_has_its_model():
    clustering = nsbm.load(STORED_RESULTS / "cluster")
    assert (clustering.memberships().idxmax(axis=1) == clustering.labels).all()


@pytest.mark.parametrize(
    "read_names", [read_file_names, read_csv_columns, read_graphml_attributes, read_record_keys]
)
def test_a_fresh_result_has_every_stored_name(fresh_directory, read_names):
    expected = read_names(STORED_RESULTS / fresh_directory.name)
    assert expected
    missing = expected - read_names(fresh_directory)
    assert not missing, f"{fresh_directory.name} no longer writes {sorted(missing)}"
