"""`load` returns what `save` wrote."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nsbm
from nsbm import simulate
from nsbm.files.archive import read_archive, write_archive
from nsbm.report import render

pytestmark = pytest.mark.usefixtures("short_chains")
SCORES = simulate.noisy("band", 3.5, p=16).data
RECTANGLE = SCORES[:, ::-1] + np.eye(16)
GROUPS = np.repeat(["a", "b"], 15)
BUILDERS = {
    "table": lambda: nsbm.infer_ggm(simulate.gaussian("band", n=200, p=8).data),
    "joint": lambda: nsbm.infer_joint(
        dict(enumerate(simulate.band_conditions((80, 80), p=8, width=1).data.values()))
    ),
    "bipartite": lambda: nsbm.infer(SCORES[:6, 6:] + 6 * np.eye(6, 10), layout="bipartite"),
    "directed": lambda: nsbm.infer(RECTANGLE, layout="directed"),
    "groups": lambda: nsbm.infer_groups(
        np.random.default_rng(0).normal(size=(30, 28))
        + 4 * np.outer(GROUPS == "b", np.arange(28) < 4),
        GROUPS,
        node_groups=np.repeat(["x", "y"], 4),
        nbs_threshold=3,
        n_permutations=199,
    ),
    "prior": lambda: nsbm.infer(SCORES, edge_prior=nx.path_graph(16)),
    "empty": lambda: nsbm.infer(simulate.noisy("empty", p=12).data / 2, kind="z"),
}


@pytest.fixture(autouse=True)
def disable_figures(monkeypatch):
    monkeypatch.setattr(render, "render_figures", lambda *_: [])


@pytest.fixture(scope="module")
def network():
    return nsbm.infer(SCORES)


@pytest.mark.parametrize("kind", BUILDERS)
def test_a_loaded_network_selects_and_saves_as_the_original(kind, tmp_path):
    result = BUILDERS[kind]()
    paths = nsbm.save(result, tmp_path / "first")
    loaded = nsbm.load(tmp_path / "first")
    assert type(loaded) is type(result) and loaded.diagnostics == result.diagnostics
    for alpha in 0.001, 0.9:
        pd.testing.assert_frame_equal(loaded.select(alpha).edges, result.select(alpha).edges)
    for path, copy in zip(paths, nsbm.save(loaded, tmp_path / "second"), strict=True):
        assert path.read_bytes() == copy.read_bytes(), path.name
    names = {path.stem for path in paths}
    assert ("prior_weights" in names) == (kind == "prior")
    assert (names >= {"block_tests", "components", "component_edges"}) == (kind == "groups")
    if kind == "table":
        pd.testing.assert_frame_equal(loaded.precision, result.precision)


def test_a_loaded_clustering_has_its_model(tmp_path):
    clustering = nsbm.cluster(nx.barbell_graph(5, 0))
    nsbm.save(clustering, tmp_path)
    loaded = nsbm.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.memberships(), clustering.memberships())
    np.testing.assert_array_equal(loaded.linkage, clustering.linkage)


@pytest.mark.parametrize(
    "names",
    [
        pd.Index(["NA", "007", "=1+1", " a ", "IL1β", "\ud800", "a\0"], dtype=object),
        pd.Index([7, "7", 0.5, ("a", 1)], name="gene"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["x", "y"]),
        pd.date_range("2020", periods=3),
        pd.Index([5, 3, 9]),
        pd.RangeIndex(2, 9, 2),
    ],
)
def test_names_keep_their_values_and_types(names, network, tmp_path):
    write_archive(replace(network, names=names), tmp_path / "a.npz")
    loaded = read_archive(tmp_path / "a.npz").names
    assert loaded.tolist() == names.tolist() and loaded.names == names.names


def test_settings_keep_their_types(network, tmp_path):
    settings = {"a": (1, [2.5, None]), 3: {"array": "x"}, "b": np.inf, "c": np.float32(0.5)}
    write_archive(replace(network, settings=settings), tmp_path / "a.npz")
    assert read_archive(tmp_path / "a.npz").settings == settings


def edit_archive(directory, edit_manifest=lambda manifest: None, **arrays):
    with np.load(directory / "result.npz", allow_pickle=False) as archive:
        arrays = {**archive, **arrays}
    manifest = json.loads(arrays["manifest"].tobytes())
    edit_manifest(manifest["object"])
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(directory / "result.npz", **arrays)


def test_a_missing_field_takes_its_default(network, tmp_path):
    nsbm.save(network, tmp_path)
    edit_archive(tmp_path, lambda entry: entry[1].pop("prior_weights"))
    assert nsbm.load(tmp_path).edges.equals(network.edges)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: (path / "result.npz").write_bytes(b"PK\x03\x04"), "damaged"),
        (lambda path: (path / "result.npz").write_bytes(b""), "damaged"),
        (lambda path: edit_archive(path, extra=np.array([{}])), "allow_pickle=False"),
        (lambda path: edit_archive(path, lambda entry: entry.__setitem__(0, "Path")), "unknown"),
        (lambda path: edit_archive(path, lambda entry: entry[1].update(new=1)), "newer nsbm"),
        (lambda path: (path / "run.json").write_text("[]"), "not a record of nsbm"),
        (
            lambda path: (path / "run.json").write_text(
                '{"format": "nsbm-run", "format_version": 3}'
            ),
            "format version 3",
        ),
    ],
)
def test_a_damaged_result_is_a_clear_error(damage, message, network, tmp_path):
    nsbm.save(network, tmp_path)
    damage(tmp_path)
    with pytest.raises(ValueError, match=f"cannot load .*{message}"):
        nsbm.load(tmp_path)


def test_a_directory_without_a_result_is_a_clear_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no run\.json"):
        nsbm.load(tmp_path)
