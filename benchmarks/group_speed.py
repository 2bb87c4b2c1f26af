"""CPU time of `nsbm.infer_groups` beside `nbs_bct` of bctpy, if that is installed.

    python benchmarks/group_speed.py

`nbs_bct` repeats the same loop for the observed data and for each permutation, so its time for
1,000 permutations is extrapolated from `--peer-permutations`.
"""

import argparse
import contextlib
import importlib.util
import io
import time

import numpy as np
from markdown_table import format_ratio, print_header, print_row

import nsbm

PERMUTATION_COUNT = 1000
THRESHOLD = 3.1


def draw_connectomes(subject_count, node_count):
    """Return correlation matrices of series with 7 systems, and a module that differs."""
    rng = np.random.default_rng(0)
    systems = np.arange(node_count) % 7
    matrices = np.empty((subject_count, node_count, node_count))
    groups = np.arange(subject_count) % 2
    for subject, group in enumerate(groups):
        series = rng.normal(size=(node_count, 200)) + 0.7 * rng.normal(size=(7, 200))[systems]
        series[: node_count // 10] += 0.3 * group * rng.normal(size=200)
        matrices[subject] = np.corrcoef(series)
    return matrices, groups


def measure_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--subjects", type=int, default=100)
    parser.add_argument("--nodes", type=int, default=400)
    parser.add_argument("--peer-permutations", type=int, default=3)
    options = parser.parse_args()
    settings = {"nbs_threshold": THRESHOLD, "n_permutations": PERMUTATION_COUNT, "n_jobs": 1}
    nsbm.infer_groups(*draw_connectomes(20, 20), **settings)  # compiles the kernels
    matrices, groups = draw_connectomes(options.subjects, options.nodes)
    seconds = measure_seconds(nsbm.infer_groups, matrices, groups, **settings)
    size = f"{options.subjects} subjects × {options.nodes} regions, 1,000 permutations"
    print_header(size, "CPU seconds", "Relative")
    print_row("`infer_groups`, with edges, nodes, blocks and NBS", seconds, format_ratio(1.0))
    if importlib.util.find_spec("bct"):
        import bct

        count = options.peer_permutations
        stacks = [matrices[groups == group].T for group in (0, 1)]
        with contextlib.redirect_stdout(io.StringIO()):
            peer_seconds = measure_seconds(bct.nbs_bct, *stacks, THRESHOLD, k=count)
        peer_seconds *= (PERMUTATION_COUNT + 1) / (count + 1)
        label = f"`nbs_bct`, extrapolated from {count} permutations"
        print_row(label, peer_seconds, format_ratio(peer_seconds / seconds))


if __name__ == "__main__":
    main()
