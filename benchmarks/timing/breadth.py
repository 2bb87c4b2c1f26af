"""Timings of every entry point, on small, large, tall and dense inputs."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter, methodcaller
from typing import NamedTuple

import numpy as np
import pandas as pd
from markdown_table import print_header, print_row
from scipy import sparse

import beamcore
import nsbm
from beamcore._base import pairs
from nsbm import simulate
from timing import jobs
from timing.measure import NSBM


class Input(NamedTuple):
    """A description with fields for the size, a generator, and its arguments for each mode."""

    description: str
    generate: Callable
    full_size: tuple[int, ...]
    quick_size: tuple[int, ...]


def generate_table(n, p):
    return simulate.gaussian("scale-free", n=n, p=p, mixed_signs=True).data


def generate_dense_table(n, p):
    """Return `n` samples of `p` variables that all depend on five hidden factors."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 5)) @ rng.normal(size=(5, p)) + rng.normal(size=(n, p))


def generate_matrix(p, density=None):
    """Return z-scores of eight blocks, with positive effects within and negative ones between."""
    connectivity = np.minimum((density or 4 / p) * (0.5 + 4 * np.eye(8)), 0.9)
    return simulate.noisy_blocks(p, connectivity, 6 * np.eye(8) - 3).data


def generate_conditions(count, n, p):
    return simulate.band_conditions((n,) * count, p=p, shuffled=p // 20).data


def generate_graph(p, degree):
    return simulate.block_graph(np.arange(p) % 10, degree / p * (0.4 + 6 * np.eye(10)))


def generate_subjects(n, p):
    values = np.random.default_rng(0).normal(size=(n, pairs.count_pairs(p)))
    values[::2, : p // 2] += 6 / np.sqrt(n)
    return values


def generate_pvalues(p):
    return np.random.default_rng(0).random(pairs.count_pairs(p))


def infer_groups(values):
    return nsbm.infer_groups(values, np.arange(len(values)) % 2, n_jobs=1)


def select_edges(network):
    return network.select(0.05).edges


# The first input of each kind is the smallest.
TABLES = [
    Input("small, {} × {}", generate_table, (50, 20), (50, 20)),
    Input("large, {} × {:,}", generate_table, (150, 3_000), (50, 100)),
    Input("tall, {:,} × {}", generate_table, (100_000, 100), (1_000, 20)),
    Input("dense, {} × {}", generate_dense_table, (500, 500), (100, 30)),
]
MATRICES = [
    Input("small, {} nodes", generate_matrix, (24,), (24,)),
    Input("large, {:,} nodes", generate_matrix, (3_000,), (100,)),
    Input("dense, {:,} nodes", partial(generate_matrix, density=0.3), (1_000,), (50,)),
]
CONDITIONS = [
    Input("small, {} of {} × {}", generate_conditions, (2, 50, 20), (2, 50, 20)),
    Input("large, {} of {} × {:,}", generate_conditions, (3, 100, 1_000), (3, 50, 40)),
    Input("many, {} of {} × {}", generate_conditions, (12, 100, 200), (4, 50, 20)),
    Input("tall, {} of {:,} × {}", generate_conditions, (2, 50_000, 60), (2, 500, 20)),
]
GRAPHS = [
    Input("small, {} nodes of degree {}", generate_graph, (50, 6), (50, 6)),
    Input("large, {:,} nodes of degree {}", generate_graph, (50_000, 20), (500, 10)),
    Input("dense, {:,} nodes of degree {}", generate_graph, (2_000, 300), (200, 30)),
]
SUBJECTS = [
    Input("small, {} subjects, {} nodes", generate_subjects, (30, 60), (30, 20)),
    Input("large, {} subjects, {} nodes", generate_subjects, (100, 400), (30, 40)),
]
PVALUES = [Input("{:,} nodes of p-values", generate_pvalues, (10_000,), (100,))]

CALLS = [
    ("beam and BH", jobs.run_beam_with_bh, TABLES),
    ("infer_ggm", jobs.infer_ggm, TABLES),
    ("infer_ggm, Ren", partial(jobs.infer_ggm, statistic="ren"), TABLES),
    ("infer", jobs.infer, MATRICES),
    ("fit", jobs.fit, MATRICES),
    (
        "as_statistics",
        partial(nsbm.sources.as_statistics, kind="p", pair_order="triu_indices"),
        PVALUES,
    ),
    ("beam_diff", beamcore.beam_diff, CONDITIONS),
    ("infer_joint", partial(jobs.call_entry_point, "infer_joint"), CONDITIONS),
    ("infer_difference", partial(jobs.call_entry_point, "infer_difference"), CONDITIONS),
    ("infer_groups", infer_groups, SUBJECTS),
    ("cluster", partial(jobs.call_entry_point, "cluster"), GRAPHS),
]
RESULT_OPERATIONS = {
    "select and edges": select_edges,
    "qvalues": attrgetter("qvalues"),
    "to_networkx": methodcaller("to_networkx"),
}
COMMANDS = {"ggm": TABLES, "infer": MATRICES, "joint": CONDITIONS, "cluster": GRAPHS}


def generate_small_input(command_name):
    """Return the smallest input of the command `command_name`."""
    smallest = COMMANDS[command_name][0]
    return smallest.generate(*smallest.full_size)


def generate_inputs(runner, inputs):
    """Yield the description and the value of each of `inputs`."""
    for description, generate, full_size, quick_size in inputs:
        size = runner.select_size(full_size, quick_size)
        yield description.format(*size), generate(*size)


def time_functions(runner):
    """Time every function."""
    print_header("Call", "Input", "CPU s", "Peak")
    for name, function, inputs in CALLS:
        smallest = inputs[0]
        for description, value in generate_inputs(runner, inputs):
            cost = runner.measure_call(
                function, value, warm_up=smallest.generate(*smallest.quick_size)
            )
            print_row(name, description, cost.cpu_seconds, cost.peak_text)
    for description, value in generate_inputs(runner, MATRICES[-1:]):
        for name, function in RESULT_OPERATIONS.items():
            cost = runner.measure_call(function, value, prepare=jobs.infer)
            print_row(name, description, cost.cpu_seconds, cost.peak_text)


def time_commands(runner):
    """Time every command, from reading the file to its last output."""
    print_header("Command", "Input", "CPU s, printing CSV", "With `--out`", "Peak")
    for name, inputs in COMMANDS.items():
        runner.measure_command(*NSBM, *write_input(runner, name, generate_small_input(name)))
        for case, (description, value) in enumerate(generate_inputs(runner, inputs)):
            command = [*NSBM, *write_input(runner, name, value), "--jobs", 1]
            printed = runner.measure_command(*command)
            saved = runner.measure_command(*command, "--out", f"{name}{case}")
            print_row(
                f"`nsbm {name}`",
                description,
                printed.cpu_seconds,
                saved.cpu_seconds,
                saved.peak_text,
            )


def write_input(runner, name, value):
    """Write `value` as the input file of the command `name`, and return its arguments."""
    options = []
    if name == "joint":
        frame = pd.concat(jobs.name_columns(part).assign(tissue=key) for key, part in value.items())
        options = ["--condition", "tissue"]
    elif name == "cluster":
        upper = sparse.triu(value, format="coo")
        frame = pd.DataFrame({"source": upper.row, "target": upper.col})
    else:
        frame = jobs.name_columns(value)
    if name == "infer":
        frame.index = frame.columns
    frame.to_csv(runner.directory / f"{name}.csv", index=name == "infer", float_format="%.5g")
    return [name, f"{name}.csv", *options]
