"""Algorithm 1 of Kilian, Rebafka and Villers: one partition, and its parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from beamcore._base.errors import EntryPoint, Parameter, ParameterError
from beamcore._base.memory import require_bytes
from beamcore._base.messages import warn
from nsbm.api.matrix import check_independent
from nsbm.fdr.mfdr import compute_model_qvalues
from nsbm.fdr.qvalues import MAX_ALPHA
from nsbm.inputs.matrices import as_statistics
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.models.convergence import Convergence, check_chain_count, warn_if_not_converged
from nsbm.models.empirical_null import EmpiricalNull, estimate_null
from nsbm.models.gaussian.goodness_of_fit import has_lack_of_fit
from nsbm.models.gaussian.method import MAX_BLOCKS, Estimate, GaussianMethod, SearchOutcome
from nsbm.models.gaussian.model import NoisyModel
from nsbm.results.block_fit import BlockFit
from nsbm.results.diagnostics import Diagnostics
from nsbm.results.network import Network
from nsbm.results.scores import PairScores
from nsbm.runtime.seeds import DEFAULT_SEED, Seed, get_recorded_seed
from nsbm.runtime.tasks import check_job_count

DEFAULT_SEARCH_COUNT = 2
MIN_NODES_FOR_THREADS = 301
HYPERPARAMETERS = ("a", "b", "mean", "weight", "shape", "scale", "concentration")
# The bound of a hyperparameter and of its inverse, within which the evidence keeps its precision.
_MAX_HYPERPARAMETER = 1e6
# Discrete p-values tie the strongest pairs at a bound, which is below this z-score if their
# resolution is coarser than about 1e-4.
_MIN_DISCRETE_BOUND = 4.0
_LACK_OF_FIT_MESSAGE = (
    "The published model does not fit these statistics, so its false discovery rate may be wrong. "
    "Omit ",
    Parameter("independent", True),
    " to allow a wider null, and effects of both signs within a block.",
)
_LACK_OF_FIT_NOTE = "".join(map(str, _LACK_OF_FIT_MESSAGE))
_SHIFT_NOTE = (
    "Some blocks look like dependent or shifted noise, so their pairs were tested without their "
    "blocks. If the statistics are independent, independent=True finds weak edges there."
)


def fit(
    statistics: ArrayLike | EdgeStatistics,
    *,
    n_blocks: int | Iterable[int] | None = None,
    variance: str | float = "known",
    independent: bool = False,
    null_sd: float | None = None,
    hyperparameters: Mapping[str, float] | None = None,
    kind: str | None = None,
    df: ArrayLike | None = None,
    n: ArrayLike | None = None,
    signs: ArrayLike | None = None,
    alternative: str = "two-sided",
    pair_order: str | None = None,
    n_chains: int = DEFAULT_SEARCH_COUNT,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int | None = -1,
) -> BlockFit:
    """Fit the Noisy Stochastic Block Model with one partition.

    The partition is treated as known, so the false discovery rate can slightly exceed the level.
    `nsbm.infer` averages over partitions.

    Parameters
    ----------
    statistics : array_like, DataFrame or EdgeStatistics
        One statistic for each pair of nodes, as in `nsbm.infer`.
    n_blocks : int or iterable of int, optional
        The number of blocks, up to 64. By default it is estimated. With several, as in
        ``range(1, 7)``, each is fitted, and the result is the one with the highest ICL.
    variance : {"known", "unknown"} or float, default "known"
        The variance of the statistics of edges, relative to the null's: 1, estimated for each pair
        of blocks, or a given number.
    independent : bool, default False
        Whether the statistics are known to be independent, and exactly N(0, 1) without an edge.
        This fits the published model without corrections, which detects dense blocks of effects
        below 2, and has one sign for each pair of blocks.
    null_sd : float, optional
        The sd of the statistics without an edge, whose mean is then 0. By default the null is
        estimated, or is N(0, 1) if `independent`. The parameters are in units of this sd.
    hyperparameters : mapping, optional
        Any of these, in place of the defaults. "a" and "b": w ~ Beta(a, b). "mean" and "weight":
        the size of μ ~ N(mean, σ² / weight). "shape" and "scale": σ² ~ InverseGamma(shape, scale).
        "concentration": π ~ Dirichlet(concentration). The defaults are 1, except that "a" and
        "mean" are estimated.
    kind, df, n, signs, alternative, pair_order : optional
        The description of `statistics`, as in `nsbm.infer`.
    n_chains : int, default 2
        The number of independent searches, from 2 to 1024, of which the best is returned. If the
        best of each half disagree, the number is doubled once, and a warning follows if they still
        do.
    rng : int, numpy.random.Generator or None, default 0
        The seed or the generator of the random draws.
    n_jobs : int, default -1
        The number of threads; -1 for all cores. It does not affect the result.

    Returns
    -------
    BlockFit
        The partition and its parameters. `BlockFit.select` gives the network at any level.

    Raises
    ------
    ValueError
        If `statistics` is malformed, does not match `kind` or has no tested pair, or if an option
        is out of range.
    TypeError
        If `independent` is not a boolean.
    MemoryError
        If the fit needs more memory than is available.

    References
    ----------
    Kilian, V., Rebafka, T. and Villers, F. (2024). Enhancing the power of Gaussian graphical model
    inference by modeling the graph structure. arXiv:2402.19021.

    Examples
    --------
    >>> import nsbm
    >>> z = nsbm.simulate.noisy_blocks(40, [[0.5, 0.02], [0.02, 0.5]], 4).data
    >>> nsbm.fit(z).parameters.connectivity.shape
    (2, 2)
    >>> int(nsbm.fit(z, n_blocks=range(1, 4)).icl_curve.idxmax())
    2
    """
    overrides = _check_hyperparameters(hyperparameters, variance)
    null_sd = None if null_sd is None else check_positive("null_sd", null_sd)
    independent = check_independent(independent)
    n_chains = check_chain_count(n_chains)
    check_job_count(n_jobs)
    data = as_statistics(
        statistics,
        kind=kind,
        df=df,
        n=n,
        signs=signs,
        alternative=alternative,
        pair_order=pair_order,
    )
    check_representable(data)
    p = len(data.names)
    block_counts = _check_block_counts(n_blocks, p)
    byte_count = (32.0 + 8 * len(block_counts)) * p**2
    require_bytes(byte_count, f"The published fit of {p:,} nodes", "nsbm.infer needs less.")
    n_jobs = n_jobs if p >= MIN_NODES_FOR_THREADS else 1

    z = data.z if null_sd is None else data.z / null_sd
    null = estimate_null(
        z,
        two_sided=data.alternative == "two-sided",
        independent=independent or null_sd is not None,
        check_range=not data.is_marginal,
    )
    method = GaussianMethod(
        z,
        null,
        known_variance=variance != "unknown",
        independent=independent,
        max_lvalue=MAX_ALPHA,
        hyperparameters=overrides,
    )
    settings = {**data.settings, "method": "fit", "p": p}
    settings["variance"] = overrides.pop("variance", variance)
    settings |= {"independent": independent, "n_chains": n_chains, "seed": get_recorded_seed(rng)}
    if null_sd is not None:
        settings["null_sd"] = null_sd
    if overrides:
        settings["hyperparameters"] = overrides

    fits = {}
    for count, generator in zip(block_counts, _spawn_generators(rng, block_counts), strict=True):
        outcome = method.run_searches(n_chains, generator, n_jobs, count)
        count_settings = settings if count is None else settings | {"n_blocks": count}
        result = _build_fit(data, null, method, outcome, count_settings)
        fits[result.n_blocks] = result
    best = max(fits.values(), key=lambda result: result.icl)
    _warn_of_diagnostics(best.network.diagnostics)
    return replace(best, candidates=fits) if len(fits) > 1 else best


def check_representable(data: EdgeStatistics) -> None:
    """Raise ParameterError unless `data` is symmetric and shows the sizes of the effects."""
    if data.rectangle:
        raise ParameterError(
            f"The published model is symmetric; for a {data.rectangle.name} matrix, use ",
            EntryPoint("infer"),
            ".",
        )
    if data.is_discrete and np.nanmax(np.abs(data.z)) < _MIN_DISCRETE_BOUND:
        raise ParameterError(
            "The p-values are rounded or come from few permutations, so the sizes of the effects "
            "are unknown; use ",
            EntryPoint("infer"),
            ", which treats the smallest as censored.",
        )


def check_positive(name: str, value: Any) -> float:
    """Return the `value` of the parameter `name`, which must be a finite number above 0."""
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ParameterError(Parameter(name), f" must be a finite number above 0; got {value!r}")
    return float(value)


def _check_hyperparameters(hyperparameters: Any, variance: Any) -> dict[str, float]:
    """Return the fields of `GaussianPrior` that `hyperparameters` and a numeric `variance` set."""
    is_number = isinstance(variance, Real) and not isinstance(variance, bool)
    if not (is_number or variance in ("known", "unknown")):
        raise ParameterError(
            Parameter("variance"), f" must be 'known' or 'unknown', or a number; got {variance!r}"
        )
    values = {} if hyperparameters is None else hyperparameters
    if not isinstance(values, Mapping) or not set(values) <= set(HYPERPARAMETERS):
        raise ParameterError(
            Parameter("hyperparameters"),
            f" must be a mapping with keys among {', '.join(HYPERPARAMETERS)}; got {values!r}",
        )
    if variance != "unknown" and {"shape", "scale"} & set(values):
        raise ParameterError(
            "the hyperparameters shape and scale need ", Parameter("variance", "unknown")
        )
    values = {**values, "variance": variance} if is_number else values
    for name, value in values.items():
        min_value = 0 if name == "mean" else 1 / _MAX_HYPERPARAMETER
        if not (isinstance(value, Real) and min_value <= float(value) <= _MAX_HYPERPARAMETER):
            raise ParameterError(
                Parameter(name if name == "variance" else f"hyperparameters[{name!r}]"),
                f" must be a number from {min_value:g} to {_MAX_HYPERPARAMETER:g}; got {value!r}",
            )
    return {name: float(value) for name, value in values.items()}


def _check_block_counts(n_blocks: Any, p: int) -> list[int | None]:
    """Return the distinct numbers of `n_blocks` in ascending order, or [None] to estimate it."""
    if n_blocks is None:
        return [None]
    max_count = min(p, MAX_BLOCKS)
    counts = list(islice(n_blocks, 2 * MAX_BLOCKS)) if np.iterable(n_blocks) else [n_blocks]
    if not counts or not all(
        isinstance(count, int | np.integer) and 1 <= count <= max_count for count in counts
    ):
        raise ParameterError(
            Parameter("n_blocks"),
            f" must be None, or one or more integers from 1 to {max_count}; got {n_blocks!r}",
        )
    return [*sorted(set(map(int, counts)))]


def _spawn_generators(rng: Seed, block_counts: list[int | None]) -> list[np.random.Generator]:
    """Return a generator for each of `block_counts`, which the other counts do not affect."""
    generator = np.random.default_rng(rng)
    if block_counts == [None]:
        return [generator]
    children = generator.spawn(MAX_BLOCKS + 1)
    return [children[count or 0] for count in block_counts]


def _build_fit(
    data: EdgeStatistics,
    null: EmpiricalNull,
    method: GaussianMethod,
    outcome: SearchOutcome,
    settings: dict[str, Any],
) -> BlockFit:
    """Return the result for the searches' `outcome`."""
    estimate, search_count, convergence = outcome
    notes = _list_notes(method.model, estimate)
    scores = _build_scores(data, estimate, method.model.independent)
    null_sd = settings.get("null_sd", null.sd)
    diagnostics = Diagnostics(null.input_mean, null_sd, search_count, *convergence, notes)
    network = Network(data.names, estimate.partition.labels, scores, 0.1, diagnostics, settings)
    parameters = replace(estimate.parameters, mean=null.sign * estimate.parameters.mean)
    return BlockFit(parameters, method.compute_icl(estimate), network, method.model)


