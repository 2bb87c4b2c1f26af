"""More power from statistics that another program computed.

    python examples/other_statistics.py
    python examples/other_statistics.py pairs.csv --kind t --df 38

The file is a square matrix, or a table with a row for each tested pair.
"""

import argparse

import numpy as np
from scipy import stats

import nsbm
from nsbm import files, simulate

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", nargs="?", help="simulated p-values by default")
parser.add_argument("--kind", choices=nsbm.sources.KINDS)
parser.add_argument("--df", type=float, help="the degrees of freedom of t, r or chi2")
parser.add_argument("--alpha", type=float, default=0.1)
options = parser.parse_args()

if options.file:
    values = files.read_matrix(options.file)
    statistics = nsbm.sources.as_statistics(values, kind=options.kind, df=options.df)
else:
    # Another program's output: two-sided p-values and estimates, on four modules of 50 nodes.
    simulation = simulate.noisy_blocks(200, 0.005 + 0.35 * np.eye(4), effect=2.5)
    pvalues = 2 * stats.norm.sf(np.abs(simulation.data))
    statistics = nsbm.sources.as_statistics(pvalues, kind="p", signs=simulation.data)

network = nsbm.infer(statistics, options.alpha)
baseline = nsbm.baselines.benjamini_hochberg(statistics, options.alpha)

print(network, network.edges.head(), sep="\n")
for name, result in [("Benjamini-Hochberg", baseline), ("block model", network)]:
    summary = f"{result.n_edges:,} edges" if options.file else simulate.score(result, simulation)
    print(f"{name}: {summary}")
