"""Preparation of one table: its options, then reading and standardisation."""

from typing import Any

import numpy as np

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names
from beamcore._base.tables.samples import read_samples
from beamcore._base.tables.standardization import standardize_samples
from beamcore._base.tables.table import Table, find_varying_columns

TRANSFORMS = ("auto", "normal_scores", None)
MISSING = (None, "drop_rows", "drop_columns")
FAMILIES = ("gaussian", "poisson")


def prepare_table(
    data: Any,
    *,
    transform: str | None = None,
    covariates: Any = None,
    missing: str | None = None,
    ddof: int = 1,
    family: str | None = None,
    exposure: Any = None,
    subjects: Any = None,
) -> Table:
    """Validate and standardise a table of samples. A `Table` is returned unchanged.

    Args:
        data: Samples in rows: an array, a DataFrame, a sparse matrix or an AnnData. ID columns
            are omitted (see `id_columns`), and a constant column becomes an isolated node.
        transform: "normal_scores" keeps only the ranks within each column. "auto" keeps the
            measured scale, and lets a method compute the normal scores later.
        covariates: Names of columns, or a table with one row for each sample. Their linear
            effects are removed. Text and pandas categories count as categorical.
        missing: "drop_rows", "drop_columns" or, with a `family`, "marginalize". By default a
            missing value is an error.
        ddof: The degrees of freedom that centring uses.
        family: "gaussian" or "poisson" for a method with an observation model. The table is then
            that model's starting point, and the covariates' effects are splines.
        exposure: For "poisson", the name of a column, or a positive number for each sample.
        subjects: The name of a column, or an identifier for each sample.
    """
    if isinstance(data, Table):
        return data
    check_table_options(transform, missing, ddof, family, exposure)
    samples = read_samples(data, covariates, missing, family, exposure, subjects)
    standardized = standardize_samples(samples, transform, ddof)
    return standardized.to_table(find_varying_columns(standardized.is_constant, samples.names))


def check_table_options(
    transform: str | None, missing: str | None, ddof: int, family: str | None, exposure: Any
) -> None:
    """Raise ParameterError if an option has an invalid value, or conflicts with `family`."""
    _check_choice("transform", transform, TRANSFORMS)
    _check_choice("missing", missing, MISSING if family is None else ("marginalize", *MISSING))
    if family is not None:
        _check_choice("family", family, FAMILIES)
    if exposure is not None and family != "poisson":
        raise ParameterError(Parameter("exposure"), " requires ", Parameter("family", "poisson"))
    if family == "poisson" and transform == "normal_scores":
        raise ParameterError(
            Parameter("family", family), " models the counts; omit ", Parameter("transform")
        )
    if not isinstance(ddof, int | np.integer) or ddof < 0:
        raise ParameterError(
            Parameter("ddof"), f" must be a non-negative integer, normally 1; got {ddof!r}"
        )


def _check_choice(name: str, value: str | None, choices: tuple[str | None, ...]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ParameterError(
            Parameter(name), f" must be one of {join_names(choices)}; got {value!r}"
        )
