"""Separate the variables of a table from its IDs, its annotations and its summaries."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import format_count, join_names, warn
from beamcore._base.tables.id_columns import is_id_column
from nsbm.files import annotation_rows, sample_columns, vocabulary
from nsbm.files.footers import drop_footnotes, drop_totals
from nsbm.files.missing_codes import find_missing_codes
from nsbm.files.selection import (
    Problem,
    Selection,
    find_repeated_names,
    match_pattern,
    match_patterns,
    raise_problems,
    resolve_repeated_names,
)
from nsbm.files.sheet import Sheet
from nsbm.files.text_cells import find_text_problems

_MAXQUANT_FLAGS = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")


def extract_variables(
    sheet: Sheet, selection: Selection, *, is_transposed: bool
) -> tuple[pd.DataFrame, Sheet]:
    """Return the samples × variables of `sheet`, and a sheet with the samples' annotations.

    If `is_transposed`, the rows of `sheet` are the variables. One error lists all its problems.
    """
    sheet = drop_footnotes(sheet)
    extract = _extract_row_variables if is_transposed else _extract_column_variables
    table, annotations, problems = extract(sheet, selection)
    if selection.repeated is None and not is_transposed:
        problems += find_repeated_names(table.columns)
    if not selection.keep_outliers:
        problems += find_missing_codes(table.to_numpy(), table.columns)
    raise_problems(problems)
    if table.shape[int(not is_transposed)] < 2:
        raise ParameterError(
            "the file needs two or more columns of numbers: check it, or specify ",
            Parameter("separator"),
        )
    return resolve_repeated_names(table, selection.repeated), annotations


def _extract_column_variables(
    sheet: Sheet, selection: Selection
) -> tuple[pd.DataFrame, Sheet, list[Problem]]:
    """Return the variables in the columns of `sheet`, the same rows of it, and its problems."""
    is_excluded = match_patterns(sheet.names, selection.drop, "column")
    is_excluded[[sheet.find_column(name) for name in selection.annotations]] = True
    columns = [index for index in sheet.find_used_columns() if not is_excluded[index]]
    metadata_columns = vocabulary.find_survey_metadata(sheet.names)
    columns = _omit_columns(sheet, columns, metadata_columns, selection, "is survey metadata")
    id_columns = _find_id_columns(sheet, columns, selection, is_transposed=False)
    columns = _keep_columns(sheet, [i for i in columns if i not in id_columns], selection.keep)
    if selection.drop_rows:
        row_names = _get_row_names(sheet, id_columns)
        sheet = sheet.select_rows(~match_patterns(row_names.tolist(), selection.drop_rows, "row"))
    if id_columns and vocabulary.is_feature_id_header(sheet.names[id_columns[0]]):
        warn(
            f"took the rows for samples, but column {sheet.names[id_columns[0]]!r} suggests that "
            "they are the variables: if so, specify ",
            Parameter("transpose", True),
        )
        annotation_columns = sample_columns.find_annotation_columns(sheet, columns)
        columns = _omit_columns(sheet, columns, annotation_columns, selection, "annotates the rows")
    counters = [index for index in columns if vocabulary.is_counter(sheet.names[index])]
    if len(counters) > 1:  # a single "ambiguous" can be a variable
        columns = _omit_columns(sheet, columns, counters, selection, "counts unassigned reads")
    class_columns = [
        index
        for index in columns
        if vocabulary.is_class_name(sheet.names[index])
        and sheet.names[index] not in selection.keep
        and annotation_rows.is_class_vector(sheet.values[:, index])
    ]
    _warn_of_classes("column", [sheet.names[index] for index in class_columns])
    columns = [index for index in columns if index not in class_columns]
    sheet = drop_totals(sheet, columns, is_transposed=False)
    if not sheet.header_row:
        warn("found no header, so the variables are numbered from 0")
    problems = [*find_text_problems(sheet, columns), *_find_unnamed_columns(sheet, columns)]
    row_ids = pd.Index(sheet.get_cells(id_columns[0])) if id_columns else None
    names = _get_column_names(sheet, columns)
    return pd.DataFrame(sheet.get_values(columns), row_ids, names, copy=False), sheet, problems


def _extract_row_variables(
    sheet: Sheet, selection: Selection
) -> tuple[pd.DataFrame, Sheet, list[Problem]]:
    """Return the transposed variables of `sheet`, the samples' annotations, and its problems."""
    # An entry of `drop` or of `keep` that matches no column names rows.
    column_patterns = [name for name in selection.drop if match_pattern(sheet.names, name).any()]
    is_dropped = match_patterns(sheet.names, column_patterns, "column")
    columns = [index for index in sheet.find_used_columns() if not is_dropped[index]]
    id_columns = _find_id_columns(sheet, columns, selection, is_transposed=True)
    row_names = _get_row_names(sheet, id_columns)
    kept_rows = set(selection.keep) & set(row_names) - set(sheet.names)
    keep = [pattern for pattern in selection.keep if pattern not in kept_rows]
    columns = _keep_columns(sheet, [index for index in columns if index not in id_columns], keep)
    annotation_columns = [
        *sheet.schema.annotation_columns,
        *sample_columns.find_annotation_columns(sheet, columns),
    ]
    columns = _omit_columns(sheet, columns, annotation_columns, selection, "is not a sample")
    _check_annotations_present(sheet, row_names, selection.annotations)
    annotations = annotation_rows.build_annotation_sheet(
        sheet, row_names, columns, selection.annotations
    )

    row_patterns = [name for name in selection.drop if name not in column_patterns]
    is_omitted = match_patterns(row_names.tolist(), row_patterns, "row or column")
    is_omitted |= match_patterns(row_names.tolist(), selection.drop_rows, "row")
    is_omitted |= pd.Index(row_names).isin(selection.annotations)
    is_undecided = ~is_omitted & ~pd.Index(row_names).isin(kept_rows)
    is_omitted |= _find_non_variable_rows(sheet, row_names, columns, is_undecided)
    if is_omitted.any():
        sheet = sheet.select_rows(~is_omitted)
    sheet = drop_totals(sheet, columns, is_transposed=True)
    names = pd.Index(row_names[~is_omitted][: sheet.row_count]) if id_columns else None
    _warn_of_flagged_proteins(sheet)

    problems = find_text_problems(sheet, columns) + _find_unnamed_columns(sheet, columns)
    if not keep:
        problems += sample_columns.find_suspect_columns(sheet, columns)
    values = sheet.get_values(columns)
    is_intensity = all("intensity" in sheet.names[index].lower() for index in columns)
    if is_intensity and (zero_count := int(np.count_nonzero(values == 0))):
        warn(
            f"read {format_count(zero_count, 'zero')} among the intensities as measured: if 0 "
            "marks a missing value, as in MaxQuant, specify ",
            Parameter("na", ["0"]),
        )
    if names is not None:
        problems += annotation_rows.find_suspect_row(values, names, kept_rows)
        problems += _find_name_problems(sheet, names, id_columns[1:], selection.repeated)
    table = pd.DataFrame(values.T, _get_column_names(sheet, columns), names, copy=False)
    return table, annotations, problems


