"""Post-process a beam fit with the block model, and compare it with beam's selection by BH.

python postprocess_beam.py [TABLE]
"""

import argparse

import beamcore
import nsbm

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", nargs="?", help="samples by variables; simulated by default")
options = parser.parse_args()

study = None if options.table else nsbm.simulate.gaussian("hub", n=100, p=100)
data = study.data if study else nsbm.read_table(options.table)

# beam takes data as given, and real measurements are seldom Gaussian.
fit = beamcore.beam(data, transform=None if study else "normal_scores")
print(fit)

# Pass the fit, and not its z-scores: correcting their shift needs the data.
network = nsbm.infer(fit, alpha=0.1)
for method, result in {"BH": fit.select(0.1, method="BH"), "nsbm": network}.items():
    print(f"{method:5}", nsbm.simulate.score(result, study) if study else result)
print(network.edges.head(10).to_string())
