"""Read a graph in the format that its extension indicates."""

import re
import shlex
from collections.abc import Sequence
from typing import IO, Any, Unpack
from xml.etree.ElementTree import ParseError

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, warn
from nsbm.files.arrays import is_array_file, load_matrix
from nsbm.files.cells import normalize_cell
from nsbm.files.opening import (
    GRAPH_EXTENSIONS,
    add_path_context,
    get_extension,
    open_binary,
    open_text,
)
from nsbm.files.options import FilePath, Format, FormatOptions
from nsbm.files.pairs import WEIGHT_HEADERS, read_edges, read_matrix

_GML_START = re.compile(r"^\s*graph\s*\[", re.M)
_GENERATED_ID = re.compile(r"n?\d+")


def read_graph(
    source: FilePath,
    *,
    matrix: bool = False,
    endpoints: Sequence[str] | None = None,
    weight: str | None = None,
    directed: bool | None = None,
    bipartite: bool = False,
    **format_options: Unpack[FormatOptions],
) -> Any:
    """Read a graph in any supported format, for ``nsbm.cluster``.

    Parameters
    ----------
    source : str or path-like
        A GraphML, GML, GEXF, Pajek (.net), adjacency list (.adjlist) or SIF file; an adjacency
        matrix in a .mtx, .npy, .npz or .mat file; or a table, as for ``read_edges``.
    matrix : bool, default False
        Whether a table is an adjacency matrix, and not an edge list.
    endpoints : sequence of two str, optional
        The endpoint columns of an edge list.
    weight : str, optional
        The column or the edge attribute that holds the weights, or "none" to ignore them.
    directed : bool, optional
        Whether the edges of a SIF file or an adjacency list have a direction. By default not.
    bipartite : bool, default False
        Whether the rows and the columns of a matrix, or the two endpoints, are two sets of nodes.
    **format_options
        As for ``read_table``.

    Returns
    -------
    networkx graph, DataFrame, ndarray or sparse array
        The graph with all its nodes, loops and repeated edges.

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or too large.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import pathlib, tempfile, nsbm
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "network.sif")
    ...     _ = path.write_text("a pp b c\\nd\\n")
    ...     graph = nsbm.files.read_graph(path)
    >>> list(graph), list(graph.edges())
    (['a', 'b', 'c', 'd'], [('a', 'b'), ('a', 'c')])
    """
    file_format = Format(**format_options)
    is_graph_file = get_extension(source) in GRAPH_EXTENSIONS
    if not (is_graph_file or matrix or is_array_file(source)):
        return read_edges(
            source, endpoints=endpoints, weight=weight, bipartite=bipartite, **format_options
        )
    if endpoints is not None:
        raise ParameterError(Parameter("endpoints"), " applies only to a table of edges: omit it")
    if is_graph_file:
        with add_path_context(source):
            graph = _load_graph(source, file_format.encoding, bool(directed))
            _select_weights(graph, weight)
            return graph
    if weight is not None:
        raise ParameterError(Parameter("weight"), " does not apply to a matrix: omit it")
    if not is_array_file(source):
        return read_matrix(source, rectangular=bipartite, **format_options)
    with add_path_context(source):
        return load_matrix(source, file_format.array)