def _find_non_variable_rows(
    sheet: Sheet, row_names: np.ndarray, columns: list[int], is_undecided: np.ndarray
) -> np.ndarray:
    """Return which `is_undecided` rows summarize or annotate the sample `columns`, and warn."""
    is_summary = is_undecided & np.array(
        [vocabulary.is_counter(name) or vocabulary.is_total(name) for name in row_names], bool
    )
    if is_summary.any():
        warn(f"left out row {join_names(row_names[is_summary])}, which is a summary")
    is_annotation = annotation_rows.find_annotation_rows(sheet, row_names, columns)
    is_annotation &= is_undecided & ~is_summary
    _warn_of_classes("row", row_names[is_annotation].tolist())
    return is_summary | is_annotation


def _warn_of_classes(noun: str, names: list[str]) -> None:
    """Warn that the rows or columns `names`, as `noun` says, are left out as sample annotations."""
    if names:
        warn(
            f"left out {noun} {join_names(names)}, which annotates the samples: to adjust for it, "
            "list it in ",
            Parameter("categorical"),
            " or ",
            Parameter("covariates"),
            "; to keep it as a variable, specify ",
            Parameter("keep", ["*", names[0]]),
        )


def _warn_of_flagged_proteins(sheet: Sheet) -> None:
    """Warn of the rows of `sheet` that MaxQuant flags as decoys or contaminants."""
    flags = [
        cells == "+" for index, cells in sheet.text.items() if sheet.names[index] in _MAXQUANT_FLAGS
    ]
    if count := int(np.any(flags, axis=0).sum()):
        warn(
            f"kept {format_count(count, 'row')} flagged as decoy or contaminant: leave such rows "
            "out with ",
            Parameter("drop_rows"),
            ", by a pattern such as 'REV__*' or '*CON__*'",
        )


def _keep_columns(sheet: Sheet, columns: list[int], patterns: Collection[str]) -> list[int]:
    """Return those of `columns` that match one of `patterns`; all if there are no patterns."""
    if not patterns:
        return columns
    is_kept = match_patterns(sheet.names, patterns, "column")
    return [index for index in columns if is_kept[index]]


def _omit_columns(
    sheet: Sheet, columns: list[int], omitted: Collection[int], selection: Selection, reason: str
) -> list[int]:
    """Return `columns` without those `omitted` that `selection` does not name; warn of `reason`."""
    named = {*selection.keep, selection.id_column}
    omitted = {index for index in omitted if sheet.names[index] not in named} & set(columns)
    if omitted:
        warn(f"left out column {sheet.describe_columns(sorted(omitted))}, which {reason}")
    return [index for index in columns if index not in omitted]


