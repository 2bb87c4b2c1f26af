"""The paragraph that describes an analysis for the methods section of a paper."""

from collections.abc import Iterator
from typing import Any

from beamcore._base.messages import format_count
from nsbm._version import __version__
from nsbm.models.ggm.parameters import Parameters
from nsbm.report.summary import Result, format_dimensions, is_difference
from nsbm.results.bootstrap import DROPPED_FRACTION, BootstrapNetwork
from nsbm.results.clustering import Clustering
from nsbm.results.comparison import Comparison
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network

_STATISTIC_DESCRIPTIONS = {
    "adaptive": "its partial correlation given its neighbours in the current graph",
    "ren": "the scaled-lasso statistic of Ren et al. (2015)",
    "jankova_nodewise": "the debiased nodewise lasso of Janková and van de Geer (2017)",
    "jankova_glasso": "the debiased graphical lasso of Janková and van de Geer (2015)",
    "liu_lasso": "the statistic of Liu (2013) with the lasso",
    "liu_scaled_lasso": "the statistic of Liu (2013) with the scaled lasso",
    "fisher": "its partial correlation given all other variables",
    "pearson": "its marginal Pearson correlation",
    "cross_correlations": "the marginal correlation of its two variables",
    "spearman": "its marginal Spearman correlation",
}
_SUBSAMPLE_UNITS = {
    "rows": "samples, drawn without replacement",
    "subjects": "subjects, drawn without replacement",
    "window": "samples, in one contiguous window",
}
# By the entry of `settings` that shows that the step was used.
_OBSERVATION_SENTENCES = {
    "missing_values": (
        "Missing values were taken as missing at random, and integrated out by multiple imputation "
        "with chained equations on the graph (van Buuren, 2007)."
    ),
    "latent_columns": (
        "Discrete and tied variables were tested on a latent Gaussian scale (Hoff, 2007)."
    ),
    "subject_count": "The tests allowed for repeated measures of each subject.",
    "replicate_groups": "Near-identical samples were treated as replicates.",
    "autoregression": "The autocorrelation of the samples was removed by an autoregression.",
}
_DESIGN_DESCRIPTIONS = {
    "two groups": "compared between two groups of subjects",
    "several groups": "compared among several groups of subjects",
    "paired": "compared between two paired measurements of each subject",
    "repeated measures": "compared among repeated measurements of each subject",
    "continuous": "regressed on a continuous predictor",
    "one sample": "compared with a reference mean",
}
_DROPPED_UNITS = {"drop_rows": "Samples", "drop_columns": "Variables"}


def describe_methods(result: Result) -> str:
    """Return the methods paragraph for `result`."""
    seed = result.settings.get("seed")
    software = f"nsbm {__version__}" if seed is None else f"nsbm {__version__} (seed {seed})"
    sentences = [f"We analysed {format_dimensions(result)} with {software}."]
    if isinstance(result, Clustering):
        sentences.append(_describe_clustering(result))
    else:
        sentences.extend(_describe_preprocessing(result))
        sentences.extend(_describe_tests(result))
        sentences.append(_describe_model(result))
        sentences.extend(_describe_matrix(result))
        sentences.extend(_describe_selection(result))
    if isinstance(result, BootstrapNetwork):
        sentences.append(_describe_subsampling(result))
    return " ".join(sentences)


def _describe_clustering(result: Clustering) -> str:
    """Return the sentence on the block model and the search that gave `result`."""
    model = "stochastic block model"
    if result.settings.get("degree_corrected"):
        model = f"degree-corrected {model}"
    if result.layout != "symmetric":
        model = f"{result.layout} {model}"
    if result.weights is not None:
        model = f"weighted {model} (weights: {result.settings['weight_model']})"
    return (
        "A greedy search on the exact integrated complete-data likelihood (Côme and Latouche, "
        f"2015) of a {model} grouped the nodes into {format_count(result.n_blocks, 'block')}."
    )


def _describe_preprocessing(result: Network | JointNetworks) -> Iterator[str]:
    """Yield a sentence for each preprocessing step of `result`."""
    settings = result.settings
    if settings.get("missing") in _DROPPED_UNITS:
        yield f"{_DROPPED_UNITS[settings['missing']]} with missing values had been left out."
    if any(part.settings.get("family") == "poisson" for part in _list_networks(result)):
        yield "Counts were modelled as zero-inflated Poisson log-normal (Aitchison and Ho, 1989)."
    elif settings.get("transform"):
        yield "Each variable was transformed to normal scores."
    elif settings.get("requested_transform") == "auto":
        yield "The measured scale predicted held-out samples better than normal scores."
    if any(network.settings.get("scaled_rows") for network in _list_networks(result)):
        yield "Each sample was divided by its estimated scale."
    if covariates := settings.get("covariates"):
        names = ", ".join(map(str, covariates)) if isinstance(covariates, list) else "covariates"
        yield f"The analysis was adjusted for {names}."
    for key, sentence in _OBSERVATION_SENTENCES.items():
        if any(
            own.get(key) for own in (settings, *(part.settings for part in _list_networks(result)))
        ):
            yield sentence


