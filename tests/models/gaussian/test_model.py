"""The kernels of the published model, against R, reference implementations and full evaluations."""

import itertools
import json

import numpy as np
import pytest
from scipy import optimize, special, stats

from beamcore._base import pairs
from nsbm import simulate
from nsbm.models import variational
from nsbm.models.gaussian.binning import CENTRES, encode_scores
from nsbm.models.gaussian.evidence import (
    EDGE_COUNT,
    MIRRORED_COUNT,
    SIGN_CONCENTRATION,
    GaussianPrior,
    compute_log_evidence,
)
from nsbm.models.gaussian.icl import compute_icl
from nsbm.models.gaussian.model import NoisyModel
from nsbm.models.gaussian.parameters import estimate_parameters
from nsbm.models.search.greedy import renumber_blocks

P = 30
ROWS, COLUMNS = np.triu_indices(P, 1)
parametrize_variance = pytest.mark.parametrize("known_variance", [True, False])
parametrize_hyperparameters = pytest.mark.parametrize(
    "hyperparameters", [None, {"concentration": 0.3, "variance": 2.0, "b": 3.0}]
)


def build_problem(seed, known_variance, n_blocks, hyperparameters=None):
    """Return scores at the centres of bins, their model, a random partition and a generator."""
    data = simulate.noisy_blocks(P, [[0.7, 0.1], [0.1, 0.5]], [[3, -2], [-2, 2]], rng=seed).data
    z = CENTRES[encode_scores(pairs.condense_matrix(data))]
    rng = np.random.default_rng(seed)
    model = NoisyModel(
        z,
        known_variance=known_variance,
        two_sided=True,
        independent=True,
        hyperparameters=hyperparameters,
    )
    return z, model, renumber_blocks(rng.integers(n_blocks, size=P)), rng


def get_edge_probabilities(z, fit, labels):
    return fit.terms[labels[ROWS], encode_scores(z), labels[COLUMNS], EDGE_COUNT]


def test_icl_agrees_with_r(reference):
    r = json.loads((reference / "nsbm.json").read_text())
    arguments = [np.array(r[key]) for key in ("statistics", "edges", "labels")]
    unknown = GaussianPrior(mean=0.0, known_variance=False)
    assert compute_icl(*arguments, GaussianPrior()) == pytest.approx(
        r["icl_known_variance"], abs=1e-9
    )
    assert compute_icl(*arguments, unknown) == pytest.approx(r["icl_unknown_variance"], abs=1e-9)


@parametrize_variance
def test_evidence_is_the_marginal_density(known_variance):
    x = np.array([2.0, 3.5, 1.2, 2.8])
    prior = GaussianPrior(0.3, 2.0, 1.5, 0.5, 2.0, 3.0, known_variance, variance=1.7)
    centre = np.full(4, 1.5)
    shape = np.eye(4) + 1 / 0.5
    distribution = stats.multivariate_t(centre, shape * 3 / 2, df=4)
    distribution = (
        stats.multivariate_normal(centre, 1.7 * shape) if known_variance else distribution
    )
    expected = distribution.logpdf(x) - stats.norm.logpdf(x).sum()
    expected += special.betaln(0.3 + 4, 2 + 6) - special.betaln(0.3, 2)
    sums = np.array([10, 4, x.sum(), x @ x, 0, 0])
    assert compute_log_evidence(sums, prior) == pytest.approx(expected)

    sums[MIRRORED_COUNT] = 1  # one of the four edges is mirrored
    expected += special.betaln(SIGN_CONCENTRATION + 3, SIGN_CONCENTRATION + 1) - special.betaln(
        SIGN_CONCENTRATION, SIGN_CONCENTRATION
    )
    assert compute_log_evidence(sums, prior._replace(mirrored=True)) == pytest.approx(expected)


@parametrize_variance
@parametrize_hyperparameters
def test_criterion_is_icl_at_the_best_edge_probabilities(known_variance, hyperparameters):
    z, model, labels, _ = build_problem(0, known_variance, 3, hyperparameters)
    value = compute_icl(
        z, get_edge_probabilities(z, model.fit_block_pairs(labels), labels), labels, model.prior
    )
    assert model.compute_criterion(labels) + stats.norm.logpdf(z).sum() == pytest.approx(
        value, abs=1e-8
    )

    single_block = np.zeros(P, np.int64)
    best = optimize.minimize(
        lambda odds: -compute_icl(z, special.expit(np.polyval(odds, z)), single_block, model.prior),
        [0, 2, -3],
    )
    assert model.compute_criterion(single_block) + stats.norm.logpdf(z).sum() > -best.fun - 0.01


