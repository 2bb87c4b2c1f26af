"""Run benchmarks, and write their tables to docs/measurements/NAME.md.

    python benchmarks/generate_tables.py --list
    python benchmarks/generate_tables.py matrices published
    python benchmarks/generate_tables.py groups --connectomes CONNECTIONS.csv
    python benchmarks/generate_tables.py ablation --from-output saved.txt

Without a name, every benchmark runs, which takes hours. One that lacks a file or an R package is
skipped with a message. The text above a page's marker is kept, and the rest is replaced.
"""

import argparse
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
OUTPUT_DIRECTORY = ROOT / "docs/measurements"
MARKER = "<!-- benchmarks/generate_tables.py writes everything below this line. -->"


class Benchmark(NamedTuple):
    """A script in benchmarks/ with its arguments, and the R packages that it compares with."""

    command: str
    r_packages: tuple[str, ...] = ()


BENCHMARKS = {
    "error-control": Benchmark(
        "error_control.py --replicates 6 --seed 55 --plot docs/figures/calibration.png "
        "--studies graphs others strong sizes distributions factors"
    ),
    "hard-designs": Benchmark("error_control.py --replicates 12 --seed 55 --studies hard"),
    "large-graphs": Benchmark("error_control.py --replicates 8 --seed 55 --studies large"),
    "conditions": Benchmark("error_control.py --replicates 3 --seed 55 --studies joint difference"),
    "observations": Benchmark("observations.py --replicates 4 --seed 56"),
    "uncertainty": Benchmark("uncertainty.py --replicates 3 --seed 55"),
    "ablation": Benchmark("ablation.py verdict --replicates 4"),
    "held-out": Benchmark("real_data.py held-out TUMOUR_TABLE TUMOUR_LABELS"),
    "subsamples": Benchmark("real_data.py subsamples CELL_TABLE CELL_EDGES"),
    "matrices": Benchmark("matrix_error_control.py --replicates 30"),
    "layouts-and-priors": Benchmark("layouts_and_priors.py scale dependent priors --replicates 20"),
    "published": Benchmark("published.py --replicates 30"),
    "sources": Benchmark("slides.py --plot docs/figures/slides.png"),
    "groups": Benchmark(
        "group_study.py CONNECTOMES MORE_CONNECTOMES --shuffles 150 --replicates 20 --seed 77"
    ),
    "speed-of-groups": Benchmark("group_speed.py"),
    "joint-matrices": Benchmark("joint_matrices.py --replicates 3 --seed 77"),
    "clustering": Benchmark(
        "clustering.py --graphs GRAPHS --graph-tool GRAPH_TOOL --limit 120", ("greed",)
    ),
    "weighted-clustering": Benchmark("weighted_clustering.py --graph-tool GRAPH_TOOL --repeats 2"),
    "thesis": Benchmark("thesis.py"),
    "speed": Benchmark(
        "speed.py scaling transcriptome conditions threads startup compile "
        "--plot docs/figures/scaling.png"
    ),
    "speed-against-r": Benchmark(
        "speed.py noisysbm beam silggm", ("noisysbmGGM", "beam", "SILGGM")
    ),
    "speed-of-beamcore": Benchmark("beamcore_speed.py"),
}
# The placeholders in the commands. Each has an option, such as --tumour-table.
PLACEHOLDERS = {
    "TUMOUR_TABLE": "a CSV file of tumours × proteins",
    "TUMOUR_LABELS": "a CSV file whose first column has the group of each tumour",
    "CELL_TABLE": "a CSV file of cells × molecules",
    "CELL_EDGES": "a CSV file of the reference graph, with the columns source and target",
    "CONNECTOMES": "a CSV file of subjects × pairs",
    "MORE_CONNECTOMES": "a second such file",
    "GRAPHS": "a directory of NAME_edges.csv and NAME_labels.csv files",
    "GRAPH_TOOL": "a Python interpreter that can import graph_tool",
}


def format_option(placeholder):
    """Return the command-line option that gives the path for `placeholder`."""
    return "--" + placeholder.lower().replace("_", "-")


def format_command(benchmark):
    """Return the command of `benchmark`, as typed at the root of the repository."""
    return f"python benchmarks/{benchmark.command}"


def has_r_package(name):
    """Return whether `Rscript` finds the package `name`."""
    if not shutil.which("Rscript"):
        return False
    query = ["Rscript", "-e", f"packageVersion('{name}')"]
    return subprocess.run(query, capture_output=True).returncode == 0


def find_missing_requirements(benchmark, paths):
    """Return the options that `benchmark` needs and `paths` lacks, and the absent R packages."""
    placeholders = [word for word in benchmark.command.split() if word in PLACEHOLDERS]
    missing = [format_option(word) for word in placeholders if word not in paths]
    return missing + [f"R's {name}" for name in benchmark.r_packages if not has_r_package(name)]


def run_benchmark(benchmark, paths):
    """Return the standard output of `benchmark`, with its placeholders replaced by `paths`."""
    script, *arguments = shlex.split(benchmark.command)
    command = [sys.executable, f"benchmarks/{script}", *(paths.get(a, a) for a in arguments)]
    environment = {**os.environ, "PYTHONIOENCODING": "utf-8"}
    return subprocess.check_output(command, cwd=ROOT, env=environment, encoding="utf-8")


def describe_environment():
    """Return a sentence with the versions and the processor of this machine."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.machine()
    versions = ", ".join(f"{name} {version(name)}" for name in ("nsbm", "numpy", "numba"))
    return (
        f"Measured with {versions} and Python {platform.python_version()}, "
        f"on {os.cpu_count()} cores ({processor})."
    )


def write_page(path, benchmark, output):
    """Replace the generated part of the page at `path` with `output`, the tables of `benchmark`."""
    page = path.read_text(encoding="utf-8") if path.exists() else f"# {path.stem}"
    parts = [
        page.partition(MARKER)[0].strip(),
        MARKER,
        f"```sh\n{format_command(benchmark)}\n```",
        describe_environment(),
    ]
    if figure := re.search(r"--plot docs/(\S+)", benchmark.command):
        parts.append(f"![The plot of this benchmark](../{figure[1]})")
    path.write_text("\n\n".join([*parts, output.strip()]) + "\n", encoding="utf-8")


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--list", action="store_true", help="print the commands and run nothing")
    parser.add_argument(
        "--from-output", type=Path, metavar="FILE", help="the saved output of one NAME's command"
    )
    for placeholder, description in PLACEHOLDERS.items():
        parser.add_argument(
            format_option(placeholder), dest=placeholder, type=os.path.abspath, help=description
        )
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"NAME must be one of {', '.join(BENCHMARKS)}; got {unknown[0]!r}")
    if options.from_output and len(options.names) != 1:
        parser.error(f"--from-output requires exactly one NAME; got {len(options.names)}")
    return options


def main():
    options = parse_arguments()
    paths = {word: vars(options)[word] for word in PLACEHOLDERS if vars(options)[word]}
    for name in options.names or BENCHMARKS:
        benchmark = BENCHMARKS[name]
        print(f"{name}: {format_command(benchmark)}", flush=True)
        if options.list:
            continue
        if options.from_output:
            output = options.from_output.read_text(encoding="utf-8")
        elif missing := find_missing_requirements(benchmark, paths):
            print(f"Skipped {name}: it needs {', '.join(missing)}.", flush=True)
            continue
        else:
            output = run_benchmark(benchmark, paths)
        write_page(OUTPUT_DIRECTORY / f"{name}.md", benchmark, output)


if __name__ == "__main__":
    main()
