from functools import partialmethod
from pathlib import Path

import numpy as np
import pytest

from nsbm.models.ggm.parameters import Parameters

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The directory of real data sets beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("the real data sets in ../shared/data are absent")
    return DATA


@pytest.fixture(scope="session")
def reference():
    """The directory of values computed by the R packages."""
    return Path(__file__).parent / "reference"


@pytest.fixture(scope="module")
def short_chains():
    """Run the sampler for tables with a quarter of its sweeps, for the rest of the module.

    A module that measures the FDR or the power must keep the default schedule.
    """
    schedule = {"search_sweep_count": 4, "max_sampling_sweep_count": 12, "min_search_count": 1}
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(Parameters, "__init__", partialmethod(Parameters.__init__, **schedule))
        yield


def _assert_fdr_controlled(false_discovery_proportions, alpha, *, max_standard_error):
    """Assert that the estimated FDR is at most `alpha` plus two standard errors.

    Parameters
    ----------
    false_discovery_proportions : array_like of shape (replicate_count,)
        One value in [0, 1] for each independent replicate; 0 where nothing was selected.
    alpha : float
        The nominal FDR level.
    max_standard_error : float
        The largest accepted standard error of the mean, so that an estimate above
        `alpha + 2 * max_standard_error` always fails.
    """
    __tracebackhide__ = True
    proportions = np.asarray(false_discovery_proportions, dtype=float)
    if proportions.ndim != 1 or proportions.size < 2:
        raise ValueError(
            "false_discovery_proportions must be a vector of at least 2 replicates; "
            f"got shape {proportions.shape}"
        )
    if not np.all((proportions >= 0) & (proportions <= 1)):
        raise ValueError(f"false_discovery_proportions must be in [0, 1]; got {proportions}")
    fdr = proportions.mean()
    standard_error = proportions.std(ddof=1) / np.sqrt(proportions.size)
    summary = f"FDR {fdr:.4f} (standard error {standard_error:.4f}, {proportions.size} replicates)"
    assert fdr <= alpha + 2 * standard_error, (
        f"{summary} exceeds alpha={alpha} by more than 2 standard errors"
    )
    assert standard_error <= max_standard_error, (
        f"{summary}: the standard error exceeds max_standard_error={max_standard_error}; "
        "use more replicates"
    )


@pytest.fixture(scope="session")
def assert_fdr_controlled():
    """The function `(false_discovery_proportions, alpha, *, max_standard_error)`."""
    return _assert_fdr_controlled
