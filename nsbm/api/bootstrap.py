"""The stability of a table's network under subsampling."""

import math
import warnings
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base import pairs
from beamcore._base.errors import Parameter, ParameterError, ParameterWarning
from beamcore._base.messages import warn
from beamcore._base.tables import prepare_table
from beamcore._base.tables.columns import to_frame
from beamcore._base.tables.covariates import separate_covariates
from beamcore._base.tables.id_columns import IDS_RESOLVED
from nsbm.api.ggm import infer_ggm
from nsbm.models.ggm.observation.replicates import find_replicates
from nsbm.results.bootstrap import DROPPED_FRACTION, BootstrapNetwork
from nsbm.results.network import Network
from nsbm.runtime.seeds import DEFAULT_SEED, Seed
from nsbm.runtime.tasks import run_tasks

#: The other dropped fractions at which the strengths are compared.
CASE_DROPPING_FRACTIONS = (0.1, 0.25, 0.5, 0.75)
_ROW_OPTIONS = ("covariates", "subjects", "exposure")


def bootstrap(
    data: Any,
    alpha: float = 0.1,
    *,
    n_resamples: int = 100,
    rng: Seed = DEFAULT_SEED,
    n_jobs: int = -1,
    **options: Any,
) -> BootstrapNetwork:
    """Run ``infer_ggm``, and measure how stable its edges and strengths are under subsampling.

    Each subsample holds 63.2% of the samples, which is the fraction of distinct ones in a bootstrap
    sample. It is drawn without replacement, because a test would count a repeated row as new
    evidence and select false edges. Subjects and groups of replicates are drawn whole, and from
    autocorrelated rows one contiguous window is drawn.

    Parameters
    ----------
    data : array, DataFrame, sparse matrix or AnnData
        Samples in rows.
    alpha : float, default 0.1
        The false discovery rate of every fit.
    n_resamples : int, default 100
        The number of subsamples for the selection frequencies. About as many again, with 10% to 75%
        of the samples dropped, give the stability of the strengths.
    rng : int or numpy.random.Generator, default 0
        The seed.
    n_jobs : int, default -1
        The number of threads, or of Dask workers; -1 for all. It never changes the result.
    **options
        Passed to ``infer_ggm``, such as ``covariates`` and ``subjects``.

    Returns
    -------
    BootstrapNetwork
        The network of all samples, with ``frequencies``, ``stability`` and ``cs_coefficient``.

    Raises
    ------
    ValueError
        If the data or an option is invalid, or if no subsample can be fitted.

    References
    ----------
    Epskamp, Borsboom and Fried (2018) for the case-dropping stability, and De Bin, Janitza,
    Sauerbrei and Boulesteix (2016) for subsampling in place of the bootstrap.

    Examples
    --------
    >>> import nsbm
    >>> data = nsbm.simulate.gaussian("hub", n=800, p=10).data
    >>> nsbm.bootstrap(data, n_resamples=2, n_chains=2).edges.frequency[:3].tolist()
    [1.0, 1.0, 1.0]
    """
    if not isinstance(n_resamples, int | np.integer) or n_resamples < 2:
        raise ParameterError(
            Parameter("n_resamples"), f" must be an integer of at least 2; got {n_resamples!r}"
        )
    network = infer_ggm(data, alpha, rng=rng, n_jobs=n_jobs, **options)
    repeat_count = math.ceil(n_resamples / len(CASE_DROPPING_FRACTIONS))
    extra_fractions = np.repeat(CASE_DROPPING_FRACTIONS, repeat_count)
    fractions = np.r_[np.full(n_resamples, DROPPED_FRACTION), extra_fractions]
    # The seed is drawn, since `spawn` would repeat the generators of the chains of `network`.
    generator = np.random.default_rng(np.random.default_rng(rng).integers(2**63))
    items = list(zip(fractions, generator.spawn(len(fractions)), strict=True))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ParameterWarning)  # the fit to all samples has warned
        sampler = _Subsampler.from_input(data, options, network)
        task = partial(_fit_subsample, sampler, alpha)
        outcomes = run_tasks(task, items, n_jobs=n_jobs, label="Fitting subsamples")
    refits = _filter_refits(outcomes[:n_resamples])
    strengths = network.nodes.strength.to_numpy()
    correlations = [_correlate_strengths(outcome, strengths) for outcome in outcomes]
    values = {field.name: getattr(network, field.name) for field in fields(network)}
    values["settings"] = {
        **network.settings,
        "n_resamples": int(n_resamples),
        "bootstrap_alpha": network.alpha,
        "bootstrap_unit": sampler.unit_name,
    }
    return BootstrapNetwork(
        **values,
        selection_counts=sum(refit.adjacency for refit in refits),
        subsample_strengths=np.array([refit.strengths for refit in refits]),
        strength_correlations=pd.DataFrame({"dropped": fractions, "correlation": correlations}),
    )


