"""A file and a DataFrame with the same contents have the same ID columns."""

import numpy as np
import pandas as pd
import pytest

from beamcore._base.tables import prepare_table
from nsbm.files import read_conditions, read_table

pytestmark = pytest.mark.filterwarnings("ignore:left out", "ignore:took column")
ROW_COUNT = 30
SHUFFLED = np.random.default_rng(0).permutation(ROW_COUNT) * 7 + 100


def make_frame(name, column, index=0):
    values = np.random.default_rng(0).standard_normal((ROW_COUNT, 3))
    frame = pd.DataFrame(values, columns=["x", "y", "z"])
    frame.insert(index, name, column)
    return frame


@pytest.mark.parametrize(
    ("name", "column", "index", "is_id"),
    [
        ("gene_id", SHUFFLED, 0, True),
        ("gene_id", SHUFFLED, 2, True),
        ("subject_id", ["a", "b", "c"] * 10, 0, True),
        ("dose", np.arange(1, ROW_COUNT + 1), 0, True),
        ("dose", np.arange(1, ROW_COUNT + 1), 2, True),
        ("code", np.sort(SHUFFLED), 0, True),
        ("code", np.sort(SHUFFLED), 2, False),
        ("lipid", SHUFFLED, 0, False),
        ("index", SHUFFLED / 3, 0, False),
    ],
)
def test_reader_and_prepare_table_agree(tmp_path, name, column, index, is_id):
    frame = make_frame(name, column, index)
    frame.to_csv(tmp_path / "table.csv", index=False)
    expected = ["x", "y", "z"] if is_id else list(frame)
    assert list(read_table(tmp_path / "table.csv")) == expected
    assert list(prepare_table(frame).names) == expected


def test_id_column_none_keeps_a_row_counter(tmp_path):
    frame = make_frame("dose", np.arange(1, ROW_COUNT + 1))
    path = tmp_path / "table.csv"
    frame.to_csv(path, index=False)
    assert list(prepare_table(read_table(path, id_column="none")).names) == list(frame)

    pd.concat([frame.assign(group="a"), frame.assign(group="b")]).to_csv(path, index=False)
    for table in read_conditions(path, "group", id_column="none").values():
        assert list(prepare_table(table).names) == list(frame)


def test_warning_names_the_attribute_that_keeps_the_column():
    frame = make_frame("gene_id", SHUFFLED)
    with pytest.warns(UserWarning, match=r"left out 'gene_id'.*attrs\['ids_resolved'\] = True"):
        prepare_table(frame)
    frame.attrs["ids_resolved"] = True
    assert list(prepare_table(frame, covariates="x").names) == ["gene_id", "y", "z"]
