import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import nsbm
from nsbm.cli.subcommands.ggm import STATISTICS

TABLE = pd.DataFrame(nsbm.simulate.gaussian(n=120, p=20).data).add_prefix("g")


def test_help_imports_no_numerical_library():
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nsbm", "ggm", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--covariates" in process.stdout and "nsbm.cli.parser" in process.stderr
    assert not any(name in process.stderr for name in ("numpy", "pandas", "numba", "scipy"))


def test_the_parser_lists_every_statistic():
    assert set(STATISTICS) == {"adaptive", *nsbm.sources.SOURCES}


@pytest.mark.parametrize("statistic", ["adaptive", "ren"])
def test_the_command_equals_the_python_api(command, statistic):
    outcome = command("ggm", TABLE, f"--alpha 0.05 --seed 4 --jobs 1 --statistic {statistic}")
    expected = nsbm.infer_ggm(TABLE, 0.05, rng=4, statistic=statistic).edges
    pd.testing.assert_frame_equal(outcome.table, expected, check_dtype=False)
    assert "120 samples × 20 variables" in outcome.err and len(expected) > 5


def test_a_pipe_in_an_ascii_locale(monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    edges = "source,target\nIL1β,b\nb,c\n".encode()
    arguments = [sys.executable, "-m", "nsbm", "cluster", "-"]
    process = subprocess.run(arguments, input=edges, capture_output=True, check=True)
    assert process.stdout.decode().splitlines()[:2] == ["node,block,degree", "IL1β,0,1"]


def test_out_writes_the_files_and_a_failed_run_keeps_them(command):
    outcome = command("ggm", TABLE, "--out a/b --seed 2")
    assert (outcome.status, outcome.out) == (0, "")
    before = {path.name: path.read_bytes() for path in Path("a/b").iterdir()}
    record = json.loads(before["run.json"])
    assert (record["n"], record["p"], record["seed"], len(before)) == (120, 20, 2, 6)
    assert record["settings"]["transform"] == "normal_scores"
    assert "samples" in command("ggm", TABLE[:3], "--out a/b").error
    assert "is an input" in command("cluster a/b/edges.csv --out a/b").error
    assert {path.name: path.read_bytes() for path in Path("a/b").iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out input1.csv", "not a directory"),
        ("--out input1.csv/below", "not a directory"),
        ("--alpha 5", "--alpha"),
        ("--alpha nan", "--alpha"),
        ("--jobs 0", "--jobs"),
        ("--seed -1", "--seed"),
        ("--statistic best", "adaptive"),
        ("--encoding klingon", "--encoding"),
        ("--excel", "--out"),
        ("--covariates age", "no column is named 'age'"),
        ("--correlation 50 --transpose", "--transpose"),
        ("--labels absent.csv", "absent.csv: No such file"),
    ],
)
def test_bad_options_are_refused_before_the_computation(command, monkeypatch, arguments, message):
    monkeypatch.setattr("nsbm.api.ggm.infer_ggm", None)
    assert message in command("ggm", TABLE, arguments).error


def test_an_interrupt_exits_with_130_and_writes_nothing(command, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("nsbm.api.ggm.infer_ggm", interrupt)
    outcome = command("ggm", TABLE, "--out result")
    assert outcome.status == 130 and not Path("result").exists()


def test_id_column_none_keeps_row_numbers_as_a_variable(command):
    table = TABLE.assign(dose=range(1, 121))
    assert "× 20 variables" in command("ggm", table, "--statistic fisher").err
    assert "× 21 variables" in command("ggm", table, "--statistic fisher --id-column none").err


def test_demo_compares_with_bh(command):
    model, baseline = command("demo --jobs 1").table.itertuples()
    assert model.method == "nsbm"
    assert "BH" in baseline.method
    assert model.power > baseline.power
    assert 0 < model.FDR < 0.2


def test_joint_with_the_labels_inside_or_beside_the_table(command):
    study = nsbm.simulate.band_conditions([60, 60, 60], p=15, width=1).data
    table = pd.concat(map(pd.DataFrame, study.values()), ignore_index=True).add_prefix("g")
    labels = pd.DataFrame({"kind": ["=a"] * 60 + ["02"] * 60 + ["2"] * 60})
    inside = command("joint", table.join(labels), "--condition kind")
    assert set(inside.table.condition) == {"'=a", "02", "2"}
    assert "180 samples × 15 variables; 3 conditions" in inside.err
    options = ["joint", table, "--labels", labels, "--condition kind"]
    assert command(*options).out == inside.out
    assert set(command(*options, "--only 2 02").table.condition) == {"02", "2"}
    assert "only '2'" in command(*options, "--only 2").error
    assert command(*options, "--out result").status == 0
    graph = nx.read_graphml("result/network.graphml")
    assert graph.size() == len(inside.table) > len(pd.read_csv("result/common.csv")) > 0
    assert command(*options, "--difference --out result").status == 0
    assert not Path("result/common.csv").exists()
