"""Parsing of one cell of a file as a number, a missing value or text."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from beamcore._base.errors import Parameter, ParameterError

MISSING_MARKERS = frozenset(
    {"", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "-nan", "NULL", "null", "None", "<NA>"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
)
DECIMAL_CHOICES = (Parameter("decimal", ","), " or ", Parameter("decimal", "."))
_OTHER_MARK = {".": ",", ",": "."}
_PLAIN_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.I | re.A)
_GROUPED_NUMBER = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<mark>[,. '’])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?"
)
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_FORMULA_PREFIX = re.compile(r"'*\s*[-=+@]|'*[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[\d.]+")


@dataclass(frozen=True)
class Notation:
    """The number format of a file.

    Attributes
    ----------
    decimal : {".", ","}
        The decimal mark.
    has_thousands_mark : bool
        Whether the other of "." and "," is known to separate thousands.
    missing_markers : frozenset of str
        The cell values that denote a missing value.
    """

    decimal: str = "."
    has_thousands_mark: bool = False
    missing_markers: frozenset[str] = MISSING_MARKERS

    @classmethod
    def from_cells(cls, cells: Iterable[str], separator: str) -> Self:
        """Detect the notation by majority among `cells`, from a file delimited by `separator`."""
        mark_counts: Counter[str] = Counter()
        has_thousands_mark = False
        ambiguous_cell = None
        for cell in map(_to_ascii, cells):
            if _AMBIGUOUS_NUMBER.fullmatch(cell):
                if "," in cell or separator == ";":
                    ambiguous_cell = cell
                continue
            marks = [mark for mark in ".," if cls(mark, True).parse_number(cell) is not None]
            if len(marks) == 1:
                (mark,) = marks
                mark_counts[mark] += 1
                has_thousands_mark |= _OTHER_MARK[mark] in cell
        if ambiguous_cell and not mark_counts:
            raise ParameterError(
                f"the mark in {ambiguous_cell!r} can be a decimal mark or a thousands separator: "
                "specify ",
                *DECIMAL_CHOICES,
            )
        return cls("," if mark_counts[","] > mark_counts["."] else ".", has_thousands_mark)

    def parse_number(self, cell: str) -> float | None:
        """Return the value of `cell`: NaN if it is missing, and None if it is text."""
        if cell in self.missing_markers:
            return math.nan
        cell = _to_ascii(cell)
        if match := _GROUPED_NUMBER.fullmatch(cell):
            mark = match["mark"]
            if mark != self.decimal and (self.has_thousands_mark or mark not in ".,"):
                cell = cell.replace(mark, "")
        if _OTHER_MARK[self.decimal] in cell:
            return None
        cell = cell.replace(",", ".")
        return float(cell) if _PLAIN_NUMBER.fullmatch(cell) else None


def parse_any_number(cell: str) -> float | None:
    """Return the value of `cell` with a decimal point, or else a decimal comma, or else None."""
    value = Notation(".", True).parse_number(cell)
    return Notation(",", True).parse_number(cell) if value is None else value


def parse_numeric_markers(markers: Iterable[str]) -> list[float]:
    """Return the values of those missing-value `markers` that are numbers, such as "-99"."""
    values = (Notation().parse_number(str(marker).replace(",", ".")) for marker in markers)
    return [value for value in values if value is not None and not math.isnan(value)]


def normalize_cell(cell: str) -> str:
    """Return `cell` stripped, in Unicode form NFC, and with `escape_formula` reversed."""
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX.match(cell) else cell


def escape_formula(cell: str) -> str:
    """Return `cell`, prefixed with an apostrophe if a spreadsheet would evaluate it."""
    is_formula = _FORMULA_PREFIX.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _to_ascii(cell: str) -> str:
    """Replace full-width digits, no-break spaces and the typographic minus in `cell` by ASCII."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
