import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nsbm

pytestmark = pytest.mark.usefixtures("short_chains")
anndata = pytest.importorskip("anndata")


@pytest.fixture
def adata():
    counts = np.exp(nsbm.simulate.gaussian(n=150, p=20).data + 1).astype(int).astype(np.float32)
    batches = pd.DataFrame({"batch": ["a", "b", "c"] * 50}, [f"c{k}" for k in range(150)])
    genes = pd.DataFrame(index=[f"g{k}" for k in range(20)])
    return anndata.AnnData(sparse.csr_matrix(counts), obs=batches, var=genes)


def test_sparse_input_with_covariates_from_obs_equals_the_table(adata):
    expected = nsbm.infer_ggm(adata.to_df(), covariates=adata.obs).edges
    assert len(expected) > 5
    pd.testing.assert_frame_equal(nsbm.infer_ggm(adata, covariates=["batch"]).edges, expected)


@pytest.mark.parametrize("alpha", [0.1, 1e-200])
def test_a_gene_subset_is_aligned_by_name_and_round_trips_through_h5ad(adata, tmp_path, alpha):
    gene_indices = np.arange(19, 4, -1)
    network = nsbm.infer_ggm(adata[:, gene_indices], alpha)
    nsbm.annotate(adata, network)
    with anndata.settings.override(allow_write_nullable_strings=True):  # for pandas 3
        adata.write_h5ad(tmp_path / "a.h5ad")
    loaded = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert (loaded.varp["nsbm"][gene_indices][:, gene_indices] != network.adjacency).nnz == 0
    assert loaded.varp["nsbm"].nnz == 2 * network.n_edges == 2 * len(loaded.uns["nsbm"]["edges"])
    effects = pd.DataFrame(
        loaded.varp["nsbm_effects"].toarray(), loaded.var_names, loaded.var_names
    )
    assert all(effects.loc[e.target, e.source] == e.effect for e in network.edges.itertuples())
    assert loaded.var.nsbm_block[:5].isna().all()
    assert loaded.var.nsbm_block.iloc[gene_indices].astype(int).tolist() == network.labels.tolist()


def test_unknown_genes_raise_value_error(adata):
    network = nsbm.infer_ggm(adata)
    with pytest.raises(ValueError, match="lacks 'g19'"):
        nsbm.annotate(adata[:, :19].copy(), network)
