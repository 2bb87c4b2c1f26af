"""FDR and power of `nsbm.infer` on a mapping of matrices, beside each matrix on its own.

python benchmarks/joint_matrices.py
"""

import argparse
import zlib
from functools import partial

import numpy as np
from markdown_table import print_header, print_row

import beamcore
import nsbm
from beamcore._base import pairs
from nsbm import simulate

NODE_COUNT = 80


def draw_graph(rng):
    """Return the signed condensed edges of four communities."""
    first, second = np.array(np.triu_indices(NODE_COUNT, 1)) % 4
    is_edge = rng.random(len(first)) < np.where(first == second, 0.25, 0.01)
    return is_edge * rng.choice([-1, 1], len(first))


def draw_matrices(rng, count, kept=1.0, redrawn=0.0, correlation=0.0, effect=2.5):
    """Return `count` vectors of z-scores and their edges.

    Each condition keeps a fraction `kept` of one graph's edges, and redraws a fraction `redrawn`
    of the pairs. The noise of two conditions has `correlation`.
    """
    graph = draw_graph(rng)
    common_noise = correlation**0.5 * rng.normal(size=len(graph))
    scores = []
    truths = []
    for _ in range(count):
        own = graph * (rng.random(len(graph)) < kept)
        own = np.where(rng.random(len(graph)) < redrawn, draw_graph(rng), own)
        noise = common_noise + (1 - correlation) ** 0.5 * rng.normal(size=len(graph))
        scores.append(effect * own + noise)
        truths.append(own != 0)
    return scores, np.array(truths)


def export_beam_diff(rng):
    """Return the z-scores of a beamDiff fit, and the true edges."""
    study = simulate.band_conditions((100,) * 4, p=NODE_COUNT, width=2, shuffled=8, rng=rng)
    fit = beamcore.beam_diff(study.data, "identity")
    truths = [pairs.condense_matrix(truth.toarray()) > 0 for truth in study.truth.values()]
    return [own.conditional.z for own in fit.fits.values()], np.array(truths)


SCENARIOS = {
    "4, one graph": partial(draw_matrices, count=4),
    "2, one graph": partial(draw_matrices, count=2),
    "4, each with 70% of the edges": partial(draw_matrices, count=4, kept=0.7),
    "4, unrelated graphs": partial(draw_matrices, count=4, redrawn=1),
    "4, noise with correlation 0.4": partial(draw_matrices, count=4, correlation=0.4),
    "4, no edges, noise with correlation 0.4": partial(
        draw_matrices, count=4, kept=0, correlation=0.4
    ),
    "4, exported from beamDiff": export_beam_diff,
}


def compute_rates(network, truth):
    """Return the false discovery proportion and the power of `network`."""
    is_edge = network.scores.expand_qvalues() <= network.alpha
    true_count = (is_edge & truth).sum()
    return (is_edge.sum() - true_count) / max(is_edge.sum(), 1), true_count / max(truth.sum(), 1)


def evaluate_replicate(scores, truths):
    """Return the rates of the joint networks, of their common edges, and of separate networks."""
    infer = partial(nsbm.infer, pair_order="triu_indices", n_jobs=1)
    joint = infer(dict(enumerate(scores)))
    return [
        np.mean(list(map(compute_rates, joint.networks.values(), truths)), axis=0),
        compute_rates(joint.common, truths.all(axis=0)),
        np.mean(list(map(compute_rates, map(infer, scores), truths)), axis=0),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print_header("Conditions", "Joint", "Common edges", "Each matrix alone")
    for label, generate in SCENARIOS.items():
        rng = np.random.default_rng([options.seed, zlib.crc32(label.encode())])
        rates = [evaluate_replicate(*generate(rng)) for _ in range(options.replicates)]
        print_row(label, *(f"{fdr:.3f} / {power:.2f}" for fdr, power in np.mean(rates, axis=0)))


if __name__ == "__main__":
    main()
