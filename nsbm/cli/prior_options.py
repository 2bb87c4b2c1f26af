"""The options that supply prior knowledge."""

from __future__ import annotations

import argparse
from argparse import Namespace
from pathlib import Path
from typing import Any

from nsbm.cli.options import LIST_OPTION


def add_prior_options(command: argparse.ArgumentParser) -> None:
    """Add the options for prior knowledge to `command`."""
    add = command.add_argument_group("prior knowledge").add_argument
    add("--edge-prior", **LIST_OPTION, metavar="FILE", help="edge lists, graphs or matrices")
    add("--node-groups", metavar="FILE", help="a table of nodes and their groups, or a GMT file")


def read_prior_options(options: Namespace) -> dict[str, Any]:
    """Return the keyword arguments `edge_prior` and `node_groups` that `options` give."""
    from nsbm.files.priors import read_edge_prior, read_node_groups

    keywords = {}
    if paths := options.edge_prior:
        stems = [Path(path).stem for path in paths]
        names = stems if len(set(stems)) == len(stems) else paths
        priors = (read_edge_prior(path, options.encoding) for path in paths)
        keywords["edge_prior"] = dict(zip(names, priors, strict=True))
    if options.node_groups is not None:
        keywords["node_groups"] = read_node_groups(options.node_groups, options.encoding)
    return keywords
