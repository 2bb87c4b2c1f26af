"""The blocks of an observed graph, their hierarchy, and the nodes with uncertain membership.

    python examples/cluster_graph.py
    python examples/cluster_graph.py edges.csv --degree-corrected --cut 2

The file has a row for each edge.
"""

import argparse

import numpy as np
import pandas as pd

import nsbm
from nsbm import files, simulate

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", nargs="?", help="a simulated graph by default")
parser.add_argument("--degree-corrected", action="store_true")
parser.add_argument("--cut", type=int, default=2, help="the number of coarse groups")
options = parser.parse_args()

if options.file:
    graph = files.read_edges(options.file)
else:
    # Two departments, each of three teams of 60.
    connectivity = 0.005 + 0.035 * np.kron(np.eye(2), np.ones((3, 3))) + 0.16 * np.eye(6)
    graph = simulate.block_graph(np.arange(360) // 60, connectivity)

clustering = nsbm.cluster(graph, degree_corrected=options.degree_corrected)
groups = clustering.cut(min(options.cut, clustering.n_blocks))
max_probabilities = clustering.memberships().max(axis=1)

print(clustering)
print("\nNodes by coarse group and block:")
print(pd.crosstab(groups, clustering.labels, rownames=["group"], colnames=["block"]))
print("\nThe nodes with the lowest membership probability:")
print(clustering.nodes.assign(probability=max_probabilities.to_numpy()).nsmallest(5, "probability"))