def _list_notes(model: NoisyModel, estimate: Estimate) -> tuple[str, ...]:
    """Return the notes on `estimate`: a shifted null, or a lack of fit of the uncorrected model."""
    if not model.independent:
        return (_SHIFT_NOTE,) if estimate.shifted else ()
    counts = model.fit_block_pairs(estimate.partition.labels).counts
    return (_LACK_OF_FIT_NOTE,) if has_lack_of_fit(counts, estimate.parameters) else ()


def _warn_of_diagnostics(diagnostics: Diagnostics) -> None:
    convergence = Convergence(diagnostics.agreement, diagnostics.converged)
    warn_if_not_converged(convergence, diagnostics.n_runs)
    if _LACK_OF_FIT_NOTE in diagnostics.notes:
        warn(*_LACK_OF_FIT_MESSAGE)


def _build_scores(data: EdgeStatistics, estimate: Estimate, independent: bool) -> PairScores:
    """Add q-values to the ℓ-values of `estimate`. They have a closed form only if `independent`."""
    lvalues = estimate.lvalues
    effects = data.z if data.effect is None else data.effect
    if not independent:
        global_pvalue = estimate.global_pvalue
        return PairScores.from_lvalues(data.z, lvalues, effects, global_pvalue=global_pvalue)
    indices = np.flatnonzero(lvalues <= MAX_ALPHA)
    qvalues = compute_model_qvalues(lvalues[indices], estimate.parameters)
    return PairScores(data.z, lvalues, indices, qvalues, effects[indices].astype(float))
