"""Validation and standardisation of tables of samples."""

from beamcore._base.tables.columns import MAX_VARIABLES
from beamcore._base.tables.conditions import prepare_conditions
from beamcore._base.tables.correlation import prepare_correlation
from beamcore._base.tables.preparation import prepare_table
from beamcore._base.tables.table import MIN_DF, Table

__all__ = [
    "MAX_VARIABLES",
    "MIN_DF",
    "Table",
    "prepare_conditions",
    "prepare_correlation",
    "prepare_table",
]
