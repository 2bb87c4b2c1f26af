"""Read one connectivity matrix for each subject, with the subjects' annotations."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from beamcore._base import memory, pairs
from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, warn
from beamcore._base.square_matrix import align_square_matrix, is_symmetric
from beamcore._base.tables.id_columns import is_id_column
from nsbm.files.arrays import is_array_file, load_array, to_dense
from nsbm.files.cells import normalize_cell
from nsbm.files.footers import drop_footnotes, drop_totals
from nsbm.files.labels import align_labels, append_annotations, find_embedded_ids, load_labels
from nsbm.files.loading import load_sheet
from nsbm.files.opening import add_path_context, get_extension
from nsbm.files.options import FilePath, Format, FormatOptions
from nsbm.files.pairs import read_matrix
from nsbm.files.sheet import Sheet
from nsbm.inputs.layouts import condense_input
from nsbm.inputs.pair_names import parse_pair_names
from nsbm.inputs.pair_order import condense_vector

_IGNORED_EXTENSIONS = (".json", ".md", ".log", ".html", ".pdf", ".png", ".jpg", ".svg")


class Stack(NamedTuple):
    """The connectivity matrices of a study.

    Attributes
    ----------
    matrices : ndarray of shape (subject_count, node_count, node_count)
        The matrices, with NaN for a missing value.
    names : Index or None
        The names of the nodes, if the files have them.
    subjects : DataFrame
        The requested annotation columns, with one row for each of ``matrices``.
    """

    matrices: np.ndarray
    names: pd.Index | None
    subjects: pd.DataFrame


def read_stack(
    source: FilePath,
    *,
    subjects: FilePath | None = None,
    columns: Sequence[str] = (),
    categorical: Sequence[str] = (),
    subject_axis: str | None = None,
    pair_order: str | None = None,
    **format_options: Unpack[FormatOptions],
) -> Stack:
    """Read one matrix for each subject, for ``nsbm.infer_groups``.

    Parameters
    ----------
    source : str or path-like
        An array with three axes in a .npy, .npz or .mat file; a directory with one matrix in each
        file; or a table of subjects × pairs, whose headers can name the pairs, as in "FAG.FAD".
    subjects : str or path-like, optional
        A table with one row for each subject. Its rows are matched by ID or by file name, and by
        position only if ``source`` is a single file.
    columns : sequence of str
        The annotation columns to read from ``subjects`` or ``source``, as numbers or text.
    categorical : sequence of str
        More such columns, which are kept as text even if they hold numbers.
    subject_axis : {"first", "last"}, optional
        The axis of the subjects in an array. By default it is detected.
    pair_order : str, optional
        The order of unnamed pairs, as for ``nsbm.infer``.
    **format_options
        As for ``read_table``.

    Returns
    -------
    Stack
        The matrices, the names of the nodes, and the annotations of the subjects.

    Raises
    ------
    ValueError
        If a file is malformed or ambiguous, or the subjects cannot be matched.
    OSError
        If a file cannot be opened.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "subjects.csv")
    ...     _ = path.write_text("age,a|b,a|c,b|c\\n31,0.5,0.2,0.1\\n45,0.6,0.3,0.4\\n")
    ...     stack = read_stack(path, columns=["age"])
    >>> stack.matrices.shape, stack.names.tolist(), stack.subjects.age.tolist()
    ((2, 3, 3), ['a', 'b', 'c'], [31.0, 45.0])
    """
    file_format = Format(**format_options)
    categorical = [normalize_cell(name) for name in categorical]
    annotations = list(dict.fromkeys([*map(normalize_cell, columns), *categorical]))
    label_sheet = None
    if subjects is not None:
        with add_path_context(subjects):
            label_sheet = load_labels(subjects, file_format)
    label_names = [name for name in annotations if label_sheet and name in label_sheet.names]
    own_names = [name for name in annotations if name not in label_names]
    if os.path.isdir(source):
        stack = _read_directory(Path(source), subjects, pair_order, format_options)
    else:
        with add_path_context(source):
            if is_array_file(source):
                stack = _read_array(source, file_format, subject_axis, pair_order)
            else:
                stack = _read_pair_columns(source, file_format, own_names, categorical, pair_order)
    remaining_names = [name for name in annotations if name not in stack.subjects]
    if subjects is None or label_sheet is None:
        if remaining_names:
            raise ParameterError(
                f"{os.fspath(source)} has no column {join_names(remaining_names)}: give a table "
                "with one row for each subject as ",
                Parameter("subjects"),
            )
        return stack
    with add_path_context(subjects):
        if os.path.isdir(source):
            label_sheet = _match_file_names(label_sheet, stack.subjects.index)
        else:
            label_sheet = align_labels(label_sheet, stack.subjects.index)
        table = append_annotations(stack.subjects, label_sheet, remaining_names, categorical)
    return stack._replace(subjects=table)


def _read_array(
    source: FilePath, file_format: Format, subject_axis: str | None, pair_order: str | None
) -> Stack:
    """Return the stack in the array file `source`, whose subjects are on `subject_axis`."""
    if subject_axis not in (None, "first", "last"):
        raise ParameterError(
            Parameter("subject_axis"), f" must be 'first' or 'last'; got {subject_axis!r}"
        )
    array = to_dense(load_array(source, file_format.array, dimensions=(3,)))
    if array.ndim not in (2, 3) or (array.ndim == 2 and len(array) == array.shape[1]):
        raise ValueError(f"the file must hold one matrix for each subject; got shape {array.shape}")
    if array.ndim == 3:
        subject_axis = subject_axis or _detect_subject_axis(array)
    if subject_axis == "last":
        array = np.moveaxis(array, -1, 0)
    if array.ndim == 2:
        array = _expand_unnamed_pairs(array, pair_order)
    if array.shape[1] != array.shape[2]:
        raise ValueError(f"each subject's matrix must be square; got shape {array.shape[1:]}")
    _require_memory(*array.shape[:2])
    return Stack(np.array(array, float, order="C"), None, pd.DataFrame(index=range(len(array))))


def _detect_subject_axis(array: np.ndarray) -> str:
    """Return "first" or "last", from the shape of `array` or, for a cube, from its symmetry."""
    first, middle, last = array.shape
    if not first == middle == last:
        return "last" if first == middle else "first"
    with np.errstate(invalid="ignore"):
        is_first = all(is_symmetric(matrix.astype(float)) for matrix in array)
        is_last = all(is_symmetric(matrix.astype(float)) for matrix in array.T)
    if is_first == is_last:
        raise ParameterError(
            f"the subjects can be on either end of the shape {array.shape}: specify ",
            Parameter("subject_axis", "first"),
            " or ",
            Parameter("subject_axis", "last"),
        )
    return "first" if is_first else "last"


def _read_pair_columns(
    source: FilePath,
    file_format: Format,
    annotations: list[str],
    categorical: list[str],
    pair_order: str | None,
) -> Stack:
    """Return the stack in the table of subjects × pairs `source`, with its own `annotations`."""
    sheet = load_sheet(
        source,
        file_format,
        lambda names: {0, *(index for index, name in enumerate(names) if name in annotations)},
    )
    sheet = drop_footnotes(sheet)
    annotations = [name for name in annotations if name in sheet.names]
    columns = [
        index for index in sheet.find_used_columns() if sheet.names[index] not in annotations
    ]
    named_pairs = parse_pair_names(sheet.names[index] for index in columns)
    pair_columns = [columns[index] for index in named_pairs.columns] if named_pairs else []
    other_columns = sorted(set(columns) - set(pair_columns))
    id_columns = [
        index
        for index in other_columns
        if is_id_column(
            sheet.names[index] if sheet.header_row else None,
            sheet.values[:, index],
            sheet.text.get(index),
            sheet.get_text_mask(index),
            is_first=index == columns[0],
        )
    ]
    id_columns.sort(
        key=lambda index: (not sheet.get_text_mask(index).any(), not sheet.names[index])
    )
    other_columns = [index for index in other_columns if index not in id_columns]
    sheet = drop_totals(sheet, pair_columns or other_columns, is_transposed=False)
    if named_pairs:
        if other_columns:
            warn(f"left out column {sheet.describe_columns(other_columns)}, which names no pair")
        _, sources, targets, names = named_pairs
        if (is_repeated := pd.Index(sources * len(names) + targets).duplicated()).any():
            repeated = sheet.describe_columns(np.array(pair_columns)[is_repeated].tolist())
            raise ValueError(f"the pair {repeated} is repeated: keep one column for each pair")
        matrices = _expand_pairs(sheet.get_numbers(pair_columns), sources, targets, len(names))
    else:
        matrices = _expand_unnamed_pairs(sheet.get_numbers(other_columns), pair_order)
    index = pd.Index(sheet.get_cells(id_columns[0])) if id_columns else range(sheet.row_count)
    table = append_annotations(pd.DataFrame(index=index), sheet, annotations, categorical)
    return Stack(matrices, named_pairs.names if named_pairs else None, table)


def _expand_unnamed_pairs(values: np.ndarray, pair_order: str | None) -> np.ndarray:
    """Return the matrices of `values`, of shape subjects × pairs, with pairs in `pair_order`."""
    pair_count = values.shape[1]
    if pairs.count_pairs(pairs.count_nodes(pair_count)) != pair_count:
        raise ValueError(
            f"the {pair_count:,} columns do not name pairs, as in 'A|B', and are not the "
            "p(p − 1)/2 pairs of p nodes: keep a row for each subject and a column for each pair"
        )
    order = condense_vector(np.arange(pair_count), pair_order, compact=False).astype(int)
    node_count = pairs.count_nodes(len(order))
    return _expand_pairs(values[:, order], *np.triu_indices(node_count, 1), node_count)


def _expand_pairs(
    values: np.ndarray, sources: np.ndarray, targets: np.ndarray, node_count: int
) -> np.ndarray:
    """Return a matrix for each row of `values`. A pair that is listed once fills both triangles."""
    _require_memory(len(values), node_count)
    matrices = np.full((len(values), node_count, node_count), np.nan)
    matrices[:, targets, sources] = values
    matrices[:, sources, targets] = values
    return matrices


def _read_directory(
    directory: Path,
    subjects: FilePath | None,
    pair_order: str | None,
    format_options: FormatOptions,
) -> Stack:
    """Return the matrices in the files of `directory`, except the table `subjects`."""
    paths = [
        path
        for path in sorted(directory.iterdir(), key=_get_natural_key)
        if path.is_file()
        and not path.name.lower().startswith((".", "~$", "readme", "thumbs.db", "desktop.ini"))
        and get_extension(path) not in _IGNORED_EXTENSIONS
        and not (subjects not in (None, "-") and path.samefile(subjects or ""))
    ]
    if not paths:
        raise ValueError(f"{directory} holds no files: put one matrix for each subject in it")
    matrix, names = _read_subject_matrix(paths[0], pair_order, format_options)
    _require_memory(len(paths), len(names))
    matrices = np.empty((len(paths), *matrix.shape))
    matrices[0] = matrix
    for index, path in enumerate(paths[1:], 1):
        matrix, own_names = _read_subject_matrix(path, pair_order, format_options)
        order = own_names.get_indexer(names)
        if len(own_names) != len(names) or (order < 0).any():
            difference = join_names(own_names.symmetric_difference(names, sort=False))
            raise ValueError(
                f"{path} must have the nodes of {paths[0].name}, but they differ in {difference}"
            )
        matrices[index] = matrix[np.ix_(order, order)]
    table = pd.DataFrame(index=[normalize_cell(path.name) for path in paths])
    return Stack(matrices, None if isinstance(names, pd.RangeIndex) else names, table)


def _read_subject_matrix(
    path: Path, pair_order: str | None, format_options: FormatOptions
) -> tuple[np.ndarray, pd.Index]:
    """Return the square matrix in `path`, and the names of its nodes."""
    matrix = read_matrix(path, **format_options)
    with add_path_context(path):
        if matrix.ndim == 1:
            matrix = _expand_unnamed_pairs(np.asarray(matrix)[None], pair_order)[0]
        frame = pd.DataFrame(matrix)
        if frame.shape[0] == frame.shape[1] and "statistic" not in frame:
            return align_square_matrix(frame.to_numpy(float), frame.index, frame.columns)
        vector, names = condense_input(matrix)
        return pairs.expand_vector(vector), names


def _match_file_names(labels: Sheet, file_names: pd.Index) -> Sheet:
    """Return the row of `labels` for each of `file_names`, which contain the IDs of one column."""
    rows = find_embedded_ids(labels, labels.find_used_columns(), file_names)
    if (rows < 0).any():
        raise ValueError(
            f"no row, or no row of its own, matches the file {join_names(file_names[rows < 0])}: "
            "add a column that holds each file's name, or the ID in that name"
        )
    if absent_count := labels.row_count - len(rows):
        warn(f"left out the subjects that have no file: {absent_count:,} of {labels.row_count:,}")
    return labels.select_rows(rows)


def _get_natural_key(path: Path) -> list[str | int]:
    """Return a sort key that puts "sub2" before "sub10"."""
    parts = re.split(r"(\d+)", path.name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _require_memory(subject_count: int, node_count: int) -> None:
    """Raise MemoryError unless `subject_count` matrices of `node_count` nodes fit in memory."""
    job = f"Reading {subject_count:,} matrices of {node_count:,} nodes"
    memory.require_bytes(8.0 * subject_count * node_count**2, job, "Keep fewer nodes.")
