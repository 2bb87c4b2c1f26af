import bz2
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from beamcore._base.tables import prepare_table
from nsbm.files import delimited, limits, read_conditions, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAMES = ["HLA-A", "NA", "a,b", "IL1β", "007", "=1+1"]
TABLE = pd.DataFrame(
    np.random.default_rng(0).normal(0, 2000, (8, 6)).round(2),
    index=["s1", "NA", "s3", "007", "s5", "s6", "s7", "s8"],
    columns=NAMES,
)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
WITH_IDS = TABLE.to_csv(index_label="sample", lineterminator="\n")
SWAP_MARKS = str.maketrans(",.", ".,")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def assert_equals_table(table, ids=False):
    assert list(table.columns) == NAMES
    np.testing.assert_allclose(table.to_numpy(float), TABLE, rtol=1e-12)
    assert not ids or list(table.index) == list(TABLE.index)


def format_cells(format_cell, sep=","):
    return TABLE.map(format_cell).to_csv(index=False, sep=sep)


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "aligned": TABLE.to_string(index=False),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "thousands commas": format_cells("{:,.2f}".format),
    "thousands points": format_cells(lambda x: f"{x:,.2f}".translate(SWAP_MARKS), ";"),
    "thousands spaces": format_cells(lambda x: f"{x:,.2f}".replace(",", "\u202f")),
    "typographic minus": format_cells(lambda x: str(x).replace("-", "−")),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "title": "Proteins, run 3\n\n" + CLEAN,
    "padded title": "Proteins,,,,,\nExported:,today,,,,\n,,,,,\n" + CLEAN,
    "comments": "# made by a, b, c and d, with care\n# version 2\n" + CLEAN,
    "separator line": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "pandas row numbers": TABLE.reset_index(drop=True).to_csv(),
    "row numbers": TABLE.set_axis(range(1, 9)).to_csv(index_label="case"),
    "numeric ids": TABLE.set_axis([71, 13, 99, 5, 28, 64, 30, 2]).to_csv(index_label="PatientID"),
    "both": TABLE.rename_axis("tumour").reset_index().to_csv(),
    "totals": WITH_IDS + "Total,1,2,3,4,5,6\n",
    "bare totals": CLEAN + ",".join(map(str, TABLE.sum().round(2))),
    "footnote": CLEAN + "\nSource: our lab\n",
}
VARIANTS_WITH_IDS = {
    "named": WITH_IDS,
    "any name": TABLE.to_csv(index_label="tumour"),
    "last": TABLE.assign(tumour=TABLE.index).to_csv(index=False),
    "write.csv": TABLE.to_csv(quoting=2),
    "write.csv2": TABLE.to_csv(sep=";", decimal=","),
    "write.table": TABLE.to_csv(sep=" ", index_label=False, quoting=2),
    "qiime": "# Constructed from biom file\n" + TABLE.to_csv(sep="\t", index_label="#OTU ID"),
}


@pytest.mark.parametrize("variant", [*VARIANTS, *VARIANTS_WITH_IDS])
def test_text_variants_equal_the_clean_table(read, variant):
    assert_equals_table(
        read((VARIANTS | VARIANTS_WITH_IDS)[variant]), ids=variant in VARIANTS_WITH_IDS
    )


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_unless_truncated(read, suffix, module):
    compressed = module.compress(WITH_IDS.encode())
    assert_equals_table(read(compressed, f"t.csv.{suffix}"), ids=True)
    with pytest.raises(ValueError, match="damaged"):
        read(compressed[:-20], f"t.csv.{suffix}")


def test_zip_parquet_npy_and_standard_input(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", WITH_IDS)
        archive.writestr("__MACOSX/._t.csv", "metadata")
    assert_equals_table(read_table(tmp_path / "t.zip"), ids=True)
    np.save(tmp_path / "t.npy", TABLE)
    np.testing.assert_array_equal(read_table(tmp_path / "t.npy"), TABLE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(WITH_IDS.encode())))
    assert_equals_table(read_table("-"), ids=True)
    pytest.importorskip("pyarrow")
    TABLE.to_parquet(tmp_path / "t.parquet")
    assert_equals_table(read_table(tmp_path / "t.parquet"), ids=True)


