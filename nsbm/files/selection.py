"""The options that select the rows and the columns of a table by name."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError, Part
from beamcore._base.messages import format_count, join_names, warn
from nsbm.files.cells import normalize_cell

#: The parts of the message about one fault of a file, with its remedy.
Problem = tuple[Part, ...]

REPEATED_CHOICES = ("mean", "sum", "first", "rename")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The arguments of `read_table` with these names. `annotations` lists all covariates."""

    id_column: str | None = None
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    drop_rows: Sequence[str] = ()
    annotations: Sequence[str] = ()
    repeated: str | None = None
    keep_outliers: bool = False

    def __post_init__(self) -> None:
        if self.repeated not in (None, *REPEATED_CHOICES):
            raise ParameterError(
                Parameter("repeated"),
                f" must be one of {', '.join(REPEATED_CHOICES)}; got {self.repeated!r}",
            )


def normalize_names(names: str | Iterable[str]) -> list[str]:
    """Return the distinct `names`, or one name, as a list of normalized cells."""
    names = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(normalize_cell(str(name)) for name in names))


def match_pattern(names: Sequence[str], pattern: str) -> np.ndarray:
    """Return which `names` equal `pattern` or, if none does, match its shell wildcards."""
    is_equal = np.asarray(names, object) == pattern
    if is_equal.any() or not set(pattern) & set("*?["):
        return is_equal
    return np.array([fnmatchcase(name, pattern) for name in names], bool)


def match_patterns(names: Sequence[str], patterns: Iterable[str], noun: str) -> np.ndarray:
    """Return which `names` of a `noun`, such as "column", match any of `patterns`.

    Raises ValueError if a pattern matches none.
    """
    masks = {pattern: match_pattern(names, pattern) for pattern in patterns}
    if unmatched := [pattern for pattern, mask in masks.items() if not mask.any()]:
        similar_names = [name for name in names if name.lower() == unmatched[0].lower()]
        choices = join_names(similar_names or filter(None, names))
        if "," in unmatched[0]:
            choices += ", with spaces between names"
        elif not similar_names:
            choices += ", or write * for any text"
        raise ValueError(f"no {noun} is named {join_names(unmatched)}: choose among {choices}")
    return np.logical_or.reduce([np.zeros(len(names), bool), *masks.values()])


def build_pattern(names: Sequence[str], other_names: Collection[str]) -> str | None:
    """Return a pattern with one "*" that matches all `names` and no `other_names`, or None."""
    prefix = _find_common_prefix(names)
    suffix = _find_common_prefix([name[len(prefix) :][::-1] for name in names])[::-1]
    for start in (prefix[: prefix.rfind(" ") + 1], prefix.rstrip("0123456789"), prefix):
        pattern = f"{start}*{suffix}".replace("[", "[[]")
        if (start or suffix) and not any(fnmatchcase(name, pattern) for name in other_names):
            return pattern
    return None


def _find_common_prefix(names: Sequence[str]) -> str:
    """Return the longest text with which all `names` start."""
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(min(names), max(names), strict=False))
    return "".join(character for character, _ in pairs)


def raise_problems(problems: Sequence[Problem]) -> None:
    """Raise one ParameterError that lists all `problems`, if there are any."""
    if len(problems) == 1:
        raise ParameterError(*problems[0])
    if problems:
        parts: list[Part] = [f"the file has {len(problems)} problems"]
        for number, problem in enumerate(problems, 1):
            parts += [f". ({number}) ", *problem]
        raise ParameterError(*parts)


def find_repeated_names(names: pd.Index, alternative_column: str | None = None) -> list[Problem]:
    """Return the problem of repeated `names`, if any. `alternative_column` has distinct names."""
    if names.is_unique:
        return []
    problem: Problem = (
        f"each variable needs its own name; for the repeated "
        f"{join_names(names[names.duplicated()].unique())}, specify ",
        Parameter("repeated", "mean"),
        " (or sum, first, rename)",
    )
    if alternative_column:
        problem += (", or take the names from ", Parameter("id_column", alternative_column))
    return [problem]


def resolve_repeated_names(table: pd.DataFrame, method: str | None) -> pd.DataFrame:
    """Return `table` with distinct column names, by `method`, one of `REPEATED_CHOICES`."""
    names = table.columns
    if names.is_unique:
        return table
    repeated = names[names.duplicated()].unique()
    warn(
        f"resolved {format_count(len(repeated), 'repeated name')} by {method}: "
        f"{join_names(repeated)}"
    )
    if method == "rename":
        return table.set_axis(_number_repeats(names), axis=1)
    result = table.loc[:, ~names.duplicated()].copy()
    if method != "first":
        groups = table.loc[:, names.isin(repeated)].T.groupby(level=0, sort=False)
        combined = groups.mean() if method == "mean" else groups.sum(min_count=1)
        result.loc[:, combined.index] = combined.T.to_numpy()
    return result


def _number_repeats(names: pd.Index) -> list[str]:
    """Return `names` with ".1", ".2" and so on after each repeat, as R's `make.unique` does."""
    used_names = set(names)
    result = list(names)
    for index in np.flatnonzero(names.duplicated()):
        number = 1
        while (name := f"{names[index]}.{number}") in used_names:
            number += 1
        used_names.add(name)
        result[index] = name
    return result
