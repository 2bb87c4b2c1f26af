"""`nsbm.cluster` beside graph-tool and R's greed: ICL, CPU time, and agreement with known groups.

    python benchmarks/clustering.py --graphs DIRECTORY --graph-tool PYTHON

DIRECTORY holds NAME_edges.csv (source, target) and NAME_labels.csv (node, label) for each graph.
PYTHON is an interpreter that can import graph_tool. greed is loaded by the Rscript on the path.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_table import format_ratio, print_header, print_row
from scipy import io
from sklearn.metrics import adjusted_rand_score
from timing.measure import report_r_package

import nsbm
from nsbm import simulate
from nsbm.models.bernoulli.model import BernoulliModel
from nsbm.models.search.greedy import renumber_blocks

# Each reads a Matrix Market file, and prints its CPU seconds and then the labels.
GRAPH_TOOL = """
import sys, time, graph_tool.all as gt, numpy, scipy.io, scipy.sparse
matrix = scipy.sparse.triu(scipy.io.mmread(sys.argv[1]))
graph = gt.Graph(directed=False)
graph.add_vertex(matrix.shape[0])
graph.add_edge_list(numpy.transpose(matrix.nonzero()))
gt.seed_rng(1)
start = time.process_time()
state = gt.minimize_blockmodel_dl(graph, state_args={"deg_corr": False})
print(time.process_time() - start, *state.get_blocks().a)
"""
GREED = """
suppressMessages(library(greed))
matrix <- as(as(Matrix::readMM(commandArgs(TRUE)[1]), "generalMatrix"), "CsparseMatrix")
set.seed(1)
timing <- system.time(fit <- greed(matrix, model = Sbm(type = "undirected")))
cat("\\n", sum(timing[-3], na.rm = TRUE), clustering(fit), "\\n")
"""


def read_graphs(directory):
    for path in sorted(directory.glob("*_edges.csv")) if directory else ():
        name = path.name.removesuffix("_edges.csv")
        yield (
            name,
            pd.read_csv(path),
            pd.read_csv(directory / f"{name}_labels.csv", index_col="node"),
        )


def draw_planted_graph(p, n_blocks):
    """Return a graph of `p` nodes and its labels. Of a mean degree of 20, 12 is within blocks."""
    labels = np.arange(p) % n_blocks
    return simulate.block_graph(labels, (8 + 12 * n_blocks * np.eye(n_blocks)) / p), labels


def time_clustering(graph):
    start = time.process_time()
    clustering = nsbm.cluster(graph, n_jobs=1)
    return clustering, time.process_time() - start


def run_peer(command, graph, timeout):
    """Return the CPU seconds and the ICL of `command` on `graph`, or None after `timeout`."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "graph.mtx")
        io.mmwrite(path, graph.astype(float))
        process = subprocess.run(
            [*command, path],
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (timeout, timeout)),
            capture_output=True,
            text=True,
        )
    if process.returncode < 0:
        return None
    if process.returncode:
        raise RuntimeError(process.stderr)
    seconds, *labels = process.stdout.strip().splitlines()[-1].split()
    return float(seconds), BernoulliModel(graph).compute_criterion(
        renumber_blocks(np.array(labels, int))
    )


def print_comparison(graphs, peers, timeout):
    print_header("Graph", "Nodes", "Edges", "Tool", "ICL", "CPU s", "nsbm is faster by")
    for name, graph in graphs:
        clustering, seconds = time_clustering(graph)
        sizes = f"{graph.shape[0]:,}", f"{clustering.n_edges:,}"
        print_row(name, *sizes, "nsbm", f"{clustering.icl:,.1f}", seconds, "")
        for tool, command in peers.items():
            result = run_peer(command, graph, timeout)
            if result is None:
                cells = "stopped", f"over {timeout}", f"over {format_ratio(timeout / seconds)}"
            else:
                peer_seconds, icl = result
                cells = f"{icl:,.1f}", peer_seconds, format_ratio(peer_seconds / seconds)
            print_row("", "", "", tool, *cells)


def print_agreement(directory):
    """Print the adjusted Rand indices of the graphs in `directory`, over nodes with an edge."""
    print_header("Graph", "Groups", "Model", "Blocks found", "ARI", "ARI, cut", "ARI, fixed")
    for name, edges, nodes in read_graphs(directory):
        count = nodes.label.nunique()
        for corrected in (False, True):
            unconstrained = nsbm.cluster(edges, degree_corrected=corrected)
            fixed = nsbm.cluster(edges, degree_corrected=corrected, n_blocks=count)
            has_edges = unconstrained.nodes.degree.to_numpy() > 0
            true_labels = nodes.label[unconstrained.names].to_numpy()
            partitions = (
                unconstrained.labels,
                unconstrained.cut(min(count, unconstrained.n_blocks)),
                fixed.labels,
            )
            indices = [
                adjusted_rand_score(true_labels[has_edges], labels[has_edges])
                for labels in partitions
            ]
            model = "degree-corrected" if corrected else "plain"
            if unconstrained.directed:
                model += ", directed"
            print_row(
                name, count, model, unconstrained.n_blocks, *(f"{index:.2f}" for index in indices)
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--graphs", type=Path, help="a directory of real graphs")
    parser.add_argument("--graph-tool", help="a Python that can import graph_tool")
    parser.add_argument("--limit", type=int, default=240, help="CPU seconds for a peer; 0 for none")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "dropped")
    peers = {}
    if options.limit and options.graph_tool:
        peers["graph-tool"] = [options.graph_tool, "-c", GRAPH_TOOL]
    if options.limit and report_r_package("greed"):
        peers["greed"] = ["Rscript", "-e", GREED]

    nsbm.cluster(draw_planted_graph(200, 2)[0])  # compile
    graphs = [
        (name, nsbm.cluster(edges, nodes=nodes.index, directed=False).adjacency)
        for name, edges, nodes in read_graphs(options.graphs)
    ]
    graphs += [
        (f"planted, {k} blocks", draw_planted_graph(p, k)[0])
        for p, k in [(2_000, 10), (20_000, 20)]
    ]
    print_comparison(graphs, peers, options.limit)
    print_agreement(options.graphs)

    graph, labels = draw_planted_graph(100_000, 50)
    clustering, seconds = time_clustering(graph)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    index = adjusted_rand_score(labels, clustering.labels)
    print(f"\n{clustering}: {seconds:.1f} CPU s, peak {peak:.2f} GB, ARI {index:.3f}")


if __name__ == "__main__":
    main()
