"""Tables in the shapes that other programs export. Following an error's advice must resolve it."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import io, sparse

from beamcore._base.errors import Parameter, ParameterError
from nsbm.files import read_conditions, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
GENES = [f"GEN{number}" for number in range(15)]
SAMPLES = [f"S{number:02}" for number in range(12)]
COUNTS = pd.DataFrame(RNG.integers(100, 700, (15, 12)), GENES, SAMPLES).rename_axis("gene")
LEVELS = pd.DataFrame(RNG.normal(8, 1, (15, 12)).round(2), GENES, SAMPLES).rename_axis("gene")
ANSWERS = pd.DataFrame(RNG.integers(1, 6, (40, 6))).add_prefix("Q")
LENGTHS = RNG.integers(1_000, 9_000, 15)
CLASSES = ["KO"] * 6 + ["WT"] * 6


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.txt", **options):
        text = content if isinstance(content, str) else content.to_csv(sep="\t")
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_table(tmp_path / name, **options)

    return read


def get_advice(read, content, *names, **options):
    """Return the first value that the error about `content` gives for each of `names`."""
    with pytest.raises(ParameterError) as error:
        read(content, **options)
    parts = [part for part in error.value.args[::-1] if isinstance(part, Parameter)]
    advice = {part.name: part.value for part in parts if part.value is not ...}
    return {name: advice[name] for name in names}


def assert_equals_transposed(table, expected):
    assert list(table.columns) == list(expected.index)
    assert list(table.index) == list(expected.columns)
    assert_allclose(table.to_numpy(float), expected.T)


def prepend_columns(table, **columns):
    return table.assign(**columns)[[*columns, *table.columns]]


def prepend_row(table, name, cells):
    return pd.concat([pd.DataFrame([cells], [name], table.columns, dtype=object), table])


@pytest.mark.parametrize(
    "table",
    [
        prepend_columns(
            COUNTS, Chr=1, Start=LENGTHS * 99, End=LENGTHS * 100, Strand="+", Length=LENGTHS
        ),
        prepend_columns(COUNTS, Entrez_Gene_Id=LENGTHS),
        prepend_columns(COUNTS, symbol=["Y_RNA"] * 2 + GENES[2:], mz=LENGTHS / 7, rt=3.5),
        COUNTS.assign(taxonomy="k__Bacteria; p__Firmicutes", Total=COUNTS.sum(axis=1)),
        prepend_row(prepend_row(COUNTS, "__no_feature", LENGTHS[:12]), "N_unmapped", LENGTHS[:12]),
        COUNTS.assign(notes=""),
        prepend_row(COUNTS, "Label", [0] * 6 + [1] * 6),
        prepend_row(prepend_row(COUNTS, "Age", range(30, 42)), "strain", CLASSES),
    ],
)
@pytest.mark.parametrize("keep", [(), ["S*"]])
def test_annotations_and_summaries_are_left_out_with_a_warning(read, table, keep):
    with pytest.warns(UserWarning):
        assert_equals_transposed(read(table, transpose=True, keep=keep), COUNTS)


@pytest.mark.parametrize("names", [SAMPLES, [f"{letter}x" for letter in "abcdefghijkl"]])
def test_unknown_numeric_annotations_are_listed_in_one_error(read, names):
    expected = LEVELS.set_axis(names, axis=1)
    table = prepend_columns(expected, span=LENGTHS, exons=LENGTHS % 9 + 1)
    with pytest.raises(ValueError, match="'span', 'exons'"):
        read(table, transpose=True)
    advice = get_advice(read, table, "keep", transpose=True)
    assert_equals_transposed(read(table, transpose=True, **advice), expected)
    assert len(read(table, transpose=True, keep="*")) == 14


def test_a_first_column_of_counts_is_a_sample(read):
    table = COUNTS.assign(gene=GENES).to_csv(index=False)
    assert_equals_transposed(read(table, transpose=True), COUNTS)


def test_labels_match_the_ids_within_sample_names(read, tmp_path):
    pd.DataFrame({"id": SAMPLES, "arm": CLASSES})[::-1].to_csv(tmp_path / "l.csv", index=False)
    table = COUNTS.rename(columns="bam/{}.sorted.bam".format)
    result = read(table, transpose=True, labels=tmp_path / "l.csv", covariates=["arm"])
    assert result.arm.tolist() == CLASSES


def test_a_sample_outside_the_series_is_kept(read):
    table = LEVELS.rename(columns={"S05": "pool"})
    with pytest.warns(UserWarning, match="took column 'pool' for a sample"):
        assert_equals_transposed(read(table, transpose=True), table)


@pytest.mark.parametrize(
    ("first", "second"), [("Peptides {}", "LFQ intensity {}"), ("{}_count", "{}_TPM")]
)
def test_blocks_of_different_quantities_require_keep(read, first, second):
    expected = LEVELS.rename(columns=second.format)
    table = (COUNTS % 5).rename(columns=first.format).join(expected)
    advice = get_advice(read, table, "keep", transpose=True)
    assert_equals_transposed(read(table, transpose=True, **advice), expected)


@pytest.mark.parametrize("classes", [CLASSES, [0] * 6 + [1] * 6])
@pytest.mark.parametrize("name", ["Label", "arm"])
def test_options_name_rows_after_transposing(read, tmp_path, name, classes):
    table = prepend_row(LEVELS, name, classes)
    assert_equals_transposed(read(table, transpose=True, drop=[name]), LEVELS)
    result = read(table, transpose=True, categorical=[name])
    assert result.pop(name).tolist() == list(map(str, classes))
    assert_equals_transposed(result, LEVELS)
    assert len(read_conditions(tmp_path / "table.txt", name, transpose=True)) == 2


def test_an_unknown_numeric_class_row_is_an_error(read):
    table = prepend_row(LEVELS, "arm", [0, 1] * 6)
    advice = get_advice(read, table, "keep", transpose=True)
    assert read(table, transpose=True, **advice).shape == (12, 16)


def test_patterns_select_rows_and_columns(read):
    assert read(LEVELS, transpose=True, drop=["S1*"], drop_rows=["GEN1?"]).shape == (10, 10)
    assert read(LEVELS.T, keep=["GEN?"], drop_rows=["S00"]).shape == (11, 10)
    with pytest.raises(ValueError, match=r"no column is named 'T\*'"):
        read(LEVELS, transpose=True, keep=["T*"])


@pytest.mark.parametrize("transpose", [True, False])
def test_repeated_names(read, transpose):
    table = LEVELS.rename({"GEN1": "GEN0"})
    table = table if transpose else table.T
    assert get_advice(read, table, "repeated", transpose=transpose) == {"repeated": "mean"}
    rows = LEVELS[:2]
    for method, expected in {"mean": rows.mean(), "sum": rows.sum(), "first": rows.iloc[0]}.items():
        result = read(table, transpose=transpose, repeated=method)
        assert result.shape == (12, 14)
        assert_allclose(result.GEN0, expected)
    assert read(table, transpose=transpose, repeated="rename").columns[1] == "GEN0.1"


def test_an_empty_symbol_takes_the_other_id(read):
    table = prepend_columns(LEVELS.rename({"GEN1": ""}), Entrez_Gene_Id=LENGTHS)
    assert read(table, transpose=True).columns[1] == str(LENGTHS[1])


@pytest.mark.parametrize("codes", [[-99], [999], [9], [-1], [-9, 98, 99], [-999.0]])
def test_missing_value_codes_are_an_error(read, codes):
    table = ANSWERS.astype(type(codes[0]))
    table.iloc[5 : 5 + len(codes)] = np.array(codes)[:, None]
    result = read(table, **get_advice(read, table, "na"))
    assert_allclose(result, table.mask(table.isin(codes)))
    assert_allclose(read(table, keep_outliers=True), table)


def test_counts_and_genotypes_have_no_missing_value_codes(read):
    rng = np.random.default_rng(1)
    skewed = rng.negative_binomial(0.3, 0.3 / (0.3 + rng.lognormal(0, 2, 300)), (30, 300))
    for values in (skewed, rng.poisson(1.5, (200, 50)), rng.integers(-1, 2, (40, 9))):
        assert_allclose(read(pd.DataFrame(values).add_prefix("g")), values)


def test_one_error_lists_every_problem(read):
    table = ANSWERS.astype(object).assign(sex="f", site="x").rename(columns={"Q5": "Q4"})
    table.iloc[7] = [-99, -99, "ND", "<LOD", 1, 1, "m", "y"]
    text = table.to_csv(index=False).replace("\n", "\nmg,mg,mg,mg,mg,mg,,\n", 1)
    with pytest.raises(ParameterError, match="5 problems") as error:
        read(text)
    markers = [part.value for part in error.value.args if getattr(part, "name", "") == "na"]
    advice = get_advice(read, text, "drop", "skip_rows", "repeated")
    assert read(text, na=[*markers[0], *markers[1]], **advice).shape == (40, 5)


@pytest.mark.parametrize("transpose", [True, False])
def test_gct_and_geo_have_their_variables_in_rows(read, transpose):
    version_2 = "#1.2\n15\t12\n" + prepend_columns(LEVELS, Description="na").to_csv(sep="\t")
    table = prepend_columns(prepend_row(LEVELS, "dose", np.arange(12) / 2), score2=1.5)
    version_3 = "#1.3\n15\t12\t1\t1\n" + table.to_csv(sep="\t")
    geo = (
        '!Series_title\t"A study"\n' * 80
        + "\n!Sample_characteristics_ch1"
        + "".join(f'\t"genotype: {name}"' for name in CLASSES)
        + "\n!series_matrix_table_begin\n"
        + LEVELS.to_csv(sep="\t", index_label="ID_REF", quoting=2)
        + "!series_matrix_table_end\n"
    )
    for text in (version_2, version_3, geo):
        assert_equals_transposed(read(text, transpose=transpose), LEVELS)
    assert read(geo, covariates=["genotype"]).genotype.tolist() == CLASSES
    assert read(version_3, covariates=["dose"]).dose.iloc[3] == 1.5
    with pytest.raises(ValueError, match="check that it is complete"):
        read(version_2[: version_2.index("GEN14")])


@pytest.mark.parametrize("has_import_ids", [True, False])
def test_qualtrics_exports(read, has_import_ids):
    ids = [f"R_{row}" for row in range(40)]
    table = prepend_columns(ANSWERS, StartDate="2024-03-01 10:00", Progress=100, ResponseId=ids)
    if has_import_ids:
        table = prepend_row(table, "", [f'{{"ImportId":"{name}"}}' for name in table])
    table = prepend_row(table, "", ["Start Date", "Progress", "Response ID", *["How,\noften?"] * 6])
    result = read(table.to_csv(index=False))
    assert list(result.columns) == list(ANSWERS.columns) and list(result.index) == ids
    assert_allclose(result, ANSWERS)


@pytest.mark.parametrize(
    "header",
    [
        "#Patient\tSample\tClass\n#A\tB\tC\n#STRING\tSTRING\tSTRING\n#1\t1\t1\nPATIENT\tID\tTYPE\n",
        "#PATIENT\tID\tTYPE\n#q2:types\tcategorical\tcategorical\n",
        '"#A"\t"B"\t"C"\n"#1"\t"1"\t"1"\n"PATIENT"\t"ID"\t"TYPE"\n',
        "PATIENT\tID\tTYPE\n#q2:types\tcategorical\tcategorical\n",
    ],
)
def test_labels_under_metadata_lines(read, tmp_path, header):
    rows = [f"P{name}\t{name}\t{group}\n" for name, group in zip(SAMPLES, CLASSES, strict=True)]
    (tmp_path / "labels.txt").write_text(header + "".join(rows[::-1]))
    table = read(LEVELS, transpose=True, labels=tmp_path / "labels.txt", categorical=["TYPE"])
    assert table.TYPE.tolist() == CLASSES


def test_anndata_layers_and_annotations(tmp_path):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(LEVELS.T, layers={"counts": sparse.csr_matrix(COUNTS.T)})
    data.obs["type"] = pd.Categorical([None, *CLASSES[1:]])
    data.raw = anndata.AnnData(-LEVELS.T)
    data.write_h5ad(path := tmp_path / "cells.h5ad")
    for layer, expected in {None: LEVELS, "counts": COUNTS, "raw": -LEVELS}.items():
        assert_equals_transposed(read_table(path, layer=layer), expected)
    table = read_table(path, layer="counts", keep=["GEN1*"], covariates=["type"])
    assert table.shape == (12, 7) and table["type"].fillna("?").tolist() == ["?", *CLASSES[1:]]
    with pytest.raises(ValueError, match="'X', 'counts', 'raw' with layer"):
        read_table(path, layer="spliced")


def test_10x_directories_and_hdf5_files(tmp_path):
    with gzip.open(tmp_path / "GSM1_matrix.mtx.gz", "wb") as stream:
        io.mmwrite(stream, sparse.coo_array(COUNTS))
    assert_allclose(read_table(tmp_path / "GSM1_matrix.mtx.gz"), COUNTS)
    features = pd.DataFrame({"id": LENGTHS, "name": GENES, "type": "Gene Expression"})
    features.to_csv(tmp_path / "GSM1_features.tsv.gz", sep="\t", header=False, index=False)
    (tmp_path / "GSM1_barcodes.tsv").write_text("\n".join(SAMPLES))
    assert_equals_transposed(read_table(tmp_path), COUNTS)
    assert_equals_transposed(read_table(tmp_path / "GSM1_matrix.mtx.gz", transpose=True), COUNTS)
    matrix = sparse.csc_array(COUNTS)
    with pytest.importorskip("h5py").File(tmp_path / "t.h5", "w") as file:
        for key in ("data", "indices", "indptr"):
            file[f"matrix/{key}"] = getattr(matrix, key)
        for key, names in {
            "barcodes": SAMPLES,
            "features/name": GENES,
            "features/id": GENES,
        }.items():
            file[f"matrix/{key}"] = np.array(names, "S")
    assert_equals_transposed(read_table(tmp_path / "t.h5"), COUNTS)


@pytest.mark.parametrize("name", ["t.rds", "t.xyz", "t", "t.h5", "t.dat"])
@pytest.mark.parametrize("content", [b"\x89\xff\x00\x01" * 9, b"ab\x00\x01" * 9])
def test_an_unknown_binary_file_is_not_blamed_on_its_encoding(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises((ValueError, ImportError), match=r"binary|h5py") as error:
        read_table(tmp_path / name)
    assert "encoding" not in str(error.value)


@pytest.mark.parametrize("index", [pd.RangeIndex(12), pd.Index(LENGTHS[:12])])
def test_a_named_parquet_index_identifies_the_samples(tmp_path, index):
    pytest.importorskip("pyarrow")
    LEVELS.T.set_axis(index.rename("mouse")).to_parquet(tmp_path / "t.parquet")
    pd.DataFrame({"mouse": index, "arm": CLASSES})[::-1].to_csv(tmp_path / "l.csv", index=False)
    table = read_table(tmp_path / "t.parquet", labels=tmp_path / "l.csv", categorical=["arm"])
    assert table.pop("arm").tolist() == CLASSES and list(table.columns) == GENES


def test_boolean_and_nullable_parquet_columns(tmp_path):
    pytest.importorskip("pyarrow")
    columns = {
        "flag": [True, False, True],
        "nullable_flag": pd.array([False, None, True]),
        "count": pd.array([None, 7, 3]),
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "t.parquet")
    assert_allclose(read_table(tmp_path / "t.parquet"), [[1, 0, np.nan], [0, np.nan, 7], [1, 1, 3]])


@pytest.mark.parametrize("row", [3, 12])
def test_a_formula_without_a_stored_value_is_an_error(tmp_path, row):
    pytest.importorskip("openpyxl")
    table = LEVELS.T.astype(object)
    table.iloc[row - 2, -1] = "=B2*2"
    table.to_excel(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match=f"cell P{row} holds a formula"):
        read_table(tmp_path / "t.xlsx")
