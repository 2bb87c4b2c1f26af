"""Validation of counts and of their exposures."""

import numpy as np
import pandas as pd

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names


def find_exposed_rows(
    counts: np.ndarray, names: pd.Index, exposure: pd.Series | None
) -> np.ndarray:
    """Validate `counts`, and return a mask of the rows whose `exposure`, or total, is positive."""
    is_invalid = ((counts < 0) | (counts % 1 > 0)).any(axis=0)
    if is_invalid.any():
        raise ParameterError(
            Parameter("family", "poisson"),
            f" needs raw counts, but {join_names(names[is_invalid])} hold fractions or negative "
            "numbers; pass the counts before normalisation, and round estimated ones",
        )
    totals = np.nansum(counts, axis=1)
    if exposure is None:
        return totals > 0
    numbers = pd.to_numeric(exposure, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    is_exposed = np.isfinite(numbers) & (numbers > 0)
    is_valid = is_exposed | exposure.isna().to_numpy() | ((numbers == 0) & (totals == 0))
    if not is_valid.all():
        raise ParameterError(
            Parameter("exposure"),
            " must be positive numbers, such as each row's total count and not its logarithm; "
            f"got {exposure[~is_valid].tolist()[0]!r}",
        )
    return is_exposed
