"""The steps that all subcommands share: validate the options, run, and print or save."""

from argparse import Namespace

from nsbm import files
from nsbm.cli.file_options import list_input_paths
from nsbm.cli.messages import Console
from nsbm.cli.output import print_table
from nsbm.cli.parser import SUBCOMMANDS
from nsbm.fdr.qvalues import check_alpha
from nsbm.files.directory import check_output_directory
from nsbm.files.saving import build_tables
from nsbm.report.summary import format_outcome
from nsbm.results.clustering import Clustering
from nsbm.results.network import Network
from nsbm.runtime import extras


def run_command(options: Namespace, console: Console) -> None:
    """Validate `options`, run their command, and print or save the result."""
    inputs = list_input_paths(options)
    _check_options(options, inputs)
    result = SUBCOMMANDS[options.command].run_subcommand(options, console)
    console.print_progress(format_outcome(result))
    if isinstance(result, Network):
        for note in result.diagnostics.notes:
            console.print_line(f"note: {note}")
    if options.out is not None:
        about = {"options": vars(options), "notes": list(console.notes)}
        files.save(result, options.out, excel=options.excel, inputs=inputs, about=about)
        console.print_progress(f"saved in {options.out}: open report.html there")
    elif options.command != "demo":
        print_table(build_tables(result)["nodes" if isinstance(result, Clustering) else "edges"])


def _check_options(options: Namespace, inputs: list[str]) -> None:
    """Validate the `options` that do not depend on the content of the files `inputs`."""
    if inputs.count("-") > 1:
        raise ValueError("only one input can come from standard input: put the others in files")
    if "alpha" in options:
        check_alpha(options.alpha)
    if options.out is not None:
        check_output_directory(options.out, inputs)
        if options.excel:
            extras.require_extra("openpyxl", extra="excel", purpose="--excel")
    elif options.excel:
        raise ValueError("--excel writes a file: specify --out too")
