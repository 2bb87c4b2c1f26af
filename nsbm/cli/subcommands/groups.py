"""The `nsbm groups` subcommand."""

from __future__ import annotations

import argparse
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from nsbm.cli.file_options import add_format_options, add_stack_options, get_stack_options
from nsbm.cli.options import (
    LIST_OPTION,
    add_execution_options,
    add_permutation_option,
    get_execution_options,
    select_options,
)

if TYPE_CHECKING:
    from nsbm.cli.messages import Console
    from nsbm.files.stacks import Stack
    from nsbm.results.comparison import Comparison

DESCRIPTION = "find the connections that differ between groups of subjects, or with a predictor"
USAGE = "MATRICES [--labels FILE] (--group COLUMN | --predictor COLUMN) [options]"


def add_arguments(command: argparse.ArgumentParser) -> None:
    """Add the arguments of `nsbm groups` to `command`."""
    add = command.add_argument
    add(
        "input",
        metavar="MATRICES",
        help="a stack in .npy or .mat, a directory of matrices, or a table of subjects × pairs",
    )
    add_hypothesis = command.add_mutually_exclusive_group(required=True).add_argument
    add_hypothesis("--groups", "--group", metavar="COLUMN", help="the column of two or more labels")
    add_hypothesis("--predictor", metavar="COLUMN", help="a column of numbers, such as age")
    add_hypothesis("--reference-mean", type=float, metavar="MEAN", help="test against this mean")
    add("--only", **LIST_OPTION, metavar="NAME", help="the groups to use, in this order")
    add("--subject-column", metavar="COLUMN", help="the subject of each matrix, if paired")
    add("--covariates", **LIST_OPTION, metavar="COLUMN", help="numbers or text to adjust for")
    add("--categorical", **LIST_OPTION, metavar="COLUMN", help="covariates that name categories")
    add(
        "--alternative",
        choices=("two-sided", "greater", "less"),
        default="two-sided",
        help="the sign of the effects to detect (default: two-sided)",
    )
    add("--nodes", metavar="FILE", help="the names of the nodes, in order under a header")
    add("--node-groups", metavar="FILE", help="a table of each node and its group, for block tests")
    add("--nbs-threshold", type=float, metavar="T", help="add the network-based statistic")
    add(
        "--nbs-measure",
        choices=("extent", "intensity"),
        default="extent",
        help="the size of a component (default: extent)",
    )
    add_permutation_option(command)
    add_stack_options(command)
    add_execution_options(command)
    add_format_options(command)


def run_subcommand(options: Namespace, console: Console) -> Comparison:
    """Run `nsbm groups` with `options`."""
    from nsbm.api.groups import infer_groups
    from nsbm.files.stacks import read_stack

    columns = [options.predictor, *options.covariates]
    categorical = [options.subject_column, *options.categorical]
    stack = read_stack(
        options.input,
        columns=[name for name in [*columns, options.groups] if name is not None],
        categorical=[name for name in categorical if name is not None],
        **get_stack_options(options),
    )
    if options.groups is not None:
        stack = _select_groups(stack, options.groups, options.only)
    elif options.only:
        raise ValueError("--only chooses among groups: specify --group too")
    matrices, _, table = stack
    console.print_progress(f"{len(matrices):,} matrices × {matrices.shape[1]:,} nodes")
    table = table.reset_index(drop=True)
    covariates = list(dict.fromkeys([*options.covariates, *options.categorical]))
    return infer_groups(
        matrices,
        table.get(options.groups),
        options.alpha,
        predictor=table.get(options.predictor),
        subjects=table.get(options.subject_column),
        covariates=table[covariates] if covariates else None,
        n_permutations=options.permutations,
        **_read_node_options(stack, options),
        **select_options(options, "reference_mean", "alternative", "nbs_threshold", "nbs_measure"),
        **get_execution_options(options),
    )


def _select_groups(stack: Stack, column: str, only: list[str]) -> Stack:
    """Return the subjects whose `column` is in `only`, or all, with their groups as categories."""
    import pandas as pd

    from beamcore._base.messages import join_names

    labels = pd.Categorical(stack.subjects[column])
    labels = labels.rename_categories(
        lambda name: name if isinstance(name, str) else f"{name:.15g}"
    )
    if unknown_names := [name for name in only if name not in labels.categories]:
        raise ValueError(
            f"no group is named {join_names(unknown_names)}: choose among "
            f"{join_names(labels.categories)}"
        )
    if not only:
        return stack._replace(subjects=stack.subjects.assign(**{column: labels}))
    labels = labels.set_categories(list(dict.fromkeys(only)))
    subjects = stack.subjects.assign(**{column: labels})
    return stack._replace(
        matrices=stack.matrices[labels.notna()], subjects=subjects[labels.notna()]
    )


def _read_node_options(stack: Stack, options: Namespace) -> dict[str, Any]:
    """Return the `names` and the `node_groups` of `infer_groups`."""
    from nsbm.files.node_tables import read_node_table
    from nsbm.files.priors import read_node_groups

    keywords: dict[str, Any] = {"names": stack.names}
    if options.nodes is not None:
        if stack.names is not None:
            raise ValueError(f"{options.input} names its nodes: omit --nodes")
        names = read_node_table(options.nodes, 1, encoding=options.encoding)[0]
        if len(names) != stack.matrices.shape[1]:
            raise ValueError(
                f"{options.nodes} must list the {stack.matrices.shape[1]:,} nodes under a header "
                f"such as 'node'; got {len(names):,} names"
            )
        keywords["names"] = names.tolist()
    if options.node_groups is not None:
        keywords["node_groups"] = read_node_groups(options.node_groups, options.encoding)
    return keywords
