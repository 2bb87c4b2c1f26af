"""Distinguish the samples from the annotation columns, in a table with one row for each feature."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, Part
from beamcore._base.messages import join_names, join_phrases, quote_name, warn
from nsbm.files import vocabulary
from nsbm.files.selection import Problem, build_pattern
from nsbm.files.sheet import Sheet

_LEADING_LETTERS = re.compile(r"[^\W\d_]*")
_DIGIT = re.compile(r"\d")
_MIN_SERIES_FRACTION = 0.5
_MIN_COLUMN_COUNT = 4
_MAX_INSPECTED_ROWS = 2_000
_MAX_REFERENCE_COLUMNS = 200
_MAX_LISTED_COLUMNS = 50


def find_annotation_columns(sheet: Sheet, columns: list[int]) -> list[int]:
    """Return those of `columns` that are certainly not samples: by header, or by content."""
    return [
        index
        for index in columns
        if vocabulary.is_feature_annotation(sheet.names[index])
        or sheet.is_text_column(index)
        or not sheet.get_filled_mask(index).any()
    ]


def find_suspect_columns(sheet: Sheet, columns: list[int]) -> list[Problem]:
    """Return the problem that some of the numeric `columns` of `sheet` may not be samples."""
    if not sheet.header_row or len(columns) < _MIN_COLUMN_COUNT:
        return []
    names = np.array([sheet.names[index] for index in columns], object)
    values = sheet.values[:: -(-sheet.row_count // _MAX_INSPECTED_ROWS), columns]
    values = np.where(np.isfinite(values), values, np.nan)
    blocks: dict[tuple[str, ...], list[int]] = {}
    for index, name in enumerate(names):
        blocks.setdefault(vocabulary.list_measures(name), []).append(index)
    if sum(len(block) > 1 for block in blocks.values()) > 1:
        return [_describe_blocks(names, values, list(blocks.values()))]
    text_columns = [index for index in sheet.text if sheet.is_text_column(index)]
    leading_text_columns = [index for index in text_columns if index < np.median(columns)]
    is_among_text = np.array(columns) < max(leading_text_columns, default=0)
    is_suspect = _find_outlying_columns(names, values, is_among_text)
    if not is_suspect.any():
        return []
    suspects = names[is_suspect].tolist()
    pattern = build_pattern(names[~is_suspect].tolist(), suspects)
    remedy = Parameter("keep", [pattern]) if pattern else Parameter("drop", suspects)
    return [
        (
            f"column {_list_names(suspects)} is unlike the samples, and may annotate the rows: "
            "leave it out with ",
            remedy,
            ", or confirm that all are samples with ",
            Parameter("keep", ["*"]),
        )
    ]


def is_in_numbered_series(sheet: Sheet, column: int) -> bool:
    """Return whether the header of `column` is in a series with another, as "S01" is."""
    key = _get_series_key(sheet.names[column])
    return key[1] and sum(_get_series_key(name) == key for name in sheet.names) > 1


def _describe_blocks(names: np.ndarray, values: np.ndarray, blocks: list[list[int]]) -> Problem:
    """Return the problem that `blocks` of the columns `names` hold different quantities."""

    def get_priority(block: list[int]) -> tuple[bool, bool, int]:
        distinct_count = len(np.unique(values[:, block[:_MAX_REFERENCE_COLUMNS]]))
        return len(block) > 1, "lfq" in names[block[0]].lower(), distinct_count

    descriptions = []
    remedies: list[Part] = []
    for block in sorted(blocks, key=get_priority, reverse=True):
        members = names[block].tolist()
        pattern = build_pattern(members, np.delete(names, block)) if len(block) > 1 else None
        descriptions.append(f"{pattern!r} ({len(block)})" if pattern else _list_names(members))
        if len(block) > 1:
            remedies += [" or ", Parameter("keep", [pattern] if pattern else members)]
    return (
        f"the columns hold different quantities, {'; '.join(descriptions)}: keep one column for "
        "each sample with ",
        *remedies[1:],
    )


def _find_outlying_columns(
    names: np.ndarray, values: np.ndarray, is_among_text: np.ndarray
) -> np.ndarray:
    """Return which columns of `values` differ from the others, given their `names`.

    Samples are usually named in series, such as "S01", "S02". A column outside every series is
    suspect if its values are atypical of the series, or if it `is_among_text` annotation columns.
    """
    keys = list(map(_get_series_key, names))
    counts = Counter(keys)
    is_in_series = np.array([counts[key] >= (2 if key[1] else 3) for key in keys])
    magnitudes = np.log10(pd.DataFrame(np.abs(values)).mean().replace(0, np.nan).to_numpy())
    if np.isnan(magnitudes).all():
        return np.zeros(len(names), bool)
    distances = np.abs(magnitudes - np.nanmedian(magnitudes))
    is_off_scale = distances > max(1, 6 * np.nanmedian(distances))
    is_integer = ((values == np.round(values)) | np.isnan(values)).all(axis=0)
    is_lone_integer = is_integer & (is_integer.mean() < 0.25) & ~np.isnan(magnitudes)
    is_suspect = ~is_in_series & (is_off_scale | is_lone_integer | is_among_text)
    series_distances = pd.Series(distances).groupby(pd.factorize(pd.Series(keys))[0])
    is_suspect |= is_in_series & (series_distances.transform("min").to_numpy() > 2)
    is_unnumbered = np.array([not key[1] for key in keys])
    is_candidate = ~is_in_series & ~is_suspect & is_unnumbered
    if is_in_series.mean() >= _MIN_SERIES_FRACTION and is_candidate.any():
        reference = values[:, np.flatnonzero(is_in_series)[:_MAX_REFERENCE_COLUMNS]]
        is_suspect[is_candidate] = _find_atypical_columns(values[:, is_candidate], reference)
        if (is_accepted := is_candidate & ~is_suspect).any():
            warn(
                f"took column {join_names(names[is_accepted])} for a sample: if it is not, list "
                "it in ",
                Parameter("drop"),
            )
    return is_suspect


def _find_atypical_columns(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return which columns of `values` have a summary far outside its range in `reference`."""
    table = pd.DataFrame(np.c_[values, reference])
    ranks = table.rank(pct=True)
    profile = ranks.iloc[:, values.shape[1] :].mean(axis=1)
    lower, median, upper = np.arcsinh(table.quantile([0.25, 0.5, 0.75]).to_numpy())
    with np.errstate(all="ignore"):
        agreement = (ranks - 0.5).mul(profile - profile.mean(), axis=0).mean().to_numpy()
    summaries = np.array([median, upper - lower, agreement])
    own, others = np.hsplit(summaries, [values.shape[1]])
    low = np.fmin.reduce(others, axis=1, keepdims=True)
    high = np.fmax.reduce(others, axis=1, keepdims=True)
    return (np.maximum(low - own, own - high) > (high - low) / 2).any(axis=0)


def _get_series_key(name: str) -> tuple[str, bool]:
    """Return the leading letters of `name`, and whether it has a digit. Wells share one key."""
    letters = _LEADING_LETTERS.findall(name)[0].lower()
    is_numbered = bool(_DIGIT.search(name))
    return "" if is_numbered and len(letters) == 1 else letters, is_numbered


def _list_names(names: list[str]) -> str:
    """Quote and join `names`, with a higher limit on their number than `join_names` has."""
    return join_phrases(map(quote_name, names), _MAX_LISTED_COLUMNS)