@dataclass(frozen=True)
class _Subsampler:
    """The input of `infer_ggm`, in a form whose rows can be selected by position.

    Attributes:
        variables: The columns of the nodes.
        row_options: The options with a value for each row.
        options: The other options.
        units: By row, the index of the unit that is kept or dropped whole.
        unit_name: "rows", "subjects", or "window" if the kept rows are consecutive.
    """

    variables: pd.DataFrame
    row_options: dict[str, pd.DataFrame | pd.Series]
    options: dict[str, Any]
    units: np.ndarray
    unit_name: str

    @classmethod
    def from_input(cls, data: Any, options: dict[str, Any], network: Network) -> "_Subsampler":
        """Return the subsampler of the `data` and `options` to which `network` was fitted."""
        frame = to_frame(data)
        row_options = {}
        for name in _ROW_OPTIONS:
            if options.get(name) is not None:
                _, values = separate_covariates(
                    frame,
                    options[name],
                    getattr(data, "obs", None) if hasattr(type(data), "to_df") else None,
                    has_labels=isinstance(data, pd.DataFrame),
                )
                row_options[name] = values if name == "covariates" else values.iloc[:, 0]
        variables = frame[network.names]
        variables.attrs = {IDS_RESOLVED: True}
        if network.settings.get("replicate_groups"):
            table = prepare_table(
                variables, transform="normal_scores", missing="marginalize", family="gaussian"
            )
            labels = find_replicates(table)
            if labels is not None and len(labels) == len(frame):
                row_options["subjects"] = pd.Series(labels)
        units = np.arange(len(frame))
        unit_name = "rows"
        if "subjects" in row_options:
            units = pd.factorize(row_options["subjects"], use_na_sentinel=False)[0]
            unit_name = "subjects"
        elif network.settings.get("autoregression"):
            unit_name = "window"
        return cls(variables, row_options, options, units, unit_name)

    def draw_input(
        self, dropped_fraction: float, rng: np.random.Generator
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Return the table and the options without `dropped_fraction` of the units, in order."""
        unit_count = self.units.max() + 1
        kept_count = min(round((1 - dropped_fraction) * unit_count), unit_count - 1)
        if self.unit_name == "window":  # circular, so that every row is kept equally often
            rows = np.roll(np.arange(unit_count), rng.integers(unit_count))[:kept_count]
        else:
            rows = np.flatnonzero(np.isin(self.units, rng.permutation(unit_count)[:kept_count]))
        table = self.variables.iloc[rows].reset_index(drop=True)
        row_options = {
            name: values.iloc[rows].reset_index(drop=True)
            for name, values in self.row_options.items()
        }
        return table, self.options | row_options


class _Refit(NamedTuple):
    """The edges and the strengths from one subsample, over the nodes of the full fit."""

    adjacency: sparse.csr_array
    strengths: np.ndarray


def _fit_subsample(
    sampler: _Subsampler, alpha: float, item: tuple[float, np.random.Generator]
) -> _Refit | str:
    """Fit the subsample that `item` determines. Return the error's message if it is invalid."""
    dropped_fraction, rng = item
    table, options = sampler.draw_input(dropped_fraction, rng)
    try:
        network = infer_ggm(table, alpha, rng=rng, n_jobs=1, **options)
    except ValueError as error:  # too few rows, or two rare categories that now coincide
        return str(error)
    nodes = table.columns.get_indexer(network.names)
    strengths = np.zeros(table.shape[1])
    strengths[nodes] = network.nodes.strength
    sources, targets = network.endpoints
    return _Refit(pairs.build_adjacency(nodes[sources], nodes[targets], len(strengths)), strengths)


def _filter_refits(outcomes: list[_Refit | str]) -> list[_Refit]:
    """Return the `outcomes` that are fits. Warn of any that failed, and raise if all did."""
    errors = [outcome for outcome in outcomes if isinstance(outcome, str)]
    if len(errors) == len(outcomes):
        raise ValueError(f"no subsample could be fitted: {errors[0]}")
    if errors:
        warn(f"the frequencies omit {len(errors)} of {len(outcomes)} subsamples: {errors[0]}")
    return [outcome for outcome in outcomes if isinstance(outcome, _Refit)]


def _correlate_strengths(outcome: _Refit | str, strengths: np.ndarray) -> float:
    """Return the correlation of `outcome` with `strengths`; 0 if that is undefined."""
    if isinstance(outcome, str) or not (np.ptp(outcome.strengths) and np.ptp(strengths)):
        return 0.0
    return float(np.corrcoef(outcome.strengths, strengths)[0, 1])
