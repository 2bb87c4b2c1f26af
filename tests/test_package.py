"""The exports of the top-level package."""

import subprocess
import sys

import pytest

import nsbm
from beamcore._base.edge_set import EdgeSet


def run_script(script):
    """Run `script` in a new interpreter, and return its standard output."""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize(
    "statement",
    ["import nsbm; nsbm.__version__", "import runpy; runpy.run_module('nsbm')"],
    ids=["import", "help"],
)
def test_startup_imports_no_numerical_library(statement):
    output = run_script(
        "import contextlib, sys\n"
        "sys.argv = ['nsbm', '--help']\n"
        f"with contextlib.suppress(SystemExit): {statement}\n"
        "print(sorted({'numba', 'numpy', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    assert output.splitlines()[-1] == "[]"


def test_star_import_and_introspection_do_not_need_scikit_learn():
    output = run_script(
        "import inspect, sys\n"
        "sys.modules['sklearn'] = None\n"
        "from nsbm import *\n"
        "inspect.getmembers(sys.modules['nsbm'])\n"
        "print(BlockFit.__name__, Clustering.__name__)"
    )
    assert output.split() == ["BlockFit", "Clustering"]


def test_estimators_resolves_as_an_attribute():
    pytest.importorskip("sklearn")
    assert run_script("import nsbm; print(nsbm.estimators.__name__)").strip() == "nsbm.estimators"


def test_edge_results_derive_from_edge_set():
    for result_type in nsbm.Network, nsbm.JointNetworks, nsbm.baselines.Baseline:
        assert issubclass(result_type, EdgeSet)
