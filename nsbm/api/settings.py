"""The record of how a network was made from tables."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from beamcore._base.tables import Table
from nsbm.runtime.seeds import Seed, get_recorded_seed


def describe_table(
    method: str,
    table: Table,
    rng: Seed,
    *,
    statistic: Any = "adaptive",
    covariates: Any = None,
    missing: str | None = None,
) -> dict[str, Any]:
    """Return the settings of `method` on `table`, as values that JSON can hold."""
    return {
        "method": method,
        "statistic": getattr(statistic, "__name__", str(statistic)),
        "n": table.n_samples,
        "p": len(table.names),
        "transform": table.transform,
        "requested_transform": table.transform,
        "covariates": _list_covariate_names(covariates, table),
        "missing": missing,
        "family": (table.samples and table.samples.family) or "gaussian",
        "seed": get_recorded_seed(rng),
    }


def describe_fit(table: Table, n_factors: int | None, n_chains: int) -> dict[str, Any]:
    """Return the scale on which `table` was fitted, and the sampler's options."""
    return {"transform": table.transform, "n_factors": n_factors, "n_chains": n_chains}


def describe_conditions(
    method: str, tables: Mapping[Hashable, Table], rng: Seed, **options: Any
) -> dict[str, Any]:
    """Return the settings of `method` on `tables`, with the number of samples by condition."""
    covariates = options.pop("covariates", None)
    given = covariates if isinstance(covariates, Mapping) else dict.fromkeys(tables, covariates)
    names = [name for key in tables for name in _list_covariate_names(given[key], tables[key])]
    return {
        **describe_table(method, next(iter(tables.values())), rng, **options),
        "n": {str(name): table.n_samples for name, table in tables.items()},
        "covariates": list(dict.fromkeys(names)),
    }


def _list_covariate_names(covariates: Any, table: Table) -> list[str]:
    """Return the names in `covariates`. A list with an entry for each sample holds values."""
    if covariates is None:
        return []
    if np.isscalar(covariates):
        return [str(covariates)]
    if isinstance(covariates, list | tuple | pd.Index) and len(covariates) < table.n_samples:
        return [str(name) for name in covariates]
    return [str(name) for name in pd.DataFrame(covariates).columns]
