"""Preparation of one table for each condition, on a common set of variables."""

from collections.abc import Hashable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError, add_error_context
from beamcore._base.messages import join_names, quote_name
from beamcore._base.tables.preparation import check_table_options
from beamcore._base.tables.samples import read_samples
from beamcore._base.tables.standardization import standardize_samples
from beamcore._base.tables.table import Samples, Table, find_varying_columns


def prepare_conditions(
    tables: Any,
    *,
    transform: str | None = None,
    covariates: Any = None,
    missing: str | None = None,
    ddof: int = 1,
    family: str | None = None,
    exposure: Any = None,
    subjects: Any = None,
) -> dict[Hashable, Table]:
    """Apply `prepare_table` to each condition, with the variables in the order of the first.

    `tables` maps conditions to tables, or lists them. `covariates`, `exposure` and `subjects` name
    columns, or map each condition to its own. A variable that is dropped or constant in one
    condition is so in all of them.
    """
    check_table_options(transform, missing, ddof, family, exposure)
    tables = _to_mapping(tables)
    if all(isinstance(table, Table) for table in tables.values()):
        _check_aligned(tables)
        return tables
    covariates = _expand_option("covariates", covariates, tables)
    exposure = _expand_option("exposure", exposure, tables)
    subjects = _expand_option("subjects", subjects, tables)

    samples = {}
    for condition, data in tables.items():
        with add_condition_context(condition):
            samples[condition] = read_samples(
                data,
                covariates[condition],
                missing,
                family,
                exposure[condition],
                subjects[condition],
            )
    names = _find_common_variables(samples)
    results = {}
    for condition in tables:
        with add_condition_context(condition):
            selected = samples[condition].select_columns(names)
            results[condition] = standardize_samples(selected, transform, ddof)

    is_constant = np.any([result.is_constant for result in results.values()], axis=0)
    affected = [condition for condition, result in results.items() if result.is_constant.any()]
    varying = find_varying_columns(is_constant, names, f" in condition {join_names(affected)}")
    return {condition: result.to_table(varying) for condition, result in results.items()}


def _expand_option(name: str, value: Any, tables: dict[Hashable, Any]) -> Mapping:
    """Return the `value` of the option `name` for each condition of `tables`."""
    if not isinstance(value, Mapping):
        return dict.fromkeys(tables, value)
    if absent := [condition for condition in tables if condition not in value]:
        raise ParameterError(
            Parameter(name), f" has no entry for condition {join_names(absent)}; add one"
        )
    return value


def _to_mapping(tables: Any) -> dict[Hashable, Any]:
    """Return `tables` by condition. The conditions of a list are its indices."""
    if not isinstance(tables, Mapping | list | tuple):
        raise TypeError(
            "tables must map each condition to its table, as in {'healthy': a, 'ill': b}; "
            f"got a {type(tables).__name__}"
        )
    mapping = dict(tables.items() if isinstance(tables, Mapping) else enumerate(tables))
    if len(mapping) < 2:
        found = f"only {join_names(mapping)}" if mapping else "none"
        raise ValueError(f"at least 2 conditions are needed; got {found}")
    return mapping


def _check_aligned(tables: dict[Hashable, Table]) -> None:
    """Raise ValueError unless the prepared `tables` have the same variables."""
    reference = next(iter(tables.values()))
    for condition, table in tables.items():
        has_same_names = table.names.equals(reference.names)
        if not has_same_names or not np.array_equal(table.varying, reference.varying):
            raise ValueError(
                f"condition {quote_name(condition)} has other variables; pass the raw tables"
            )


def _find_common_variables(samples: dict[Hashable, Samples]) -> pd.Index:
    """Return the variables that no condition dropped. All inputs must have the same columns."""
    input_names = {
        condition: sample.names.append(sample.dropped_names)
        for condition, sample in samples.items()
    }
    reference, *others = input_names.values()
    union = reference.append(others).unique()
    errors = [
        f"condition {quote_name(condition)} lacks {join_names(union[~union.isin(names)])}"
        for condition, names in input_names.items()
        if len(names) < len(union)
    ]
    if errors:
        raise ValueError(f"{'; '.join(errors)}; give every condition the same columns")
    names = next(iter(samples.values())).names
    for sample in samples.values():
        if len(sample.dropped_names):
            names = names[~names.isin(sample.dropped_names)]
    return names


def add_condition_context(condition: Hashable) -> AbstractContextManager[None]:
    return add_error_context(f"condition {quote_name(condition)}: ")
