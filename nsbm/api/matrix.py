"""From a validated matrix of z-scores to a network, by the mixture block model."""

import numpy as np

from beamcore._base.memory import require_bytes
from nsbm.fdr.qvalues import MAX_ALPHA
from nsbm.inputs.pair_layout import RectangularLayout
from nsbm.inputs.priors import PairCovariates
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.models.censoring import CensoredScores, jitter_ties
from nsbm.models.convergence import warn_if_not_converged
from nsbm.models.empirical_null import MAX_SD, estimate_null
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.chains import compute_max_blocks
from nsbm.models.mixture.method import MixtureFit, fit_mixture_model
from nsbm.models.mixture.shared_neighbour_bias import compute_min_misspecification, estimate_bias
from nsbm.models.search.greedy import renumber_blocks
from nsbm.results.diagnostics import Diagnostics
from nsbm.results.network import Network
from nsbm.results.prior_weights import describe_prior_weights, tabulate_prior_weights
from nsbm.results.scores import PairScores
from nsbm.runtime.blas import limit_blas_threads
from nsbm.runtime.seeds import Seed, get_recorded_seed

MIN_PAIRS_FOR_THREADS = 79_800
# Once nearly all edges are selected, the next ℓ-values depend on the far tail of the fitted effects
# and are too low. So with the dependence correction, a pair above this value gets q = ℓ.
MAX_CORRECTED_LVALUE = 0.75


def infer_from_statistics(
    given: EdgeStatistics,
    alpha: float,
    *,
    independent: bool = False,
    covariates: PairCovariates | None = None,
    global_pvalue: float = 0.0,
    n_chains: int,
    rng: Seed,
    n_jobs: int,
) -> Network:
    """Run `infer` on arguments that have been validated.

    `global_pvalue` is the caller's own p-value for the hypothesis that no pair is an edge, and a
    lower bound of every q-value.
    """
    z = _check_scores(given)
    p = len(given.names)
    n_jobs = n_jobs if len(z) >= MIN_PAIRS_FOR_THREADS else 1

    rectangle = given.rectangle
    generator = np.random.default_rng(rng)

    with limit_blas_threads():
        binned = _bin_scores(given, z, independent, covariates, generator, n_jobs)
        # Between marginal correlations, association through a shared neighbour is an edge.
        bias = 0.0 if independent or given.is_marginal or rectangle else estimate_bias(binned)
        fit = fit_mixture_model(
            z,
            binned,
            min_misspecification=compute_min_misspecification(bias),
            global_pvalue=global_pvalue,
            max_lvalue=MAX_ALPHA,
            n_chains=n_chains,
            rng=generator,
            n_jobs=n_jobs,
        )
    chain_count = len(fit.sample.chains)
    warn_if_not_converged(fit.convergence, chain_count)
    scores = PairScores.from_lvalues(
        z,
        fit.lvalues,
        z if given.effect is None else given.effect,
        global_pvalue=max(fit.simes_pvalue, global_pvalue),
        max_lvalue=MAX_ALPHA if independent else MAX_CORRECTED_LVALUE,
    )

    notes = _describe_corrections(binned, fit, bias, alpha)
    prior_weights = None
    if covariates:
        coefficients = [draw.coefficients for chain in fit.sample.chains for draw in chain.draws]
        prior_weights = tabulate_prior_weights(covariates, np.array(coefficients))
        notes += describe_prior_weights(prior_weights)
    diagnostics = Diagnostics(
        binned.null.input_mean, binned.null.sd, chain_count, *fit.convergence, notes
    )
    settings = {"alternative": given.alternative, **given.settings, "method": "infer", "p": p}
    settings |= {"independent": independent, "n_chains": n_chains, "seed": get_recorded_seed(rng)}
    settings["one_sided"] = given.alternative != "two-sided"
    settings["layout"] = given.pair_layout.name
    labels, directed_labels = _label_nodes(fit.sample.labels, rectangle)
    return Network(
        given.names,
        labels,
        scores,
        alpha,
        diagnostics,
        settings,
        rectangle=rectangle,
        directed_labels=directed_labels,
        prior_weights=prior_weights,
    )


