"""Time the library beside its peers, and print Markdown tables.

    python benchmarks/speed.py                  # everything
    python benchmarks/speed.py beam threads     # some sections
    python benchmarks/speed.py --quick          # tiny inputs, as a smoke test

Each job has a process of its own, so its peak memory includes the interpreter and the input.
Jobs are warm and on one thread unless a row says otherwise. The R packages are taken from
wherever `Rscript` finds them, and absent ones are skipped. Needs Linux or macOS.
"""

import argparse
import tempfile
from pathlib import Path

from timing import breadth, peers, scale, startup
from timing.measure import Runner

# By name, the section's title and the function that prints its table.
SECTIONS = {
    "noisysbm": ("Against noisysbmGGM", peers.compare_with_noisysbm),
    "beam": ("Against beam", peers.compare_with_beam),
    "silggm": ("Against SILGGM", peers.compare_with_silggm),
    "bh": ("Against scipy's BH", scale.compare_with_bh),
    "transcriptome": ("A transcriptome", scale.time_transcriptome),
    "threads": ("Two threads", scale.time_threads),
    "conditions": ("Several conditions", scale.time_conditions),
    "scaling": ("By size", scale.time_sizes),
    "startup": ("Start-up", startup.time_startup),
    "compile": ("Compilation", startup.time_compilation),
    "breadth": ("Every function", breadth.time_functions),
    "commands": ("Every command", breadth.time_commands),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    parser.add_argument("--quick", action="store_true", help="shrink every input")
    parser.add_argument("--plot", type=Path, default="scaling.png", help="the scaling plot's file")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"no section is named {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    for name in options.sections or SECTIONS:
        title, run_section = SECTIONS[name]
        print(f"\n## {title}", flush=True)
        with tempfile.TemporaryDirectory() as directory:
            run_section(Runner(Path(directory), options.quick, options.plot))


if __name__ == "__main__":
    main()
