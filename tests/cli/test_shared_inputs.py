"""The files in ../shared/inputs, in the shapes that other programs export, through the command."""

import re
import shlex

import pytest


@pytest.fixture
def inputs(real_data):
    directory = real_data.parent / "inputs"
    if not directory.is_dir():
        pytest.skip("the files in ../shared/inputs are absent")
    return directory


@pytest.fixture
def read_shape(command, monkeypatch):
    """Return a function that runs `nsbm ggm` without the fit, and returns the printed shape."""

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    def read_shape(*arguments):
        return re.search(r"(\d+) samples × (\d+) var", command("ggm", *arguments).err).groups()

    monkeypatch.setattr("nsbm.api.ggm.infer_ggm", interrupt)
    return lambda *arguments: tuple(map(int, read_shape(*arguments)))


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("featurecounts.txt", "--transpose", (24, 15)),
        ("cbioportal_expression.txt", "--transpose", (24, 15)),
        ("salmon.tsv", "--transpose", (24, 15)),
        ("biom_taxonomy.tsv", "--transpose", (24, 15)),
        ("htseq_merged.tsv", "--transpose", (24, 15)),
        ("metaboanalyst_numeric_label.csv", "--transpose", (24, 15)),
        ("metaboanalyst_numeric_label.csv", "--transpose --categorical Label", (24, 15)),
        ("metaboanalyst_text_label.csv", "--transpose --drop Label", (24, 15)),
        ("geo_series_matrix.txt", "--transpose", (24, 30)),
        ("expression.gct", "", (24, 15)),
        ("tenx_matrix.mtx", "--transpose", (24, 15)),
        ("cells.h5ad", "", (24, 15)),
        ("qualtrics.csv", "", (40, 8)),
    ],
)
def test_tables(read_shape, inputs, name, options, shape):
    if name.endswith(".h5ad"):
        pytest.importorskip("anndata")
    assert read_shape(inputs / name, options) == shape


def test_clinical_labels(read_shape, inputs):
    labels = ["--labels", inputs / "cbioportal_clinical.txt", "--covariates SUBTYPE"]
    assert read_shape(inputs / "cbioportal_expression.txt", "--transpose", *labels) == (24, 15)


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("maxquant_proteinGroups.txt", "--transpose", (24, 15)),
        ("cbioportal_repeated_symbol.txt", "--transpose", (24, 14)),
        ("survey_minus99.csv", "--missing drop-rows", (37, 8)),
    ],
)
def test_the_advice_of_an_error_works(command, read_shape, inputs, name, options, shape):
    error = command("ggm", inputs / name, options).error
    flag, value = shlex.split(re.search(r"--\w+ ('.*?'|\S+)", error)[0])
    assert read_shape(inputs / name, options, flag, Verbatim(value)) == shape


class Verbatim:
    """An argument that the `command` fixture does not split at spaces."""

    def __init__(self, text):
        self.text = text

    def __str__(self):
        return self.text


@pytest.mark.parametrize(
    "name",
    [
        "network.sif",
        "graph.mtx",
        "graph.graphml",
        "pajek_named.net",
        "graph.adjlist",
        "adjacency.npy",
    ],
)
def test_graphs(command, inputs, name):
    outcome = command("cluster", inputs / name)
    assert "30 nodes, 138 undirected edges" in outcome.err
    assert outcome.table.block.value_counts().tolist() == [15, 15]


@pytest.mark.parametrize(
    ("name", "options", "first_node"),
    [
        ("genenet.csv", "--value pval --kind p --signs pcor", 1),
        ("beam_write_csv.csv", "--value p_tail_prob --kind p --signs p_cor", 1),
        ("r_unnamed_matrix.csv", "", 1),
        ("tstat.mat", "--kind t --df 100", 0),
        ("lower_vector.txt", "--pair-order tril_indices", 0),
        ("nilearn_vector.txt", "--pair-order nilearn", 0),
    ],
)
def test_matrices(command, inputs, name, options, first_node):
    outcome = command("infer", inputs / name, options)
    assert "12 variables, 66 pairs" in outcome.err and len(outcome.pairs) == 6
    assert set().union(*outcome.pairs) == {str(first_node + node) for node in range(4)}


def test_misdirected_files_name_the_remedy(command, inputs):
    for subcommand in ("infer", "ggm", "cluster"):
        assert "nsbm groups" in command(subcommand, inputs / "stack_subjects_last.npy").error
    assert "nsbm groups" in command("infer", inputs / "../data/brain/adhd_frontal.csv").error
    assert "--pair-order" in command("infer", inputs / "lower_vector.txt").error
    assert "--value" in command("infer", inputs / "genenet.csv").error
    assert "check the path" in command("infer", inputs / "tstat.mat", "--signs absent.csv").error
