"""Prior knowledge in the sampler of the methods on tables."""

import numpy as np

import nsbm
from nsbm import simulate


def test_informative_prior_adds_edges_and_a_random_one_has_no_weight(assert_fdr_controlled):
    scores = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        study = simulate.gaussian("random", n=70, p=70, mixed_signs=True, rng=rng)
        draws = rng.random((2, 70, 70))
        is_listed = draws[0] < np.where(study.truth.toarray(), 0.6, 0.01)
        priors = {"database": np.triu(is_listed, 1), "random": np.triu(draws[1] < 0.2, 1)}
        network = nsbm.infer_ggm(study.data, edge_prior=priors, n_chains=2)
        weights = network.prior_weights.weight
        assert weights["database"] > 3 > 1.5 > abs(weights["random"])
        scores.append(simulate.score(network, study))
    without_prior = simulate.score(nsbm.infer_ggm(study.data, n_chains=2), study)
    assert scores[-1].power > 1.5 * without_prior.power
    assert_fdr_controlled([score.fdr for score in scores], 0.1, max_standard_error=0.04)
