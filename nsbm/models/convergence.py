"""The convergence diagnostic of every method: a comparison of independent halves of its chains."""

from typing import NamedTuple

import numpy as np

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import warn

DEFAULT_CHAIN_COUNT = 4
MAX_CHAIN_COUNT = 1024
MIN_AGREEMENT = 0.75
# Pseudo-edges on which both halves agree, so that a few borderline pairs do not decide.
_PSEUDO_EDGE_COUNT = 5


class Convergence(NamedTuple):
    """The weighted Jaccard index of the two halves, and whether it reaches `MIN_AGREEMENT`."""

    agreement: float
    converged: bool


def check_chain_count(n_chains: int) -> int:
    """Return `n_chains` if it can be split into two halves."""
    if not isinstance(n_chains, int | np.integer) or not 2 <= n_chains <= MAX_CHAIN_COUNT:
        raise ParameterError(
            Parameter("n_chains"),
            f" must be an integer from 2 to {MAX_CHAIN_COUNT}; got {n_chains!r}",
        )
    return int(n_chains)


def plan_chain_counts(n_chains: int) -> list[int]:
    """Return the total chain counts to try until convergence: `n_chains`, then twice that."""
    return sorted({n_chains, min(2 * n_chains, MAX_CHAIN_COUNT)})


def compare_halves(lvalues: np.ndarray, other_lvalues: np.ndarray) -> Convergence:
    """Compare the `lvalues` and `other_lvalues` of the same pairs from two halves of the chains.

    The index is Σ min / Σ max of the two edge probabilities, over the pairs where either exceeds
    1/2. It does not depend on α. Callers first raise the ℓ-values to the p-value of the global
    null, so that pairs which that test excludes do not count as disagreement.
    """
    probabilities = 1 - np.array([lvalues, other_lvalues], float)
    probabilities = probabilities[:, (probabilities > 0.5).any(axis=0)]
    intersection = probabilities.min(axis=0).sum() + _PSEUDO_EDGE_COUNT
    agreement = float(intersection / (probabilities.max(axis=0).sum() + _PSEUDO_EDGE_COUNT))
    return Convergence(agreement, agreement >= MIN_AGREEMENT)


def warn_if_not_converged(convergence: Convergence, n_chains: int) -> None:
    """Warn, with the value of `n_chains` to try next, unless the halves agree."""
    if not convergence.converged:
        warn(
            "the chains have not converged: their two halves have an agreement of "
            f"{convergence.agreement:.2f}, below {MIN_AGREEMENT}, so another seed can select "
            "other edges; raise the number of chains, as in ",
            Parameter("n_chains", min(4 * n_chains, MAX_CHAIN_COUNT)),
        )
