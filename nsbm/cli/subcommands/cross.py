"""The `nsbm cross` subcommand."""

from __future__ import annotations

import argparse
from argparse import Namespace
from typing import TYPE_CHECKING

from nsbm.cli.file_options import (
    FILE_FORMATS,
    add_format_options,
    add_table_options,
    get_reader_options,
)
from nsbm.cli.options import add_execution_options, get_execution_options
from nsbm.cli.prior_options import add_prior_options, read_prior_options

if TYPE_CHECKING:
    from nsbm.cli.messages import Console
    from nsbm.results.network import Network

DESCRIPTION = "find the correlated pairs between two tables of the same samples"
USAGE = "TABLE TABLE [options]"
# These options name columns or rows, and apply to the first table only.
_FIRST_TABLE_OPTIONS = ("keep", "drop", "covariates", "categorical", "labels")


def add_arguments(command: argparse.ArgumentParser) -> None:
    """Add the arguments of `nsbm cross` to `command`."""
    add = command.add_argument
    add("input", nargs=2, metavar="TABLE", help=f"samples by variables: {FILE_FORMATS}")
    add(
        "--missing",
        choices=("drop-rows", "drop-columns"),
        help="drop the samples or the variables with missing values",
    )
    add(
        "--transform",
        choices=("normal-scores", "none"),
        default="normal-scores",
        help="applied to each variable (default: normal-scores)",
    )
    add_table_options(command)
    add_prior_options(command)
    add_execution_options(command)
    add_format_options(command)


def run_subcommand(options: Namespace, console: Console) -> Network:
    """Run `nsbm cross` with `options`."""
    from nsbm import files
    from nsbm.api.infer import infer
    from nsbm.files.cells import normalize_cell
    from nsbm.sources import cross_correlations

    reader_options = get_reader_options(options)
    row_data = files.read_table(options.input[0], **reader_options)
    for name in _FIRST_TABLE_OPTIONS:
        del reader_options[name]
    column_data = files.read_table(options.input[1], **reader_options)
    covariates = dict.fromkeys(map(normalize_cell, [*options.covariates, *options.categorical]))
    statistics = cross_correlations(
        row_data,
        column_data,
        covariates=list(covariates) or None,
        transform=None if options.transform == "none" else "normal_scores",
        missing=options.missing and options.missing.replace("-", "_"),
    )
    layout = statistics.pair_layout
    console.print_progress(
        f"{statistics.settings['n']:,} samples × {len(layout.row_nodes):,} and "
        f"{len(layout.column_nodes):,} variables"
    )
    keywords = {**read_prior_options(options), **get_execution_options(options)}
    return infer(statistics, options.alpha, **keywords)
