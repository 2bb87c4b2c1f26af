"""Write tables of nodes and edges as CSV, Excel and GraphML. Names stay text in each format."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from nsbm.files.cells import escape_formula
from nsbm.report.text import escape_control_characters
from nsbm.runtime import extras

_XML_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_GRAPHML_TYPES = {"f": "double", "i": "int", "u": "int"}
_MAX_EXCEL_DATA_ROWS = 1_048_575


def write_csv(table: pd.DataFrame, destination: Path | IO[str]) -> None:
    """Write `table` to `destination` as UTF-8, with every formula escaped."""
    table = table.rename(columns=escape_formula)
    for name in _list_text_columns(table):
        table[name] = _map_distinct(table[name], lambda cell: escape_formula(str(cell)))
    table.to_csv(destination, index=False, lineterminator="\n")


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write each of `tables` as a sheet in `path`, with names such as 007 typed as text."""
    openpyxl = extras.require_extra("openpyxl", extra="excel", purpose="writing Excel files")
    workbook = openpyxl.Workbook(write_only=True)

    def build_cell(value: Any, is_text: bool) -> Any:
        if not is_text and not np.isinf(value):
            return None if np.isnan(value) else value
        cell = openpyxl.cell.WriteOnlyCell(sheet, escape_control_characters(value))
        cell.data_type = "s"
        return cell

    for title, table in tables.items():
        is_text = table.columns.isin(_list_text_columns(table))
        for number, start in enumerate(range(0, max(len(table), 1), _MAX_EXCEL_DATA_ROWS), 1):
            sheet = workbook.create_sheet(f"{title} {number}" if start else title)
            sheet.append([build_cell(name, is_text=True) for name in table.columns])
            for row in table.iloc[start : start + _MAX_EXCEL_DATA_ROWS].itertuples(index=False):
                sheet.append(list(map(build_cell, row, is_text)))
    workbook.save(path)


def write_graphml(
    nodes: pd.DataFrame, edges: pd.DataFrame, ids: pd.Index, path: Path, *, is_directed: bool
) -> None:
    """Write a graph to `path`, with every column of `nodes` and `edges` as an attribute.

    `edges` refers to the nodes by their `ids`, which networkx reads. A node's name is its `name`
    for igraph and Cytoscape, and its `label` for Gephi. Formatting by column is about eight times
    faster than `networkx.write_graphml`, which builds an XML element for each value.
    """
    names = nodes["node"].map(str)
    nodes = nodes.assign(node=ids.to_flat_index(), name=names, label=names)
    edge_attributes = {"source": "source", "target": "target"}
    if "condition" in edges:
        # Gephi merges parallel edges of one type, and reads the type from the XML attribute label.
        edges = edges.assign(edge_type=edges["condition"])
        edge_attributes["edge_type"] = "label"
    keys: list[str] = []
    elements: list[str] = []
    for tag, table, xml_attributes in (
        ("node", nodes, {"node": "id"}),
        ("edge", edges, edge_attributes),
    ):
        rows = np.full(len(table), f"<{tag}", object)
        for name, attribute in xml_attributes.items():
            rows += f' {attribute}="' + _map_distinct(table[name], _format_xml_text) + '"'
        rows += ">"
        for name, column in table.drop(columns=list(xml_attributes)).items():
            key = f"d{len(keys)}"
            data_type = _GRAPHML_TYPES.get(column.dtype.kind, "string")
            keys.append(
                f'<key id="{key}" for="{tag}" attr.name="{_format_xml_text(name)}" '
                f'attr.type="{data_type}"/>\n'
            )
            format_cell = _format_xml_text if data_type == "string" else _format_xml_number
            cells = _map_distinct(column, format_cell)
            rows += np.where(column.isna(), "", f'<data key="{key}">' + cells + "</data>")
        elements.extend(rows + f"</{tag}>\n")
    with open(path, "w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.writelines(keys)
        file.write(f'<graph edgedefault="{"directed" if is_directed else "undirected"}">\n')
        file.writelines(elements)
        file.write("</graph>\n</graphml>\n")


def _list_text_columns(table: pd.DataFrame) -> list[str]:
    """Return the names of the non-numeric columns of `table`."""
    return [name for name, dtype in table.dtypes.items() if dtype.kind not in "fiu"]


def _map_distinct(column: pd.Series, function: Callable[[Any], str]) -> np.ndarray:
    """Map `column` through `function`, which is called once for each distinct value."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return np.array([function(value) for value in distinct.tolist()], object)[codes]


def _format_xml_text(value: object) -> str:
    """Return `value` as text that is valid in an XML element or attribute."""
    return escape(escape_control_characters(value), _XML_ENTITIES)


def _format_xml_number(value: float) -> str:
    """Return `value` at full precision, with infinity spelled as Java's readers require.

    A subnormal number becomes 0, because igraph rejects the whole file for its underflow.
    """
    if 0 < abs(value) < sys.float_info.min:
        return "0.0"
    return repr(value).replace("inf", "Infinity")
