"""The FDR and the power of `nsbm.infer` on bipartite matrices, and with prior knowledge.

    python benchmarks/layouts_and_priors.py scale dependent priors --replicates 20

`dependent` needs the real data sets in ../shared/data. `scale` reports the peak memory of the
process on Linux, so it goes first.
"""

import argparse
import resource
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_table import print_header, print_row

import beamcore
import nsbm
from nsbm import simulate

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@cache
def load_table(name):
    """Return the complete numeric columns of the table `name`."""
    table = pd.read_csv(DATA / name).select_dtypes("number").dropna(axis=1)
    return table.loc[:, table.std() > 0].to_numpy()


def draw_cross_correlations(rng, name, n, row_count, effect, placement):
    """Return the z-scores between two parts of a real table whose rows are matched at random.

    `effect` is added to the edges, which are in random blocks or in blocks of correlated variables.
    """
    table = load_table(name)
    variables = np.split(rng.permutation(table.shape[1])[:400], [row_count])
    parts = [table[rng.permutation(len(table))[:n]][:, indices] for indices in variables]
    z = nsbm.sources.cross_correlations(*parts).z.reshape(row_count, -1)
    truth = np.zeros(z.shape, bool)
    for _ in range(3 if effect else 0):
        members = []
        for part in parts:
            similarity = np.corrcoef(part.T)[rng.integers(part.shape[1])]
            keys = -similarity if placement == "modules" else rng.random(len(similarity))
            members.append(np.argsort(keys)[: len(keys) // 5])
        truth[np.ix_(*members)] |= rng.random(tuple(map(len, members))) < 0.4
    return z + effect * truth, truth


def score_selection(selected, truth):
    """Return the false and the true discovery proportion of the mask `selected`."""
    return (
        (selected & ~truth).sum() / max(selected.sum(), 1),
        (selected & truth).sum() / max(truth.sum(), 1),
    )


def format_scores(scores):
    """Return "FDR ± standard error / power" of the rows of `scores`."""
    false, true = np.transpose(scores)
    return f"{false.mean():.3f} ± {false.std(ddof=1) / len(false) ** 0.5:.3f} / {true.mean():.2f}"


def measure_dependent_scores(replicate_count, seed):
    print_header("Table", "Samples", "Edges", "`infer`", "BH")
    for title, name, n, row_count in (
        ("Proteins, all cancers", "rppa/pancan.csv.gz", 100, 40),
        ("Proteins, prostate", "rppa/tcpa_prad.csv", 50, 60),
        ("Arabidopsis genes", "arth800.csv", 22, 100),
    ):
        for edges, effect, placement in (
            ("None", 0, None),
            ("Random blocks", 3, "random"),
            ("Correlated blocks", 3, "modules"),
        ):
            scores = []
            for rng in np.random.default_rng(seed).spawn(replicate_count):
                z, truth = draw_cross_correlations(rng, name, n, row_count, effect, placement)
                options = {"kind": "z", "layout": "bipartite"}
                results = (
                    nsbm.infer(z, n_jobs=1, **options),
                    nsbm.baselines.benjamini_hochberg(z, **options),
                )
                selections = (each.adjacency[:row_count, row_count:].toarray() for each in results)
                scores.append([score_selection(each > 0, truth) for each in selections])
            print_row(title, str(n), edges, *map(format_scores, np.swapaxes(scores, 0, 1)))


def draw_database(rng, known_fraction, graph="random"):
    """Return scores, and a list of `known_fraction` of the edges and 150 random pairs."""
    connectivity = [[0.015]] if graph == "random" else 0.003 + 0.1 * np.eye(4)
    simulation = simulate.noisy_blocks(200, connectivity, 2.5, mixed_signs=True, rng=rng)
    truth = simulation.truth.toarray() > 0
    is_listed = rng.random(truth.shape) < np.where(truth, known_fraction, 150 / 19_900)
    return simulation.data, truth, {"edge_prior": np.triu(is_listed)}


def draw_earlier_study(rng):
    """Return scores, and those of an independent study of the same graph."""
    graph = simulate.noisy_blocks(200, [[0.015]], rng=rng).truth
    z, earlier = (simulate.noisy(graph, 2.5, rng=rng).data for _ in range(2))
    return z, graph.toarray() > 0, {"edge_prior": earlier}


def draw_pathways(rng):
    """Return scores whose edges are concentrated in 20 known groups."""
    simulation = simulate.noisy_blocks(200, 0.005 + 0.2 * np.eye(20), 2.5, rng=rng)
    return simulation.data, simulation.truth.toarray() > 0, {"node_groups": simulation.labels}


def draw_misleading_prior(rng, source):
    """Return scores, and the 300 non-edges with the largest scores in an independent replicate."""
    if source in ("exact", "persistent"):
        graph = simulate.noisy_blocks(200, 0.003 + 0.1 * np.eye(4), rng=rng).truth
        # Null scores are N(0, 1), and this fraction of their variance recurs in each replicate.
        fraction = 0.4 if source == "persistent" else 0
        shared, *own = (simulate.noisy(graph, 0, rng=rng).data for _ in range(3))
        z, replicate = (
            3 * graph.toarray() + fraction**0.5 * shared + (1 - fraction) ** 0.5 * noise
            for noise in own
        )
    else:
        study = simulate.gaussian("hub" if source == "beam" else "band", n=200, p=200, rng=rng)
        graph = study.truth
        z, replicate = (
            compute_scores(half, source) for half in np.split(np.asarray(study.data), 2)
        )
    truth = graph.toarray() > 0
    magnitudes = np.triu(np.where(truth, 0, np.abs(replicate)), 1)
    return z, truth, {"edge_prior": magnitudes >= np.sort(magnitudes, axis=None)[-300]}


def compute_scores(table, source):
    """Return the matrix of the z-scores of `source`."""
    if source == "beam":
        return np.array(beamcore.beam(table).conditional.z)
    statistics = nsbm.sources.compute(source, table, n_jobs=1)
    return statistics.pair_layout.expand_vector(statistics.z)


PRIORS = {
    "Half of the edges": partial(draw_database, known_fraction=0.5),
    "Half of the edges, in blocks": partial(draw_database, known_fraction=0.5, graph="blocks"),
    "Random pairs": partial(draw_database, known_fraction=150 / 19_900),
    "An earlier study": draw_earlier_study,
    "Pathways": draw_pathways,
    "Misleading; exact null": partial(draw_misleading_prior, source="exact"),
    "Misleading; errors that recur": partial(draw_misleading_prior, source="persistent"),
    "Misleading; Ren's statistic": partial(draw_misleading_prior, source="ren"),
    "Misleading; beam's biased z-scores": partial(draw_misleading_prior, source="beam"),
}


def measure_priors(replicate_count, seed):
    print_header("Prior", "With it", "Without it", "Weight")
    for title, draw_problem in PRIORS.items():
        scores = []
        weights = []
        for rng in np.random.default_rng(seed).spawn(replicate_count):
            z, truth, options = draw_problem(rng)
            networks = nsbm.infer(z, n_jobs=1, **options), nsbm.infer(z, n_jobs=1)
            scores.append(
                [score_selection(each.adjacency.toarray() > 0, truth) for each in networks]
            )
            weights.append(networks[0].prior_weights.weight.item())
        print_row(title, *map(format_scores, np.swapaxes(scores, 0, 1)), f"{np.mean(weights):.1f}")


def measure_scale(replicate_count, seed):
    """Time one bipartite matrix of 2,000 × 20,000, whatever `replicate_count`."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((2_000, 20_000))
    truth = np.zeros(z.shape, bool)
    for block in range(10):
        truth[100 * block : 100 * block + 100, 500 * block : 500 * block + 500] = (
            rng.random((100, 500)) < 0.2
        )
    z[truth] += 3
    nsbm.infer(z[:200, :1_000], layout="bipartite", n_jobs=1)  # compiles the kernels
    start = time.process_time()
    edges = nsbm.infer(z, layout="bipartite", n_jobs=1).edges
    seconds = time.process_time() - start
    true_count = truth[edges.source, edges.target].sum()
    peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print_header("Matrix", "CPU s", "Peak GB, with the input", "FDR / power")
    accuracy = f"{1 - true_count / len(edges):.3f} / {true_count / truth.sum():.2f}"
    print_row("2,000 × 20,000", f"{seconds:.0f}", f"{peak_gigabytes:.2f}", accuracy)


STUDIES = {"scale": measure_scale, "dependent": measure_dependent_scores, "priors": measure_priors}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", choices=STUDIES)
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "the chains have not converged")
    for study_name in arguments.studies:
        STUDIES[study_name](arguments.replicates, arguments.seed)
        print()
