"""The FDR and power of `infer_ggm` on missing, discrete and count values, and on dependent rows.

    python benchmarks/observations.py --studies counts --replicates 20

Prints one Markdown table for each study. The truth is the graph of the latent Gaussian table.
"""

import argparse
import zlib

import numpy as np
from markdown_table import print_header, print_row
from observation_scenarios import STUDIES

import nsbm
from nsbm import simulate

ALPHA = 0.1


def run_scenario(label, generate, options):
    """Print the row of one scenario."""
    rates = []
    for replicate in range(options.replicates):
        rng = np.random.default_rng([options.seed, replicate, zlib.crc32(label.encode())])
        study, fit_options = generate(rng)
        network = nsbm.infer_ggm(study.data, ALPHA, n_jobs=options.jobs, **fit_options)
        score = simulate.score(network, study)
        rates.append((score.fdr, score.power))
    fdr, power = np.mean(rates, axis=0)
    error = np.std(rates, axis=0, ddof=1)[0] / np.sqrt(len(rates))
    shape = "{:,} × {:,}".format(*study.data.shape)
    print_row(label, shape, f"{fdr:.3f} ± {error:.3f}", f"{power:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--only", default="", help="text that a scenario's label must contain")
    parser.add_argument("--replicates", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for name in options.studies:
        print_header(name.capitalize(), "Rows × variables", f"FDR at α = {ALPHA}", "Power")
        for label, generate in STUDIES[name].items():
            if options.only in label:
                run_scenario(label, generate, options)


if __name__ == "__main__":
    main()
