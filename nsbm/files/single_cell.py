"""Read the labelled, often sparse, matrices of AnnData and 10x Genomics files."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from beamcore._base.errors import Parameter, ParameterError
from beamcore._base.messages import join_names, warn
from nsbm.files import limits
from nsbm.files.arrays import Array, load_array, to_dense
from nsbm.files.cells import MISSING_MARKERS, Notation, normalize_cell, parse_numeric_markers
from nsbm.files.opening import add_path_context, get_extension, open_text
from nsbm.files.options import FilePath, Format
from nsbm.files.selection import (
    Selection,
    find_repeated_names,
    match_patterns,
    raise_problems,
    resolve_repeated_names,
)
from nsbm.files.sheet import Sheet
from nsbm.runtime import extras

_COMPANION_EXTENSIONS = (".tsv", ".tsv.gz", ".txt", ".txt.gz")


class AnnotatedMatrix(NamedTuple):
    """`values` of samples × variables, with one row of `samples` and of `variables` for each."""

    values: Array
    samples: pd.DataFrame
    variables: pd.DataFrame


def load_annotated_matrix(
    source: FilePath, file_format: Format, *, transpose: bool
) -> AnnotatedMatrix | None:
    """Load an .h5ad, a 10x or a Matrix Market `source`, or return None for another format.

    A 10x matrix has its variables in rows by definition, so `transpose` does not apply to it.
    """
    suffix = Path(source).suffix.lower()
    if file_format.layer is not None and suffix != ".h5ad":
        raise ParameterError(Parameter("layer"), " applies only to an .h5ad file: omit it")
    if os.path.isdir(source):
        source = _find_matrix_file(Path(source))
    if suffix == ".h5":
        return _load_10x_hdf5(source)
    if suffix == ".h5ad":
        matrix = _load_h5ad(source, file_format.layer)
    elif get_extension(source) == ".mtx":
        matrix, is_10x = _load_matrix_market(Path(source), file_format.encoding)
        transpose |= is_10x
    else:
        return None
    if transpose:
        return AnnotatedMatrix(matrix.values.T, matrix.variables, matrix.samples)
    return matrix


def extract_annotated_variables(
    matrix: AnnotatedMatrix, selection: Selection, file_format: Format
) -> tuple[pd.DataFrame, Sheet]:
    """Return the `selection` of `matrix` as a dense table, and a sheet of its sample annotations.

    `keep` and `drop` name variables, and `drop_rows` names samples.
    """
    values, samples, variables = matrix
    names = _normalize_index(variables.index)
    if selection.id_column not in (None, "none"):
        _check_columns_present(variables, [selection.id_column or ""], "variables")
        names = _normalize_index(pd.Index(variables[selection.id_column]))
    labels = names.astype(str).tolist()
    is_kept = match_patterns(labels, selection.keep or ["*"], "variable")
    is_kept &= ~match_patterns(labels, selection.drop, "variable")
    sample_ids = _normalize_index(samples.index)
    is_used = ~match_patterns(sample_ids.astype(str).tolist(), selection.drop_rows, "sample")
    _check_columns_present(samples, list(selection.annotations), "samples")
    if selection.repeated is None:
        alternatives = (name for name, column in variables.items() if _is_name_column(column))
        raise_problems(find_repeated_names(names[is_kept], next(map(str, alternatives), None)))
    limits.check_shape(int(is_used.sum()), int(is_kept.sum()))
    if not (is_kept.all() and is_used.all()):
        values = (sparse.csr_array(values) if sparse.issparse(values) else values)[is_used]
        values = values[:, is_kept]
        names = names[is_kept]
        sample_ids = sample_ids[is_used]
    values = np.asarray(to_dense(values), float)
    if codes := parse_numeric_markers(file_format.na):
        values = np.where(np.isin(values, codes), np.nan, values)
    table = pd.DataFrame(values, sample_ids, names, copy=False)
    notation = Notation(missing_markers=MISSING_MARKERS | set(file_format.na))
    annotations = Sheet.from_annotations(
        samples.loc[is_used, list(selection.annotations)], notation
    )
    return resolve_repeated_names(table, selection.repeated), annotations


def _is_name_column(column: pd.Series) -> bool:
    """Return whether `column` holds distinct text."""
    return column.dtype.kind == "O" and column.is_unique


def _normalize_index(index: pd.Index) -> pd.Index:
    """Return `index` as normalized text, unless it is the default numbering."""
    if isinstance(index, pd.RangeIndex):
        return index
    return pd.Index([normalize_cell(str(name)) for name in index])


def _check_columns_present(table: pd.DataFrame, names: list[str], noun: str) -> None:
    """Raise ValueError unless `table`, which annotates the `noun`, has the columns `names`."""
    if absent := [name for name in names if name not in table]:
        choices = f"they have {join_names(table.columns)}" if table.shape[1] else "they have none"
        raise ValueError(f"the {noun} have no annotation {join_names(absent)}: {choices}")


def _load_h5ad(source: FilePath, layer: str | None) -> AnnotatedMatrix:
    """Return `layer` of the AnnData file `source`; "raw" for its raw matrix, and None for X."""
    anndata = extras.require_extra("anndata", extra="anndata", purpose="reading .h5ad files")
    limits.check_byte_count(os.path.getsize(source), limits.MAX_BYTES)
    try:
        data = anndata.read_h5ad(source)
    except (OSError, KeyError, TypeError) as error:
        raise ValueError(f"the file is damaged, or is not an AnnData file ({error})") from error
    layers = [name for name in data.layers if name is not None]
    if layer in layers:
        return AnnotatedMatrix(data.layers[layer], data.obs, data.var)
    if layer == "raw" and data.raw is not None:
        return AnnotatedMatrix(data.raw.X, data.obs, data.raw.var)
    choices = [*layers, *["raw"] * (data.raw is not None)]
    if layer in (None, "X") and data.X is not None:
        if choices and layer is None:
            warn(
                f"read the matrix X, and not the layer {join_names(choices)}: see ",
                Parameter("layer"),
            )
        return AnnotatedMatrix(data.X, data.obs, data.var)
    raise ParameterError(
        f"the file has no layer {layer or 'X'!r}: choose among "
        f"{join_names([*['X'] * (data.X is not None), *choices])} with ",
        Parameter("layer"),
    )


def _load_10x_hdf5(source: FilePath) -> AnnotatedMatrix:
    """Return the feature-barcode matrix in the HDF5 file `source`, from Cell Ranger."""
    h5py = extras.require_extra("h5py", extra="anndata", purpose="reading 10x .h5 files")
    limits.check_byte_count(os.path.getsize(source), limits.MAX_BYTES)

    def read_text(dataset: Any) -> np.ndarray:
        return dataset.asstr("utf-8")[()]

    try:
        with h5py.File(source, "r") as file:
            (group,) = [file["matrix"]] if "matrix" in file else file.values()
            keys = (
                ("features/name", "features/id") if "features" in group else ("gene_names", "genes")
            )
            names, ids = (read_text(group[key]) for key in keys)
            barcodes = read_text(group["barcodes"])
            arrays = tuple(group[key][()] for key in ("data", "indices", "indptr"))
            values = sparse.csr_array(arrays, shape=(len(barcodes), len(names)))
            values.check_format(full_check=True)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            "the file is binary, but not a 10x feature-barcode matrix: export its table as CSV, "
            "or give an AnnData file the extension .h5ad"
        ) from error
    return AnnotatedMatrix(values, pd.DataFrame(index=barcodes), pd.DataFrame({"id": ids}, names))


def _find_matrix_file(directory: Path) -> Path:
    """Return the only Matrix Market file in `directory`."""
    paths = [path for path in sorted(directory.iterdir()) if get_extension(path) == ".mtx"]
    if len(paths) != 1:
        raise ValueError(
            f"a directory must hold one 10x matrix.mtx; got {len(paths)}: give the path of a file"
        )
    return paths[0]


def _load_matrix_market(path: Path, encoding: str) -> tuple[AnnotatedMatrix, bool]:
    """Return the matrix at `path` as stored, with any 10x names, and whether it is from 10x."""
    values = load_array(path, None, dimensions=(2,))
    values = values if values.ndim == 2 else values[:, None]
    features = _read_companion(path, ("features", "genes"), encoding)
    barcodes = _read_companion(path, ("barcodes",), encoding)
    with open_text(path, "latin-1") as stream:
        has_metadata = any(stream.readline().startswith("%metadata_json") for _ in range(3))
    is_10x = has_metadata or features is not None or barcodes is not None
    rows, columns = (pd.DataFrame(index=pd.RangeIndex(size)) for size in values.shape)
    if features is not None:
        symbols = features[min(1, features.shape[1] - 1)]
        rows = pd.DataFrame({"id": features[0].to_numpy()}, symbols.to_numpy())
    if barcodes is not None:
        columns = pd.DataFrame(index=barcodes[0].to_numpy())
    if (len(rows), len(columns)) != values.shape:
        raise ValueError(
            f"the matrix has the shape {values.shape}, but the files beside it name "
            f"{len(rows):,} features and {len(columns):,} barcodes, without a header: correct them"
        )
    if features is None:
        warn("found no features.tsv beside the matrix, so the variables are numbered from 0")
    return AnnotatedMatrix(values, rows, columns), is_10x


def _read_companion(path: Path, stems: tuple[str, ...], encoding: str) -> pd.DataFrame | None:
    """Return the file beside the matrix at `path` that has its prefix and one of `stems`."""
    prefix, separator, _ = path.name.rpartition("matrix")
    if not separator:
        prefix = path.name[: path.name.lower().rindex(".mtx")] + "_"
    for stem in stems:
        for extension in _COMPANION_EXTENSIONS:
            if (companion := path.with_name(prefix + stem + extension)).is_file():
                with add_path_context(companion), open_text(companion, encoding) as stream:
                    return pd.read_csv(stream, sep="\t", header=None, dtype=str, na_filter=False)
    return None
