import importlib
import sys

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nsbm

checks = pytest.importorskip("sklearn.utils.estimator_checks")

from nsbm.estimators import BlockClustering, NetworkInference  # noqa: E402

pytestmark = pytest.mark.usefixtures("short_chains")


def get_expected_failures(estimator):
    if isinstance(estimator, BlockClustering) and not estimator.bipartite:
        return {"check_clustering": "it passes coordinates, and not a graph"}
    return {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@checks.parametrize_with_checks(
    [NetworkInference(), BlockClustering(), BlockClustering(bipartite=True)],
    expected_failed_checks=get_expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_network_inference_equals_infer_ggm_with_feature_names():
    data = pd.DataFrame(nsbm.simulate.gaussian(p=20).data).add_prefix("g")
    fitted = NetworkInference(0.05, random_state=3).fit(data)
    pd.testing.assert_frame_equal(fitted.network_.edges, nsbm.infer_ggm(data, 0.05, rng=3).edges)
    assert fitted.adjacency_.nnz == 2 * fitted.network_.n_edges > 0


def test_clustering_separates_cliques():
    graph = sparse.csr_matrix(nx.to_numpy_array(nx.barbell_graph(6, 0)))
    labels = BlockClustering(random_state=np.random.RandomState(0)).fit_predict(graph)
    assert len(set(labels[:6])) == len(set(labels[6:])) == 1 and labels[0] != labels[6]


def test_a_column_of_row_numbers_keeps_its_label():
    data = pd.DataFrame(nsbm.simulate.gaussian(p=6).data).add_prefix("g")
    data.insert(0, "id", np.arange(len(data)))
    for table in (data, data.to_numpy()):
        fitted = NetworkInference(statistic="fisher").fit(table)
        assert len(fitted.labels_) == fitted.adjacency_.shape[0] == 7


def test_bipartite_clustering_labels_rows_and_columns():
    matrix = np.kron(np.eye(2), np.ones((6, 9)))[:-1, 2:]
    fitted = BlockClustering(bipartite=True).fit(matrix)
    assert fitted.labels_.tolist() == [0] * 6 + [1] * 5
    assert fitted.column_labels_.tolist() == [1] * 7 + [0] * 9


def test_n_jobs_of_none_follows_parallel_config(monkeypatch):
    job_counts = []

    def record_job_count(graph, *, n_jobs, **options):
        job_counts.append(n_jobs)
        return nsbm.cluster(graph, **options)

    monkeypatch.setattr(nsbm.estimators, "cluster", record_job_count)
    BlockClustering(n_jobs=None).fit(1 - np.eye(3))
    with joblib.parallel_config(n_jobs=2):
        BlockClustering(n_jobs=None).fit(1 - np.eye(3))
    assert job_counts == [1, 2]


def test_without_scikit_learn_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "nsbm.estimators")
    with pytest.raises(ImportError, match=r'pip install "\.\[sklearn\]"'):
        importlib.import_module("nsbm.estimators")


def test_options_of_infer_ggm_are_passed_on(monkeypatch):
    calls = []

    def record_options(data, alpha, **options):
        calls.append(options)
        return nsbm.infer_ggm(data, alpha, statistic="fisher")

    monkeypatch.setattr(nsbm.estimators, "infer_ggm", record_options)
    data = nsbm.simulate.gaussian(p=4).data
    options = {"missing": "drop_rows", "family": "poisson", "edge_prior": [], "node_groups": {}}
    sample_options = {"covariates": [1], "exposure": [2], "subjects": [3]}
    NetworkInference(**options).fit(data, **sample_options)
    assert calls[0].items() >= (options | sample_options).items()
    with pytest.raises(ValueError, match="subjects must hold a value for each sample"):
        NetworkInference().fit(data, subjects="id")


@pytest.mark.parametrize("missing", ["marginalize", "drop_columns"])
def test_attributes_stay_aligned_with_features_that_have_nan(missing):
    data = nsbm.simulate.gaussian("band", n=300, p=6).data
    data[0, 1] = np.nan
    fitted = NetworkInference(missing=missing).fit(data, subjects=np.arange(300))
    assert (fitted.labels_ < 0).tolist() == [False, missing == "drop_columns", *[False] * 4]
    assert fitted.adjacency_[fitted.network_.edges.source, fitted.network_.edges.target].all()
