"""Tables on standard output."""

import io
import sys

import pandas as pd

from nsbm.files.writers import write_csv


def print_table(table: pd.DataFrame) -> None:
    """Write `table` to standard output as UTF-8 CSV."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    write_csv(table, sys.stdout)
    sys.stdout.flush()
