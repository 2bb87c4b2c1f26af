"""Validation of the subjects' connectivity matrices, and of the labels of subjects and nodes."""

from typing import Any

import numpy as np
import pandas as pd

from beamcore._base import memory, pairs
from beamcore._base.errors import Parameter, ParameterError, add_error_context
from beamcore._base.messages import join_names, warn
from beamcore._base.square_matrix import check_distinct
from beamcore._base.tables.covariates import separate_covariates
from nsbm.inputs.condensed import format_pair, to_float_array
from nsbm.inputs.layouts import condense_input, reorder_pairs
from nsbm.inputs.node_groups import is_positional_groups, list_memberships
from nsbm.inputs.pair_names import PairNames, parse_pair_names
from nsbm.inputs.pair_order import check_pair_order


def stack_connections(
    matrices: Any, names: Any = None, pair_order: str = "triu_indices"
) -> tuple[np.ndarray, pd.Index]:
    """Return `matrices` as a new array of subjects × pairs, and `names` or their own node names.

    The headers of a table decide the order of its pairs if they name them, or else `pair_order`.
    """
    check_pair_order(pair_order)
    is_sequence = isinstance(matrices, list | tuple) or np.ndim(matrices) in (2, 3)
    if not is_sequence or not len(matrices):
        raise TypeError(
            "matrices must hold one connectivity matrix for each subject: a list, an array of "
            "subjects × nodes × nodes, or a table of subjects × pairs."
        )
    if not isinstance(matrices, pd.DataFrame):
        values, nodes = _condense_matrices(matrices, pair_order)
    elif pair_names := parse_pair_names(matrices.columns):
        values, nodes = _condense_named_columns(matrices, pair_names)
    else:
        values, nodes = _condense_matrices(matrices.to_numpy(), pair_order)
    if names is not None:
        if len(names) != len(nodes):
            raise ParameterError(
                Parameter("names"), f" must list the {len(nodes):,} nodes; got {len(names):,}."
            )
        nodes = pd.Index(names)
        check_distinct(nodes)
    if np.isinf(values).any():
        subject, index = np.argwhere(np.isinf(values))[0].tolist()
        raise ValueError(
            f"Subject {subject} has an infinite value for the pair {format_pair(index, nodes)}; "
            "correct it, or set it to NaN to leave that pair untested."
        )
    return values, nodes


def assign_node_groups(node_groups: Any, names: pd.Index) -> pd.Series:
    """Return the group of each of `names`, or a missing value where `node_groups` gives none."""
    with add_error_context("node_groups: "):
        members, labels = list_memberships(node_groups, names)
    if is_positional_groups(node_groups, names):
        members = names.map(str)[members.astype(int)]
    groups = pd.Series(labels, members, dtype=object).dropna()
    if groups.index.has_duplicates:
        raise ParameterError(
            Parameter("node_groups"),
            " must put each node in one group, but lists "
            f"{join_names(groups.index[groups.index.duplicated()])} more than once.",
        )
    groups = groups.reindex(names.map(str)).set_axis(names)
    if groups.count() < 2:
        raise ParameterError(
            Parameter("node_groups"), f" must name at least two of the nodes {join_names(names)}."
        )
    if groups.hasnans:
        warn(f"the nodes {join_names(names[groups.isna()])} have no group, so no block tests them")
    return groups


def align_column(values: Any, matrices: Any, parameter_name: str) -> pd.Series:
    """Return the single column of `align_to_subjects`."""
    table = align_to_subjects(values, matrices, parameter_name)
    if table.shape[1] != 1:
        raise ParameterError(
            Parameter(parameter_name),
            f" must be one value for each subject; got the shape {table.shape}.",
        )
    return table.iloc[:, 0]


def align_to_subjects(values: Any, matrices: Any, parameter_name: str) -> pd.DataFrame:
    """Return one complete row of `values` for each subject, by label if both have labels."""
    n = len(matrices)
    if np.isscalar(values) or (not isinstance(values, dict) and len(values) != n):
        raise ParameterError(
            Parameter(parameter_name),
            f" must hold the values of the {n:,} subjects, one row for each.",
        )
    has_labels = isinstance(matrices, pd.DataFrame)
    subjects = matrices.index if has_labels else pd.RangeIndex(n)
    _, table = separate_covariates(
        pd.DataFrame(index=subjects), values, None, has_labels=has_labels
    )
    is_missing = table.isna().any(axis=1).to_numpy()
    if is_missing.any():
        raise ParameterError(
            Parameter(parameter_name),
            f" has missing values for the subjects {join_names(subjects[is_missing])}; "
            "fill them in or drop those subjects.",
        )
    return table


def _allocate_connections(subject_count: int, node_count: int) -> np.ndarray:
    """Return subjects × pairs of NaN, if the whole comparison fits in memory."""
    pair_count = pairs.count_pairs(node_count)
    job = f"Comparing {subject_count:,} subjects on {node_count:,} nodes"
    memory.require_bytes((32 * subject_count + 1_500) * pair_count, job, "Keep fewer nodes.")
    return np.full((subject_count, pair_count), np.nan)


def _condense_matrices(matrices: Any, pair_order: str) -> tuple[np.ndarray, pd.Index]:
    """Return the subjects × pairs of `matrices`, in the order of the first one's nodes."""

    def condense_subject(subject: int) -> tuple[np.ndarray, pd.Index]:
        context = f"Subject {subject} (subjects go along the first axis) cannot be read. "
        with add_error_context(context):
            return condense_input(matrices[subject], pair_order=pair_order)

    _, nodes = condense_subject(0)
    values = _allocate_connections(len(matrices), len(nodes))
    for subject in range(len(values)):
        values[subject] = reorder_pairs(*condense_subject(subject), nodes, f"Subject {subject}")
    return values, nodes


def _condense_named_columns(
    table: pd.DataFrame, pair_names: PairNames
) -> tuple[np.ndarray, pd.Index]:
    """Return the subjects × pairs of `table`, whose headers are `pair_names`."""
    columns, sources, targets, nodes = pair_names
    if len(columns) < table.shape[1]:
        warn(f"left out the columns {join_names(table.columns.delete(columns))}: they name no pair")
    is_pair = sources != targets
    indices = pairs.to_condensed_indices(sources[is_pair], targets[is_pair], len(nodes))
    given = to_float_array(table.iloc[:, columns[is_pair]])
    values = _allocate_connections(len(table), len(nodes))
    values[:, indices] = given
    is_equal = np.isclose(values[:, indices], given, equal_nan=True).all(axis=0)
    if not is_equal.all():
        raise ValueError(
            f"The pair {format_pair(indices[is_equal.argmin()], nodes)} has two columns with "
            "different values; keep one column for each pair."
        )
    return values, nodes
