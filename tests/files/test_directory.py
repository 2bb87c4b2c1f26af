"""A save is one transaction, whatever interrupts it."""

import itertools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import nsbm
from nsbm.files.directory import check_output_directory
from nsbm.report import render

# For each step, save to a copy of the old result, and die before that file operation.
KILL_SCRIPT = """
import itertools, os, shutil, signal, sys
import nsbm
from nsbm.report import render

render.render_report = lambda result, *_: str(result.alpha)
result = nsbm.load("new")
nsbm.save(result, "warm-up")
EVENTS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "fcntl.flock"}
for step in itertools.count():
    shutil.copytree("old", f"killed-{step}")
    if os.fork() == 0:
        counter = itertools.count()
        def kill_at_step(event, arguments):
            is_write = event == "open" and arguments[2] & os.O_CREAT
            is_probe = event == "os.rename" and arguments[0] == arguments[1]
            if (is_write or event in EVENTS) and not is_probe and next(counter) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill_at_step)
        nsbm.save(result, f"killed-{step}")
        os._exit(0)
    status = os.wait()[1]
    if not os.WIFSIGNALED(status):
        sys.exit(os.WEXITSTATUS(status))
"""


@pytest.fixture(autouse=True)
def stub_report(monkeypatch):
    monkeypatch.setattr(render, "render_report", lambda result, *_: str(result.alpha))


@pytest.fixture(scope="module")
def network():
    return nsbm.infer(nsbm.simulate.noisy("band", 3, p=16).data)


def read_files(directory, pattern="*"):
    return {path.name: path.read_bytes() for path in directory.glob(pattern)}


def save_both_results(network, directory):
    """Save two results beside a user's file, and return the files of each by its level."""
    files = {}
    for name, alpha in {"old": 0.01, "new": 0.5}.items():
        nsbm.save(network.select(alpha), directory / name)
        (directory / name / "notes.txt").write_text("unrelated")
        files[alpha] = read_files(directory / name)
    return files


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the script needs os.fork")
def test_a_kill_at_any_step_leaves_one_result_and_the_next_save_works(network, tmp_path):
    expected = save_both_results(network, tmp_path)
    subprocess.run([sys.executable, "-c", KILL_SCRIPT], cwd=tmp_path, check=True, timeout=300)
    levels = []
    for step in range(len(list(tmp_path.glob("killed-*")))):
        directory = tmp_path / f"killed-{step}"
        levels.append(nsbm.load(directory).alpha)
        visible = read_files(directory, "[!.]*")
        assert any(visible.items() <= files.items() for files in expected.values()), step
        assert "run.json" not in visible or visible in expected.values(), step
        nsbm.save(network.select(0.5), directory)
        assert read_files(directory) == expected[0.5], step
    assert levels == sorted(levels) and min(map(levels.count, expected)) >= 10


def test_ctrl_c_after_any_rename_leaves_a_whole_result(network, tmp_path, monkeypatch):
    expected = save_both_results(network, tmp_path)
    replace = os.replace
    for step in range(8):
        counter = itertools.count(-step)

        def replace_then_interrupt(*paths, counter=counter):
            replace(*paths)
            if next(counter) == 0:
                raise KeyboardInterrupt

        directory = shutil.copytree(tmp_path / "old", tmp_path / str(step))
        monkeypatch.setattr(os, "replace", replace_then_interrupt)
        with pytest.raises(KeyboardInterrupt):
            nsbm.save(network.select(0.5), directory)
        assert read_files(directory) in expected.values()


def test_concurrent_saves_leave_one_whole_result(network, tmp_path):
    expected = save_both_results(network, tmp_path)
    with ThreadPoolExecutor(4) as pool:
        results = map(network.select, [*expected] * 4)
        list(pool.map(nsbm.save, results, itertools.repeat(tmp_path / "old")))
    assert read_files(tmp_path / "old") in expected.values()


def test_a_file_that_is_open_in_excel_is_reported_before_the_fit(network, tmp_path, monkeypatch):
    nsbm.save(network, tmp_path)

    def deny_rename(origin, destination):
        if origin.name == "edges.csv":
            raise PermissionError(13, "The file is being used by another process")

    monkeypatch.setattr(os, "rename", deny_rename)
    with pytest.raises(PermissionError, match=r"edges\.csv .* close it in other programs"):
        check_output_directory(tmp_path)


def test_a_record_cannot_claim_files_outside_its_directory(network, tmp_path):
    (tmp_path / "data.csv").write_text("unrelated")
    (tmp_path / "out").mkdir()
    record = '{"format": "nsbm-run", "files": ["run.json", "../data.csv", ".."]}'
    (tmp_path / "out" / "run.json").write_text(record)
    nsbm.save(network, tmp_path / "out")
    assert (tmp_path / "data.csv").read_text() == "unrelated"
