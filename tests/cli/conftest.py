import io
import sys
from dataclasses import dataclass

import pandas as pd
import pytest

from nsbm.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        names = dict.fromkeys(["source", "target", "node", "condition"], str)
        return pd.read_csv(io.StringIO(self.out), dtype=names, keep_default_na=False)

    @property
    def pairs(self):
        return {frozenset(endpoints) for endpoints in self.table[["source", "target"]].to_numpy()}

    @property
    def error(self):
        """The error message, which must be the only line of output."""
        assert self.status == 2 and not self.out and self.err.count("\n") == 1, self.err
        assert self.err.startswith("nsbm: error: ")
        return self.err


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, short_chains):
    """Run `nsbm` in an empty directory, without plots. Tables among the arguments become files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)

    def run_command(*arguments):
        argv = []
        for index, argument in enumerate(arguments):
            if isinstance(argument, pd.DataFrame):
                argv.append(f"input{index}.csv")
                argument.to_csv(argv[-1], index=not isinstance(argument.index, pd.RangeIndex))
            else:
                argv += argument.split() if isinstance(argument, str) else [str(argument)]
        try:
            status = main(argv)
        except SystemExit as system_exit:
            status = system_exit.code
        return Outcome(status, *capsys.readouterr())

    return run_command
