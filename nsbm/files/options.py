"""The options that are common to the readers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from beamcore._base.errors import Parameter, ParameterError

FilePath = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Format:
    """The format of a file. A reader detects each attribute that is None.

    The readers take these attributes as keyword arguments.

    Attributes
    ----------
    separator : str or None
        The character between cells.
    decimal : {".", ","} or None
        The decimal mark. The other character is then accepted as a thousands separator.
    header_row : int or None
        The number of the row of column names, from 1; 0 if there is none.
    sheet : str or None
        The name of the sheet to read from a workbook.
    encoding : str
        The encoding of a text file; by default UTF-8 with an optional byte-order mark.
    na : sequence of str
        Additional cell values that denote a missing value.
    skip_rows : sequence of int
        The numbers of rows to ignore, from 1, such as a row of units below the header.
    array : str or None
        The name of the array to read from a .mat or .npz file.
    layer : str or None
        The layer to read from an .h5ad file, or "raw"; by default its matrix ``X``.

    Examples
    --------
    >>> from nsbm.files import Format
    >>> Format(separator=";", decimal=",").encoding
    'utf-8-sig'
    """

    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    na: Sequence[str] = ()
    skip_rows: Sequence[int] = ()
    array: str | None = None
    layer: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ParameterError(Parameter("decimal"), f" must be '.' or ','; got {self.decimal!r}")


class FormatOptions(TypedDict, total=False):
    """The attributes of `Format` as keyword arguments."""

    separator: str | None
    decimal: str | None
    header_row: int | None
    sheet: str | None
    encoding: str
    na: Sequence[str]
    skip_rows: Sequence[int]
    array: str | None
    layer: str | None
