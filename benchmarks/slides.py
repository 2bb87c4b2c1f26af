"""The study of Kilian, Rebafka and Villers: each statistic with and without the block model.

    python benchmarks/slides.py --replicates 20 --plot docs/figures/slides.png

Data sets have 100 samples of 200 variables. Fisher's statistic is absent, as it needs n > p.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_table import print_header, print_row
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import nsbm
from nsbm import baselines, simulate

GRAPHS = ["block", "hub", "band", "scale-free"]
STATISTICS = ["ren", "jankova_nodewise", "jankova_glasso", "liu_lasso", "liu_scaled_lasso"]
COLOURS = {
    **dict(zip(STATISTICS, ["C0", "C1", "C2", "C4", "C9"], strict=True)),
    "adaptive": "C3",
    "graphical lasso": "0.2",
    "neighbourhood selection": "0.6",
}
FDR_TICKS = [0, 0.05, 0.1, 0.2, 0.5, 1]
MARKERS = {"no_blocks": "o", "fit": "^", "infer_ggm": "s"}
LEGEND = {"no_blocks": "without blocks", "fit": "nsbm.fit", "infer_ggm": "nsbm.infer_ggm"}


def run_methods(data, alpha, rng):
    """Yield each method's source of statistics, selection rule and result on `data`."""
    options = {"rng": rng, "n_jobs": 1}
    for name in STATISTICS:
        published = nsbm.sources.compute(name, data, calibrate=False, n_jobs=1)
        is_liu_statistic = name.startswith("liu")
        rule = baselines.liu_threshold if is_liu_statistic else baselines.benjamini_hochberg
        variance = "unknown" if is_liu_statistic else "known"  # as in R's noisysbmGGM
        yield name, "no_blocks", rule(published, alpha)
        yield name, "fit", nsbm.fit(published, variance=variance, **options).select(alpha)
        yield name, "infer_ggm", nsbm.infer_ggm(data, alpha, statistic=name, **options)
    yield "adaptive", "infer_ggm", nsbm.infer_ggm(data, alpha, **options)
    yield "graphical lasso", "no_blocks", baselines.graphical_lasso(data)
    yield "neighbourhood selection", "no_blocks", baselines.neighbourhood_selection(data)


def run_study(replicates, alpha, rng):
    rows = []
    for graph in GRAPHS:
        for _ in range(replicates):
            problem = simulate.gaussian(graph, n=100, p=200, rng=rng)
            for source, selection, result in run_methods(problem.data, alpha, rng):
                accuracy = simulate.score(result, problem)
                rows.append((graph, source, selection, accuracy.fdr, accuracy.power))
    table = pd.DataFrame(rows, columns=["graph", "source", "selection", "fdr", "power"])
    return table.groupby(["source", "selection", "graph"], sort=False).mean()


def print_table(means):
    print_header("Source", "Selection", *GRAPHS)
    for (source, selection), rows in means.groupby(["source", "selection"], sort=False):
        cells = [f"{fdr:.2f} / {power:.2f}" for fdr, power in rows.to_numpy()]
        print_row(source, LEGEND[selection], *cells)


def plot_rates(means, alpha, path):
    figure = Figure(figsize=(10, 7), layout="constrained")
    for axes, graph in zip(figure.subplots(2, 2).flat, GRAPHS, strict=True):
        points = means.xs(graph, level="graph")
        for (source, selection), (fdr, power) in points.iterrows():
            colour = COLOURS[source]
            face = "none" if selection == "no_blocks" else colour
            axes.plot(fdr, power, MARKERS[selection], color=colour, markerfacecolor=face, ms=8)
        axes.axvline(alpha, color="0.5", linestyle="--", linewidth=1)
        axes.set(title=graph, xlabel="FDR", ylabel="Power")
        axes.set_xscale("asinh", linear_width=alpha)
        axes.set_xticks(FDR_TICKS, [f"{tick:g}" for tick in FDR_TICKS])
        axes.set_xticks([], minor=True)
        axes.set_xlim(-0.01, 1)
        axes.set_ylim(bottom=-0.01)
    legend_handles = [
        Line2D([], [], color=colour, lw=5, label=name) for name, colour in COLOURS.items()
    ]
    for selection, marker in MARKERS.items():
        face = "none" if selection == "no_blocks" else "k"
        legend_handles.append(
            Line2D([], [], color="k", marker=marker, mfc=face, ls="", label=LEGEND[selection])
        )
    figure.legend(handles=legend_handles, loc="outside right center", frameon=False)
    figure.suptitle(f"n = 100, p = 200, α = {alpha:g} (dashed)")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--alpha", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, default="slides.png")
    options = parser.parse_args()
    means = run_study(options.replicates, options.alpha, np.random.default_rng(options.seed))
    print_table(means)
    plot_rates(means, options.alpha, options.plot)


if __name__ == "__main__":
    main()
