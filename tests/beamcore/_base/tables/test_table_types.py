import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from beamcore._base.tables.columns import to_frame

TABLE = pd.DataFrame(np.arange(24.0).reshape(6, 4) % 5, [*"stuvwx"], [*"abcd"])


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed_and_raw_anndata(tmp_path, convert):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(TABLE)
    data.X = convert(data.X)
    data.raw = data.copy()
    data.write_h5ad(tmp_path / "t.h5ad")
    backed = anndata.read_h5ad(tmp_path / "t.h5ad", backed="r")
    for table in (data, data.raw, backed, backed.raw):
        pd.testing.assert_frame_equal(to_frame(table), TABLE, check_names=False)
    pd.testing.assert_frame_equal(to_frame(backed[:3]), TABLE[:3], check_names=False)
    backed.file.close()


def test_an_arrow_table():
    pyarrow = pytest.importorskip("pyarrow")
    pd.testing.assert_frame_equal(to_frame(pyarrow.Table.from_pandas(TABLE)), TABLE)
