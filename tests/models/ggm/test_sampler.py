"""The number of chains, and the extension of a run that has not converged."""

import numpy as np
import pytest

import nsbm
from nsbm import simulate
from nsbm.models import convergence

pytestmark = pytest.mark.usefixtures("short_chains")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DATA = simulate.gaussian("hub", n=120, p=20, rng=0).data
CONDITIONS = dict(enumerate(np.split(DATA, 2)))


@pytest.mark.parametrize("n_chains", [2, 3, 5])
def test_a_converged_run_uses_n_chains(n_chains):
    network = nsbm.infer_ggm(DATA, n_chains=n_chains)
    assert network.settings["n_chains"] == network.diagnostics.n_runs == n_chains
    assert network.diagnostics.converged
    assert convergence.MIN_AGREEMENT <= network.diagnostics.agreement < 1


@pytest.mark.parametrize("n_chains", [1, 0, -2, 1025, 4.0, "4", None, True])
def test_invalid_n_chains_is_rejected(n_chains):
    message = f"n_chains must be an integer from 2 to 1024; got {n_chains!r}"
    with pytest.raises(ValueError, match=message):
        nsbm.infer_ggm(DATA, n_chains=n_chains)
    with pytest.raises(ValueError, match=message):
        nsbm.infer_joint(CONDITIONS, n_chains=n_chains)


@pytest.mark.parametrize("n_chains", [2, 3])
def test_an_unconverged_run_is_doubled_once_and_warns(monkeypatch, n_chains):
    monkeypatch.setattr(convergence, "MIN_AGREEMENT", 1.01)
    with pytest.warns(UserWarning, match=r"not converged.*raise.*n_chains=\d+") as warnings:
        network = nsbm.infer_ggm(DATA, n_chains=n_chains)
    (warning,) = warnings
    assert int(str(warning.message).rpartition("=")[2]) > 2 * n_chains
    assert network.settings["n_chains"] == n_chains
    assert network.diagnostics.n_runs == 2 * n_chains
    assert not network.diagnostics.converged


def test_a_run_that_converges_after_doubling_does_not_warn(monkeypatch):
    data = simulate.gaussian("band", n=60, p=30, rng=0).data
    monkeypatch.setattr(convergence, "MIN_AGREEMENT", 0)
    # Doubling raises the agreement on average, but not for every seed.
    agreement, seed = min(
        (nsbm.infer_ggm(data, n_chains=2, rng=seed).diagnostics.agreement, seed)
        for seed in range(4)
    )
    monkeypatch.setattr(convergence, "MIN_AGREEMENT", agreement + 1e-6)
    diagnostics = nsbm.infer_ggm(data, n_chains=2, rng=seed).diagnostics
    assert diagnostics.n_runs == 4
    assert diagnostics.converged


def test_an_unconverged_joint_run_warns_once(monkeypatch):
    monkeypatch.setattr(convergence, "MIN_AGREEMENT", 1.01)
    with pytest.warns(UserWarning, match="not converged") as warnings:
        joint = nsbm.infer_joint(CONDITIONS, n_chains=2)
    assert len(warnings) == 1
    assert [network.diagnostics.n_runs for network in joint.networks.values()] == [4, 4]
