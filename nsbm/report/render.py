"""The self-contained HTML page for a result. Jinja2 escapes every value."""

import base64
import hashlib
from collections.abc import Mapping
from importlib import resources
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from nsbm.plots.diagram import Diagram
from nsbm.report import summary
from nsbm.report.explorer import build_explorer_data
from nsbm.report.figures import render_figures
from nsbm.report.methods import describe_methods
from nsbm.report.text import escape_control_characters
from nsbm.results.joint import JointNetworks

_MAX_TABLE_ROWS = 30
_MAX_LISTED_MEMBERS = 6
_SCRIPT_NAMES = ("table.js", "diagram.js", "explorer.js")
_EXPLORER_TABLES = ("edges", "nodes", "common")

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("nsbm.report", "."),
    autoescape=True,
    finalize=lambda value: escape_control_characters(value) if type(value) is str else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render_report(
    result: summary.Result,
    diagram: Diagram,
    tables: Mapping[str, pd.DataFrame],
    record: Mapping[str, Any],
) -> str:
    """Return the page for `result`, given its `diagram`, saved `tables` and run.json `record`."""
    try:
        figures = list(render_figures(result, diagram))
        plot_error = ""
    except ImportError as error:
        figures = []
        plot_error = f"The diagnostic plots are omitted, as {error}."
    explorer = build_explorer_data(result, diagram, tables["nodes"])
    has_explorer = any(view["sources"] for view in explorer["views"])
    # Plotly is last, so that the controls and the tables do not wait for its start-up.
    scripts = ["\n".join(map(_read_asset, _SCRIPT_NAMES)), get_plotlyjs()] if has_explorer else []
    versions = {f"{name} version": version for name, version in record["versions"].items()}
    return _ENVIRONMENT.get_template("report.html").render(
        title=summary.format_title(result),
        inputs=record["inputs"],
        dimensions=summary.format_dimensions(result),
        warnings=summary.list_warnings(result),
        summary=summary.format_summary(result),
        notes=summary.list_notes(result, record.get("notes", ())),
        explorer=explorer if has_explorer else None,
        tables=_collect_tables(result, diagram, tables),
        max_table_rows=_MAX_TABLE_ROWS,
        figures=figures,
        plot_error=plot_error,
        diagnostics=summary.format_diagnostics(result),
        methods=describe_methods(result),
        settings={**record["settings"], **versions},
        stylesheet=_read_asset("report.css"),
        scripts=scripts,
        script_sources=" ".join(map(_hash_script, scripts)) or "'none'",
    )


def _read_asset(name: str) -> str:
    """Return the text of the file `name` of this package."""
    return resources.files("nsbm.report").joinpath(name).read_text(encoding="utf-8")


def _hash_script(script: str) -> str:
    """Return the source expression with which a content security policy allows only `script`."""
    digest = hashlib.sha256(script.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _collect_tables(
    result: summary.Result, diagram: Diagram, saved_tables: Mapping[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Return the static tables of `result` that have something to show, by heading."""
    tables = {
        name.replace("_", " ").capitalize(): table
        for name, table in saved_tables.items()
        if name not in _EXPLORER_TABLES
    }
    if isinstance(result, JointNetworks):
        rows = [
            (name, network.settings.get("n"), network.n_edges)
            for name, network in result.networks.items()
        ]
        tables["Conditions"] = pd.DataFrame(rows, columns=["condition", "samples", "edges"])
    names = saved_tables["nodes"].node
    if diagram.has_modules and diagram.modules.max() > 0:
        tables["Modules"] = _tabulate_groups(names, diagram.degrees, "module", diagram.modules)
    if diagram.has_blocks:
        tables["Blocks"] = _tabulate_groups(names, diagram.degrees, "block", diagram.blocks)
    return {heading: table for heading, table in tables.items() if len(table)}


def _tabulate_groups(
    names: pd.Series, degrees: np.ndarray, group_name: str, groups: np.ndarray
) -> pd.DataFrame:
    """Return the size of each of `groups` but −1, and the `names` of its highest `degrees`."""
    nodes = pd.DataFrame({group_name: groups, "name": names.map(str), "degree": degrees})
    nodes = nodes[groups >= 0].sort_values("degree", ascending=False, kind="stable")
    members = nodes.groupby(group_name).name
    hubs = members.agg(lambda names: ", ".join(names.iloc[:_MAX_LISTED_MEMBERS]))
    return pd.DataFrame({"nodes": members.size(), "best connected": hubs}).reset_index()
