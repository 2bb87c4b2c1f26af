"""Read prior knowledge: a matrix, an edge list or a graph, and groups of nodes."""

from typing import Any

from nsbm.files.arrays import is_array_file
from nsbm.files.cells import normalize_cell
from nsbm.files.graphs import read_graph
from nsbm.files.node_tables import read_node_table
from nsbm.files.opening import GRAPH_EXTENSIONS, add_path_context, get_extension, open_text
from nsbm.files.options import FilePath
from nsbm.files.pairs import is_pair_list_file


def read_edge_prior(source: FilePath, encoding: str) -> Any:
    """Return the graph, the edge list or the matrix in `source`, as a value of `edge_prior`."""
    is_table = not (get_extension(source) in GRAPH_EXTENSIONS or is_array_file(source))
    is_matrix = is_table and not is_pair_list_file(source, encoding=encoding)
    # A database need not use the same names in its two columns, or on its two axes.
    return read_graph(source, matrix=is_matrix, bipartite=True, encoding=encoding)


def read_node_groups(source: FilePath, encoding: str) -> Any:
    """Return the gene sets of a GMT file `source`, or its two columns of nodes and groups."""
    if get_extension(source) != ".gmt":
        return read_node_table(source, 2, encoding=encoding)
    with add_path_context(source), open_text(source, encoding) as stream:
        rows = [list(map(normalize_cell, line.split("\t"))) for line in stream if line.strip()]
        if not rows or min(map(len, rows)) < 2:
            raise ValueError("each row needs a name, a description and members, separated by tabs")
        return {row[0]: list(filter(None, row[2:])) for row in rows}
