"""The title, the summary and the diagnostics of a result, as text."""

import math
from collections.abc import Iterable

from beamcore._base.messages import format_count
from nsbm.report.text import format_sentence
from nsbm.results.bootstrap import BootstrapNetwork
from nsbm.results.clustering import Clustering
from nsbm.results.comparison import Comparison
from nsbm.results.joint import JointNetworks
from nsbm.results.network import Network

Result = Network | JointNetworks | Clustering

# A null beyond these limits has at least twice the theoretical mass beyond |z| = 3.
_MAX_NULL_SD = 1.15
_MAX_NULL_MEAN = 0.5
# The minimum that Epskamp, Borsboom and Fried (2018) recommend.
_MIN_CS_COEFFICIENT = 0.25


def is_difference(result: Result) -> bool:
    """Return whether the edges of `result` are differences in partial correlation."""
    return "difference" in result.settings["method"]


def format_title(result: Result) -> str:
    """Return the heading of the report on `result`."""
    if isinstance(result, JointNetworks):
        return f"Networks of {len(result.networks)} conditions"
    if isinstance(result, Clustering):
        return "Blocks of a graph"
    if is_difference(result) or "n_permutations" in result.settings:
        return "Pairs that differ between conditions"
    return "Network" if result.layout == "symmetric" else f"{result.layout.capitalize()} network"


def format_dimensions(result: Result) -> str:
    """Return the sample and variable counts of `result`, or its node count if it has no samples."""
    if isinstance(result, Network) and result.rectangle:
        return "{:,} rows × {:,} columns".format(*result.rectangle.shape)
    sample_count = result.settings.get("n")
    if isinstance(sample_count, dict):
        sample_count = sum(sample_count.values())
    if not sample_count:
        return format_count(len(result.names), "node")
    return f"{sample_count:,} samples × {len(result.names):,} variables"


def format_outcome(result: Result) -> str:
    """Return the edge and block counts of `result` in one line."""
    blocks = format_count(result.n_blocks, "block")
    if isinstance(result, Clustering):
        return f"{blocks}, ICL {result.icl:,.1f}"
    if isinstance(result, JointNetworks):
        edge_counts = [network.n_edges for network in result.networks.values()]
        edges = format_count(max(edge_counts), "edge")
        if min(edge_counts) < max(edge_counts):
            edges = f"{min(edge_counts):,} to {edges}"
        edges += f" in each condition, {result.common.n_edges:,} common to all"
    else:
        edges = format_count(result.n_edges, "differing pair" if is_difference(result) else "edge")
        if not result.n_edges and not math.isnan(min_qvalue := result.scores.compute_min_qvalue()):
            edges += f" (smallest q-value {min_qvalue:.2g})"
    if isinstance(result, BootstrapNetwork):
        blocks += f"; strength stability (CS) {result.cs_coefficient:g}"
    return f"{edges} at FDR {result.alpha:g}; {blocks}"


def format_summary(result: Result) -> str:
    """Return the outcome of `result`, followed by its interpretation."""
    outcome = format_sentence(format_outcome(result))
    if isinstance(result, Clustering):
        return f"{outcome} Nodes of one block have the same connectivity to every block."
    if isinstance(result, Comparison):
        outcome += f" The p-value for no difference in any pair is {result.global_pvalue:.2g}."
    if not result.n_edges:
        return outcome
    return (
        f"{outcome} On average, at most {100 * result.alpha:g}% of the pairs selected are false, "
        "where the model's assumptions hold."
    )


def list_warnings(result: Result) -> list[str]:
    """Return each diagnostic that casts doubt on `result`, with what to do about it."""
    if isinstance(result, Clustering):
        return []
    diagnostics = result.diagnostics
    warnings = []
    if not diagnostics.converged:
        warnings.append(
            "The chains have not converged, so another seed can select other edges: raise their "
            "number with n_chains= or --chains."
        )
    if diagnostics.null_sd > _MAX_NULL_SD or abs(diagnostics.null_mean) > _MAX_NULL_MEAN:
        remedy = "check that they are z-scores, and adjust them for batches and other confounders"
        if "covariates" in result.settings:
            remedy = "give any batch or other known confounder as covariates= or --covariates"
        warnings.append(
            f"The statistics of unlinked pairs have mean {diagnostics.null_mean:z.2f} and standard "
            f"deviation {diagnostics.null_sd:.2f} instead of 0 and 1, so the error rate rests on "
            f"that estimate: {remedy}."
        )
    if (
        isinstance(result, BootstrapNetwork)
        and result.n_edges
        and result.cs_coefficient < _MIN_CS_COEFFICIENT
    ):
        warnings.append(
            "The order of the nodes' strengths changes when a quarter of the samples is dropped: "
            "do not rank the nodes by strength, and rely on the edges with a high frequency."
        )
    return warnings


def list_notes(result: Result, command_notes: Iterable[str]) -> list[str]:
    """Return the distinct `command_notes` and notes of the fit of `result`, as sentences."""
    fit_notes = () if isinstance(result, Clustering) else result.diagnostics.notes
    return list(dict.fromkeys([*map(format_sentence, command_notes), *fit_notes]))


def format_diagnostics(result: Result) -> dict[str, str]:
    """Return the diagnostics of `result`, by row heading."""
    if isinstance(result, Clustering):
        return {"ICL (higher is better)": f"{result.icl:,.1f}"}
    diagnostics = result.diagnostics
    rows = {
        "Mean of the null (0 in theory)": f"{diagnostics.null_mean:z.3f}",
        "Its standard deviation (1 in theory)": f"{diagnostics.null_sd:.3f}",
        "Chains": str(diagnostics.n_runs),
        "Agreement of their two halves (1 is full)": f"{diagnostics.agreement:.2f}",
        "Converged": "yes" if diagnostics.converged else "no",
    }
    if isinstance(result, BootstrapNetwork):
        rows["Stability of the strengths (CS; 0.5 or more is good)"] = f"{result.cs_coefficient:g}"
    return rows
