"""Diagnostics of a fit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostics:
    """The fitted null distribution, and the convergence of the chains.

    Attributes
    ----------
    null_mean : float
        The mean of the statistics of pairs without an edge; 0 in theory.
    null_sd : float
        Their standard deviation; 1 in theory.
    n_runs : int
        The number of chains that were used. It exceeds ``n_chains`` if chains were added.
    agreement : float
        The weighted Jaccard index, from 0 to 1, of the edge probabilities from two independent
        halves of the chains.
    converged : bool
        Whether ``agreement`` is at least ``nsbm.models.convergence.MIN_AGREEMENT``.
    notes : tuple of str
        One sentence for each correction or limitation that applies to the fit.
    """

    null_mean: float
    null_sd: float
    n_runs: int
    agreement: float
    converged: bool
    notes: tuple[str, ...] = ()
