"""Read a table of samples by variables, with its sample annotations."""

from collections.abc import Collection, Sequence
from typing import Any, Unpack

import pandas as pd

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, warn
from beamcore._base.tables.id_columns import has_resolved_ids, mark_ids_resolved
from nsbm.files import limits
from nsbm.files.arrays import is_array_file
from nsbm.files.cells import normalize_cell
from nsbm.files.labels import align_labels, append_annotations, load_labels
from nsbm.files.loading import load_array_sheet, load_sheet
from nsbm.files.opening import add_path_context
from nsbm.files.options import FilePath, Format, FormatOptions
from nsbm.files.selection import Selection, normalize_names
from nsbm.files.sheet import Sheet
from nsbm.files.single_cell import extract_annotated_variables, load_annotated_matrix
from nsbm.files.variables import extract_variables


def read_table(
    source: FilePath,
    *,
    transpose: bool = False,
    id_column: str | None = None,
    keep: Collection[str] = (),
    drop: Collection[str] = (),
    drop_rows: Collection[str] = (),
    repeated: str | None = None,
    keep_outliers: bool = False,
    covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
    labels: FilePath | None = None,
    **format_options: Unpack[FormatOptions],
) -> pd.DataFrame:
    """Read a file as a table with samples in rows and numeric variables in columns.

    A warning names each part of the file that is omitted, such as a title or a row of totals.

    Parameters
    ----------
    source : str or path-like
        A delimited text file, which may be compressed; a GCT file or a GEO series matrix; an Excel,
        Parquet, NumPy, MATLAB, Matrix Market or AnnData file; a 10x directory or .h5 file; or "-"
        for standard input.
    transpose : bool, default False
        Whether the file has its variables in rows. GCT, GEO and 10x files always have.
    id_column : str, optional
        The column that names the rows, or "none" to keep every column as a variable. By default
        it is detected.
    keep : collection of str
        The columns to keep, besides IDs and covariates, as names or as patterns such as `LFQ *`.
        A row or a column that is named in full is never omitted as an annotation.
    drop : collection of str
        The columns to omit, as names or patterns. With ``transpose``, one that matches no column
        omits rows.
    drop_rows : collection of str
        The rows to omit, as IDs or patterns.
    repeated : {"mean", "sum", "first", "rename"}, optional
        How to combine the variables that share a name. By default they are an error.
    keep_outliers : bool, default False
        Whether a number such as -99, far from all others, is a measurement. By default it is an
        error unless it is listed in ``na``.
    covariates : sequence of str
        The columns, or with ``transpose`` the rows, that annotate the samples with numbers or text.
    categorical : sequence of str
        More such columns, which are kept as text even if they hold numbers.
    labels : str or path-like, optional
        A second file with some of the ``covariates`` and ``categorical`` columns. Its rows are
        matched by ID if both files have the same IDs, and otherwise by position.
    **format_options
        The attributes of ``nsbm.files.Format``, such as ``separator``, ``na`` or ``layer``.

    Returns
    -------
    DataFrame
        The variables and the annotation columns, indexed by sample ID if the file has IDs.

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or too large. The message gives its path and a remedy.
    OSError
        If the file cannot be opened.
    ImportError
        If the format needs an extra that is not installed.

    Examples
    --------
    >>> import pathlib, tempfile, nsbm
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "table.csv")
    ...     _ = path.write_text("sample;Raf;Mek\\ns1;1,5;2,25\\ns2;0,5;4,75\\n")
    ...     table = nsbm.read_table(path, id_column="sample")
    >>> table.loc["s1"].to_dict()
    {'Raf': 1.5, 'Mek': 2.25}
    """
    file_format = Format(**format_options)
    categorical = normalize_names(categorical)
    annotations = normalize_names([*normalize_names(covariates), *categorical])
    if labels is not None:
        with add_path_context(labels):
            label_sheet = load_labels(labels, file_format)
            label_columns = _select_label_columns(label_sheet, annotations)
        annotations = [name for name in annotations if name not in label_columns]
    selection = Selection(
        id_column=id_column and normalize_cell(id_column),
        keep=normalize_names(keep),
        drop=normalize_names(drop),
        drop_rows=normalize_names(drop_rows),
        annotations=annotations,
        repeated=repeated,
        keep_outliers=keep_outliers,
    )
    with add_path_context(source):
        matrix = load_annotated_matrix(source, file_format, transpose=transpose)
        if matrix is not None:
            table, sheet = extract_annotated_variables(matrix, selection, file_format)
        else:
            text_names = {*annotations, selection.id_column or ""} - {""}
            sheet = _load_table_sheet(source, file_format, text_names, transpose)
            transpose |= sheet.schema.has_variables_in_rows
            table, sheet = extract_variables(sheet, selection, is_transposed=transpose)
        table = append_annotations(table, sheet, annotations, categorical)
    if labels is not None:
        with add_path_context(labels):
            label_sheet = align_labels(label_sheet, table.index)
            table = append_annotations(table, label_sheet, label_columns, categorical)
    # In the other cases no variable was tested for row numbers, so `prepare_table` tests them.
    if matrix is not None or id_column == "none" or (id_column is None and not transpose):
        mark_ids_resolved(table)
    return table


