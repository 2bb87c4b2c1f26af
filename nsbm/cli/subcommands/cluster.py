"""The `nsbm cluster` subcommand."""

from __future__ import annotations

import argparse
from argparse import Namespace
from typing import TYPE_CHECKING

from nsbm.cli.file_options import (
    FILE_FORMATS,
    add_endpoint_option,
    add_format_options,
    get_format_options,
)
from nsbm.cli.options import (
    add_execution_options,
    get_execution_options,
    parse_positive,
    select_options,
)

if TYPE_CHECKING:
    from nsbm.cli.messages import Console
    from nsbm.results.clustering import Clustering

DESCRIPTION = "group the nodes of an observed graph into blocks"
USAGE = "EDGES [options]"


def add_arguments(command: argparse.ArgumentParser) -> None:
    """Add the arguments of `nsbm cluster` to `command`."""
    add = command.add_argument
    add(
        "input",
        metavar="EDGES",
        help=".graphml, .gml, .gexf, .net, .adjlist, .sif, .mtx, .npy or .mat; or one edge in each "
        f"row: {FILE_FORMATS}",
    )
    add(
        "--blocks",
        type=_parse_block_counts,
        metavar="K",
        help="the number of blocks; with --bipartite, two numbers as in 3,4 (default: estimated)",
    )
    add("--bipartite", action="store_true", help="sources and targets are two sets of nodes")
    add("--directed", action="store_true", default=None, help="edges go from source to target")
    add("--undirected", action="store_false", dest="directed", default=None, help="drop direction")
    add("--degree-corrected", action="store_true", help="let degrees vary within a block")
    add(
        "--weight-type",
        choices=("real", "count", "auto"),
        help="model the weights as real numbers or as counts",
    )
    add("--binarize", action="store_true", help="count every weight other than 0 as an edge")
    add("--nodes", metavar="FILE", help="all nodes, in a first column, so as to add isolated ones")
    add("--matrix", action="store_true", help="EDGES is an adjacency matrix")
    add_endpoint_option(command)
    add("--weight", metavar="COLUMN", help="the column or attribute of the weights, or none")
    add_execution_options(command, controls_fdr=False)
    add_format_options(command)


def run_subcommand(options: Namespace, console: Console) -> Clustering:
    """Run `nsbm cluster` with `options`."""
    from beamcore._base.errors import Parameter, ParameterError
    from nsbm import files
    from nsbm.api.cluster import cluster
    from nsbm.files.arrays import is_array_file
    from nsbm.files.pairs import read_nodes

    if options.nodes and (options.matrix or is_array_file(options.input)):
        raise ValueError("a matrix names all its nodes: omit --nodes")
    reader_options = select_options(
        options, "matrix", "endpoints", "weight", "directed", "bipartite"
    )
    try:
        graph = files.read_graph(options.input, **reader_options, **get_format_options(options))
    except ParameterError as error:  # the matrix reader's advice names the option of `nsbm infer`
        layout = Parameter("layout", "bipartite")
        parts = [Parameter("bipartite") if part == layout else part for part in error.args]
        raise ParameterError(*parts) from None
    nodes = read_nodes(options.nodes, graph, encoding=options.encoding) if options.nodes else None
    result = cluster(
        graph,
        n_blocks=options.blocks,
        nodes=nodes,
        **select_options(options, "degree_corrected", "directed", "bipartite"),
        **select_options(options, "weight_type", "binarize"),
        **get_execution_options(options),
    )
    direction = "undirected" if result.layout == "symmetric" else result.layout
    summary = f"{len(result.names):,} nodes, {result.n_edges:,} {direction} edges"
    if result.weights is not None:
        summary += f"; {result.settings['weight_type']} weights: {result.settings['weight_model']}"
    console.print_progress(summary)
    return result


def _parse_block_counts(text: str) -> int | tuple[int, ...]:
    """Return the positive integer in `text`, or the several that commas separate."""
    counts = tuple(map(parse_positive, text.split(",")))
    return counts[0] if len(counts) == 1 else counts
