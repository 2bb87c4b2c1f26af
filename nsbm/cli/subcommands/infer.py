"""The `nsbm infer` subcommand."""

from __future__ import annotations

import argparse
from argparse import Namespace
from typing import TYPE_CHECKING

from nsbm.cli.file_options import (
    FILE_FORMATS,
    add_endpoint_option,
    add_format_options,
    read_statistics,
)
from nsbm.cli.options import (
    add_execution_options,
    get_execution_options,
    parse_positive,
    select_options,
)
from nsbm.cli.prior_options import add_prior_options, read_prior_options

if TYPE_CHECKING:
    from nsbm.cli.messages import Console
    from nsbm.results.network import Network

DESCRIPTION = "select edges from any statistic for each pair of nodes"
USAGE = "MATRIX [options]"


def add_arguments(command: argparse.ArgumentParser) -> None:
    """Add the arguments of `nsbm infer` to `command`."""
    add = command.add_argument
    add(
        "input",
        metavar="MATRIX",
        help=f"a matrix or a list of pairs: .npy, .mat, {FILE_FORMATS}",
    )
    add(
        "--kind",
        choices=("z", "t", "r", "chi2", "exponential", "p"),
        help="what the values are (default: z)",
    )
    add("--df", type=float, help="the degrees of freedom of t, r or chi2")
    add("--n", type=parse_positive, help="the number of samples behind correlations")
    add("--signs", metavar="SOURCE", help="a file or a column of effects that sign p or chi2")
    add(
        "--alternative",
        choices=("two-sided", "greater", "less"),
        default="two-sided",
        help="the alternative hypothesis for an edge (default: two-sided)",
    )
    add(
        "--layout",
        choices=("symmetric", "bipartite", "directed"),
        help="how the rows relate to the columns (default: symmetric)",
    )
    add(
        "--pair-order",
        choices=("triu_indices", "tril_indices", "lower.tri", "upper.tri", "nilearn"),
        help="the function that extracted a bare vector from its matrix",
    )
    add("--value", metavar="COLUMN", help="the column of statistics in a list of pairs")
    add_endpoint_option(command)
    add("--independent", action="store_true", help="the statistics are known to be independent")
    add_prior_options(command)
    add_execution_options(command)
    add_format_options(command)


def run_subcommand(options: Namespace, console: Console) -> Network:
    """Run `nsbm infer` with `options`."""
    import pandas as pd

    from nsbm.api.infer import infer
    from nsbm.sources import as_statistics

    matrix, signs = read_statistics(
        options, rectangular=options.layout in ("bipartite", "directed")
    )
    conversion_options = select_options(
        options, "kind", "df", "n", "alternative", "layout", "pair_order"
    )
    statistics = as_statistics(matrix, signs=signs, **conversion_options)
    del matrix, signs
    test_count = len(statistics.z) - int(pd.isna(statistics.z).sum())
    samples = f"{options.n:,} samples × " if options.n else ""
    console.print_progress(
        f"{samples}{len(statistics.names):,} variables, {test_count:,} pairs tested"
    )
    keywords = {**read_prior_options(options), **get_execution_options(options)}
    return infer(statistics, options.alpha, independent=options.independent, **keywords)