def check_independent(independent: bool) -> bool:
    """Return `independent` if it is a boolean. A string such as "no" would be true."""
    if not isinstance(independent, bool | np.bool_):
        raise TypeError(f"independent must be True or False; got {independent!r}.")
    return bool(independent)


def _bin_scores(
    given: EdgeStatistics,
    z: np.ndarray,
    independent: bool,
    covariates: PairCovariates | None,
    rng: np.random.Generator,
    n_jobs: int,
) -> BinnedScores:
    """Fit the null of the scores `z` of `given`, and bin them."""
    two_sided = given.alternative == "two-sided"
    z, limit = jitter_ties(z, two_sided, rng) if given.is_discrete else CensoredScores(z, np.inf)
    null = estimate_null(
        z,
        two_sided=two_sided,
        independent=independent,
        check_range=not given.is_marginal,
        censoring_limit=limit,
        n_jobs=n_jobs,
    )
    return BinnedScores.from_scores(
        z,
        null,
        independent=independent,
        shape=given.rectangle.shape if given.rectangle else None,
        covariates=covariates,
        censoring_limit=limit,
        n_jobs=n_jobs,
    )


def _label_nodes(
    labels: np.ndarray, rectangle: RectangularLayout | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return `Network.labels` and `Network.directed_labels` from the model's `labels`."""
    if rectangle is None or rectangle.name != "directed":
        return labels, None
    row_labels, column_labels = map(renumber_blocks, np.split(labels, [rectangle.shape[0]]))
    directed_labels = rectangle.map_to_nodes(row_labels, column_labels)
    _, combinations = np.unique(directed_labels, axis=1, return_inverse=True)
    return renumber_blocks(combinations.ravel()), directed_labels


def _check_scores(statistics: EdgeStatistics) -> np.ndarray:
    """Return `statistics.z` as floats, if it matches the names and the fit has enough memory."""
    z = np.asarray(statistics.z)
    p = len(statistics.names)
    if z.shape != (statistics.pair_layout.pair_count,) or p < 2:
        raise ValueError(
            "z must be a vector with one score for each pair of at least 2 names; got the shape "
            f"{z.shape} and {p} names. Condense a matrix with scipy.spatial.distance.squareform."
        )
    require_bytes(len(z) * (z.itemsize + 4), f"A network of {p:,} nodes", "Keep fewer nodes.")
    return z if z.dtype == np.float32 else z.astype(float, copy=False)


def _describe_corrections(
    binned: BinnedScores, fit: MixtureFit, bias: float, alpha: float
) -> tuple[str, ...]:
    """Return a note for each correction or limit with a large effect on `fit` at `alpha`."""
    null = binned.null
    chains = fit.sample.chains
    misspecified_fraction = np.mean([chain.misspecified_fraction for chain in chains])
    max_blocks = compute_max_blocks(binned.node_count)
    notes = []
    if abs(null.mean) > 0.1:
        notes.append(
            f"Unlinked pairs have mean {null.input_mean:.2f}, not 0, and the test corrects for it."
        )
    if null.sd > 1.1:
        notes.append(
            f"Unlinked pairs have sd {null.sd:.2f}, not 1, so the scores were scaled down."
        )
    if null.sd >= MAX_SD:
        notes.append(
            "That sd is the largest that is fitted: if the true one is larger, the stated rate "
            "does not hold. Check that the statistics are z-scores."
        )
    if misspecified_fraction > 0.5:
        notes.append(
            f"For {misspecified_fraction:.0%} of the pairs the blocks look like dependent or "
            "shifted noise, so those pairs were tested without their blocks."
        )
    if compute_min_misspecification(bias) > 0.25:
        notes.append(
            f"Pairs that share a neighbour are shifted by up to {bias:.1f}, so the blocks were "
            "given little weight, and the rate may be too low. Pass a beam fit itself, not its "
            "z-scores, and declare plain correlations as such, with their sample size."
        )
    if alpha < fit.simes_pvalue < 1:
        notes.append(
            f"No edge is reported below the level {fit.simes_pvalue:.2g}, the Simes p-value of "
            "the whole matrix."
        )
    if any(chain.draws[0].labels.max() + 1 == max_blocks for chain in chains):
        notes.append(f"The search reached its limit of {max_blocks} blocks.")
    return tuple(notes)
