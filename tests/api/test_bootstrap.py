"""Subsampling, and the stability that it measures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nsbm
from nsbm import simulate
from nsbm.api import bootstrap as bootstrap_module
from nsbm.cli import main
from nsbm.report import render

pytestmark = pytest.mark.usefixtures("short_chains")
STUDY = simulate.gaussian("hub", n=600, p=10)
TABLE = pd.DataFrame(STUDY.data).add_prefix("g")


@pytest.fixture(scope="module")
def network():
    return nsbm.bootstrap(TABLE, n_resamples=4, n_jobs=1)


@pytest.fixture
def recorded_fits(monkeypatch, network):
    """The table and the options of each fit, which returns `network` with the settings `found`."""
    calls = []
    fields = {name: getattr(network, name) for name in nsbm.Network.__dataclass_fields__}

    def record_fit(data, alpha, **options):
        calls.append((data, options))
        return nsbm.Network(**{**fields, "settings": options.get("found", {})})

    monkeypatch.setattr(bootstrap_module, "infer_ggm", record_fit)
    return calls


def test_true_edges_are_frequent_and_other_pairs_are_not(network):
    is_edge = STUDY.truth.toarray() > 0
    frequencies = network.frequencies.to_numpy()
    assert frequencies[is_edge].mean() > 0.95 and np.nanmean(frequencies[~is_edge]) < 0.05
    edges = network.edges
    assert edges.frequency.tolist() == frequencies[network.endpoints].tolist()
    assert edges.drop(columns="frequency").equals(nsbm.infer_ggm(TABLE).edges)
    assert network.cs_coefficient >= 0.5 and network.nodes.strength_low.idxmax() == "g0"


def test_threads_give_the_same_result():
    serial, threaded = (
        nsbm.bootstrap(TABLE, n_resamples=2, n_jobs=n_jobs, statistic="fisher") for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(serial.subsample_strengths, threaded.subsample_strengths)


def test_rows_are_never_repeated_and_keep_their_covariates(recorded_fits):
    table = TABLE.assign(id=np.arange(600)).set_axis([f"s{row}" for row in range(600)])
    nsbm.bootstrap(table, n_resamples=4, covariates=table.g3.rename("age")[::-1], n_jobs=1)
    assert [len(data) for data, _ in recorded_fits] == [600, *[379] * 4, 540, 450, 300, 150]
    for data, options in recorded_fits[1:]:
        assert data.g0.is_unique and list(data) == list(TABLE)
        assert options["covariates"].age.tolist() == data.g3.tolist()


def test_subjects_are_drawn_whole(recorded_fits):
    table = TABLE.assign(patient=np.tile(np.arange(100), 6))
    nsbm.bootstrap(table, n_resamples=2, subjects="patient", n_jobs=1)
    for _, options in recorded_fits[1:3]:
        assert pd.Series(options["subjects"]).value_counts().tolist() == [6] * 63


def test_undeclared_replicates_are_drawn_whole(recorded_fits):
    noise = np.random.default_rng(0).normal(0, 0.01, (300, 10))
    table = pd.concat([TABLE[:100]] * 3) + noise
    nsbm.bootstrap(table, n_resamples=2, n_jobs=1, found={"replicate_groups": 100})
    assert recorded_fits[1][1]["subjects"].value_counts().tolist() == [3] * 63


def test_autocorrelated_rows_are_drawn_as_a_window(recorded_fits):
    table = TABLE.assign(g0=np.arange(600.0))
    nsbm.bootstrap(table, n_resamples=2, n_jobs=1, found={"autoregression": [0.5]})
    for data, _ in recorded_fits[1:]:
        assert (np.diff(data.g0) % 600 == 1).all()


def test_the_command_adds_the_frequencies(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    options = ["--bootstrap", "2", "--statistic", "fisher", "--jobs", "1"]
    assert main(["ggm", str(tmp_path / "table.csv"), *options]) == 0
    assert capsys.readouterr().out.partition("\n")[0].endswith(",frequency")


def test_the_cs_coefficient_is_the_last_fraction_before_the_first_unstable_one(network):
    correlations = np.full((4, 20), 0.9)
    correlations[1, 0] = correlations[2, :2] = 0.69
    dropped = np.repeat([0.1, 0.25, 0.5, 0.75], 20)
    table = pd.DataFrame({"dropped": dropped, "correlation": correlations.ravel()})
    assert replace(network, strength_correlations=table).cs_coefficient == 0.25


def test_invalid_counts_and_too_few_samples_are_errors():
    with pytest.raises(ValueError, match="n_resamples must be an integer of at least 2; got 0"):
        nsbm.bootstrap(TABLE, n_resamples=0)
    with pytest.raises(ValueError, match="no subsample could be fitted: at least 5 samples"):
        nsbm.bootstrap(TABLE[:6], n_resamples=2)


def test_the_result_is_saved_and_loaded(network, tmp_path, monkeypatch):
    monkeypatch.setattr(render, "render_figures", lambda *_: [])
    nsbm.save(network, tmp_path)
    assert nsbm.load(tmp_path).frequencies.equals(network.frequencies)
    assert len(pd.read_csv(tmp_path / "stability.csv")) == 5
    assert "4 refits, each to 63.2% of the" in (tmp_path / "report.html").read_text("utf-8")
