"""The parser of the command line."""

import argparse
from typing import NoReturn

from nsbm._version import __version__
from nsbm.cli.subcommands import cluster, cross, demo, ggm, groups, infer, joint

SUBCOMMANDS = {
    "ggm": ggm,
    "infer": infer,
    "cross": cross,
    "joint": joint,
    "groups": groups,
    "cluster": cluster,
    "demo": demo,
}


class _Parser(argparse.ArgumentParser):
    """A parser that reports an error in one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"nsbm: error: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the `nsbm` command. Its destinations are saved as keys in run.json."""
    parser = _Parser(
        prog="nsbm",
        description="Networks with a stated false discovery rate, by the Noisy Stochastic Block "
        "Model. Without --out, a command prints its main table as CSV.",
        epilog="Start with: nsbm ggm table.csv --out result",
    )
    parser.add_argument("--version", action="version", version=f"nsbm {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in SUBCOMMANDS.items():
        program = f"nsbm {name}"
        command = commands.add_parser(
            name,
            help=module.DESCRIPTION,
            description=module.DESCRIPTION,
            usage=f"{program} {module.USAGE}",
            prog=program,
        )
        module.add_arguments(command)
    return parser
