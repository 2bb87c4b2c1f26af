"""The `nsbm joint` subcommand."""

from __future__ import annotations

import argparse
from argparse import Namespace
from typing import TYPE_CHECKING

from nsbm.cli.file_options import (
    FILE_FORMATS,
    add_format_options,
    add_table_options,
)
from nsbm.cli.options import (
    LIST_OPTION,
    add_execution_options,
    add_permutation_option,
    get_execution_options,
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
    from nsbm.results.joint import JointNetworks
    from nsbm.results.network import Network

DESCRIPTION = "find the networks of several conditions, or the pairs that differ"
USAGE = "TABLE --condition COLUMN [options]"


def add_arguments(command: argparse.ArgumentParser) -> None:
    """Add the arguments of `nsbm joint` to `command`."""
    add = command.add_argument
    add("input", metavar="TABLE", help=f"the samples of all conditions: {FILE_FORMATS}")
    add("--condition", required=True, metavar="COLUMN", help="a column of TABLE or of --labels")
    add("--only", **LIST_OPTION, metavar="NAME", help="the conditions to use (default: all)")
    add("--difference", action="store_true", help="find the pairs that differ between conditions")
    add_permutation_option(command)
    add_table_options(command)
    add_preparation_options(command)
    add_prior_options(command)
    add_execution_options(command)
    add_format_options(command)


def run_subcommand(options: Namespace, console: Console) -> Network | JointNetworks:
    """Run `nsbm joint` with `options`."""
    import pandas as pd

    from beamcore._base.messages import join_names
    from beamcore._base.tables import prepare_conditions
    from nsbm import files
    from nsbm.api.difference import infer_difference
    from nsbm.api.joint import infer_joint

    if options.condition in (*options.covariates, *options.categorical):
        raise ValueError(
            f"each condition is centred separately: omit {options.condition!r} from the covariates"
        )
    frames = files.read_conditions(
        options.input, options.condition, **get_sample_reader_options(options)
    )
    if unknown_names := [name for name in options.only if name not in frames]:
        raise ValueError(
            f"no condition is named {join_names(unknown_names)}: choose among {join_names(frames)}"
        )
    frames = {name: frames[name] for name in options.only or frames}
    preparation = get_preparation_options(options)
    tables = prepare_conditions(frames, **preparation)
    description = describe_tables(pd.concat(frames.values()), list(tables.values()), preparation)
    console.print_progress(f"{description}; {len(tables)} conditions")
    model_options = {"n_factors": options.factors, **get_execution_options(options)}
    model_options |= read_prior_options(options)
    if options.difference:
        model_options["n_permutations"] = options.permutations
        return infer_difference(tables, options.alpha, **preparation, **model_options)
    return infer_joint(tables, options.alpha, **preparation, **model_options)
