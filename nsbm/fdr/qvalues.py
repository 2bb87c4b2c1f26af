"""q-values from averaged ℓ-values."""

import numpy as np

from beamcore._base.errors import Parameter, ParameterError
from beamcore.selection import bayesian_fdr

# In a cumulative mean, edges with ℓ near 0 would offset pairs that are almost surely null. So a
# pair with a larger ℓ-value gets q = ℓ, and `alpha` may not exceed this value.
MAX_ALPHA = 0.9


def check_alpha(alpha: float) -> float:
    """Return `alpha` if it is a usable false discovery rate."""
    if not isinstance(alpha, int | float | np.floating) or not 0 < alpha <= MAX_ALPHA:
        raise ParameterError(
            Parameter("alpha"),
            f" is the false discovery rate and must lie in (0, {MAX_ALPHA}], "
            f"such as 0.1; got {alpha!r}",
        )
    return float(alpha)


def compute_qvalues(
    lvalues: np.ndarray,
    *,
    global_pvalue: float = 0.0,
    false_counts: np.ndarray | None = None,
    max_lvalue: float = MAX_ALPHA,
) -> np.ndarray:
    """Return the q-value of each ℓ-value: the mean of the ℓ-values that are no larger.

    That mean estimates the marginal FDR of the selection (Sun and Cai, 2007). `lvalues` must hold
    every ℓ-value below its maximum.

    Parameters
    ----------
    lvalues : ndarray
        Posterior probabilities of no edge.
    global_pvalue : float
        A p-value for the hypothesis that no pair is an edge, and a lower bound of every q-value (a
        gatekeeping test).
    false_counts : ndarray, optional
        The expected number of null pairs with an ℓ-value of at most each of `lvalues`, from the
        tails of the null. The step-up procedure of Benjamini and Hochberg (1995) on them gives a
        lower bound of the q-values.
    max_lvalue : float
        A threshold on the local FDR (Efron, 2007). A pair above it has q = ℓ, so that edges with ℓ
        near 0 do not offset pairs that are probably null.
    """
    lvalues = np.asarray(lvalues, float)
    qvalues = np.where(lvalues > max_lvalue, lvalues, bayesian_fdr(lvalues))
    if false_counts is not None:
        order = np.argsort(lvalues, kind="stable")
        qvalues[order] = np.maximum(qvalues[order], compute_step_up_qvalues(false_counts[order]))
    return np.maximum(qvalues, global_pvalue)


def compute_step_up_qvalues(false_counts: np.ndarray) -> np.ndarray:
    """Return the q-values of ranked hypotheses, from the expected `false_counts` up to each."""
    ratios = false_counts / np.arange(1, len(false_counts) + 1)
    return np.minimum.accumulate(ratios[::-1])[::-1].clip(max=1)
