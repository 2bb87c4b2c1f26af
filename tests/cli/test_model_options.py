"""The options --factors, --chains and --transform."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nsbm
from nsbm.models import convergence

TABLE = pd.DataFrame(nsbm.simulate.gaussian(n=120, p=20).data).add_prefix("g")
LINEAR_TABLE = pd.DataFrame(
    np.random.default_rng(0).uniform(size=(300, 10)).cumsum(axis=1)
).add_prefix("g")


def read_settings(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(Path("result/run.json").read_text(encoding="utf-8"))["settings"]


def test_factors_and_chains_give_the_result_of_the_keywords(command):
    expected = nsbm.infer_ggm(TABLE, n_factors=2, n_chains=3).edges
    outcome = command("ggm", TABLE, "--factors 2 --chains 3")
    pd.testing.assert_frame_equal(outcome.table, expected, check_dtype=False)
    assert "2 hidden factors" in outcome.err


@pytest.mark.parametrize("option", ["", "--difference"])
def test_joint_takes_factors_and_chains(command, option):
    table = TABLE.assign(group=["a", "b"] * 60)
    arguments = "--condition group --factors 1 --chains 3 --out result"
    settings = read_settings(command("joint", table, arguments, option))
    assert (settings["n_factors"], settings["n_chains"]) == (1, 3)


@pytest.mark.parametrize(
    ("table", "option", "requested", "expected"),
    [
        (LINEAR_TABLE, "", "auto", None),
        (LINEAR_TABLE, "--transform auto", "auto", None),
        (LINEAR_TABLE, "--transform normal-scores", "normal_scores", "normal_scores"),
        (np.exp(TABLE), "--transform auto", "auto", "normal_scores"),
        (np.exp(TABLE), "--transform none", None, None),
    ],
)
def test_the_record_has_the_requested_and_the_applied_transform(
    command, table, option, requested, expected
):
    settings = read_settings(command("ggm", table, option, "--out result"))
    assert settings["requested_transform"] == requested
    assert settings["transform"] == expected


@pytest.mark.parametrize(
    "arguments",
    [
        "--factors -1",
        "--factors 6",
        "--factors 1 --statistic ren",
        "--chains 1",
        "--chains 1025",
        "--transform log",
    ],
)
def test_errors_name_the_option(command, arguments):
    outcome = command("ggm", TABLE, arguments)
    assert outcome.status == 2
    assert arguments.split()[0] in outcome.err.splitlines()[-1]


def test_the_convergence_warning_is_printed_once_and_names_the_option(command, monkeypatch):
    monkeypatch.setattr(convergence, "MIN_AGREEMENT", 1.01)
    outcome = command("ggm", TABLE, "--chains 2")
    assert outcome.status == 0
    assert outcome.err.count("not converged") == 1
    assert "--chains" in outcome.err
    assert "n_chains" not in outcome.err
