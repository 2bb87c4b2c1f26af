"""The `nsbm ggm` subcommand."""

from __future__ import annotations

import argparse
from argparse import Namespace
from typing import TYPE_CHECKING

from nsbm.cli.file_options import (
    FILE_FORMATS,
    TABLE_OPTIONS,
    add_format_options,
    add_table_options,
    get_format_options,
)
from nsbm.cli.options import (
    add_execution_options,
    get_execution_options,
    parse_positive,
)
from nsbm.cli.preparation import (
    add_preparation_options,
    describe_tables,
    get_preparation_options,
    get_sample_reader_options,
)
from nsbm.cli.prior_options import add_prior_options, read_prior_options

if TYPE_CHECKING:
    from nsbm.cli.messages import Console
    from nsbm.results.network import Network

DESCRIPTION = "find the direct links between the variables of a table"
USAGE = "TABLE [options]"
# Duplicated from `nsbm.sources`, which imports NumPy. A test checks that the two are equal.
STATISTICS = (
    "adaptive",
    "ren",
    "jankova_nodewise",
    "jankova_glasso",
    "liu_lasso",
    "liu_scaled_lasso",
    "fisher",
    "pearson",
    "spearman",
)


def add_arguments(command: argparse.ArgumentParser) -> None:
    """Add the arguments of `nsbm ggm` to `command`."""
    add = command.add_argument
    add("input", metavar="TABLE", help=f"samples by variables: {FILE_FORMATS}")
    add(
        "--statistic",
        default="adaptive",
        type=lambda text: text.replace("-", "_"),
        choices=STATISTICS,
        metavar="NAME",
        help=f"one of {', '.join(STATISTICS)} (default: adaptive)",
    )
    add(
        "--correlation",
        type=parse_positive,
        metavar="N",
        help="TABLE holds correlations of N samples",
    )
    add(
        "--bootstrap",
        type=parse_positive,
        metavar="N",
        help="refit N subsamples for each edge's frequency, and N more for the stability",
    )
    add_table_options(command)
    add_preparation_options(command)
    add_prior_options(command)
    add_execution_options(command)
    add_format_options(command)


def run_subcommand(options: Namespace, console: Console) -> Network:
    """Run `nsbm ggm` with `options`."""
    from beamcore._base.errors import Parameter, ParameterError
    from beamcore._base.tables import prepare_correlation, prepare_table
    from nsbm import files
    from nsbm.api.bootstrap import bootstrap
    from nsbm.api.ggm import infer_ggm, infer_ggm_from_correlation

    model_options = {
        "statistic": options.statistic,
        "n_factors": options.factors,
        **read_prior_options(options),
        **get_execution_options(options),
    }
    if options.correlation:
        for name in (*TABLE_OPTIONS, "missing", "family", "exposure", "subjects", "bootstrap"):
            if getattr(options, name):
                raise ParameterError(
                    Parameter(name), " needs the samples: omit it with ", Parameter("correlation")
                )
        matrix = files.read_matrix(options.input, **get_format_options(options))
        table = prepare_correlation(matrix, options.correlation)
        console.print_progress(
            f"{table.n_samples:,} samples × {len(table.names):,} variables, as correlations"
        )
        return infer_ggm_from_correlation(matrix, table.n_samples, options.alpha, **model_options)
    frame = files.read_table(options.input, **get_sample_reader_options(options))
    preparation = get_preparation_options(options)
    table = prepare_table(frame, **preparation)
    console.print_progress(describe_tables(frame, [table], preparation))
    if options.bootstrap:
        model_options["n_resamples"] = options.bootstrap
        return bootstrap(frame, options.alpha, **preparation, **model_options)
    del frame
    return infer_ggm(table, options.alpha, **preparation, **model_options)
