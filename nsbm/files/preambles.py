"""Interpret the metadata lines of a text file: comments, and the headers of GCT and GEO files."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from nsbm.files.cells import normalize_cell
from nsbm.inputs.edge_lists import find_named_endpoints

#: Maps the number of a line, from 1, and its text to whether it is ignored.
LineFilter = Callable[[int, str], bool]

_MAX_PREAMBLE_LINES = 10_000
_MAX_INSPECTED_LENGTH = 10_000_000
_GCT_VERSION = re.compile(r'"?#1\.[23]"?[\s,;]*')
_GEO_PREFIX = re.compile(r'"?!(Series_|Sample_|series_matrix_)')
_HASHTAG = re.compile(r"#\w")
_CELL_BOUNDARY = re.compile(r"[\s,;|]+")


@dataclass(frozen=True)
class Schema:
    """What a file declares about its own table.

    Attributes
    ----------
    has_variables_in_rows : bool
        Whether the format has one row for each variable, and names in its first row and column.
    shape : tuple of int or None
        The declared numbers of rows below the header and of columns.
    index_columns : range
        The columns that hold row IDs.
    annotation_columns : range
        The columns that annotate the rows.
    annotation_row_count : int
        The number of leading rows that annotate the columns.
    sample_annotations : dict of str to dict of int to str
        Annotations outside the table: their cells by name and column index.
    """

    has_variables_in_rows: bool = False
    shape: tuple[int, int] | None = None
    index_columns: range = range(0)
    annotation_columns: range = range(0)
    annotation_row_count: int = 0
    sample_annotations: dict[str, dict[int, str]] = field(default_factory=dict)


class FilteredText(io.TextIOBase):
    """A view of `stream` in which each line that `is_ignored` is empty, and keeps its number."""

    def __init__(self, stream: IO[str], is_ignored: LineFilter) -> None:
        self._stream = stream
        self._is_ignored = is_ignored
        self._line_number = 0

    def readline(self, size: int | None = -1, /) -> str:  # type: ignore[override]
        line = self._stream.readline(size or -1)
        self._line_number += 1
        return "\n" if line and self._is_ignored(self._line_number, line) else line

    def read(self, size: int | None = -1, /) -> str:
        """Return whole lines, of about `size` characters in total."""
        lines = self._stream.readlines(size or -1)
        numbered_lines = enumerate(lines, self._line_number + 1)
        self._line_number += len(lines)
        return "".join("\n" if self._is_ignored(*item) else item[1] for item in numbered_lines)

    def seek(self, offset: int, whence: int = 0, /) -> int:
        """Rewind the stream. Only the `offset` 0 is supported."""
        self._line_number = 0
        return self._stream.seek(0)


def read_preamble(stream: IO[str], header_row: int | None) -> tuple[Schema, LineFilter | None]:
    """Return the schema of the table in `stream` and the filter of its metadata lines, if any.

    The line `header_row` is never a comment. `stream` is rewound.
    """
    lines = []
    for line in _iterate_lines(stream):
        lines.append(line)
        if line.strip(" \t,;\n") and not line.lstrip('"').startswith(("#", "!")):
            break
    next_line = stream.readline(_MAX_INSPECTED_LENGTH)
    stream.seek(0)
    if len(lines) == 2 and _GCT_VERSION.fullmatch(lines[0]):
        return _parse_gct_dimensions(lines[1]), lambda number, _: number <= 2
    if any(map(_GEO_PREFIX.match, lines)):
        schema = Schema(True, None, range(1), sample_annotations=_parse_geo_annotations(lines))
        return schema, lambda _, line: line.lstrip('"').startswith("!")
    numbers = _find_comment_lines(lines) - {header_row}
    if next_line.lstrip('"').startswith("#q2:"):
        numbers.add(len(lines) + 1)
    return Schema(), (lambda number, _: number in numbers) if numbers else None


def build_edge_comment_filter(stream: IO[str], header_row: int | None) -> LineFilter:
    """Return the filter of the lines of an edge list that start with "%" or "#". Rewind `stream`.

    It keeps a header such as "# FromNodeId ToNodeId", and an edge whose source is a hashtag.
    """
    lines = (line for line in _iterate_lines(stream) if line.strip() and line[0] not in "#%")
    width = len(_split_cells(next(lines, "")))
    stream.seek(0)

    def is_comment(number: int, line: str) -> bool:
        if not line.lstrip(" ").startswith(("#", "%")) or number == header_row:
            return False
        cells = _split_cells(line.lstrip("# "))
        if line[0] != "#" or width not in (0, len(cells)):
            return True
        return not (_HASHTAG.match(line) or find_named_endpoints(cells))

    return is_comment


def _iterate_lines(stream: IO[str]) -> Iterator[str]:
    """Yield the first lines of `stream`."""
    return islice(iter(lambda: stream.readline(_MAX_INSPECTED_LENGTH), ""), _MAX_PREAMBLE_LINES)


def _split_cells(line: str) -> list[str]:
    """Return the cells of `line` under any common separator."""
    return [cell for cell in _CELL_BOUNDARY.split(line) if cell]


def _find_comment_lines(lines: list[str]) -> set[int]:
    """Return the numbers of the "#" lines above the last of `lines`, except a header.

    A header such as "#OTU ID" is the only one of them that is as wide as the table. cBioPortal
    has four such lines above its header.
    """
    lines = [line.lstrip('"') for line in lines]
    if not lines or lines[-1].startswith("#"):
        return set()
    comments = {number: line for number, line in enumerate(lines, 1) if line.startswith("#")}
    separator = "\t" if "\t" in lines[-1] else max(";,", key=lines[-1].count)
    if separator not in lines[-1]:
        return set(sorted(comments)[:-1])
    full_lines = {
        number
        for number, line in comments.items()
        if line.rstrip(separator + "\n").count(separator) >= lines[-1].count(separator) / 2
        and not line.startswith("#q2:")
    }
    return comments.keys() - full_lines if len(full_lines) == 1 else set(comments)


def _parse_gct_dimensions(line: str) -> Schema:
    """Return the schema in the second `line` of a GCT file, of version 1.2 or 1.3."""
    cells = _split_cells(line.replace('"', ""))
    if len(cells) not in (2, 4) or not all(map(str.isdecimal, cells)):
        raise ValueError(f"row 2 of a GCT file must hold its dimensions; got {line.strip()[:40]!r}")
    row_count, sample_count, annotation_count, annotation_row_count = [*map(int, cells), 1, 0][:4]
    return Schema(
        has_variables_in_rows=True,
        shape=(row_count + annotation_row_count, 1 + annotation_count + sample_count),
        index_columns=range(1),
        annotation_columns=range(1, 1 + annotation_count),
        annotation_row_count=annotation_row_count,
    )


def _parse_geo_annotations(lines: list[str]) -> dict[str, dict[int, str]]:
    """Return the "!Sample_" fields in `lines`. A characteristic "key: value" is named by key."""
    annotations: dict[str, dict[int, str]] = {}
    sample_lines = (line for line in lines if line.lstrip('"').startswith("!Sample_"))
    for label, *cells in csv.reader(sample_lines, delimiter="\t"):
        for index, cell in enumerate(cells, 1):
            name = label.removeprefix("!Sample_")
            if name.startswith("characteristics") and ":" in cell:
                name, cell = cell.split(":", 1)
            if cell:
                annotations.setdefault(normalize_cell(name), {})[index] = normalize_cell(cell)
    return annotations