def read_conditions(
    source: FilePath, condition: str | None = None, **options: Any
) -> dict[str, pd.DataFrame]:
    """Read a table and split it by condition, for ``nsbm.infer_joint``.

    Samples without a condition are omitted, with a warning.

    Parameters
    ----------
    source : str or path-like
        The file, as for ``read_table``.
    condition : str, optional
        The column of the table or of ``labels`` that holds each sample's condition. By default,
        the first named column of ``labels``.
    **options
        The keyword arguments of ``read_table``.

    Returns
    -------
    dict of str to DataFrame
        The table of each condition, in order of first occurrence.

    Raises
    ------
    ValueError
        If neither ``condition`` nor ``labels`` is given, or as for ``read_table``.

    Examples
    --------
    >>> import pathlib, tempfile, nsbm
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "table.csv")
    ...     _ = path.write_text("Raf,Mek,tissue\\n1.5,2,lung\\n0.5,4,skin\\n2.5,3,lung\\n")
    ...     tables = nsbm.files.read_conditions(path, "tissue")
    >>> {name: table.shape for name, table in tables.items()}
    {'lung': (2, 2), 'skin': (1, 2)}
    """
    if condition is None:
        if options.get("labels") is None:
            raise ParameterError(
                "name the column that holds the conditions with ", Parameter("condition")
            )
        with add_path_context(options["labels"]):
            condition = next(filter(None, load_labels(options["labels"], Format()).names))
    categorical = [*options.pop("categorical", ()), condition]
    table = read_table(source, categorical=categorical, **options)
    conditions = table.pop(normalize_cell(condition))
    if unlabelled_count := int(conditions.isna().sum()):
        warn(
            f"left out the samples that have no {condition!r}: "
            f"{unlabelled_count:,} of {len(conditions):,}"
        )
    tables = dict(iter(table.groupby(conditions.to_numpy(), sort=False)))
    if has_resolved_ids(table):
        for condition_table in tables.values():
            mark_ids_resolved(condition_table)
    return tables


def _select_label_columns(label_sheet: Sheet, annotations: list[str]) -> list[str]:
    """Return the `annotations` that are columns of `label_sheet`, which must have at least one."""
    names = [name for name in annotations if name in label_sheet.names]
    if not names:
        choices = join_names(filter(None, label_sheet.names))
        raise ValueError(f"none of the file's columns is requested: name one of {choices}")
    return names


def _load_table_sheet(
    source: FilePath, file_format: Format, text_names: Collection[str], is_transposed: bool
) -> Sheet:
    """Load `source`, keeping its first column and the columns `text_names` as text."""
    if is_array_file(source):
        return load_array_sheet(source, file_format)
    return load_sheet(
        source,
        file_format,
        lambda names: {0, *(index for index, name in enumerate(names) if name in text_names)},
        max_rows=limits.MAX_COLUMNS if is_transposed else limits.MAX_CELLS,
    )
