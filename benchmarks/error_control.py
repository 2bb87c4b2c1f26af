"""The false discovery rate, power and calibration of the adaptive method, on simulated tables.

    python benchmarks/error_control.py
    python benchmarks/error_control.py --studies graphs --replicates 20 --plot calibration.png

Prints one Markdown table for each study, with beam and Benjamini-Hochberg on normal scores as the
baseline. A cell is FDR / power.
"""

import argparse
import zlib

import numpy as np
from calibration import Calibration, print_calibration
from markdown_table import print_header, print_row
from scenarios import CONDITIONS, TABLES

import beamcore
import nsbm
from nsbm import simulate

ALPHAS = (0.02, 0.05, 0.1, 0.2)
LVALUE_BIN_EDGES = np.array([0, 0.02, 0.07, 0.15, 0.25, 0.4, 0.55, 0.7, 0.9])
# A scenario with at least this many variables gets a quarter of the replicates.
MIN_LARGE_VARIABLE_COUNT = 1000


def compute_rates(result, truth):
    """Return the false discovery proportion and the power of `result` against `truth`."""
    score = simulate.score(result, truth)
    return score.fdr, score.power


def evaluate_ggm(study, n_jobs, calibration):
    """Return the rates of `infer_ggm` at each of `ALPHAS`, then beam's. Update `calibration`."""
    network = nsbm.infer_ggm(study.data, n_jobs=n_jobs)
    calibration.add_network(network, study.truth)
    baseline = beamcore.beam(study.data, transform="normal_scores").select(0.1, method="BH")
    results = [*(network.select(alpha) for alpha in ALPHAS), baseline]
    return [compute_rates(result.adjacency, study) for result in results]


def evaluate_joint(study, n_jobs, _):
    """Return the rates of all edges, the common edges, the baseline, and then each condition."""
    result = nsbm.infer_joint(study.data, n_jobs=n_jobs)
    baseline = beamcore.beam_diff(study.data).select(0.1, method="hierarchical_BH")
    return [
        compute_rates(result, study),
        compute_rates(result.common, study.common),
        compute_rates(baseline, study),
        *(compute_rates(result.networks[name], truth) for name, truth in study.truth.items()),
    ]


def evaluate_difference(study, n_jobs, _):
    """Return the rates of `infer_difference` at each of `ALPHAS`."""
    network = nsbm.infer_difference(study.data, n_jobs=n_jobs)
    return [compute_rates(network.select(alpha), study.differing) for alpha in ALPHAS]


ALPHA_TITLES = [f"α = {alpha}" for alpha in ALPHAS]
METHODS = {
    **dict.fromkeys(TABLES, (evaluate_ggm, [*ALPHA_TITLES, "beam and BH, 0.1"])),
    "joint": (evaluate_joint, ["All edges", "Common edges", "Hierarchical BH", "Worst condition"]),
    "difference": (evaluate_difference, ALPHA_TITLES),
}


def run_study(name, scenarios, options, calibration):
    """Print the table of the study `name`, with a row for each of `scenarios`."""
    evaluate, titles = METHODS[name]
    print_header(name.capitalize(), *titles)
    rows = []
    for label, generate in scenarios.items():
        results = []
        for replicate in range(options.replicates):
            seed = [options.seed, replicate, zlib.crc32(label.encode())]
            study = generate(rng=np.random.default_rng(seed))
            results.append(evaluate(study, options.jobs, calibration))
            is_large = name in TABLES and study.data.shape[1] >= MIN_LARGE_VARIABLE_COUNT
            if is_large and 4 * len(results) >= options.replicates:
                break
        means = np.mean(results, axis=0)
        if name == "joint":
            overall, by_condition = np.split(means, [len(titles) - 1])
            fdrs, _ = by_condition.T
            means = np.vstack([overall, by_condition[fdrs.argmax()]])
        rows.append(means)
        print_rates(label, means)
    print_rates("**Mean**", np.mean(rows, axis=0))


def print_rates(label, rates):
    print_row(label, *(f"{fdr:.3f} / {power:.2f}" for fdr, power in rates))


def plot_calibration(calibration, path):
    """Save the reliability diagram of `calibration` to `path`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.2, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 0.9], [0, 0.9], color="0.7", label="exact")
    axes.plot(calibration.mean_lvalues, calibration.null_fractions, "o-", label="infer_ggm")
    axes.set(xlabel="Mean ℓ-value in a bin", ylabel="Fraction of its pairs that are null")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--replicates", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--plot", help="the output file of the calibration plot of infer_ggm")
    options = parser.parse_args()
    calibration = Calibration(LVALUE_BIN_EDGES)
    for name in options.studies:
        run_study(name, (TABLES | CONDITIONS)[name], options, calibration)
    if options.plot:
        print_calibration(calibration.mean_lvalues, calibration.null_fractions)
        plot_calibration(calibration, options.plot)


if __name__ == "__main__":
    main()
