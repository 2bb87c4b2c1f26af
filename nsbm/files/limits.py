"""Limits on the size of input files."""

from beamcore._base.tables import MAX_VARIABLES

MAX_COLUMNS = MAX_VARIABLES + 100  # includes ID and covariate columns
MAX_CELLS = 1_000_000_000
MAX_BYTES = 20_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # after decompression


def check_shape(row_count: int, column_count: int, max_rows: int = MAX_CELLS) -> None:
    """Raise ValueError if `row_count`, `column_count` or their product exceeds its limit."""
    for unit, count, limit in (
        ("columns", column_count, MAX_COLUMNS),
        ("rows", row_count, max_rows),
        ("cells", row_count * column_count, MAX_CELLS),
    ):
        if count > limit:
            raise ValueError(f"the file exceeds the limit of {limit:,} {unit}: read a subset")


def check_byte_count(byte_count: int, max_bytes: int) -> None:
    """Raise ValueError if `byte_count` exceeds `max_bytes`."""
    if byte_count > max_bytes:
        raise ValueError(
            f"the file has at least {byte_count / 1e9:.3g} GB; the limit is "
            f"{max_bytes / 1e9:g} GB: read a subset"
        )
