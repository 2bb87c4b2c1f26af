"""Formatting of names in messages, and warnings that point to the user's code."""

import warnings
from collections.abc import Iterable
from sys import _getframe

import numpy as np

from beamcore._base.errors import ParameterWarning, Part


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def quote_name(name: object) -> str:
    """Return `name` as a Python literal, also if it is a numpy scalar."""
    return repr(name.item() if isinstance(name, np.generic) else name)


def join_phrases(phrases: Iterable[str], max_count: int = 8) -> str:
    """Join up to `max_count` of `phrases` with commas, and append the count of the others."""
    phrases = list(phrases)
    suffix = f" and {len(phrases) - max_count:,} more" if len(phrases) > max_count else ""
    return ", ".join(phrases[:max_count]) + suffix


def join_names(names: Iterable[object]) -> str:
    """Quote `names` and join them with `join_phrases`."""
    return join_phrases(map(quote_name, names))


def warn(*parts: Part) -> None:
    """Issue a `ParameterWarning` made of `parts`, at the first caller outside the library."""
    frame = _getframe()
    stack_level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in (
        "beamcore",
        "nsbm",
    ):
        frame = frame.f_back
        stack_level += 1
    warnings.warn(ParameterWarning(*parts), stacklevel=stack_level)
