"""Results of `infer_ggm` that need the default number of sweeps."""

import subprocess
import sys

import numpy as np

import nsbm
from nsbm import simulate


def test_thread_count_and_process_do_not_change_the_network(tmp_path):
    # The simulation's own rounding depends on the number of BLAS threads, so it runs only once.
    data = simulate.gaussian("hub", n=60, p=150).data
    path = tmp_path / "data.npy"
    np.save(path, data)
    code = (
        "import sys, numpy, nsbm; data = numpy.load(sys.argv[1]);"
        "print(nsbm.infer_ggm(data, n_chains=2, n_jobs=2).edges.to_csv())"
    )
    process = subprocess.run(
        [sys.executable, "-c", code, path], capture_output=True, text=True, check=True
    )
    expected = nsbm.infer_ggm(data, n_chains=2, n_jobs=1)
    assert process.stdout.split() == expected.edges.to_csv().split()


def test_tcpa_prad_has_at_least_300_edges(real_data):
    table = nsbm.read_table(real_data / "rppa" / "tcpa_prad.csv")
    assert nsbm.infer_ggm(table, 0.1, n_chains=2).n_edges >= 300