def test_workbook_sheets(tmp_path):
    pytest.importorskip("openpyxl")
    path, table = tmp_path / "t.xlsx", TABLE.rename(columns={"=1+1": "'=1+1"})
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"Read me": ["text"]}).to_excel(workbook, sheet_name="notes", index=False)
        table.to_excel(workbook, sheet_name="first", startrow=3, startcol=1)
        workbook.sheets["first"]["A1"] = "A title"
    assert_equals_table(read_table(path), ids=True)
    with pd.ExcelWriter(path, mode="a") as workbook:
        (-table).to_excel(workbook, sheet_name="second")
    with pytest.raises(ValueError, match=r"'first', 'second', with sheet$"):
        read_table(path)
    assert_equals_table(-read_table(path, sheet="second", decimal=","), ids=True)


@pytest.mark.parametrize("ids", [list(NAMES), ["7157", "4193", "672", "1", "0042", "99"]])
def test_transpose(read, ids):
    table = read(TABLE.T.set_axis(ids).to_csv(index_label="gene"), transpose=True)
    assert list(table.columns) == ids
    assert_equals_table(table.set_axis(NAMES, axis=1), ids=True)


def test_gene_numbers_are_ids_but_genes_with_short_names_are_not(read):
    counts = pd.DataFrame([[5, 5, 0, 9], [1, 3, 3, 3], [1, 3, 8, 0]], [7157, 672, 4193], [*"abcd"])
    assert read(counts.to_csv(index_label="entrez"), transpose=True).shape == (4, 3)
    assert read(counts.to_csv(index=False, header=["BID", "NO", "IDS", "ID1"])).shape == (3, 4)


def test_headers_of_numbers(read):
    genes = ["7157", "4193", "672", "1956", "3845", "207"]
    assert list(read(TABLE.to_csv(index=False, header=genes)).columns) == genes
    assert read(pd.DataFrame(TABLE.values).to_csv(index=False)).shape == TABLE.shape
    with pytest.warns(UserWarning, match="no header"):
        np.testing.assert_allclose(read(TABLE.to_csv(index=False, header=False)), TABLE)


AMBIGUOUS = {
    "header_row=0": ("12,7,30\n4,9,2\n5,1,8\n", {"header_row": 0}, [12, 7, 30]),
    "decimal='.'": ("a;b;c\n1,234;5;6\n7,500;2;1\n", {"decimal": "."}, [1234, 5, 6]),
    "decimal=','": ("a;b;c\n1.234;5;6\n7.500;2;1\n", {"decimal": ","}, [1234, 5, 6]),
    "encoding='cp1252'": ("é,b\n1.5,2\n3,4\n".encode("cp1252"), {"encoding": "cp1252"}, [1.5, 2]),
    "utf-16": ("a\tb\n1.5\t2\n3\t4\n".encode("utf-16"), {"encoding": "utf-16"}, [1.5, 2]),
    "na=['ND']": ("a,b\n1.5,ND\n3,4\n2,1\n", {"na": ["ND"]}, [1.5, np.nan]),
    "or drop": ("a,b,sex\n1.5,2,f\n3,4,f\n2,1,m\n", {"drop": ["sex"]}, [1.5, 2]),
    "specify separator": ("a:b\n1.5:2\n3:4\n", {"separator": ":"}, [1.5, 2]),
    "header_row=2": ("w,x,y,z\na,b,c,d\n1.5,2,3,4\n2,1,0,1\n", {"header_row": 2}, [1.5, 2, 3, 4]),
}


@pytest.mark.parametrize("option", AMBIGUOUS)
def test_an_ambiguous_file_names_the_parameter_that_resolves_it(read, option):
    content, options, first_row = AMBIGUOUS[option]
    with pytest.raises(ValueError, match=r"table\.csv") as error:
        read(content)
    assert option in str(error.value)
    np.testing.assert_array_equal(read(content, **options).iloc[0], first_row)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1.5,2,3\n4,5,6\n", "repeated 'a'"),
        ("a,b,c\n1.5,2,3\n\n4,<0.1,6\n2,1,1\n", "row 4, column 'b' holds '<0.1'"),
        ("a,b,c\n1.5,2 mg,3\n4,3 mg,6\n2,1 mg,1\n", "row 2, column 'b' holds '2 mg'"),
        ("a,b\n" + "1.5,2\n" * 99 + "1,2,3\n", "row 101 has more cells"),
        ("a,b\n" + "1.5,2\n" * 99 + '"1,2\n', "unclosed quote"),
        ("a;b\n" + "1;2\n" * 99 + "1,234;2\n", "row 101.*decimal="),
    ],
)
def test_errors_give_the_location(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_chunks_are_concatenated_and_validated(read, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 24)
    monkeypatch.setattr(delimited, "_MIN_CHUNK_ROWS", 1)
    assert_equals_table(read(WITH_IDS.replace(",-", ",−", 1)), ids=True)
    for row in range(70, 79):
        lines = ["a,b", *["1.5,2"] * 80]
        lines[row] = "1.5,2,3,4"
        with pytest.raises(ValueError, match="uneven rows"):
            read("\n".join(lines))


def test_size_limits(read, monkeypatch):
    with pytest.raises(ValueError, match="limit of 100,100 columns"):
        read(",".join(f"g{i}" for i in range(150_000)) + "\n")
    with pytest.raises(ValueError, match="limit of 100,100 rows"):
        read("gene,a,b\n" + "g,1.5,2\n" * 150_000, transpose=True)
    monkeypatch.setattr(limits, "MAX_CELLS", 40)
    with pytest.raises(ValueError, match="limit of 40 cells"):
        read(CLEAN)
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="GB"):
        read(CLEAN)


