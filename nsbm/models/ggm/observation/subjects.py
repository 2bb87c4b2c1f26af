"""Repeated measures: a random effect of the subject splits the rows into two independent levels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from beamcore._base.tables import MIN_DF

_MIN_VARIANCE_FRACTION = 1e-9  # a column with less in a level is constant there
_MIN_DIFFERENCE = 2.0  # in standard errors


class Levels(NamedTuple):
    """Independent rows of equal variance, whose columns have a mean square of 1.

    Attributes:
        within: Helmert's contrasts of each subject's rows, in their order.
        between: The subjects' means, each divided by its standard deviation.
    """

    within: np.ndarray
    between: np.ndarray


def split_levels(values: np.ndarray, subjects: np.ndarray) -> Levels:
    """Return the levels of the unit columns `values`. One with a constant column has no rows."""
    order = np.argsort(subjects, kind="stable")
    groups = pd.DataFrame(values[order]).groupby(subjects[order])
    ordered = values[order]
    previous_counts = groups.cumcount().to_numpy()[:, None]
    contrasts = (previous_counts + 1) * ordered - groups.cumsum().to_numpy()
    within = (contrasts / np.sqrt(previous_counts * (previous_counts + 1)).clip(1))[
        previous_counts[:, 0] > 0
    ]
    noise_fraction = min(len(values) * np.mean(within**2), 1) if len(within) else 1.0
    weights = 1 / np.sqrt(1 - noise_fraction + noise_fraction / groups.size().to_numpy())
    between = groups.mean().to_numpy() * weights[:, None]
    between -= np.outer(weights, weights @ between / (weights @ weights))
    return Levels(_normalize_level(within), _normalize_level(between))


def select_level(levels: Levels) -> str:
    """Return "both" if the levels have the same correlations, or else the one with the stronger.

    Technical noise has no graph, and nor has a subject's independent offset in each variable.
    Mixed into the other level, either would act as an error of measurement, and give false edges.
    """
    within, between = levels
    if not len(within) or not len(between):
        return "within" if len(within) else "between"
    (within_strength, within_error), (between_strength, between_error) = map(
        _estimate_strength, levels
    )
    if within.shape[1] < len(within):
        product = np.vdot(within.T @ within, between.T @ between)
    else:
        product = ((within @ between.T) ** 2).sum()
    shared = product / (len(within) * len(between)) - within.shape[1]
    distance = max(
        within_strength + between_strength - 2 * shared, abs(within_strength - between_strength)
    )
    if distance < _MIN_DIFFERENCE * np.hypot(within_error, between_error):
        return "both"
    return "within" if within_strength > between_strength else "between"


def _normalize_level(rows: np.ndarray) -> np.ndarray:
    squares = (rows**2).sum(axis=0)
    if len(rows) <= MIN_DF or squares.min() < _MIN_VARIANCE_FRACTION:
        return rows[:0]
    return rows / np.sqrt(squares / len(rows))


def _estimate_strength(rows: np.ndarray) -> tuple[float, float]:
    """Return the U-statistic for the sum of the squared correlations, and its standard error."""
    n, p = rows.shape
    if p < n:
        products = np.einsum("ij,ij->i", rows @ (rows.T @ rows), rows)
    else:
        products = ((rows @ rows.T) ** 2).sum(axis=1)
    squares = rows**2
    terms = (products - squares.sum(axis=1) ** 2 - (squares * (n - squares)).sum(axis=1)) / (n - 1)
    return float(terms.mean()), float(2 * terms.std() / np.sqrt(n))
