"""Load an unlabelled array from a NumPy, MATLAB or Matrix Market file."""

import io
import math
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from beamcore._base import memory
from beamcore._base.errors import EntryPoint, Parameter, ParameterError
from beamcore._base.messages import join_names, join_phrases, warn
from nsbm.files.opening import get_extension, open_binary
from nsbm.files.options import FilePath
from nsbm.runtime import extras

#: A dense array, or a sparse one of SciPy.
Array = Any

_NUMERIC_KINDS = "fiub"


def is_array_file(source: FilePath) -> bool:
    """Return whether `source` has the extension of a format that `load_array` reads."""
    is_binary = Path(source).suffix.lower() in (".npy", ".npz", ".mat")
    return is_binary or get_extension(source) == ".mtx"


def load_array(source: FilePath, name: str | None, dimensions: Collection[int]) -> Array:
    """Return the array in `source`, without its axes of length 1.

    Among several, it is the one called `name`, or the only one whose `ndim` is in `dimensions`.
    """
    extension = get_extension(source)
    if extension == ".npy":
        array = _load_npy(source)
    elif extension == ".mtx":
        array = _load_matrix_market(source)
    else:
        arrays = _load_npz(source) if extension == ".npz" else _load_matlab(source)
        array = _select_array(arrays, name, dimensions)
    if array.dtype.kind not in _NUMERIC_KINDS or not array.ndim or 0 in array.shape:
        raise ValueError(
            f"the file must hold a matrix of numbers; got dtype {array.dtype}, shape {array.shape}"
        )
    return array if sparse.issparse(array) else np.atleast_1d(array.squeeze())


def load_matrix(source: FilePath, name: str | None) -> Array:
    """Return the vector or the matrix in `source`, which is called `name` if there are several."""
    array = load_array(source, name, dimensions=(2,))
    if array.ndim > 2:
        raise ParameterError(
            f"the array has the shape {array.shape}, not two axes: for a stack of matrices, one "
            "for each subject, use ",
            EntryPoint("infer_groups"),
        )
    return array


def to_dense(array: Array) -> np.ndarray:
    """Return `array` as a dense one. The absent entries of a sparse array become 0."""
    if not sparse.issparse(array):
        return array
    job = "A dense table of {:,} × {:,} values".format(*array.shape)
    memory.require_bytes(16.0 * math.prod(array.shape), job, "Keep fewer variables or samples.")
    return array.astype(float).toarray()


def _load_npy(source: FilePath) -> np.ndarray:
    """Return the array in the .npy file `source`, memory-mapped."""
    try:
        return np.asarray(np.lib.format.open_memmap(source, mode="r"))
    except ValueError as error:
        raise ValueError(
            "the file is not a complete array of numbers: write it with numpy.save"
        ) from error


def _load_npz(source: FilePath) -> dict[str, Array]:
    """Return the arrays in `source`, from `numpy.savez` or `scipy.sparse.save_npz`, by name."""
    with open(source, "rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
        if {"format", "shape", "data"} <= set(archive):
            return {"data": sparse.load_npz(source)}
        arrays = {}
        for name in archive:
            try:
                arrays[name] = archive[name]
            except ValueError:  # an array of objects, which only pickle can load
                continue
        return arrays


def _load_matrix_market(source: FilePath) -> Array:
    """Return the matrix in the Matrix Market file `source`."""
    from scipy.io import mmread

    with open_binary(source) as stream:
        # After a parse error, SciPy's reader can seek in its stream, so that must stay open.
        content = io.BytesIO(stream.read())
    try:
        return mmread(content)
    except (ValueError, OverflowError, RuntimeError) as error:
        raise ValueError(f"the file is not valid Matrix Market ({error})") from error


def _load_matlab(source: FilePath) -> dict[str, Array]:
    """Return the arrays in the MATLAB file `source`. A field is named as in "struct.field"."""
    from scipy.io import matlab

    with open(source, "rb") as stream:
        try:
            variables = matlab.loadmat(stream, simplify_cells=True)
        except NotImplementedError:  # version 7.3
            return _load_matlab_hdf5(source)
        except (
            matlab.MatReadError,
            ValueError,
            TypeError,
            OSError,
            IndexError,
            zlib.error,
        ) as error:
            raise ValueError(
                f"the file is damaged, or is not a MATLAB file ({error}): save it again, or give "
                "a text file the extension .txt"
            ) from error
    return dict(_flatten_variables(variables))


def _flatten_variables(variables: Mapping[str, Any]) -> Iterator[tuple[str, Array]]:
    """Yield each array of `variables` with its name. A cell array of matrices is stacked."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flatten_variables({f"{name}.{key}": item for key, item in value.items()})
        elif sparse.issparse(value):
            yield name, value
        elif isinstance(value, np.ndarray):
            if value.dtype == object and len({np.shape(cell) for cell in value.flat}) == 1:
                value = np.stack([to_dense(cell) for cell in value.ravel(order="F")])
            yield name, value


def _load_matlab_hdf5(source: FilePath) -> dict[str, Array]:
    """Return the dense numeric arrays in the MATLAB 7.3 file `source`, which is HDF5."""
    h5py = extras.require_extra("h5py", extra="anndata", purpose="reading MATLAB 7.3 files")
    arrays = {}

    def add_array(name: str, node: Any) -> None:
        is_dense = isinstance(node, h5py.Dataset) and "MATLAB_sparse" not in node.parent.attrs
        if is_dense and not name.startswith("#") and node.attrs.get("MATLAB_class") != b"char":
            arrays[name.replace("/", ".")] = np.squeeze(node[()]).T  # MATLAB is column-major

    with h5py.File(source, "r") as file:
        file.visititems(add_array)
    return arrays


def _select_array(arrays: dict[str, Array], name: str | None, dimensions: Collection[int]) -> Array:
    """Return `arrays[name]`, or by default the only numeric array with `ndim` in `dimensions`."""
    arrays = {
        key: array
        for key, array in arrays.items()
        if array.dtype.kind in _NUMERIC_KINDS and math.prod(array.shape) > 1
    }
    if not arrays:
        raise ValueError("the file holds no array of real numbers: save one in it")
    if name in arrays:
        return arrays[name]
    names = [key for key, array in arrays.items() if array.ndim in dimensions] or list(arrays)
    if name is None and len(names) == 1:
        if len(arrays) > 1:
            warn(
                f"read the array {names[0]!r}, and not {join_names(sorted(arrays.keys() - names))}"
            )
        return arrays[names[0]]
    choices = join_phrases(f"{key!r} {array.shape}" for key, array in arrays.items())
    raise ParameterError(f"choose one of the arrays, {choices}, with ", Parameter("array"))