@pytest.mark.parametrize("name", ["t.zip", "t.xlsx"])
def test_archives_are_limited_by_their_decompressed_size(tmp_path, monkeypatch, name):
    pytest.importorskip("openpyxl")
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", "a,b\n" + "1.5,2\n" * 5_000)
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 10_000)
    assert (tmp_path / name).stat().st_size < 10_000
    with pytest.raises(ValueError, match="GB"):
        read_table(tmp_path / name)


def test_an_archive_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(ValueError, match=r"t\.zip.*a\.csv.*b\.csv"):
        read_table(tmp_path / "t.zip")


@pytest.mark.parametrize("name", ["t.zip", "t.xlsx", "t.csv.gz", "t.tar"])
def test_content_that_does_not_match_the_extension_is_rejected(read, name):
    pytest.importorskip("openpyxl")
    with pytest.raises(ValueError, match="damaged"):
        read(CLEAN, name)


def test_an_invalid_decimal_mark_is_rejected(read):
    with pytest.raises(ValueError, match=r"decimal must be '\.' or ','; got ';'"):
        read(CLEAN, decimal=";")


@pytest.mark.parametrize(("id_column", "is_variable"), [(None, False), ("none", True)])
def test_id_column_decides_whether_row_numbers_are_a_variable(tmp_path, id_column, is_variable):
    path = tmp_path / "t.csv"
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3))).add_prefix("g")
    values.assign(dose=range(1, 21), group=["a"] * 10 + ["b"] * 10).to_csv(path, index=False)
    table = read_table(path, id_column=id_column, covariates=["group"])
    assert ("dose" in prepare_table(table, covariates=["group"]).names) == is_variable
    table = read_conditions(path, "group", id_column=id_column)["a"]
    assert ("dose" in prepare_table(table).names) == is_variable


def test_row_numbers_beside_an_explicit_id_column_are_not_a_variable(read):
    content = TABLE.assign(row=range(1, 9)).to_csv(index_label="sample")
    assert list(prepare_table(read(content, id_column="sample")).names) == NAMES


def test_covariates_keep_their_type(read):
    annotated = TABLE.assign(age=range(30, 38), site=[*"xyxyxy", "None", ""], plate=["01", "1"] * 4)
    table = read(annotated.to_csv(), covariates=["age", "site"], categorical=["plate"])
    assert_equals_table(table[NAMES], ids=True)
    assert table.age.tolist() == list(range(30, 38))
    assert table.site.fillna("?").tolist() == [*"xyxyxy", "None", "?"]
    assert table.plate.tolist() == ["01", "1"] * 4


def test_labels_match_by_id_or_else_by_row(read, tmp_path):
    path = tmp_path / "labels.csv"
    groups = pd.Series(["lung cancer"] * 3 + ["healthy"] * 5, TABLE.index, name="group")
    options = {"labels": path, "categorical": ["group"]}
    groups.to_csv(path, index=False)
    assert read(CLEAN, **options).group.tolist() == groups.tolist()
    groups[::-1].to_csv(path)
    assert read(WITH_IDS, **options).group.tolist() == groups.tolist()
    groups.rename({"s3": "s33"})[::-1].to_csv(path)
    with pytest.raises(ValueError, match="'s3'"):
        read(WITH_IDS, **options)
    groups[1:].to_csv(path, index=False)
    with pytest.raises(ValueError, match="7 rows for 8 samples"):
        read(CLEAN, **options)


def test_groups_that_differ_in_case_cause_a_warning(read):
    with pytest.warns(UserWarning, match="'ctl' and 'Ctl' are kept as two"):
        read(TABLE.assign(group=["ctl", "Ctl"] * 4).to_csv(index=False), covariates=["group"])
