"""The options that all subcommands share, and the parsers of option values."""

from __future__ import annotations

import argparse
from argparse import Namespace
from functools import partial
from typing import Any

LIST_OPTION: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def add_execution_options(command: argparse.ArgumentParser, *, controls_fdr: bool = True) -> None:
    """Add the common options to `command`, with --alpha and --chains if it `controls_fdr`."""
    add = command.add_argument
    if controls_fdr:
        add("--alpha", type=float, default=0.1, help="the false discovery rate (default: 0.1)")
        add(
            "--chains", type=_parse_chain_count, default=4, help="the number of chains (default: 4)"
        )
    add("--out", metavar="DIR", help="write the tables, GraphML, run.json and report.html here")
    add("--excel", action="store_true", help="with --out, write network.xlsx too")
    add("--seed", type=parse_nonnegative, default=0, help="the seed (default: 0)")
    add(
        "--jobs",
        type=_parse_job_count,
        default=-1,
        help="threads; never changes the result (default: all)",
    )


def add_permutation_option(command: argparse.ArgumentParser) -> None:
    """Add the number of permutations of a comparison to `command`."""
    command.add_argument(
        "--permutations",
        type=parse_positive,
        default=999,
        metavar="N",
        help="the number of permutations (default: 999)",
    )


def get_execution_options(options: Namespace) -> dict[str, Any]:
    """Return the seed, the thread count and any chain count in `options` as keyword arguments."""
    chain_options = {"n_chains": options.chains} if "chains" in options else {}
    return {"rng": options.seed, "n_jobs": options.jobs, **chain_options}


def select_options(options: Namespace, *names: str) -> dict[str, Any]:
    """Return the values of `options` with these `names`."""
    return {name: getattr(options, name) for name in names}


def _parse_integer(text: str, *, minimum: int) -> int:
    """Return `text` as an integer of at least `minimum`."""
    if not text.isdecimal() or int(text) < minimum:
        raise argparse.ArgumentTypeError(f"must be an integer of at least {minimum}; got {text!r}")
    return int(text)


parse_nonnegative = partial(_parse_integer, minimum=0)
parse_positive = partial(_parse_integer, minimum=1)
_parse_chain_count = partial(_parse_integer, minimum=2)


def _parse_job_count(text: str) -> int:
    """Return `text` as a positive integer, or -1 for all cores."""
    return -1 if text == "-1" else parse_positive(text)
