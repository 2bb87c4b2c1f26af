"""Store a result as a NumPy archive without pickles: plain arrays and a JSON manifest.

The manifest, in the entry "manifest" as UTF-8, mirrors the fields of the result. A JSON scalar or
list stands for itself. Any other value is an object with one key, which gives its type, as in
`{"array": "result.labels"}`. A result class is stored by its name and its fields, so a new class
or field in `nsbm.results` needs no code here. A field that an archive lacks takes its default.
"""

import dataclasses
import datetime
import json
import math
import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import nsbm.results

_MANIFEST_KEY = "manifest"


def write_archive(result: object, path: Path) -> None:
    """Write `result`, an instance of a class in `nsbm.results`, to `path`."""
    encoder = _Encoder()
    manifest = json.dumps(encoder.encode_value(result, "result"), allow_nan=False)
    arrays: dict[str, Any] = {_MANIFEST_KEY: np.frombuffer(manifest.encode(), np.uint8)}
    arrays.update(encoder.arrays)
    np.savez(path, **arrays)


def read_archive(path: Path) -> Any:
    """Return the result in the archive `path`. Only classes in `nsbm.results` are instantiated."""
    with open(path, "rb") as file, np.load(file, allow_pickle=False) as archive:
        arrays = dict(archive)
    return _decode_value(json.loads(arrays[_MANIFEST_KEY].tobytes()), arrays)


class _Encoder:
    """Convert values to manifest entries, and collect their `arrays` by key."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._keys_by_id: dict[int, str] = {}

    def encode_value(self, value: Any, key: str) -> Any:
        """Return the manifest entry of `value`, whose arrays get keys that start with `key`."""
        if type(value) in _get_result_classes().values():
            fields = {name: getattr(value, name) for name in _list_field_names(type(value))}
            return {"object": [type(value).__name__, self._encode_fields(key, **fields)]}
        match value:
            case np.bool_() | np.number() | np.str_():
                return self.encode_value(value.item(), key)
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case None | int() | float() | str():
                return value
            case list():
                return [self.encode_value(item, f"{key}.{i}") for i, item in enumerate(value)]
            case tuple():
                return {"tuple": self.encode_value(list(value), key)}
            case frozenset():
                return {"frozenset": self.encode_value(list(value), key)}
            case Mapping():
                keys = list(value)
                return {"dict": self._encode_fields(key, keys=keys, values=list(value.values()))}
            case np.ndarray() if value.dtype.hasobject:
                return {"object_array": self.encode_value(value.tolist(), key)}
            case np.ndarray():  # an array that several fields share is stored once
                key = self._keys_by_id.setdefault(id(value), key)
                self.arrays[key] = value
                return {"array": key}
            case sparse.sparray() | sparse.spmatrix():
                matrix = sparse.csr_array(value)
                parts = (matrix.data, matrix.indices, matrix.indptr)
                return {"csr": self._encode_fields(key, parts=parts, shape=matrix.shape)}
            case pd.RangeIndex():
                bounds = {"start": value.start, "stop": value.stop, "step": value.step}
                return {"range_index": self._encode_fields(key, name=value.name, **bounds)}
            case pd.Index():
                values = value.to_numpy()
                return {"index": self._encode_fields(key, values=values, names=list(value.names))}
            case pd.Series():
                labels = {"index": value.index, "name": value.name}
                return {"series": self._encode_fields(key, data=value.to_numpy(), **labels)}
            case pd.DataFrame():
                values = [column.to_numpy() for _, column in value.items()]
                labels = {"index": value.index, "columns": value.columns}
                return {"frame": self._encode_fields(key, values=values, **labels)}
            case datetime.datetime():
                return {"timestamp": value.isoformat()}
            case _ if type(value).__module__.partition(".")[0] in ("nsbm", "beamcore"):
                raise TypeError(f"cannot save {key}: {type(value).__name__} is not a result class")
            case _:  # a user's own object as a name is stored as text, as in the other files
                return str(value)

    def _encode_fields(self, key: str, /, **fields: Any) -> dict[str, Any]:
        return {name: self.encode_value(value, f"{key}.{name}") for name, value in fields.items()}


def _decode_value(entry: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Return the value of the manifest `entry`, which refers to `arrays` by key."""

    def decode_fields(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode_value(field, arrays) for name, field in fields.items()}

    match entry:
        case list():
            return [_decode_value(item, arrays) for item in entry]
        case {"object": [name, fields]} if name in _get_result_classes():
            return _get_result_classes()[name](**decode_fields(fields))
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_decode_value(items, arrays))
        case {"frozenset": items}:
            return frozenset(_decode_value(items, arrays))
        case {"dict": fields}:
            parts = decode_fields(fields)
            return dict(zip(parts["keys"], parts["values"], strict=True))
        case {"object_array": items}:
            return np.fromiter(_decode_value(items, arrays), object)
        case {"array": key}:
            return arrays[key]
        case {"csr": fields}:
            parts = decode_fields(fields)
            matrix = sparse.csr_array(parts["parts"], shape=parts["shape"])
            matrix.check_format()
            return matrix
        case {"range_index": fields}:
            return pd.RangeIndex(**decode_fields(fields))
        case {"index": fields}:
            return _build_index(**decode_fields(fields))
        case {"series": fields}:
            return pd.Series(**decode_fields(fields))
        case {"frame": fields}:
            parts = decode_fields(fields)
            frame = pd.DataFrame(dict(enumerate(parts["values"])), index=parts["index"])
            return frame.set_axis(parts["columns"], axis=1)
        case {"timestamp": text}:
            return pd.Timestamp(text)
        case dict():
            raise ValueError(f"the manifest has an entry of unknown type: {str(entry)[:60]}")
    return entry


def _build_index(values: np.ndarray, names: list[Any]) -> pd.Index:
    """Return an index of `values`, with one level for each of `names`."""
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(values, names=names)
    try:
        return pd.Index(values, name=names[0], tupleize_cols=False)
    except UnicodeEncodeError:  # the Arrow strings of pandas 3 cannot hold a lone surrogate
        return pd.Index(values, dtype=object, name=names[0])


def _list_field_names(result_class: type) -> list[str]:
    """Return the constructor's parameters if `result_class` is a dataclass or a named tuple."""
    if dataclasses.is_dataclass(result_class):
        return [field.name for field in dataclasses.fields(result_class) if field.init]
    return list(getattr(result_class, "_fields", ()))


@cache
def _get_result_classes() -> dict[str, type]:
    """Return the dataclasses and named tuples that `nsbm.results` defines or imports, by name."""
    modules = pkgutil.iter_modules(nsbm.results.__path__, "nsbm.results.")
    return {
        value.__name__: value
        for module in modules
        for value in vars(import_module(module.name)).values()
        if isinstance(value, type) and _list_field_names(value)
    }
