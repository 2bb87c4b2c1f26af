import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from nsbm.files import read_matrix, read_table
from nsbm.files.stacks import read_stack
from nsbm.inputs.pair_names import parse_pair_names

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAMES = ["Frontal_Sup_L", "Frontal_Sup_R", "Frontal_Sup_Orb_L", "Insula_L", "Insula_R"]
UPPER = np.triu_indices(5, 1)
LOWER = np.tril_indices(5, -1)
GROUPS = ["patient", "control", "control"] * 4


def generate_stack(subject_count=12):
    values = np.random.default_rng(0).normal(size=(subject_count, 5, 5)).round(3)
    return values + values.transpose(0, 2, 1)


STACK = generate_stack()


def assert_equals_stack(stack, expected=STACK):
    for indices in (UPPER, LOWER):
        assert_allclose(stack.matrices[:, *indices], expected[:, *indices])


@pytest.mark.parametrize("subject_count", [12, 5])
@pytest.mark.parametrize("axis", [0, 2])
def test_the_subject_axis_is_detected(tmp_path, subject_count, axis):
    expected = generate_stack(subject_count)
    array = np.moveaxis(expected, 0, axis)
    np.save(tmp_path / "s.npy", array)
    np.savez(tmp_path / "s.npz", matrices=array, age=np.arange(subject_count))
    savemat(tmp_path / "s.mat", {"study": {"Mat": array}, "design": np.eye(2)})
    for name in ("s.npy", "s.npz", "s.mat"):
        assert_equals_stack(read_stack(tmp_path / name), expected)


def test_a_cube_of_triangles_requires_subject_axis(tmp_path):
    np.save(tmp_path / "s.npy", np.triu(generate_stack(5)))
    with pytest.raises(ValueError, match="subject_axis='first'"):
        read_stack(tmp_path / "s.npy")
    assert read_stack(tmp_path / "s.npy", subject_axis="first").matrices[3, 1, 0] == 0


def test_matlab_cell_arrays_and_version_7_3(tmp_path):
    cells = np.empty(12, object)
    cells[:] = list(STACK)
    savemat(tmp_path / "cells.mat", {"matrices": cells})
    assert_equals_stack(read_stack(tmp_path / "cells.mat"))
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "s.mat", "w", userblock_size=512) as file:
        file["X"] = STACK[:, 0].T
    with open(tmp_path / "s.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_allclose(read_table(tmp_path / "s.mat"), STACK[:, 0])


@pytest.mark.parametrize("read", [read_matrix, read_table])
def test_other_readers_refer_a_stack_to_infer_groups(tmp_path, read):
    np.save(tmp_path / "s.npy", STACK)
    with pytest.raises(ValueError, match=r"nsbm\.infer_groups"):
        read(tmp_path / "s.npy")


@pytest.mark.parametrize("separator", ["|", ".", "_", " - ", "__"])
@pytest.mark.parametrize("indices", [UPPER, LOWER[::-1]])
def test_pair_names_in_the_headers_decide_the_order(tmp_path, separator, indices):
    headers = [NAMES[row] + separator + NAMES[column] for row, column in zip(*indices, strict=True)]
    table = pd.DataFrame(STACK[:, *indices], columns=headers)
    table.assign(group=GROUPS, **{"mean.fd": 0.5, "mean_age": 3.5}).to_csv(tmp_path / "s.csv")
    with pytest.raises(ValueError, match=r"nsbm\.infer_groups"):
        table[:4].to_csv(tmp_path / "few.csv")
        read_matrix(tmp_path / "few.csv")
    with open(tmp_path / "s.csv", "a") as file:
        file.write("Total" + ",1.5" * 10 + "\nSource: our lab\n")
    stack = read_stack(tmp_path / "s.csv", columns=["group"])
    assert_equals_stack(stack)
    assert stack.names.tolist() == NAMES and stack.subjects.group.tolist() == GROUPS


def test_numbered_pairs_are_parsed_but_items_of_scales_are_not():
    headers = [f"edge_{row}_{column}" for row, column in zip(*UPPER, strict=True)]
    assert parse_pair_names(headers).names.tolist() == [*"01234"]
    assert parse_pair_names(f"Q{scale}_{item}" for scale in "12" for item in "abc") is None
    assert parse_pair_names(f"Q1_{item}" for item in range(8)) is None


def test_unnamed_pairs_require_pair_order(tmp_path):
    for indices, pair_order in ((UPPER, "triu_indices"), (LOWER, "tril_indices")):
        pd.DataFrame(STACK[:, *indices]).add_prefix("V").to_csv(tmp_path / "s.csv", index=False)
        with pytest.raises(ValueError, match=f"pair_order='{pair_order}'"):
            read_stack(tmp_path / "s.csv")
        assert_equals_stack(read_stack(tmp_path / "s.csv", pair_order=pair_order))


def test_a_directory_is_matched_to_the_subjects_by_file_name(tmp_path):
    ids = [f"sub-{number}" for number in range(1, 13)]
    for index, subject in enumerate(ids):
        order = np.roll(NAMES, index)
        matrix = pd.DataFrame(STACK[index], NAMES, NAMES).loc[order, order]
        matrix.to_csv(tmp_path / f"{subject}_ses-1_conn.csv")
    table = pd.DataFrame({"row": range(12), "participant_id": ids, "group": GROUPS})
    options = {"subjects": tmp_path / "participants.tsv", "columns": ["group"]}
    table[::-1].to_csv(options["subjects"], sep="\t", index=False)
    stack = read_stack(tmp_path, **options)
    assert_equals_stack(stack)
    assert stack.names.tolist() == NAMES and stack.subjects.group.tolist() == GROUPS
    table[1:].to_csv(options["subjects"], sep="\t", index=False)
    with pytest.raises(ValueError, match="'sub-1_ses-1"):
        read_stack(tmp_path, **options)


def test_the_brain_data(real_data):
    stack = read_stack(real_data / "brain/adhd_frontal.csv", columns=["Group", "Age"])
    table = pd.read_csv(real_data / "brain/adhd_frontal.csv")
    assert stack.matrices.shape == (48, 28, 28) and stack.names[:3].tolist() == [
        "FAG",
        "FAD",
        "F1G",
    ]
    assert_allclose(stack.matrices[:, 1, 2], table["FAD.F1G"])