def _describe_tests(result: Network | JointNetworks) -> Iterator[str]:
    """Yield the sentences on the test statistic and the hidden factors of `result`."""
    settings = result.settings
    if is_difference(result):
        yield "Each pair's partial correlation was compared between the conditions."
    elif settings["method"] == "infer_groups":
        design = _DESIGN_DESCRIPTIONS.get(settings.get("design", "two groups"), "tested")
        yield f"Each pair's value was {design}{_format_design_details(settings)}."
    elif statistic := settings.get("statistic"):
        yield f"Each pair was tested by {_STATISTIC_DESCRIPTIONS.get(statistic, repr(statistic))}."
    if permutation_count := settings.get("n_permutations"):
        yield f"The null distribution came from {permutation_count:,} permutations."
    if threshold := settings.get("nbs_threshold"):
        yield (
            f"Components above a threshold of {threshold:g} were tested by the network-based "
            "statistic (Zalesky, Fornito and Bullmore, 2010)."
        )
    networks = _list_networks(result)
    if factor_count := max(network.settings.get("hidden_factors", 0) for network in networks):
        factors = format_count(factor_count, "hidden factor")
        if len(networks) > 1:
            factors = f"up to {factors}"
        if settings.get("n_factors") is None:
            factors += ", chosen by held-out likelihood"
        yield f"The tests allowed for {factors}."


def _format_design_details(settings: dict[str, Any]) -> str:
    """Return the subjects, groups and predictor in `settings` in parentheses, if it has any."""
    details = []
    if count := settings.get("n_subjects"):
        details.append(format_count(count, "subject"))
    sizes = zip(settings.get("groups") or (), settings.get("group_sizes") or (), strict=False)
    details += [f"{group}: n = {size:,}" for group, size in sizes]
    for key in "predictor", "reference_mean":
        if settings.get(key) is not None:
            details.append(f"{key.replace('_', ' ')}: {settings[key]}")
    return f" ({'; '.join(details)})" if details else ""


def _describe_model(result: Network | JointNetworks) -> str:
    """Return the sentences on the block model of `result` and its fit."""
    settings = result.settings
    model = (
        "noisy stochastic block model (Rebafka, Roquain and Villers, 2022; Kilian, Rebafka and "
        "Villers, 2024)"
    )
    chains = format_count(result.diagnostics.n_runs, "chain")
    if isinstance(result, Comparison):
        return (
            "The p-values entered the Benjamini–Hochberg procedure, each with a weight that a "
            f"{model} learned from the other pairs (cross-weighting; Ignatiadis and Huber, 2021)."
        )
    if settings["method"] == "infer_from_parameters":
        return f"The statistics were tested under a {model} with given blocks and parameters."
    if settings["method"] == "fit":
        return f"The statistics were modelled with a {model}, fitted by a greedy search on ICL."
    if settings.get("statistic") != "adaptive" or is_difference(result):
        return f"The statistics were modelled with a {model}, averaged over {chains}."
    bound = ", and is bounded below by a weighted Benjamini–Hochberg procedure"
    if isinstance(result, JointNetworks):
        model += ", with blocks that all conditions share"
        bound = ""
    return (
        f"The graph had the prior of a degree-corrected extension of the {model}. An "
        f"approximate Gibbs sampler with {chains} drew the graph, the blocks and an empirical null "
        "in turn, with those statistics in place of the full likelihood. A pair's ℓ-value is its "
        "posterior probability of no edge. Its q-value is the mean of the ℓ-values that are no "
        f"larger, or its own ℓ-value above {Parameters.max_lvalue:g}{bound}."
    )


def _describe_matrix(result: Network | JointNetworks) -> Iterator[str]:
    """Yield the sentences on the layout and on the prior knowledge of `result`."""
    network = _list_networks(result)[0]
    if network.layout == "bipartite":
        yield "The rows and the columns had separate blocks."
    elif network.layout == "directed":
        yield "Each node had one block as a source and another as a target."
    if network.prior_weights is not None:
        names = ", ".join(map(str, network.prior_weights.index))
        yield f"Prior knowledge ({names}) shifted the log odds of an edge, by a learned weight."


def _describe_subsampling(result: BootstrapNetwork) -> str:
    """Return the sentence on the refits of `result`."""
    unit = _SUBSAMPLE_UNITS[result.settings["bootstrap_unit"]]
    return (
        f"Selection frequencies are from {len(result.subsample_strengths):,} refits, each to "
        f"{1 - DROPPED_FRACTION:.1%} of the {unit}, and the stability of the strengths is from "
        "case dropping (Epskamp, Borsboom and Fried, 2018)."
    )


def _describe_selection(result: Network | JointNetworks) -> Iterator[str]:
    """Yield the sentences on the selection rule of `result`."""
    yield (
        f"Pairs with a q-value of at most {result.alpha:g} were selected, to control the "
        "false discovery rate."
    )
    if conditions := result.settings.get("present"):
        yield f"The q-values are for an edge in exactly these conditions: {', '.join(conditions)}."


def _list_networks(result: Network | JointNetworks) -> list[Network]:
    """Return the network of each condition of `result`, or `result` itself."""
    return list(result.networks.values()) if isinstance(result, JointNetworks) else [result]
