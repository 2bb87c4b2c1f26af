"""`n_chains`, the convergence diagnostic and the q-values of `infer`, `fit` and `infer_groups`."""

import numpy as np
import pytest

import beamcore
import nsbm
from beamcore._base import pairs
from nsbm import simulate
from nsbm.api import fit as fit_module
from nsbm.api import matrix as matrix_module
from nsbm.models import convergence
from nsbm.models.empirical_null import estimate_null
from nsbm.models.gaussian import method as gaussian_method
from nsbm.models.mixture import chains
from nsbm.models.mixture import method as mixture_method
from nsbm.models.mixture.binned import BinnedScores
from nsbm.results.scores import PairScores

pytestmark = pytest.mark.filterwarnings("error:the chains have not converged")

Z = pairs.condense_matrix(simulate.noisy_blocks(60, [[0.4, 0.02], [0.02, 0.2]], 3, rng=1).data)
MATRIX = pairs.expand_vector(Z)
GROUPS = np.repeat([0, 1], 15)
SUBJECTS = np.random.default_rng(0).standard_normal((30, 435))
SUBJECTS[15:, :60] += 1.5
METHODS = {
    "infer": lambda **options: nsbm.infer(MATRIX, **options),
    "infer independent": lambda **options: nsbm.infer(MATRIX, independent=True, **options),
    "fit": lambda **options: nsbm.fit(MATRIX, **options).network,
    "infer_groups": lambda **options: nsbm.infer_groups(
        SUBJECTS, GROUPS, n_permutations=99, **options
    ),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_chains", [None, 2, 5])
def test_converged_fit_uses_n_chains(method, n_chains):
    options = {} if n_chains is None else {"n_chains": n_chains}
    network = METHODS[method](n_jobs=1, **options)
    expected = n_chains or (2 if method == "fit" else convergence.DEFAULT_CHAIN_COUNT)
    assert network.diagnostics.converged
    assert network.diagnostics.n_runs == network.settings["n_chains"] == expected


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_chains", [1, 2.0, None, 1025])
def test_invalid_n_chains_raises(method, n_chains):
    with pytest.raises(ValueError, match="n_chains must be an integer"):
        METHODS[method](n_chains=n_chains)


@pytest.mark.parametrize("method", METHODS)
def test_unconverged_fit_doubles_once_and_warns_for_any_n_jobs(method, monkeypatch):
    monkeypatch.setattr(convergence, "MIN_AGREEMENT", 1.1)
    monkeypatch.setattr(matrix_module, "MIN_PAIRS_FOR_THREADS", 0)
    monkeypatch.setattr(fit_module, "MIN_NODES_FOR_THREADS", 0)
    networks = []
    for n_jobs in (1, 2):
        with pytest.warns(UserWarning, match="n_chains=24") as record:
            networks.append(METHODS[method](n_chains=3, n_jobs=n_jobs))
        assert len(record) == 1
    serial, parallel = networks
    assert serial.diagnostics.n_runs == 6 and not serial.diagnostics.converged
    assert serial.diagnostics == parallel.diagnostics
    np.testing.assert_array_equal(serial.scores.lvalues, parallel.scores.lvalues)


@pytest.mark.parametrize(
    ("method", "module"), [("infer", mixture_method), ("fit", gaussian_method)]
)
def test_fit_that_converges_after_doubling_does_not_warn(method, module, monkeypatch):
    outcomes = iter([convergence.Convergence(0.5, False), convergence.Convergence(0.9, True)])
    monkeypatch.setattr(module, "compare_halves", lambda *_: next(outcomes))
    diagnostics = METHODS[method](n_chains=2, n_jobs=1).diagnostics
    assert (diagnostics.n_runs, diagnostics.agreement, diagnostics.converged) == (4, 0.9, True)


def test_chain_counts_stay_within_the_maximum():
    assert convergence.plan_chain_counts(600) == [600, 1024]
    assert convergence.plan_chain_counts(1024) == [1024]
    with pytest.warns(UserWarning, match="n_chains=1024"):
        convergence.warn_if_not_converged(convergence.Convergence(0.5, False), 600)


def test_agreement_does_not_depend_on_alpha():
    strict, lenient = (nsbm.infer(MATRIX, alpha, n_jobs=1) for alpha in (0.01, 0.5))
    assert strict.diagnostics.agreement == lenient.diagnostics.agreement
    np.testing.assert_array_equal(strict.scores.qvalues, lenient.scores.qvalues)


@pytest.mark.parametrize(
    ("gains", "expected_starts", "expected_halves"),
    [
        ([10, 9, 9, 9], [0, 1, 2, 3], [[0, 1], [2, 3]]),
        ([10, 1, 9, 1], [0, 0, 2, 0], [[0, 0], [2]]),
        ([10, 1, 1, 2], [0, 0, 0, 0], [[0, 0], [3]]),
    ],
)
def test_halves_have_no_search_in_common(gains, expected_starts, expected_halves, monkeypatch):
    # Each search is represented by its index, which the stub chain returns.
    monkeypatch.setattr(
        chains, "_run_chain", lambda binned, min_misspecification, task: task.labels
    )
    searches = [chains._SearchResult(index, gain) for index, gain in enumerate(gains)]
    null = estimate_null(Z, two_sided=True, independent=True)
    binned = BinnedScores.from_scores(Z, null, independent=True)
    sample = chains._run_chains(binned, 0.0, searches, np.random.default_rng(0), 1)
    assert sample.chains == expected_starts
    assert sample.halves == expected_halves


@pytest.mark.parametrize("seed", range(3))
def test_fit_does_not_warn_on_dependent_noise(seed):
    samples = np.random.default_rng(seed).standard_normal((30, 120))
    network = nsbm.fit(np.corrcoef(samples.T), kind="r", n=30, n_jobs=1).network
    assert network.diagnostics.converged


def test_beam_fit_accepts_n_chains():
    fit = beamcore.beam(simulate.gaussian("hub", n=60, p=10).data)
    assert len(nsbm.infer(fit, n_chains=4, n_jobs=1).names) == 10


def test_from_lvalues_forwards_its_options():
    lvalues = np.array([0.01, 0.3, 0.6, 0.95, np.nan])
    scores = PairScores.from_lvalues(lvalues, lvalues, lvalues, global_pvalue=0.05, max_lvalue=0.5)
    np.testing.assert_allclose(scores.expand_qvalues(), [0.05, 0.155, 0.6, 0.95, np.nan])


def test_group_qvalues_have_the_permutation_bound():
    network = METHODS["infer_groups"](n_jobs=1)
    assert network.scores.qvalues.min() == network.global_pvalue == 0.01
