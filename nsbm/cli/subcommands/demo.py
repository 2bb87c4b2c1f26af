"""The `nsbm demo` subcommand."""

from __future__ import annotations

import argparse
from argparse import Namespace
from typing import TYPE_CHECKING

from nsbm.cli.options import (
    add_execution_options,
    get_execution_options,
)

if TYPE_CHECKING:
    from nsbm.cli.messages import Console
    from nsbm.results.network import Network

DESCRIPTION = "run on simulated data, and compare the result with the truth"
USAGE = "[options]"


def add_arguments(command: argparse.ArgumentParser) -> None:
    """Add the arguments of `nsbm demo` to `command`."""
    add_execution_options(command)


def run_subcommand(options: Namespace, console: Console) -> Network:
    """Run `nsbm demo` with `options`."""
    import pandas as pd

    from beamcore import beam
    from nsbm import simulate
    from nsbm.api.ggm import infer_ggm
    from nsbm.cli.output import print_table

    study = simulate.gaussian("hub", n=100, p=200, rng=options.seed)
    console.print_progress(
        f"100 samples × 200 variables, simulated on a graph of hubs with {study.truth.nnz // 2} "
        "edges; the FDR of one data set varies around its mean"
    )
    network = infer_ggm(study.data, options.alpha, **get_execution_options(options))
    baseline = beam(study.data).select(options.alpha, method="BH")
    rows = []
    for method, selection in {"nsbm": network, "plain BH on beam's p-values": baseline}.items():
        score = simulate.score(selection, study)
        rows.append((method, score.true + score.false, round(score.fdr, 3), round(score.power, 3)))
    print_table(pd.DataFrame(rows, columns=["method", "edges", "FDR", "power"]))
    return network
