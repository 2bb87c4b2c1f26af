"""The options that prepare a table of samples for a model."""

from __future__ import annotations

import argparse
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from nsbm.cli.file_options import get_reader_options
from nsbm.cli.options import parse_nonnegative

if TYPE_CHECKING:
    import pandas as pd

    from beamcore._base.tables import Table


def add_preparation_options(command: argparse.ArgumentParser) -> None:
    """Add the options of the observation layer, the transform and the factors to `command`."""
    add = command.add_argument_group("preparation").add_argument
    add(
        "--missing",
        type=lambda text: text.replace("_", "-"),
        choices=("marginalize", "drop-rows", "drop-columns"),
        help="integrate missing values out (the default), or drop their samples or variables",
    )
    add(
        "--family",
        type=str.lower,
        choices=("gaussian", "poisson"),
        help="poisson for raw counts (default: gaussian)",
    )
    add("--exposure", metavar="COLUMN", help="each sample's total count (default: learned)")
    add("--subjects", metavar="COLUMN", help="the subject of each repeated measure")
    add(
        "--transform",
        type=lambda text: text.replace("_", "-").lower(),
        choices=("auto", "normal-scores", "none"),
        default="auto",
        help="applied to each variable (default: auto, which chooses by held-out likelihood)",
    )
    add(
        "--factors",
        type=parse_nonnegative,
        metavar="K",
        help="hidden factors (default: by evidence)",
    )


def get_preparation_options(options: Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `prepare_table` from `options`."""
    from nsbm.files.cells import normalize_cell

    covariates = dict.fromkeys(map(normalize_cell, [*options.covariates, *options.categorical]))
    return {
        "covariates": list(covariates) or None,
        "transform": None if options.transform == "none" else options.transform.replace("-", "_"),
        "missing": (options.missing or "marginalize").replace("-", "_"),
        "family": options.family or "gaussian",
        "exposure": options.exposure and normalize_cell(options.exposure),
        "subjects": options.subjects and normalize_cell(options.subjects),
    }


def get_sample_reader_options(options: Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `read_table`, which also reads the exposure and subjects."""
    reader = get_reader_options(options)
    for key, name in ("covariates", options.exposure), ("categorical", options.subjects):
        if name is not None and name not in reader[key]:
            reader[key] = [*reader[key], name]
    return reader


def describe_tables(frame: pd.DataFrame, tables: list[Table], preparation: dict[str, Any]) -> str:
    """Return the total shape of `tables`, that of `frame` if it differs, and the covariates."""
    covariates = preparation["covariates"] or []
    described = {*covariates, preparation["exposure"], preparation["subjects"]} - {None}
    n = sum(table.n_samples for table in tables)
    p = len(tables[0].names)
    parts = [f"{n:,} samples × {p:,} variables"]
    column_count = len(frame.columns) - len(described)
    if (n, p) != (len(frame), column_count):
        parts.append(f"of {len(frame):,} × {column_count:,} read")
    for name in covariates:
        kind = "numeric" if frame[name].dtype.kind == "f" else f"{frame[name].nunique()} groups"
        parts.append(f"adjusted for {name} ({kind})")
    return ", ".join(parts)
