"""Read a result of format version 1, which has the record and the CSV tables but no archive."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base import memory, pairs
from nsbm.files.cells import normalize_cell
from nsbm.report.summary import Result
from nsbm.results.clustering import Clustering
from nsbm.results.diagnostics import Diagnostics
from nsbm.results.joint import Patterns
from nsbm.results.scores import PairScores
from nsbm.results.truncated import TruncatedJointNetworks, TruncatedNetwork

_NAME_COLUMNS = ("node", "source", "target", "condition")


def read_version_1(directory: Path, record: dict[str, Any]) -> Result:
    """Return the result in `directory`, whose run.json has the content `record`."""
    nodes = _read_table(directory / "nodes.csv")
    edges = _read_edges(directory / "edges.csv", nodes)
    if (len(nodes), len(edges)) != (record["p"], record["n_edges"]):
        raise ValueError(
            f"run.json counts {record['p']} nodes and {record['n_edges']} edges, but the tables "
            f"have {len(nodes)} and {len(edges)} rows"
        )
    names = pd.Index(nodes.node.map(_unescape_name).tolist())
    if not record["inputs"] and names.tolist() == list(map(str, range(len(names)))):
        names = pd.RangeIndex(len(names))  # the nodes of an array
    labels = nodes.block.to_numpy(np.int64)
    if "icl" in record:
        return _build_clustering(names, labels, edges, record)

    diagnostics: dict[str, Any] = {
        name: np.nan if value is None else value for name, value in record["diagnostics"].items()
    }
    diagnostics["notes"] = tuple(diagnostics["notes"])
    is_joint = "condition" in edges
    selected = _read_edges(directory / "common.csv", nodes) if is_joint else edges
    network = TruncatedNetwork(
        names,
        labels,
        _build_scores(selected, len(names)),
        record["alpha"],
        Diagnostics(**diagnostics),
        record["settings"],
        max_alpha=record["alpha"],
    )
    return _build_joint_networks(network, edges) if is_joint else network


def _read_table(path: Path) -> pd.DataFrame:
    """Read `path` with names as they are written, and numbers at full precision."""
    converters = dict.fromkeys(_NAME_COLUMNS, str)
    with open(path, encoding="utf-8", newline="") as file:
        columns = pd.read_csv(file, nrows=0).columns
        file.seek(0)
        missing_markers = {name: [""] for name in columns if name not in _NAME_COLUMNS}
        return pd.read_csv(
            file,
            converters=converters,
            keep_default_na=False,
            na_values=missing_markers,
            float_precision="round_trip",
        )


def _read_edges(path: Path, nodes: pd.DataFrame) -> pd.DataFrame:
    """Read the edge table `path`, with its endpoints as indices into `nodes`."""
    edges = _read_table(path)
    for column in "source", "target":
        edges[column] = pd.Index(nodes.node).get_indexer(edges[column])
        if (edges[column] < 0).any():
            raise ValueError(f"{path.name} has a {column} that is not in nodes.csv")
    return edges


def _unescape_name(cell: str) -> str:
    """Return `cell` without the apostrophe that precedes a formula."""
    return cell[1:] if cell.startswith("'") and normalize_cell(cell) == cell[1:] else cell


def _build_scores(edges: pd.DataFrame, p: int) -> PairScores:
    """Return the scores of `edges` among `p` nodes, with NaN for all other pairs."""
    memory.require_bytes(16 * pairs.count_pairs(p), f"A network of {p:,} nodes", "Read edges.csv.")
    indices = pairs.to_condensed_indices(edges.source.to_numpy(), edges.target.to_numpy(), p)
    statistics, lvalues = np.full((2, pairs.count_pairs(p)), np.nan)
    statistics[indices] = edges.statistic
    lvalues[indices] = edges.lvalue
    order = np.argsort(indices)
    qvalues, effects = edges[["qvalue", "effect"]].to_numpy(float)[order].T
    return PairScores(statistics, lvalues, indices[order], qvalues, effects)


def _build_joint_networks(common: TruncatedNetwork, edges: pd.DataFrame) -> TruncatedJointNetworks:
    """Return the networks of the conditions in `edges`, with the mean diagnostics of `common`."""
    conditions = edges.condition.map(_unescape_name)
    networks: dict[Any, Any] = {}
    for name, sample_count in common.settings["n"].items():
        prefix = f"{name}: "
        notes = [note for note in common.diagnostics.notes if note.startswith(prefix)]
        networks[name] = replace(
            common,
            scores=_build_scores(edges[conditions == name], len(common.names)),
            diagnostics=replace(
                common.diagnostics, notes=tuple(note.removeprefix(prefix) for note in notes)
            ),
            settings={**common.settings, "n": sample_count},
        )
    patterns = Patterns(np.zeros(0, np.int64), np.zeros((0, len(networks)), bool), np.zeros(0))
    return TruncatedJointNetworks(networks, patterns, common.settings, saved_common=common)


def _build_clustering(
    names: pd.Index, labels: np.ndarray, edges: pd.DataFrame, record: dict[str, Any]
) -> Clustering:
    """Return the partition `labels` of the graph with `edges`."""
    settings = record["settings"]
    endpoints = edges.source.to_numpy(np.int32), edges.target.to_numpy(np.int32)
    ones = np.ones(len(edges), np.int64)
    adjacency = sparse.csr_array((ones, endpoints), shape=(len(names), len(names)))
    if not settings["directed"]:
        adjacency = adjacency + adjacency.T
    return Clustering(names, labels, record["icl"], adjacency, settings["directed"], settings)
