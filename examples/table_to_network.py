"""From a table of samples to the conditional dependence graph, saved with a report.

python table_to_network.py [TABLE] [--out DIRECTORY]
"""

import argparse

import nsbm

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", nargs="?", help="samples by variables; simulated by default")
parser.add_argument("--out", default="result")
options = parser.parse_args()

study = None if options.table else nsbm.simulate.gaussian("hub", n=100, p=100)
data = study.data if study else nsbm.read_table(options.table)

network = nsbm.infer_ggm(data, alpha=0.1)
print(network)
print(network.edges.head(10).to_string())
print("At alpha = 0.01, without refitting:", network.select(0.01))
if study:
    print("Against the truth:", nsbm.simulate.score(network, study))

nsbm.save(network, options.out, inputs=[options.table] if options.table else [])
print(f"Open {options.out}/report.html")
