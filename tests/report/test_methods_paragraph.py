"""The report's methods paragraph describes what was run."""

import numpy as np
import pytest

import nsbm
from nsbm import simulate
from nsbm.models import convergence
from nsbm.report.methods import describe_methods
from nsbm.report.summary import list_warnings

pytestmark = pytest.mark.usefixtures("short_chains")
DATA = simulate.gaussian("band", n=120, p=20, rng=0).data
FACTOR = 2 * np.random.default_rng(1).normal(size=(120, 1))


def test_the_default_method_is_described():
    paragraph = describe_methods(nsbm.infer_ggm(np.exp(DATA), 0.05, n_chains=3, rng=7))
    for phrase in (
        f"120 samples × 20 variables with nsbm {nsbm.__version__} (seed 7)",
        "transformed to normal scores",
        "partial correlation given its neighbours",
        "degree-corrected",
        "approximate Gibbs sampler with 3 chains",
        "posterior probability of no edge",
        "q-value of at most 0.05",
    ):
        assert phrase in paragraph
    for phrase in "hidden factor", "greedy", "measured scale", "conditions":
        assert phrase not in paragraph


@pytest.mark.parametrize("transform", ["auto", None])
def test_the_measured_scale_is_justified_only_if_it_was_chosen(transform):
    data = np.random.default_rng(0).uniform(size=(300, 10)).cumsum(axis=1)
    paragraph = describe_methods(nsbm.infer_ggm(data, transform=transform))
    assert "transformed" not in paragraph
    assert ("measured scale predicted held-out samples" in paragraph) == (transform == "auto")


@pytest.mark.parametrize(
    ("n_factors", "expected"),
    [(None, "for 1 hidden factor, chosen by held-out likelihood."), (2, "for 2 hidden factors.")],
)
def test_hidden_factors_are_described_as_chosen_or_given(n_factors, expected):
    assert expected in describe_methods(nsbm.infer_ggm(DATA + FACTOR, n_factors=n_factors))


def test_the_chain_count_includes_the_extension(monkeypatch):
    monkeypatch.setattr(convergence, "MIN_AGREEMENT", 1.01)
    with pytest.warns(UserWarning, match="not converged"):
        network = nsbm.infer_ggm(DATA, n_chains=2)
    assert "with 4 chains" in describe_methods(network)
    assert "--chains" in list_warnings(network)[0]


def test_joint_networks_are_described():
    paragraph = describe_methods(nsbm.infer_joint(dict(enumerate(np.split(DATA, 2))), n_factors=1))
    assert "blocks that all conditions share" in paragraph
    assert "up to 1 hidden factor." in paragraph


def test_a_study_of_subjects_states_its_design():
    values = np.random.default_rng(0).normal(size=(21, 15))
    network = nsbm.infer_groups(values, ["a"] * 9 + ["b"] * 12, n_permutations=99, n_jobs=1)
    paragraph = describe_methods(network)
    assert "two groups of subjects (21 subjects; a: n = 9; b: n = 12)" in paragraph
    assert "99 permutations" in paragraph and "cross-weighting" in paragraph


def test_another_statistic_is_not_described_as_the_sampler():
    paragraph = describe_methods(nsbm.infer_ggm(DATA, statistic="ren"))
    assert "Ren et al. (2015)" in paragraph
    assert "Gibbs" not in paragraph