@parametrize_variance
def test_the_mirrored_fit_reaches_the_best_evidence(known_variance):
    z = pairs.condense_matrix(simulate.noisy_blocks(P, [[0.4]], 3, mixed_signs=True).data)
    z = CENTRES[encode_scores(z)]
    model = NoisyModel(z, known_variance=known_variance, two_sided=True, independent=False)

    def evaluate_odds(odds):
        logits = [0 * z, np.polyval(odds[:3], z), np.polyval(odds[:3], -z) + odds[3]]
        _, unmirrored, mirrored = probabilities = special.softmax(logits, axis=0)
        sums = [
            len(z),
            sum(unmirrored + mirrored),
            (unmirrored - mirrored) @ z,
            (unmirrored + mirrored) @ z**2,
        ]
        sums += [special.entr(probabilities).sum(), mirrored.sum()]
        return compute_log_evidence(np.array(sums), model.prior)

    best = optimize.minimize(lambda odds: -evaluate_odds(odds), [0, 2, -3, 0])
    fit = model.fit_block_pairs(np.zeros(P, np.int64))
    assert fit.log_evidence.item() == pytest.approx(-best.fun, abs=0.01)


@parametrize_variance
@parametrize_hyperparameters
def test_move_deltas_are_differences(known_variance, hyperparameters):
    """If the noise cancels the true deltas, a perturbation of 1e-6 decides the block."""

    class FixedNoise(list):
        def gumbel(self, size):
            return np.reshape(self, size)

    z, model, labels, _ = build_problem(1, known_variance, 3, hyperparameters)
    labels[0] = 3  # a block that a move empties
    fit = model.fit_block_pairs(labels)
    for node in range(8):
        moved = [np.where(np.arange(P) == node, block, labels) for block in range(4)]
        values = [
            compute_icl(z, get_edge_probabilities(z, fit, each), renumber_blocks(each), model.prior)
            for each in moved
        ]
        for block in range(4):
            drawn = labels.copy()
            model.sweep_nodes(
                drawn, np.array([node]), 1.0, FixedNoise(1e-6 * np.eye(4)[block] - values)
            )
            assert drawn[node] == block


@parametrize_variance
@pytest.mark.parametrize("seed", range(3))
def test_sweep_matches_moves_by_full_evaluations(seed, known_variance):
    z, model, labels, rng = build_problem(seed, known_variance, 5)
    fit = model.fit_block_pairs(labels)
    expected = labels.copy()
    before = model.compute_criterion(labels)
    for node in range(P):
        moved = [np.where(np.arange(P) == node, block, expected) for block in np.unique(expected)]
        expected = max(
            moved,
            key=lambda x: compute_icl(
                z, get_edge_probabilities(z, fit, x), renumber_blocks(x), model.prior
            ),
        )
    model.sweep_nodes(labels, np.arange(P), 0.0, rng)
    np.testing.assert_array_equal(labels, expected)
    assert model.compute_criterion(renumber_blocks(labels)) > before


@parametrize_variance
@parametrize_hyperparameters
def test_merge_deltas_are_differences(known_variance, hyperparameters):
    z, model, labels, _ = build_problem(2, known_variance, 7, hyperparameters)
    deltas = model.compute_merge_deltas(labels)
    before = model.compute_criterion(labels)
    edges = get_edge_probabilities(z, model.fit_block_pairs(labels), labels)
    matched_indices = set()
    for pair in itertools.combinations(range(len(deltas)), 2):
        merged = renumber_blocks(np.where(labels == pair[1], pair[0], labels))
        fixed_delta = compute_icl(z, edges, merged, model.prior) - compute_icl(
            z, edges, labels, model.prior
        )
        errors = np.abs(deltas[pair] - [fixed_delta, model.compute_criterion(merged) - before])
        assert errors.min() < 1e-8
        matched_indices.add(errors.argmin())
    assert matched_indices == {0, 1}


def test_variational_scores_match_reference():
    z, model, labels, _ = build_problem(0, False, 3)
    fit = estimate_parameters(model.fit_block_pairs(labels), model.prior, np.bincount(labels))
    x = pairs.expand_vector(z)[..., None]
    w = fit.connectivity[:, labels].T
    mean = fit.mean[:, labels].T
    sd = fit.sd[:, labels].T
    terms = np.log(1 - w + w * stats.norm.pdf(x, mean, sd) / stats.norm.pdf(x))
    expected = (terms * (1 - np.eye(P))[..., None]).sum(axis=1)
    scores = variational.build_noisy_scorer(model)(np.eye(3)[labels])
    np.testing.assert_allclose(scores, expected, atol=1e-8)
