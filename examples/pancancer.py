"""Compare many conditions: their divergences, the network of each, and their common edges.

python pancancer.py [TABLE LABELS [--condition COLUMN]] [--out DIRECTORY]

LABELS has one row for each sample of TABLE, such as the cancer of each tumour.
"""

import argparse
import math
from pathlib import Path

import matplotlib.pyplot as plt

import beamcore
import nsbm
from nsbm import plots

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", nargs="?", help="samples by variables; simulated by default")
parser.add_argument("labels", nargs="?", help="a file of sample metadata")
parser.add_argument("--condition", help="the column that names the conditions (default: the first)")
parser.add_argument("--out", type=Path, default="result")
options = parser.parse_args()

if options.table:
    tables = nsbm.files.read_conditions(options.table, options.condition, labels=options.labels)
else:
    tables = nsbm.simulate.band_conditions([80] * 4, p=40, shuffled=8).data

joint = nsbm.infer_joint(tables, alpha=0.1)
for name, network in joint.networks.items():
    print(f"{name}: {len(tables[name])} samples, {network.n_edges} edges")
print("Common core:", joint.common)
print(joint.common.edges.head(10).to_string())
nsbm.save(joint, options.out, inputs=[path for path in (options.table, options.labels) if path])

fit = beamcore.beam_diff(tables, "pooled", transform="normal_scores")
plots.divergence(fit).figure.savefig(options.out / "divergence.png", dpi=150)
plots.network(joint.common).figure.savefig(options.out / "core.png", dpi=150)

column_count = math.ceil(math.sqrt(len(tables)))
row_count = math.ceil(len(tables) / column_count)
figure = plt.figure(figsize=(4 * column_count, 4 * row_count), layout="constrained")
positions = plots.layout(joint)
for index, (name, network) in enumerate(joint.networks.items(), 1):
    ax = figure.add_subplot(row_count, column_count, index)
    plots.network(network, positions=positions, legend=False, ax=ax)
    ax.set_title(f"{name}: {network.n_edges:,} edges", parse_math=False)
figure.savefig(options.out / "networks.png", dpi=150)
print(f"Wrote divergence.png, core.png, networks.png and report.html in {options.out}")
