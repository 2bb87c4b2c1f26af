"""Conversion of precomputed statistics to z-scores that are N(0, 1) where there is no edge."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from beamcore import tails
from beamcore._base.errors import Parameter, ParameterError
from nsbm.inputs.condensed import allocate_vector, format_pair
from nsbm.inputs.exponential import estimate_null_mean
from nsbm.inputs.pair_layout import LAYOUTS
from nsbm.inputs.pair_order import check_pair_order
from nsbm.inputs.pair_values import PairValues
from nsbm.inputs.pvalues import correct_discrete_pvalues, replace_unit_pvalues
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.inputs.value_checks import ROUNDING_TOLERANCE, check_resembles_z, compute_range

# Each kind of statistic, with the range of its values.
KINDS = {
    "z": (-np.inf, np.inf),
    "t": (-np.inf, np.inf),
    "r": (-1, 1),
    "chi2": (0, np.inf),
    "exponential": (0, np.inf),
    "p": (0, 1),
}
ALTERNATIVES = ("two-sided", "greater", "less")
_UNSIGNED_KINDS = ("chi2", "p")
_CHUNK_SIZE = 1 << 16


def as_statistics(
    statistics: ArrayLike | pd.DataFrame | EdgeStatistics,
    *,
    kind: str | None = None,
    df: ArrayLike | pd.DataFrame | None = None,
    n: ArrayLike | pd.DataFrame | None = None,
    signs: ArrayLike | pd.DataFrame | None = None,
    alternative: str = "two-sided",
    layout: str | None = None,
    pair_order: str | None = None,
) -> EdgeStatistics:
    """Validate one statistic for each pair of nodes, and convert it to a z-score.

    Chi-squares and p-values have no direction. Without ``signs`` they become Φ⁻¹(1 − p), which is
    N(0, 1) under the null and large for an edge of either sign, and the result is one-sided. If
    rounded or permutation p-values k/B include a zero, they become (k + 1)/(B + 1).

    Parameters
    ----------
    statistics : array, DataFrame or EdgeStatistics
        A matrix, a vector with its ``pair_order``, or a table of source, target and statistic.
        NaN marks a pair that was not tested. Of a symmetric matrix the diagonal is ignored, and
        one triangle is enough.
    kind : {"z", "t", "r", "chi2", "exponential", "p"}, optional
        The type of statistic, where "r" is a correlation. The default is z-scores, with an error
        for values that resemble another kind. "exponential" has a null whose mean is estimated, and
        larger values for edges.
    df : float, array or DataFrame, optional
        The degrees of freedom of "t" or "chi2", or those of "r" (n − 2, less one for each
        conditioning variable). One number, or one for each pair in any form of ``statistics``.
    n : int, array or DataFrame, optional
        The sample size of marginal correlations, instead of ``df``.
    signs : array or DataFrame, optional
        For "chi2" and "p", signed values such as the effect estimates, in any form of
        ``statistics``. They are reported as the effects.
    alternative : {"two-sided", "greater", "less"}
        For "p", the test that gave the p-values. Under "less" the z-scores are negated, so that
        large ones are evidence for an edge.
    layout : {"symmetric", "bipartite", "directed"}, optional
        "bipartite" if the rows and the columns are two sets of nodes, and "directed" for effects
        of the rows on the columns within one set. The default is "symmetric".
    pair_order : {"triu_indices", "tril_indices", "lower.tri", "upper.tri", "nilearn"}, optional
        The function of numpy or R that extracted a vector from its matrix. "nilearn" is
        "tril_indices" with the diagonal. It is required for a vector of more than 3 values.

    Returns
    -------
    EdgeStatistics
        The z-scores as a vector, and the names of the nodes.

    Raises
    ------
    TypeError
        If ``statistics`` is a sparse matrix.
    ValueError
        If the shape does not match ``layout``, the values are outside the
        range of ``kind``, or the options do not match ``kind``.

    Examples
    --------
    >>> statistics = as_statistics([0.05, 0.5, 0.05], kind="p", signs=[1, 1, -1])
    >>> statistics.z.round(2).tolist()
    [1.96, 0.67, -1.96]
    """
    if isinstance(statistics, EdgeStatistics):
        has_options = any(option is not None for option in (kind, df, n, signs, pair_order))
        has_other_layout = layout not in (None, statistics.pair_layout.name)
        if has_options or has_other_layout or alternative != "two-sided":
            raise ValueError("EdgeStatistics hold z-scores already; pass them without options.")
        return statistics
    _check_options(kind, df, n, signs, alternative)
    _check_layout(layout)
    check_pair_order(pair_order)
    # Small p-values would underflow in single precision.
    given = PairValues.from_input(statistics, layout, pair_order, compact=kind != "p")
    values = given.vector
    if kind is None:
        kind = "z"
        check_resembles_z(values)
    else:
        _clip_to_range(given, kind)
    settings: dict[str, Any] = {"kind": kind, "alternative": alternative}
    if kind == "p" and (resolution := correct_discrete_pvalues(values)):
        settings["pvalue_resolution"] = resolution
    if kind == "exponential":  # such a variable of mean 2 is a chi-square with 2 df
        settings["exponential_mean"] = estimate_null_mean(values)
        values *= 2 / settings["exponential_mean"]
        kind, df = "chi2", 2
    resolved_df = None
    if df is not None or n is not None:
        resolved_df = _resolve_df(df, n, given)
        settings["df"] = "by pair" if np.ndim(resolved_df) else float(resolved_df)
    if n is not None:
        settings["marginal"] = True
    effect = None
    if signs is not None:
        effect = given.align_input(signs, Parameter("signs"), compact=True)

    is_unsigned = kind in _UNSIGNED_KINDS
    uses_signs = signs is not None and alternative == "two-sided"
    z = values
    if kind != "z":
        z = convert_to_z(values, kind, resolved_df, effect if uses_signs else None)
    if kind == "r":
        effect = values.astype(z.dtype, copy=False)
    if not is_unsigned and alternative == "less":
        effect = z if effect is None else effect
        z = -z
    is_one_sided = alternative != "two-sided" or (is_unsigned and not uses_signs)
    if is_one_sided and is_unsigned:
        replace_unit_pvalues(z)
    alternative = "greater" if is_one_sided else "two-sided"
    return EdgeStatistics(z, given.names, effect, alternative, settings, given.rectangle)


def check_alternative(alternative: str) -> None:
    """Raise ParameterError unless `alternative` is one of `ALTERNATIVES`."""
    if alternative not in ALTERNATIVES:
        raise ParameterError(
            Parameter("alternative"),
            f" must be one of {', '.join(ALTERNATIVES)}; got {alternative!r}.",
        )


def convert_to_z(
    values: np.ndarray, kind: str, df: Any, signs: np.ndarray | None = None
) -> np.ndarray:
    """Return the z-scores of the condensed `values` of `kind`, in chunks that bound the memory.

    `df` is a scalar or a condensed vector. `signs` makes chi-squares and p-values two-sided.
    """
    z = allocate_vector(len(values), compact=True)
    for start in range(0, len(values), _CHUNK_SIZE):
        span = slice(start, start + _CHUNK_SIZE)
        chunk = values[span].astype(float)
        chunk_df = df[span] if np.ndim(df) else df
        if kind == "t":
            z[span] = tails.t_z(chunk, chunk_df)
        elif kind == "r":
            z[span] = tails.correlation_z(chunk, chunk_df)
        elif signs is None:
            z[span] = -special.ndtri_exp(_compute_log_pvalues(chunk, kind, chunk_df))
        else:
            magnitudes = -special.ndtri_exp(_compute_log_pvalues(chunk, kind, chunk_df) - np.log(2))
            z[span] = np.where(np.isnan(signs[span]), np.nan, np.copysign(magnitudes, signs[span]))
    return z


def _check_layout(layout: str | None) -> None:
    if layout not in (None, *LAYOUTS):
        raise ParameterError(
            Parameter("layout"), f" must be one of {', '.join(LAYOUTS)}; got {layout!r}."
        )


def _check_options(
    kind: str | None, df: object, n: object, signs: object, alternative: str
) -> None:
    if kind not in (None, *KINDS):
        raise ParameterError(
            Parameter("kind"), f" must be one of {', '.join(KINDS)}; got {kind!r}."
        )
    check_alternative(alternative)
    for name, value, kinds in (
        ("df", df, ("t", "r", "chi2")),
        ("n", n, ("r",)),
        ("signs", signs, _UNSIGNED_KINDS),
    ):
        if value is not None and kind not in kinds:
            raise ParameterError(
                Parameter(name),
                " goes with ",
                Parameter("kind"),
                f" {' or '.join(map(repr, kinds))}; got {kind!r}.",
            )
    if kind == "r" and (df is None) == (n is None):
        raise ParameterError(
            Parameter("kind", "r"),
            " needs either ",
            Parameter("n"),
            ", the number of samples, or ",
            Parameter("df"),
            ", but not both.",
        )
    if kind in ("t", "chi2") and df is None:
        raise ParameterError(
            Parameter("kind", kind), " needs ", Parameter("df"), ", the degrees of freedom."
        )
    if kind == "exponential" and alternative == "less":
        raise ParameterError(
            Parameter("kind", kind), " tests large values; omit ", Parameter("alternative"), "."
        )
    if kind == "chi2" and alternative != "two-sided":
        raise ParameterError(
            "A chi-square test has no direction; pass ", Parameter("alternative", "two-sided"), "."
        )


def _clip_to_range(given: PairValues, kind: str) -> None:
    """Clip rounding errors of `given` to the range of `kind` in place, and reject larger ones."""
    values = given.vector
    low, high = compute_range(values)
    min_value, max_value = KINDS[kind]
    tolerance = 0 if kind == "p" and low < 0 else ROUNDING_TOLERANCE
    if low < min_value - tolerance or high > max_value + tolerance:
        index = int(np.argmax(values == (low if low < min_value - tolerance else high)))
        raise ParameterError(
            Parameter("kind", kind),
            f" takes values in [{min_value}, {max_value}], but the pair "
            f"{format_pair(index, given.names, given.rectangle)} has {values[index]:.6g}; "
            "check the kind.",
        )
    if low < min_value or high > max_value:
        np.clip(values, min_value, max_value, out=values)


def _resolve_df(df: Any, n: Any, given: PairValues) -> np.ndarray:
    """Return `df` or `n` − 2: a scalar, or a condensed vector with NaN where it is not positive."""
    parameter = Parameter("df" if n is None else "n")
    value = df if n is None else n
    offset = 0 if n is None else 2
    if np.ndim(value):
        vector = given.align_input(value, parameter) - offset
        return np.where((vector > 0) & (vector < np.inf), vector, np.nan)
    scalar = np.asarray(value)
    if scalar.dtype.kind not in "iuf" or not offset < scalar < np.inf:
        raise ParameterError(parameter, f" must be a finite number above {offset}; got {value!r}.")
    return scalar.astype(float) - offset


def _compute_log_pvalues(values: np.ndarray, kind: str, df: Any) -> np.ndarray:
    if kind == "p":
        with np.errstate(divide="ignore"):
            return np.log(values)
    if np.all(df == 1):  # This common case is several times faster through the normal tail.
        return np.minimum(special.log_ndtr(-np.sqrt(values)) + np.log(2), 0)
    return tails.chi2_log_tail(values, df)
