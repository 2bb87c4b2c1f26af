"""Post-process a beamDiff fit with the block model, and compare it with hierarchical BH.

python postprocess_beam_diff.py [TABLE --condition COLUMN [--labels FILE]]
"""

import argparse

import beamcore
import nsbm

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", nargs="?", help="samples by variables; simulated by default")
parser.add_argument("--condition", default="condition", help="the column that names the conditions")
parser.add_argument("--labels", help="the file that holds that column, if the table does not")
options = parser.parse_args()

study = None if options.table else nsbm.simulate.band_conditions([60, 60, 60], p=60)
if study:
    tables = study.data
else:
    tables = nsbm.files.read_conditions(options.table, options.condition, labels=options.labels)

fit = beamcore.beam_diff(tables, transform=None if study else "normal_scores")
print(fit)

baseline = fit.select(0.1, method="hierarchical_BH")
joint = nsbm.infer(fit, alpha=0.1)
for name, network in joint.networks.items():
    print(f"{name}: {network.n_edges} edges, against {baseline[name].n_edges} by hierarchical BH")
print("Common to all:", joint.common)
if study:
    print("Hierarchical BH:", nsbm.simulate.score(baseline, study))
    print("nsbm:           ", nsbm.simulate.score(joint, study))
