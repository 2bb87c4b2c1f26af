"""The options that control how input files are read."""

from __future__ import annotations

import argparse
import errno
import os
from argparse import Namespace
from dataclasses import fields
from typing import Any

from nsbm.cli.options import LIST_OPTION, parse_nonnegative, parse_positive, select_options

FILE_FORMATS = "CSV, TSV (also compressed), .xlsx, .parquet and more, or - for standard input"
#: The destinations that hold the path of an input file, or a list of paths.
INPUT_OPTIONS = ("input", "labels", "signs", "nodes", "node_groups", "edge_prior")
TABLE_OPTIONS = (
    *("transpose", "id_column", "keep", "drop", "drop_rows", "repeated", "keep_outliers"),
    *("covariates", "categorical", "labels"),
)


def add_table_options(command: argparse.ArgumentParser) -> None:
    """Add the options for a table of samples to `command`."""
    add = command.add_argument_group("the table").add_argument
    add("--transpose", action="store_true", help="the variables are in rows")
    add("--covariates", **LIST_OPTION, metavar="COLUMN", help="numbers or text to adjust for")
    add(
        "--categorical",
        **LIST_OPTION,
        metavar="COLUMN",
        help="covariates whose numbers name groups",
    )
    add("--labels", metavar="FILE", help="a second file of columns about the samples")
    add("--keep", **LIST_OPTION, metavar="PATTERN", help="the columns to use, such as 'LFQ *'")
    add("--drop", **LIST_OPTION, metavar="PATTERN", help="columns or variables to leave out")
    add("--drop-rows", **LIST_OPTION, metavar="PATTERN", help="rows to leave out, by name")
    add(
        "--repeated",
        choices=("mean", "sum", "first", "rename"),
        help="how to combine the variables that share a name",
    )
    add("--keep-outliers", action="store_true", help="numbers such as -99 are measurements")
    add("--id-column", metavar="COLUMN", help="the names of the rows, or none (default: detected)")


def add_endpoint_option(command: argparse.ArgumentParser) -> None:
    """Add the option that chooses the endpoint columns of a list of pairs to `command`."""
    command.add_argument(
        "--endpoints",
        nargs=2,
        metavar="COLUMN",
        help="the two columns of nodes in a list, by name or by number (default: detected)",
    )


def list_input_paths(options: Namespace) -> list[str]:
    """Return the paths of the input files in `options`."""
    paths = []
    for name in INPUT_OPTIONS:
        value = vars(options).get(name)
        if value is not None and not (name == "signs" and _is_column_name(value)):
            paths += value if isinstance(value, list) else [value]
    return paths


def read_statistics(options: Namespace, *, rectangular: bool = False) -> tuple[Any, Any]:
    """Return the statistics in `options.input`, and any signs from a file or a column."""
    from nsbm import files

    keywords = {"rectangular": rectangular, **get_format_options(options)}
    pair_keywords = {"endpoints": options.endpoints, **keywords}
    has_sign_column = options.signs is not None and _is_column_name(options.signs)
    if has_sign_column and options.input == "-":
        raise ValueError("--signs COLUMN reads the input twice: give a file, not standard input")
    matrix = files.read_matrix(options.input, value=options.value, **pair_keywords)
    if not has_sign_column:
        return matrix, options.signs and files.read_matrix(options.signs, **keywords)
    if "value_name" not in getattr(matrix, "attrs", {}):  # only a list of pairs has columns
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), options.signs)
    return matrix, files.read_matrix(options.input, value=options.signs, **pair_keywords)


def _is_column_name(signs: str) -> bool:
    """Return whether the value `signs` of --signs names a column, because it names no file."""
    return signs != "-" and not os.path.exists(signs)


def add_stack_options(command: argparse.ArgumentParser) -> None:
    """Add the options for a stack of matrices to `command`."""
    add = command.add_argument_group("the subjects").add_argument
    add("--labels", "--subjects", metavar="FILE", help="a table with one row for each subject")
    add(
        "--subject-axis",
        choices=("first", "last"),
        help="the axis of the subjects in an array (default: detected)",
    )
    add(
        "--pair-order",
        choices=("triu_indices", "tril_indices", "lower.tri", "upper.tri", "nilearn"),
        metavar="ORDER",
        help="the function that made unnamed pairs: %(choices)s",
    )


def get_stack_options(options: Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `read_stack` from `options`."""
    stack_options = select_options(options, "subject_axis", "pair_order")
    return {"subjects": options.labels, **stack_options, **get_format_options(options)}


def add_format_options(command: argparse.ArgumentParser) -> None:
    """Add an option for each attribute of `nsbm.files.Format` to `command`."""
    add = command.add_argument_group("file format (detected by default)").add_argument
    add("--separator", type=_parse_separator, metavar="MARK", help="one character, tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add(
        "--header-row",
        type=parse_nonnegative,
        metavar="ROW",
        help="the row of names; 0 if there is none",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add(
        "--encoding",
        type=_parse_encoding,
        default="utf-8-sig",
        metavar="NAME",
        help="default: UTF-8",
    )
    add("--na", **LIST_OPTION, metavar="TEXT", help="additional markers of a missing value")
    add("--skip-rows", **LIST_OPTION, type=parse_positive, metavar="ROW", help="rows to ignore")
    add("--array", metavar="NAME", help="the array of a .mat or .npz file")
    add("--layer", metavar="NAME", help="the layer of an .h5ad file, or raw (default: X)")


def get_format_options(options: Namespace) -> dict[str, Any]:
    """Return the `options` that are attributes of `Format`."""
    from nsbm import files

    return select_options(options, *(field.name for field in fields(files.Format)))


def get_reader_options(options: Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `read_table` from `options`."""
    return {**select_options(options, *TABLE_OPTIONS), **get_format_options(options)}


def _parse_separator(text: str) -> str:
    """Return the character that `text` is or names."""
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"must be one character, tab or space; got {text!r}")
    return separator


def _parse_encoding(text: str) -> str:
    """Return `text` if it names a text encoding."""
    try:
        "a".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is unknown; try cp1252 or utf-16") from None
    return text
