"""Timings by the number of nodes, threads and conditions."""

from functools import partial

import numpy as np
import pandas as pd
from markdown_table import format_ratio, print_header, print_row

import nsbm
from beamcore._base import pairs
from nsbm import simulate
from timing import jobs
from timing.measure import NSBM


def measure_jobs(runner, p):
    """Yield the name, cost and input of plain BH on the pairs of `p` nodes, then of each job."""
    z = np.random.default_rng(0).standard_normal(pairs.count_pairs(p))
    yield "plain BH", runner.measure_call(jobs.run_plain_bh, z, warm_up=z[:100]), None
    for name, (function, generate) in jobs.SCALING.items():
        problem = generate(p)
        yield name, runner.measure_call(function, problem.data, warm_up=generate(200).data), problem


def compare_with_bh(runner):
    """Time each job against scipy's BH on as many pairs."""
    print_header("Job", "Nodes", "CPU s", "BH's CPU s", "Multiple of BH", "Peak", "FDR / power")
    for p in runner.select_size([2_000, 10_000], [300]):
        (_, baseline, _), *others = measure_jobs(runner, p)
        for name, cost, problem in others:
            ratio = format_ratio(cost.cpu_seconds / baseline.cpu_seconds)
            accuracy = jobs.format_accuracy(cost.output, problem)
            print_row(
                name,
                f"{p:,}",
                cost.cpu_seconds,
                baseline.cpu_seconds,
                ratio,
                cost.peak_text,
                accuracy,
            )


def time_transcriptome(runner):
    """Time `nsbm ggm` on a transcriptome, from a file to a report, on all cores."""
    p = runner.select_size(20_000, 300)
    problem = jobs.simulate_table(p)
    frame = jobs.name_columns(problem.data)
    frame.to_csv(runner.directory / "table.csv", index=False)
    cost = runner.measure_command(*NSBM, "ggm", "table.csv", "--out", "result")
    edges = pd.read_csv(runner.directory / "result/edges.csv")
    adjacency = pairs.build_adjacency(
        *(frame.columns.get_indexer(edges[k]) for k in ("source", "target")), p
    )
    print_header("Job", "Wall s", "CPU s", "Peak", "FDR / power")
    print_row(
        f"`nsbm ggm`, 100 × {p:,}",
        cost.wall_seconds,
        cost.cpu_seconds,
        cost.peak_text,
        jobs.format_accuracy(adjacency, problem),
    )


def time_threads(runner):
    """Time two threads against one."""
    print_header("Job", "Nodes", "Wall s on one", "On two", "Faster by", "Same edges")
    for p in runner.select_size([2_000, 5_000], [300]):
        for name in ("infer", "infer_ggm"):
            function, generate = jobs.SCALING[name]
            data = generate(p).data
            small = generate(400).data  # large enough to start the threads
            serial, parallel = (
                runner.measure_call(partial(function, n_jobs=k), data, warm_up=small)
                for k in (1, 2)
            )
            same = "no" if (serial.output != parallel.output).nnz else "yes"
            print_row(
                name,
                f"{p:,}",
                serial.wall_seconds,
                parallel.wall_seconds,
                format_ratio(serial.wall_seconds / parallel.wall_seconds),
                same,
            )


def time_conditions(runner):
    """Time `infer_joint` by the number of conditions."""
    print_header("Conditions of 100 × 100", "CPU s", "For each")
    small = simulate.band_conditions((30, 30), p=20).data
    for count in runner.select_size([2, 4, 8, 16, 32], [2, 3]):
        tables = simulate.band_conditions((100,) * count, p=100, shuffled=2).data
        cost = runner.measure_call(partial(nsbm.infer_joint, n_jobs=1), tables, warm_up=small)
        print_row(str(count), cost.cpu_seconds, cost.cpu_seconds / count)


def time_sizes(runner):
    """Print and plot the CPU seconds and peak memory by size."""
    sizes = runner.select_size([200, 500, 1_000, 2_000, 5_000, 10_000], [200, 400])
    print_header("Nodes", "plain BH", *jobs.SCALING)
    results = []
    for p in sizes:
        results.append({name: cost for name, cost, _ in measure_jobs(runner, p)})
        print_row(
            f"{p:,}",
            *(f"{cost.cpu_seconds:.3g} s, {cost.peak_text}" for cost in results[-1].values()),
        )
    plot_costs(sizes, results, runner.plot_path)


def plot_costs(sizes, results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    time_axes, memory_axes = figure.subplots(1, 2, sharex=True)
    for name in results[0]:
        style = {"color": "0.5", "linestyle": "--"} if name == "plain BH" else {"marker": "o"}
        time_axes.loglog(
            sizes, [result[name].cpu_seconds for result in results], label=name, **style
        )
        memory_axes.semilogx(sizes, [result[name].peak_bytes / 1e9 for result in results], **style)
    for axes, title in [(time_axes, "CPU seconds, one thread"), (memory_axes, "Peak memory (GB)")]:
        axes.set(xlabel="Nodes", ylabel=title)
        axes.set_xticks(sizes, [f"{p:,}" for p in sizes])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
    memory_axes.set_ylim(bottom=0)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
