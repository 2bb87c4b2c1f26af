"""Save a result as a directory of tables, a graph, a record, an archive and a report."""

import json
import platform
from collections.abc import Collection, Mapping
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nsbm._version import __version__
from nsbm.files import writers
from nsbm.files.archive import write_archive
from nsbm.files.directory import (
    ARCHIVE_NAME,
    FORMAT_NAME,
    FORMAT_VERSION,
    RECORD_NAME,
    check_output_directory,
    replace_results,
)
from nsbm.files.options import FilePath
from nsbm.plots.diagram import Diagram
from nsbm.report.summary import Result
from nsbm.results.clustering import Clustering
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network

_RECORDED_LIBRARIES = ("numpy", "scipy", "pandas", "numba")


def save(
    result: Result,
    directory: FilePath,
    *,
    excel: bool = False,
    inputs: Collection[FilePath] = (),
    about: Mapping[str, Any] | None = None,
) -> list[Path]:
    """Write edges.csv, nodes.csv, network.graphml, run.json, report.html and result.npz.

    ``load`` opens the directory again. The files replace those of a previous result as one
    transaction, even if the process is killed. No other file is replaced.

    Parameters
    ----------
    result : Network, JointNetworks or Clustering
        The result to save. ``JointNetworks`` adds common.csv, and a result with ``tables`` adds a
        CSV file for each.
    directory : str or path-like
        The output directory. It is created if it does not exist.
    excel : bool, default False
        Whether to add network.xlsx, in which every name is typed as text.
    inputs : collection of str or path-like
        The input files. They are recorded in run.json, and are never replaced.
    about : mapping, optional
        Additional JSON-serializable entries for run.json.

    Returns
    -------
    list of pathlib.Path
        The paths of the written files.

    Raises
    ------
    TypeError
        If ``result`` has another type.
    OSError
        If ``directory`` is not writable, or if a file to replace is an input or does not belong
        to a previous result.
    ImportError
        If ``excel`` is true and openpyxl is not installed.

    Examples
    --------
    >>> import tempfile, networkx, nsbm
    >>> clustering = nsbm.cluster(networkx.barbell_graph(5, 0))
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     paths = nsbm.save(clustering, directory)
    >>> [path.name for path in paths]
    ['edges.csv', 'network.graphml', 'nodes.csv', 'report.html', 'result.npz', 'run.json']
    """
    # Deferred, so that reading a file imports neither Jinja2 nor Plotly.
    from nsbm.report.render import render_report

    if not isinstance(result, Result):
        raise TypeError(
            f"save takes a network or a clustering; got a {type(result).__name__}. "
            "For a fit, pass nsbm.infer(fit) or fit.select(alpha)"
        )
    directory = Path(directory)
    check_output_directory(directory, inputs)
    tables = build_tables(result)
    record = {**_build_record(result), "inputs": list(map(str, inputs)), **(about or {})}
    record |= {"format": FORMAT_NAME, "format_version": FORMAT_VERSION}
    diagram = Diagram.from_result(result)
    with replace_results(directory) as staging:
        for name, table in tables.items():
            writers.write_csv(table, staging / f"{name}.csv")
        write_archive(result, staging / ARCHIVE_NAME)
        ids = result.node_ids if isinstance(result, Network) else result.names
        edges = tables["edges"].assign(source=ids[diagram.sources], target=ids[diagram.targets])
        writers.write_graphml(
            tables["nodes"],
            edges,
            ids,
            staging / "network.graphml",
            is_directed=diagram.is_directed,
        )
        if excel:
            writers.write_workbook(tables, staging / "network.xlsx")
        page = render_report(result, diagram, tables, record)
        (staging / "report.html").write_text(page, encoding="utf-8")
        record["files"] = sorted([RECORD_NAME, *(path.name for path in staging.iterdir())])
        (staging / RECORD_NAME).write_text(_format_json(record), encoding="utf-8")
    return [directory / name for name in record["files"]]


def build_tables(result: Result) -> dict[str, pd.DataFrame]:
    """Return the tables of `result`, by the stem of their file name."""
    if not isinstance(result, JointNetworks):
        other_tables = result.tables if isinstance(result, Network) else {}
        return {"edges": result.edges, "nodes": result.nodes.reset_index(), **other_tables}
    nodes = result.common.nodes[["block", "degree"]].rename(columns={"degree": "common_degree"})
    node_tables = {name: network.nodes for name, network in result.networks.items()}
    for column in "degree", "strength":
        nodes = nodes.assign(
            **{f"{column}_{name}": own[column] for name, own in node_tables.items()}
        )
    nodes["module"] = Diagram.from_result(result).modules
    edges = result.edges
    # igraph reads the endpoints from the first two columns.
    edges = edges[[*edges.columns.drop("condition"), "condition"]]
    return {"edges": edges, "nodes": nodes.reset_index(), "common": result.common.edges}


def _build_record(result: Result) -> dict[str, Any]:
    """Return the entries of run.json that describe `result`."""
    settings = result.settings
    record = {
        "n": settings.get("n"),
        "p": len(result.names),
        "alpha": None if isinstance(result, Clustering) else result.alpha,
        "seed": settings.get("seed"),
        "n_edges": result.n_edges,
        "n_blocks": result.n_blocks,
        "settings": settings,
        "versions": {
            "nsbm": __version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _RECORDED_LIBRARIES},
        },
    }
    if isinstance(result, Clustering):
        record["icl"] = result.icl
    else:
        record["diagnostics"] = asdict(result.diagnostics)
    return record


def _format_json(record: dict[str, Any]) -> str:
    """Return `record` as strict JSON, with null for NaN and infinity."""
    extended_json = json.dumps(record, default=_to_serializable)
    return json.dumps(json.loads(extended_json, parse_constant=lambda _: None), indent=2) + "\n"


def _to_serializable(value: object) -> object:
    """Return a NumPy or pandas `value` as Python lists and scalars, and any other as text."""
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        return value.tolist()
    return str(value)
