"""The start-up and compilation times of the command."""

import sys

from markdown_table import print_header, print_row

from timing import breadth
from timing.measure import NSBM


def time_startup(runner):
    """Time whole commands with a warm kernel cache."""

    def measure_wall_seconds(*command):
        return min(
            runner.measure_command(*command).wall_seconds for _ in range(runner.select_size(5, 2))
        )

    import_seconds = measure_wall_seconds(sys.executable, "-c", "import numba, pandas, scipy.stats")
    print_header("Command", "Wall s", "More than the imports")
    print_row('`python -c "import numba, pandas, scipy.stats"`', import_seconds, "")
    for argument in ("demo", "--help"):
        seconds = measure_wall_seconds(*NSBM, argument)
        print_row(f"`nsbm {argument}`", seconds, f"{seconds - import_seconds:+.2f}")


def time_compilation(runner):
    """Time each command with an empty kernel cache, then with a warm one."""
    print_header("Command", "First run, CPU s", "Second run", "Compiling", "Kernels")
    commands = [["--help"], ["demo"]]
    commands += [
        breadth.write_input(runner, name, breadth.generate_small_input(name))
        for name in breadth.COMMANDS
    ]
    for arguments in commands:
        cache = runner.directory / f"cache{arguments[0]}"
        cold_seconds, warm_seconds = (
            runner.measure_command(*NSBM, *arguments, NUMBA_CACHE_DIR=str(cache)).cpu_seconds
            for _ in range(2)
        )
        kernel_count = len(list(cache.rglob("*.nbc")))
        print_row(
            f"`nsbm {arguments[0]}`",
            cold_seconds,
            warm_seconds,
            f"{max(cold_seconds - warm_seconds, 0):.1f}",
            kernel_count,
        )