def _find_id_columns(
    sheet: Sheet, candidates: list[int], selection: Selection, *, is_transposed: bool
) -> list[int]:
    """Return the ID columns of `sheet` among `candidates`. The first one names the rows."""
    if selection.id_column == "none":
        return []
    declared_columns = [index for index in sheet.schema.index_columns if index in candidates]
    if selection.id_column is not None:
        declared_columns.insert(0, sheet.find_column(selection.id_column))
        if not is_transposed:
            return declared_columns
    first_column = sheet.find_used_columns()[0]
    has_name_in_first_row = is_transposed and sheet.get_text_mask(first_column)[0]
    # Distinct counts under "S01" are a sample, although gene numbers would look the same.
    is_first_a_sample = is_transposed and sample_columns.is_in_numbered_series(sheet, first_column)
    id_columns = [
        index
        for index in candidates
        if index not in declared_columns
        and not (sheet.names[index] in selection.keep and index != first_column)
        and (
            (index == first_column and has_name_in_first_row and not is_first_a_sample)
            or is_id_column(
                sheet.names[index] if sheet.header_row else None,
                sheet.values[:, index],
                sheet.text.get(index),
                sheet.get_text_mask(index),
                is_first=index == first_column and not is_first_a_sample,
                is_transposed=is_transposed,
            )
        )
    ]
    id_columns.sort(
        key=lambda index: (
            vocabulary.is_position_header(sheet.names[index]),
            vocabulary.is_feature_annotation(sheet.names[index]),
            not sheet.get_text_mask(index).any(),
        )
    )
    if id_columns:
        names = sheet.describe_columns(id_columns)
        role = "a sample" if is_transposed else "a variable"
        warn(f"took column {names} for names of rows, not for {role}")
    return [*dict.fromkeys(declared_columns), *id_columns]


def _get_row_names(sheet: Sheet, id_columns: list[int]) -> np.ndarray:
    """Return each row's first non-empty cell in `id_columns`, or its number from 0 without any."""
    if not id_columns:
        return np.arange(sheet.row_count).astype(str).astype(object)
    names = np.full(sheet.row_count, "", object)
    for index in id_columns:
        is_filled = (names == "") & sheet.get_filled_mask(index)
        if index != id_columns[0] and is_filled.any():
            count = format_count(int(is_filled.sum()), "unnamed row")
            warn(f"named {count} after column {sheet.describe_columns([index])}")
        names[is_filled] = sheet.get_cells(index)[is_filled]
    return names


def _check_annotations_present(sheet: Sheet, row_names: np.ndarray, names: Collection[str]) -> None:
    """Raise ParameterError unless each of `names` is in `row_names` or is declared by `sheet`."""
    declared_names = sheet.schema.sample_annotations
    if absent := [name for name in names if name not in {*row_names, *declared_names}]:
        choices = f"choose among {join_names(declared_names)}, or " if declared_names else ""
        raise ParameterError(
            f"no row is named {join_names(absent)}: {choices}put it in a file for ",
            Parameter("labels"),
        )


def _find_name_problems(
    sheet: Sheet, names: pd.Index, other_id_columns: list[int], repeated: str | None
) -> list[Problem]:
    """Return the problems of empty or repeated variable `names`, which head the rows of `sheet`."""
    problems: list[Problem] = []
    if (is_unnamed := names == "").any():
        problems.append(
            (
                f"row {join_names(sheet.row_numbers[is_unnamed])} has no name: leave it out with ",
                Parameter("drop_rows", [""]),
                ", or specify ",
                Parameter("id_column"),
            )
        )
    if repeated is None:
        alternatives = (
            sheet.names[index]
            for index in other_id_columns
            if sheet.get_filled_mask(index).all() and pd.Index(sheet.get_cells(index)).is_unique
        )
        problems += find_repeated_names(names[~is_unnamed], next(alternatives, None))
    return problems


def _find_unnamed_columns(sheet: Sheet, columns: list[int]) -> list[Problem]:
    """Return the problem that the header of `sheet` has no name for some of `columns`."""
    unnamed_columns = [index for index in columns if not sheet.names[index]]
    if not (sheet.header_row and unnamed_columns):
        return []
    return [
        (
            f"row {sheet.header_row} has no name for column "
            f"{sheet.describe_columns(unnamed_columns)}: add it, or specify the row of names with ",
            Parameter("header_row"),
        )
    ]


def _get_column_names(sheet: Sheet, columns: list[int]) -> pd.Index | None:
    """Return the names of `columns`, or None if `sheet` has no header. An empty one is numbered."""
    if not sheet.header_row:
        return None
    return pd.Index([sheet.names[index] or f"column {index + 1}" for index in columns])
