"""The adaptive method on real data, judged by held-out rows or by a reference graph.

    python benchmarks/real_data.py held-out TABLE.csv LABELS.csv
    python benchmarks/real_data.py subsamples TABLE.csv EDGES.csv

`held-out` takes normal scores within each group of samples (the first column of LABELS), and fits
random subsamples of the pooled rows at α = 0.1. An edge is confirmed if its partial correlation in
the remaining rows has the same sign and |z| ≥ 2. `subsamples` scores the networks of small
subsamples against a graph (columns source and target).
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd
from markdown_table import print_header, print_row
from scipy import special

import beamcore
import nsbm
from beamcore._base import pairs
from nsbm import simulate

HELD_OUT_ALPHA = 0.1
MIN_CONFIRMING_Z = 2
# By the number of fitted rows, the list length at which the methods' rankings are compared.
LIST_LENGTHS = {100: 200, 400: 400}


class RankedPairs(NamedTuple):
    """A method's condensed z-scores, its edge mask, and the pair indices by descending evidence."""

    z: np.ndarray
    is_edge: np.ndarray
    order: np.ndarray


class Confirmation(NamedTuple):
    """The agreement of one fit with the held-out rows."""

    edge_count: float
    wrong_sign_fraction: float
    confirmed_count: float
    top_confirmed_count: float


def compute_normal_scores(table, groups):
    """Return the normal scores of each column of `table`, ranked within `groups`."""
    grouped = table.groupby(groups)
    return special.ndtri(grouped.rank() / (grouped.transform("count") + 1)).to_numpy()


def compute_partial_z(values):
    """Return Fisher's z-score of each pair's partial correlation given all other columns."""
    row_count, column_count = values.shape
    precision = np.linalg.inv(np.corrcoef(values, rowvar=False))
    scales = np.sqrt(np.diag(precision))
    partial_correlations = -pairs.condense_matrix(precision / np.outer(scales, scales))
    return np.arctanh(partial_correlations) * np.sqrt(row_count - column_count - 1)


def get_edge_mask(result):
    """Return the condensed adjacency matrix of `result` as booleans."""
    return pairs.condense_matrix(result.adjacency.toarray()) > 0


def rank_by_infer_ggm(values, rng, n_jobs):
    """Rank the pairs of columns of `values` by ℓ-value, and ties by |z|."""
    network = nsbm.infer_ggm(values, HELD_OUT_ALPHA, rng=rng, n_jobs=n_jobs)
    z = network.scores.statistics
    return RankedPairs(z, get_edge_mask(network), np.lexsort((-np.abs(z), network.scores.lvalues)))


def rank_by_beam(values):
    """Rank the pairs of columns of `values` by beam's conditional |z|, and select by BH."""
    fit = beamcore.beam(values, transform=None)
    z = fit.conditional.condensed("z")
    selection = fit.select(HELD_OUT_ALPHA, method="BH")
    return RankedPairs(z, get_edge_mask(selection), np.argsort(-np.abs(z), kind="stable"))


def count_confirmed(ranked, held_out_z, list_length):
    """Compare the edges of `ranked`, and its first `list_length` pairs, with `held_out_z`."""
    aligned_z = np.sign(ranked.z) * held_out_z
    is_confirmed = aligned_z >= MIN_CONFIRMING_Z
    edge_count = ranked.is_edge.sum()
    return Confirmation(
        edge_count=edge_count,
        wrong_sign_fraction=(aligned_z[ranked.is_edge] < 0).sum() / max(edge_count, 1),
        confirmed_count=is_confirmed[ranked.is_edge].sum(),
        top_confirmed_count=is_confirmed[ranked.order[:list_length]].sum(),
    )


def check_held_out_input(table, labels):
    """Exit with a message unless `table` is complete, large enough, and aligned with `labels`."""
    min_row_count = max(LIST_LENGTHS) + table.shape[1] + 2
    if len(labels) != len(table):
        raise SystemExit(f"LABELS has {len(labels)} rows and TABLE has {len(table)}.")
    if len(table) < min_row_count:
        raise SystemExit(f"TABLE has {len(table)} rows; the minimum is {min_row_count}.")
    if table.isna().any(axis=None) or labels.iloc[:, 0].isna().any():
        raise SystemExit("TABLE and the first column of LABELS must have no missing values.")


def run_held_out(table, labels, options):
    """Print each method's mean `Confirmation` over `options.replicates` subsamples of `table`."""
    check_held_out_input(table, labels)
    values = compute_normal_scores(table, labels.iloc[:, 0])
    print_header("Rows", "Method", "Edges", "Wrong sign", "Confirmed", "Confirmed among the top")
    for row_count, list_length in LIST_LENGTHS.items():
        results = {"`infer_ggm`": [], "beam and BH": []}
        for replicate in range(options.replicates):
            rng = np.random.default_rng([options.seed, row_count, replicate])
            fitted, held_out = np.split(rng.permutation(values), [row_count])
            held_out_z = compute_partial_z(held_out)
            rankings = rank_by_infer_ggm(fitted, rng, options.jobs), rank_by_beam(fitted)
            for confirmations, ranked in zip(results.values(), rankings, strict=True):
                confirmations.append(count_confirmed(ranked, held_out_z, list_length))
        for method, confirmations in results.items():
            mean = Confirmation(*np.mean(confirmations, axis=0))
            print_row(
                row_count,
                method,
                f"{mean.edge_count:.0f}",
                f"{mean.wrong_sign_fraction:.3f}",
                f"{mean.confirmed_count:.0f}",
                f"{mean.top_confirmed_count:.0f} of {list_length}",
            )


def run_subsamples(table, edges, options):
    """Print the FDR and power against `edges` over `options.count` subsamples of `table`."""
    endpoints = (table.columns.get_indexer(edges[column]) for column in ("source", "target"))
    truth = pairs.build_adjacency(*endpoints, table.shape[1])
    rng = np.random.default_rng(options.seed)
    print_header("`transform`", "FDR", "Power")
    for transform in "normal_scores", None, "auto":
        scores = []
        for _ in range(options.count):
            sample = table.sample(options.size, random_state=rng)
            network = nsbm.infer_ggm(
                sample, options.alpha, transform=transform, n_jobs=options.jobs
            )
            score = simulate.score(network.adjacency, truth)
            scores.append((score.fdr, score.power))
        fdr, power = np.mean(scores, axis=0)
        print_row(f"`{transform}`", f"{fdr:.3f}", f"{power:.2f}")


def main():
    studies = {"held-out": run_held_out, "subsamples": run_subsamples}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("files", nargs=2)
    parser.add_argument("--replicates", type=int, default=5, help="held-out: fits of each size")
    parser.add_argument("--size", type=int, default=20, help="subsamples: rows in each")
    parser.add_argument("--count", type=int, default=200, help="subsamples: their number")
    parser.add_argument("--alpha", type=float, default=0.05, help="subsamples: the level")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    if min(options.replicates, options.count) < 1:
        parser.error("--replicates and --count must be at least 1")
    studies[options.study](*map(pd.read_csv, options.files), options)


if __name__ == "__main__":
    main()
