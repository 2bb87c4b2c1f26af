"""Run a Python call, a command or an R peer in a process of its own, and measure it."""

import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

BENCHMARKS = Path(__file__).resolve().parents[1]
NSBM = [sys.executable, "-c", "import sys; from nsbm.cli import main; sys.exit(main())"]

# A child inherits its parent's peak memory, so each is started by this small process.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print("\\n", used.ru_utime + used.ru_stime, wall, peak)
sys.exit(status)
"""
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: float
    output: Any

    @property
    def peak_text(self):
        return f"{self.peak_bytes / 1e9:.2f} GB"


@dataclass(frozen=True)
class Runner:
    """Runs jobs in the temporary `directory`. With `quick`, the sections use small inputs."""

    directory: Path
    quick: bool
    plot_path: Path

    def select_size(self, full, quick):
        return quick if self.quick else full

    def measure_command(self, *arguments, **variables):
        """Return the cost of the process `arguments`, with the environment `variables` set."""
        path = os.pathsep.join([str(BENCHMARKS), *filter(None, [os.environ.get("PYTHONPATH")])])
        process = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *map(str, arguments)],
            env={
                **os.environ,
                **dict.fromkeys(_THREAD_SETTINGS, "1"),
                "PYTHONPATH": path,
                **variables,
            },
            cwd=self.directory,
            capture_output=True,
            text=True,
        )
        if process.returncode:
            raise RuntimeError(f"{arguments} failed:\n{process.stderr}")
        output, _, measurements = process.stdout.rstrip().rpartition("\n")
        return Cost(*map(float, measurements.split()), output)

    def measure_call(self, function, argument, *, warm_up=None, prepare=None):
        """Return the minimum cost of `function(prepare(argument))`, after a call on `warm_up`.

        The output is the result's adjacency matrix, where it has one.
        """
        job = self.directory / "job.pickle"
        with job.open("wb") as file:
            pickle.dump((function, argument, warm_up, prepare), file, protocol=5)
        process = self.measure_command(sys.executable, "-m", "timing.worker", job)
        cpu_seconds, wall_seconds, adjacency = pickle.loads(job.read_bytes())
        return Cost(cpu_seconds, wall_seconds, process.peak_bytes, adjacency)

    def measure_peer(self, job, matrix):
        """Return the cost of the `job` of `peers.R` on `matrix`."""
        matrix.astype(float).tofile(self.directory / "matrix")
        process = self.measure_command(
            "Rscript", BENCHMARKS / "peers.R", job, "matrix", *matrix.shape
        )
        cpu_seconds, wall_seconds = map(float, process.output.split()[-2:])
        return replace(process, cpu_seconds=cpu_seconds, wall_seconds=wall_seconds)


def report_r_package(name):
    """Print the version of the R package `name`, and return whether it is installed."""
    version = ""
    if shutil.which("Rscript"):
        query = ["Rscript", "-e", f"cat(format(packageVersion('{name}')))"]
        version = subprocess.run(query, capture_output=True, text=True).stdout
    print(f"\nR's {name} {version}." if version else f"\nSkipped: R's {name} is not installed.")
    return bool(version)
