"""`nsbm.cluster` beside graph-tool's weighted model, on graphs with planted blocks.

    python benchmarks/weighted_clustering.py --graph-tool PYTHON

PYTHON is an interpreter that can import graph_tool. Both tools run on one thread, without degree
correction. graph-tool is given the family of the weights, and nsbm only their type.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from markdown_table import format_ratio, print_header, print_row
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import nsbm

# Reads the edges and the sides, and prints its CPU seconds and then the labels.
GRAPH_TOOL = """
import sys, time, graph_tool.all as gt, numpy
data = numpy.load(sys.argv[1])
family, seed = sys.argv[2], int(sys.argv[3])
graph = gt.Graph(directed=bool(data["directed"]))
graph.add_vertex(len(data["sides"]))
graph.add_edge_list(data["edges"])
options = {"deg_corr": False}
if data["sides"].any():
    options["clabel"] = options["pclabel"] = graph.new_vp("int", vals=data["sides"])
weights = data["weights"]
if family == "multigraph":
    options["eweight"] = graph.new_ep("int", vals=weights)
elif family != "none":
    if family == "log-normal":
        family, weights = "real-normal", numpy.log(weights)
    options.update(recs=[graph.new_ep("double", vals=weights)], rec_types=[family])
gt.seed_rng(seed + 1)
numpy.random.seed(seed)
start = time.process_time()
state = gt.minimize_blockmodel_dl(graph, state_args=options)
print(time.process_time() - start, *state.get_blocks().a)
"""


class Design(NamedTuple):
    """Planted blocks of equal size. `densities` and `levels` are (between, within) blocks.

    `draw_weights(rng, levels)` returns a weight for each edge's level. `family` is graph-tool's.
    """

    name: str
    node_count: int
    block_count: int
    densities: tuple[float, float]
    levels: tuple[float, float]
    draw_weights: Callable
    family: str
    layout: str = "undirected"


def draw_normal(rng, means):
    return rng.normal(means)


def draw_spread(rng, sds):
    return rng.normal(0, sds)


def draw_log_normal(rng, means):
    return rng.lognormal(means)


def draw_exponential(rng, means):
    return rng.exponential(means)


def draw_poisson(rng, means):
    return rng.poisson(means)


def draw_geometric(rng, means):
    return rng.geometric(1 / means)


def draw_ones(rng, levels):
    return np.ones(len(levels))


# fmt: off
DESIGNS = [
    Design("normal, complete", 200, 4, (1, 1), (0, 0.6), draw_normal, "real-normal"),
    Design("normal, complete, weak", 200, 4, (1, 1), (0, 0.45), draw_normal, "real-normal"),
    Design("normal, 12 blocks", 240, 12, (1, 1), (0, 1.4), draw_normal, "real-normal"),
    Design("normal, by spread", 150, 3, (1, 1), (1, 1.6), draw_spread, "real-normal"),
    Design("normal, sparse", 1000, 5, (0.02, 0.02), (0, 2), draw_normal, "real-normal"),
    Design("normal, edges only", 600, 4, (0.015, 0.09), (0, 0), draw_normal, "real-normal"),
    Design("directed", 300, 4, (0.1, 0.1), (0, 1.1), draw_normal, "real-normal", "directed"),
    Design("log-normal", 300, 6, (0.2, 0.3), (0, 1.2), draw_log_normal, "log-normal"),
    Design("exponential", 300, 4, (0.2, 0.2), (1, 3), draw_exponential, "real-exponential"),
    Design("Poisson, dense", 200, 4, (1, 1), (3, 4), draw_poisson, "discrete-poisson"),
    Design("Poisson, sparse", 1000, 5, (1, 1), (0.01, 0.06), draw_poisson, "multigraph"),
    Design("geometric", 400, 4, (0.1, 0.15), (5, 15), draw_geometric, "discrete-geometric"),
    Design("bipartite, normal", 400, 4, (0.5, 0.5), (0, 0.8), draw_normal, "real-normal",
           "bipartite"),
    Design("bipartite, Poisson", 600, 5, (1, 1), (0.05, 0.25), draw_poisson, "multigraph",
           "bipartite"),
    Design("bipartite, binary", 900, 4, (0.02, 0.12), (1, 1), draw_ones, "none", "bipartite"),
]
# fmt: on
WEIGHT_TYPES = {"real": "real", "log": "real", "discrete": "count", "multigraph": "count"}


def draw_graph(design, seed):
    """Return the edges of a graph of `design` as a square COO matrix, its sides and its labels."""
    rng = np.random.default_rng(seed)
    p = design.node_count
    groups = rng.permutation(p) % design.block_count
    sides = (np.arange(p) >= p // 3) * int(design.layout == "bipartite")
    is_pair = sides[:, None] < sides if sides.any() else ~np.eye(p, dtype=bool)
    rows, columns = np.nonzero(is_pair if design.layout == "directed" else np.triu(is_pair))
    is_within = (groups[rows] == groups[columns]).astype(int)
    weights = design.draw_weights(rng, np.array(design.levels, float)[is_within])
    weights = weights * (rng.random(len(rows)) < np.array(design.densities)[is_within])
    matrix = sparse.coo_array((weights.astype(float), (rows, columns)), shape=(p, p))
    matrix.eliminate_zeros()
    return matrix, sides, groups + design.block_count * sides


def run_nsbm(design, matrix, sides):
    """Return the CPU seconds and the labels of `nsbm.cluster`."""
    if sides.any():
        matrix = matrix.tocsr()[sides == 0][:, sides == 1]
    weight_type = WEIGHT_TYPES.get(design.family.partition("-")[0])
    start = time.process_time()
    clustering = nsbm.cluster(matrix, weight_type=weight_type, bipartite=sides.any(), n_jobs=1)
    return time.process_time() - start, clustering.labels


def run_graph_tool(python, design, matrix, sides, seed):
    """Return the CPU seconds and the labels of graph-tool under the interpreter `python`."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "graph.npz")
        edges = np.column_stack([matrix.row, matrix.col])
        directed = design.layout == "directed"
        np.savez(path, edges=edges, weights=matrix.data, sides=sides, directed=directed)
        process = subprocess.run(
            [python, "-c", GRAPH_TOOL, path, design.family, str(seed)],
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
    if process.returncode:
        raise RuntimeError(process.stderr)
    seconds, *labels = process.stdout.strip().splitlines()[-1].split()
    return float(seconds), np.array(labels, int)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--graph-tool", help="a Python that can import graph_tool")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3, help="graphs of each design")
    options = parser.parse_args()
    for design in (DESIGNS[0], DESIGNS[-1]):  # compile
        run_nsbm(design, *draw_graph(design, 0)[:2])

    peer_columns = ("graph-tool: ARI", "Blocks", "CPU s", "nsbm is faster by")
    columns = ("Design", "Nodes", "Edges", "Planted", "nsbm: ARI", "Blocks", "CPU s")
    print_header(*columns, *(peer_columns if options.graph_tool else ()))
    for design in DESIGNS:
        scores = []
        for seed in range(options.first_seed, options.first_seed + options.repeats):
            matrix, sides, truth = draw_graph(design, seed)
            results = [run_nsbm(design, matrix, sides)]
            if options.graph_tool:
                results.append(run_graph_tool(options.graph_tool, design, matrix, sides, seed))
            scores.append(
                [
                    (adjusted_rand_score(truth, labels), len(set(labels)), seconds)
                    for seconds, labels in results
                ]
            )
        means = np.mean(scores, axis=0)
        cells = [f"{design.node_count:,}", f"{matrix.nnz:,}", len(set(truth))]
        for index, block_count, seconds in means:
            cells += [f"{index:.3f}", f"{block_count:.1f}", float(seconds)]
        if options.graph_tool:
            cells.append(format_ratio(means[1, 2] / means[0, 2]))
        print_row(design.name, *cells)


if __name__ == "__main__":
    main()
