"""Sample annotations: covariate and condition columns, in a table or in a file of labels."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter
from beamcore._base.messages import join_names, warn
from nsbm.files import layout
from nsbm.files.loading import load_sheet
from nsbm.files.options import FilePath, Format
from nsbm.files.sheet import Sheet

_TOKEN = re.compile(r"[^\W_]+")


def load_labels(source: FilePath, table_format: Format) -> Sheet:
    """Load `source` as text under a header, with the encoding and notation of `table_format`."""
    return load_sheet(
        source,
        Format(encoding=table_format.encoding, na=table_format.na, decimal=table_format.decimal),
        lambda names: range(len(names)),
        find_header=lambda rows: min(layout.drop_title_rows(rows)),
        separators="\t;,",
    )


def align_labels(labels: Sheet, sample_ids: pd.Index) -> Sheet:
    """Return the row of `labels` for each of `sample_ids`, matched by ID or else by position."""
    if not isinstance(sample_ids, pd.RangeIndex) and sample_ids.is_unique:
        for index in labels.find_used_columns():
            label_ids = pd.Index(labels.get_cells(index))
            is_found = sample_ids.isin(label_ids)
            if is_found.all() and label_ids.is_unique:
                return labels.select_rows(label_ids.get_indexer(sample_ids))
            if is_found.mean() > 0.5 and label_ids.nunique() > len(label_ids) / 2:
                invalid_ids = (
                    label_ids[label_ids.duplicated()] if is_found.all() else sample_ids[~is_found]
                )
                raise ValueError(
                    f"the file needs exactly one row for sample {join_names(invalid_ids)}: "
                    "correct its IDs"
                )
        text_columns = [index for index in labels.text if labels.is_text_column(index)]
        rows = find_embedded_ids(labels, text_columns, sample_ids)
        if (rows >= 0).all():
            warn(f"matched the samples to the IDs within their names, such as {sample_ids[0]!r}")
            return labels.select_rows(rows)
        if (rows >= 0).mean() > 0.5:
            raise ValueError(
                f"the file needs exactly one row for sample {join_names(sample_ids[rows < 0])}: "
                "correct its IDs"
            )
        warn("found none of the samples' IDs in the labels, so their rows are matched by position")
    if labels.row_count != len(sample_ids):
        raise ValueError(
            f"the file has {labels.row_count:,} rows for {len(sample_ids):,} samples: give one row "
            "for each sample in the table's order, or the same IDs in both files"
        )
    return labels


def find_embedded_ids(labels: Sheet, columns: list[int], names: pd.Index) -> np.ndarray:
    """Return the row of `labels` whose ID is part of each of `names`, as "S1" is of "S1.bam".

    The IDs are those of the one of `columns` that matches most. An unmatched name has the row -1.
    """
    runs_by_name = [_list_token_runs(str(name)) for name in names]
    best_rows = np.full(len(names), -1)
    for column in columns:
        ids = (tuple(_TOKEN.findall(cell)) for cell in labels.get_cells(column))
        rows_by_id = {tokens: row for row, tokens in enumerate(ids)}
        if len(rows_by_id) < labels.row_count:
            continue
        rows = np.full(len(names), -1)
        for index, runs in enumerate(runs_by_name):
            matches = sorted(filter(rows_by_id.__contains__, runs), key=len, reverse=True)
            if len(matches) == 1 or (matches and len(matches[0]) > len(matches[1])):
                rows[index] = rows_by_id[matches[0]]
        rows[pd.Index(rows).duplicated(keep=False)] = -1
        if (rows >= 0).sum() > (best_rows >= 0).sum():
            best_rows = rows
    return best_rows


def _list_token_runs(name: str) -> set[tuple[str, ...]]:
    """Return every sequence of consecutive runs of letters and digits in `name`."""
    tokens = _TOKEN.findall(name)
    stops = range(1, len(tokens) + 1)
    return {tuple(tokens[start:stop]) for stop in stops for start in range(stop)}


def append_annotations(
    table: pd.DataFrame, sheet: Sheet, names: Iterable[str], categorical: Collection[str]
) -> pd.DataFrame:
    """Return `table` with the columns `names` of `sheet`. Those in `categorical` stay text."""
    for name in names:
        column = _parse_annotation(sheet, name, is_categorical=name in categorical)
        if name in table.columns:
            raise ValueError(f"the table has a column {name!r} too: rename one of them")
        table = pd.concat([table, pd.Series(column, table.index, name=name)], axis=1)
    return table


def warn_if_similar(names: Iterable[str], description: str) -> None:
    """Warn if two `names` differ only in case, Unicode form or a final period.

    `description` is the plural noun for what they name, such as "nodes".
    """
    names_by_key: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if names_by_key.setdefault(key, name) != name:
            warn(f"{names_by_key[key]!r} and {name!r} are kept as two {description}")
            return


def _parse_annotation(sheet: Sheet, name: str, *, is_categorical: bool) -> np.ndarray:
    """Return column `name` of `sheet`: text if `is_categorical` or mostly text, else numbers."""
    index = sheet.find_column(name)
    is_text = sheet.get_text_mask(index)
    is_number = ~np.isnan(sheet.values[:, index])
    if not is_categorical and is_text.sum() <= is_number.sum():
        advice = ("; list a column of groups in ", Parameter("categorical"))
        return sheet.get_numbers([index], advice).ravel()
    cells = sheet.get_cells(index)
    # "None" is more often a group, such as the untreated one, than a missing value.
    is_present = is_text | is_number | (cells == "None")
    warn_if_similar(pd.unique(cells[is_present]), f"groups of {name!r}")
    return np.where(is_present, cells, np.array(None))