def _load_graph(source: FilePath, encoding: str, is_directed: bool) -> Any:
    """Return the networkx graph in `source`. `is_directed` applies if its format does not say."""
    import networkx as nx

    extension = get_extension(source)
    graph = nx.MultiDiGraph() if is_directed else nx.MultiGraph()
    try:
        if extension in (".graphml", ".gexf"):
            with open_binary(source) as data:
                graph = nx.read_graphml(data) if extension == ".graphml" else nx.read_gexf(data)
            return _apply_node_names(graph)
        with open_text(source, encoding) as stream:
            if extension == ".sif":
                return _parse_sif(stream, graph)
            if extension == ".adjlist":
                return _parse_adjacency_list(stream, graph)
            if extension == ".gml":
                # networkx refuses repeated edges, which published files have, unless so declared.
                text = _GML_START.sub(r"\g<0> multigraph 1 ", stream.read(), count=1)
                return _apply_node_names(nx.parse_gml(text, label=None))
            return _apply_node_names(_parse_pajek(stream))
    except (nx.NetworkXError, ParseError, KeyError, IndexError, AttributeError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(
            f"the file is damaged, or does not match its extension {extension} ({cause})"
        ) from error


def _parse_sif(stream: IO[str], graph: Any) -> Any:
    """Add to `graph` the lines "source relation target ..." of Cytoscape's SIF in `stream`."""
    lines = stream.read().split("\n")
    separator = "\t" if any("\t" in line.strip() for line in lines) else None
    for number, line in enumerate(lines, 1):
        cells = [normalize_cell(cell) for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise ValueError(
                f"row {number} has two cells, but SIF needs a source, a relation and a target: "
                "correct it, or give a plain edge list the extension .txt"
            )
        graph.add_nodes_from(cells[:1])
        graph.add_edges_from((cells[0], target) for target in cells[2:])
    return graph


def _parse_adjacency_list(stream: IO[str], graph: Any) -> Any:
    """Return the adjacency list in `stream` as a graph with the direction of the empty `graph`."""
    import networkx as nx

    # A simple graph, because a list can give each undirected edge under both of its nodes.
    graph = nx.DiGraph() if graph.is_directed() else nx.Graph()
    return nx.parse_adjlist(filter(None, map(str.strip, stream)), create_using=graph)


def _parse_pajek(stream: IO[str]) -> Any:
    """Return the Pajek network in `stream`, with node numbers as keys and names as "label".

    networkx reads only one section of edges, no lists, and merges the nodes that share a name. So
    the sections are first rewritten as one.
    """
    import networkx as nx

    sections = _split_pajek_sections(stream)
    if "*vertices" not in sections:
        raise ValueError(
            "a Pajek file needs a line '*Vertices N': give an edge list the extension .txt"
        )
    sizes, *vertices = sections.pop("*vertices")
    numbers = [str(number) for number in range(1, int(sizes[0]) + 1)]
    edges: dict[bool, list[list[str]]] = {True: [], False: []}
    for keyword, (_, *rows) in sections.items():
        if keyword in ("*arcs", "*edges"):
            edges[keyword == "*arcs"] += [row[:3] for row in rows]
        elif keyword in ("*arcslist", "*edgeslist"):
            edges[keyword == "*arcslist"] += [[row[0], end] for row in rows for end in row[1:]]
        elif keyword == "*matrix":
            offset = int(sizes[1]) if len(sizes) > 1 else 0
            cells = {
                (numbers[row], numbers[offset + column]): cell
                for row, values in enumerate(rows)
                for column, cell in enumerate(values)
                if float(cell)
            }
            is_directed = not offset and any(cells.get(key[::-1]) != cells[key] for key in cells)
            edges[is_directed] += [
                [*key, cell]
                for key, cell in cells.items()
                if is_directed or int(key[0]) <= int(key[1])
            ]
    rows = [*edges[True], *edges[False]]
    if edges[True]:
        rows += [[target, source, *rest] for source, target, *rest in edges[False]]
    if unknown := {node for row in rows for node in row[:2]} - set(numbers):
        raise ValueError(
            f"an edge has the endpoint {join_names(sorted(unknown))}, which is not a number from 1 "
            f"to {len(numbers):,}: correct it"
        )
    lines = [f"*vertices {len(numbers)}", *(f"{number} {number}" for number in numbers)]
    graph = nx.parse_pajek([*lines, "*arcs" if edges[True] else "*edges", *map(shlex.join, rows)])
    nx.set_node_attributes(graph, {number: number for number in numbers}, "label")
    nx.set_node_attributes(graph, {row[0]: row[1] for row in vertices if len(row) > 1}, "label")
    if len(sizes) > 1:
        sides = {number: int(int(number) > int(sizes[1])) for number in numbers}
        nx.set_node_attributes(graph, sides, "bipartite")
    return graph


def _split_pajek_sections(stream: IO[str]) -> dict[str, list[list[str]]]:
    """Return the rows under each keyword in `stream`, after a row with its arguments."""
    sections: dict[str, list[list[str]]] = {}
    rows: list[list[str]] = []
    for line in map(str.strip, stream):
        if line.startswith("*"):
            keyword, *arguments = line.lower().split()
            if keyword in ("*partition", "*vector") or (
                keyword == "*vertices" and keyword in sections
            ):
                break  # the rest of a project file
            rows = sections.setdefault(keyword, [arguments])
        elif line and not line.startswith("%"):
            rows.append([quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)])
    return sections


def _apply_node_names(graph: Any) -> Any:
    """Return `graph` with each node's "name" or "label" in place of a generated ID such as "n0"."""
    import networkx as nx

    if not all(_GENERATED_ID.fullmatch(str(node)) for node in graph):
        return graph
    for attribute in ("name", "label"):
        names = {node: str(name) for node, name in nx.get_node_attributes(graph, attribute).items()}
        if len(set(names.values())) == len(graph):
            return nx.relabel_nodes(graph, names)
        if names:
            warn(f"kept the nodes' IDs, because their attribute {attribute!r} is not distinct")
    return graph


def _select_weights(graph: Any, name: str | None) -> None:
    """Copy the edge attribute `name`, by default one such as "value", to "weight" in `graph`."""
    attributes = [data for _, _, data in graph.edges(data=True)]
    names = list(dict.fromkeys(key for data in attributes for key in data))
    if name is None:
        candidates = [key for header in WEIGHT_HEADERS for key in names if key.lower() == header]
        name = next(iter(candidates), None)
    elif name not in (*names, "none"):
        raise ParameterError(
            f"the edges have no attribute {name!r}: choose among "
            f"{join_names([*names, 'none'])} with ",
            Parameter("weight"),
        )
    for data in attributes:
        if name in data:
            data["weight"] = data[name]
        else:
            data.pop("weight", None)
