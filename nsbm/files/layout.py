"""Detect the separator and the header from the first rows of a file."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from beamcore._base.errors import Parameter, ParameterError
from nsbm.files.cells import MISSING_MARKERS, parse_any_number
from nsbm.inputs.edge_lists import find_named_endpoints

#: The cells of each non-empty row, by row number from 1.
Rows = dict[int, list[str]]
#: Returns the number of the header among the first rows of a file; 0 if there is none.
HeaderFinder = Callable[[Rows], int]

SAMPLED_COLUMN_COUNT = 60
ZERO_PADDED_INTEGER = re.compile(r"0\d+")


def split_rows(lines: Sequence[str], separator: str) -> Rows:
    """Return the non-empty rows of `lines`, split at `separator`."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = {number: list(map(str.strip, row)) for number, row in enumerate(reader, 1)}
    return {number: row for number, row in rows.items() if any(row)}


def find_separator(lines: Sequence[str], candidates: str) -> str:
    """Return the character of `candidates` with the highest score on `lines`; "," by default."""
    present = [separator for separator in candidates if any(separator in line for line in lines)]
    return max(present, key=lambda separator: _score_separator(lines, separator), default=",")


def drop_title_rows(rows: Rows) -> Rows:
    """Return `rows` from the first that has enough cells for a header, or starts with a number."""
    filled_rows = {number: [cell for cell in row if cell] for number, row in rows.items()}
    cell_counts = [len(cells) for cells in filled_rows.values()]
    if cell_counts[:5] == list(range(cell_counts[0], cell_counts[0] + 5)):  # a lower triangle
        return rows
    width = max(cell_counts[len(rows) // 2 :])
    for start, cells in filled_rows.items():
        is_vector_header = len(cells) == 1 and width == 2 and not rows[start][0]
        is_full = len(cells) > width / 2 or is_vector_header
        is_comment = cells[0].startswith("#") and len(cells) != width
        if (is_full and not is_comment) or _is_number(cells[0]):
            return {number: row for number, row in rows.items() if number >= start}
    return rows


def find_question_rows(rows: Rows) -> list[int]:
    """Return the numbers of the `rows` of question texts and import IDs in a Qualtrics export."""
    numbers = list(rows)[:6]
    for position, number in enumerate(numbers):
        if position and rows[number][0].startswith('{"ImportId"'):
            has_question_row = position > 1 and len(rows[numbers[position - 2]]) == len(
                rows[number]
            )
            return numbers[position - has_question_row : position + 1]
    for header, questions in pairwise(numbers):  # an Excel export has no import IDs
        if {("ResponseId", "Response ID"), ("StartDate", "Start Date")} & set(
            zip(rows[header], rows[questions], strict=False)
        ):
            return [questions]
    return []


def find_table_header(rows: Rows) -> int:
    """Return the number of the header among the `rows` of a numeric table; 0 if there is none."""
    (row_number, first_row), *other_rows = drop_title_rows(rows).items()
    body = [row for _, row in other_rows]
    if not body or len(first_row) < min(map(len, body)):
        is_data = all(map(_is_number, first_row)) and not _is_column_numbering(first_row)
        return 0 if is_data else row_number
    numeric_columns = [
        [row[index] for row in body if index < len(row) and _is_number(row[index])]
        for index in range(min(len(first_row), 10 * SAMPLED_COLUMN_COUNT))
    ]
    headers = [name for name, cells in zip(first_row, numeric_columns, strict=False) if cells]
    if len(headers) > 2 and set(headers[1:]) <= MISSING_MARKERS:
        return 0
    numbers = [
        name for name in headers if _is_number(name) and not ZERO_PADDED_INTEGER.fullmatch(name)
    ]
    has_text = any(parse_any_number(name) is None for name in headers)
    non_integers = [name for name in numbers if not name.isdigit()]
    if not numbers or (has_text and len(non_integers) <= len(headers) / 2):
        return row_number
    if not non_integers and len(set(numbers)) == len(numbers):  # gene IDs, or counts
        is_integer = [cell.isdigit() for cells in numeric_columns for cell in cells]
        is_body_real = len(numbers) > 3 and sum(is_integer) < len(is_integer) / 2
        if not first_row[0] or _is_column_numbering(numbers) or is_body_real:
            return row_number
    elif not has_text and not _is_monotonic(numbers):
        return 0
    raise _build_ambiguous_header_error(row_number, first_row)


def find_matrix_header(rows: Rows) -> int:
    """Return the number of the header among the `rows` of a matrix or a list of pairs, or 0."""
    return _find_endpoint_header(rows) or find_table_header(rows)


def find_pair_header(endpoints: Sequence[str] | None, default: HeaderFinder, rows: Rows) -> int:
    """Return the number of the first of `rows` with the names `endpoints`, or `default(rows)`."""
    names = {name for name in map(str, endpoints or ()) if not name.isdecimal()}
    numbers = (number for number, row in rows.items() if names and names <= set(row))
    return next(numbers, 0) or default(rows)


def find_edge_list_header(rows: Rows) -> int:
    """Return the number of the header among the `rows` of an edge list; 0 if there is none."""
    if row_number := _find_endpoint_header(rows):
        return row_number
    rows = drop_title_rows(rows)
    (row_number, first_row), *other_rows = rows.items()
    for index, name in enumerate(first_row):
        column = [row[index] for _, row in other_rows if index < len(row)]
        if column and not _is_number(name) and all(map(_is_number, column)):
            return row_number
    if any(map(_is_number, first_row)) or _has_recurring_endpoint(first_row, rows):
        return 0
    raise _build_ambiguous_header_error(row_number, first_row)


def find_text_columns(rows: Iterable[list[str]]) -> set[int]:
    """Return the indices of the leading and trailing columns that hold text or IDs in `rows`."""
    return {
        index
        for row in rows
        for index in {*range(len(row))[:SAMPLED_COLUMN_COUNT], *range(len(row))[-3:]}
        if parse_any_number(row[index]) is None or ZERO_PADDED_INTEGER.fullmatch(row[index])
    }


def _score_separator(lines: Sequence[str], separator: str) -> tuple[int, float]:
    """Return how many `lines` have the modal width under `separator`, and the numeric fraction."""
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a line exceeds the field size limit
        return 0, 0
    width_counts = Counter(len(row) for row in rows if len(row) > 1)
    cells = [cell for row in rows[-5:] for cell in row[:SAMPLED_COLUMN_COUNT]]
    number_count = sum(parse_any_number(cell.strip()) is not None for cell in cells)
    # R omits the header of its row names, so one row may be a cell shorter.
    regular_row_count = max(
        (count + min(width_counts[width - 1], 1) for width, count in width_counts.items()),
        default=0,
    )
    return regular_row_count, number_count / max(len(cells), 1)


def _find_endpoint_header(rows: Rows) -> int:
    """Return the number of the first of `rows` that names two endpoint columns, or 0.

    Nodes can be called "gene1" and "gene2" too, but then they recur or stand beside a number.
    """
    for row_number, row in rows.items():
        if (columns := find_named_endpoints(row)) and not any(map(_is_number, row)):
            names = {row[index] for index in columns}
            if not any(names & set(other) for other in rows.values() if other != row):
                return row_number
    return 0


def _has_recurring_endpoint(row: list[str], rows: Rows) -> bool:
    """Return whether one of the first two cells of `row` is an endpoint in another of `rows`."""
    return any(set(row[:2]) & set(other[:2]) for other in rows.values() if other is not row)


def _is_number(cell: str) -> bool:
    """Return whether `cell` is a number, and not text or a missing value."""
    value = parse_any_number(cell)
    return value is not None and not math.isnan(value)


def _is_column_numbering(cells: list[str]) -> bool:
    """Return whether `cells` count from 0, as in pandas, or more than three count from 1."""
    numbers = list(map(str, range(len(cells) + 1)))
    return cells == numbers[:-1] or (cells == numbers[1:] and len(cells) > 3)


def _is_monotonic(cells: list[str]) -> bool:
    """Return whether eight or more `cells` are strictly monotonic, as times or wavelengths are."""
    values = [parse_any_number(cell) or 0 for cell in cells]
    steps = [current - previous for previous, current in pairwise(values)]
    return len(steps) > 6 and (min(steps) > 0 or max(steps) < 0)


def _build_ambiguous_header_error(row_number: int, row: list[str]) -> ParameterError:
    """Return the error for `row`, at `row_number`, which can be a header or data."""
    return ParameterError(
        f"row {row_number} ({', '.join(map(repr, row[:3]))}) can hold column names or data: "
        "specify ",
        Parameter("header_row", row_number),
        " for names, or ",
        Parameter("header_row", 0),
        " for data",
    )
