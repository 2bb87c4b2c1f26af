"""The goodness-of-fit test of the published model."""

import numpy as np
from scipy import special

from nsbm.models.gaussian.binning import BIN_COUNT, BOUNDS
from nsbm.models.gaussian.parameters import BlockParameters

# Lack of fit must be both significant and large.
SIGNIFICANCE_LEVEL = 1e-6
MIN_CHI2_PER_PAIR = 1e-3


def has_lack_of_fit(counts: np.ndarray, parameters: BlockParameters) -> bool:
    """Test `parameters` by Pearson's χ² on the sum of the K × K histograms `counts`."""
    upper = np.triu_indices(len(counts))
    observed = counts[upper][:, :BIN_COUNT]
    density, mean, sd = (
        values[upper][:, None]
        for values in (parameters.connectivity, parameters.mean, parameters.sd)
    )
    cdf = (1 - density) * special.ndtr(BOUNDS) + density * special.ndtr((BOUNDS - mean) / sd)
    expected = observed.sum(axis=1) @ np.diff(cdf)
    # Adding 1 keeps a single outlier in an otherwise empty bin from deciding the test.
    statistic = ((observed.sum(axis=0) - expected) ** 2 / (expected + 1)).sum()
    df = np.count_nonzero(expected > 0.1) + 1
    is_significant = special.chdtrc(df, statistic) < SIGNIFICANCE_LEVEL
    return bool(is_significant and statistic > MIN_CHI2_PER_PAIR * observed.sum())
