"""Open plain, compressed and Excel files as text streams, within the size limits."""

import csv
import gzip
import io
import lzma
import os
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
from pandas.io.common import get_handle, infer_compression

from beamcore._base.errors import EntryPoint, Parameter, ParameterError, add_error_context
from beamcore._base.messages import join_names, join_phrases
from nsbm.files import limits
from nsbm.files.options import FilePath
from nsbm.runtime import extras

_COPY_BLOCK_BYTES = 1 << 20
_COMPRESSION_EXTENSIONS = (".gz", ".bz2", ".xz", ".zip")
_TEXT_EXTENSIONS = (
    *(".csv", ".tsv", ".txt", ".tab", ".gct", ".sif", ".net", ".paj", ".gml", ".adjlist"),
    *(".edges", ".edgelist", ".ncol"),
)
GRAPH_EXTENSIONS = (".graphml", ".gml", ".gexf", ".net", ".paj", ".adjlist", ".sif")
#: The binary formats that have no reader, by extension.
_UNSUPPORTED_FORMATS = {
    **dict.fromkeys((".rds", ".rda", ".rdata"), "R"),
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), "pickle"),
    **dict.fromkeys((".hdf5", ".hdf", ".loom", ".gctx", ".h5seurat", ".h5mu"), "HDF5"),
    **dict.fromkeys((".feather", ".arrow"), "Arrow"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "SAS"),
    **{".sav": "SPSS", ".dta": "Stata", ".nii": "NIfTI", ".qza": "QIIME 2", ".pdf": "PDF"},
}
_DECOMPRESSION_ERRORS = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


def get_extension(source: FilePath) -> str:
    """Return the lower-case extension of `source`, before any extension of compression."""
    path = Path(os.fspath(source).lower())
    return Path(path.stem).suffix if path.suffix in _COMPRESSION_EXTENSIONS else path.suffix


def check_tabular_extension(source: FilePath) -> None:
    """Raise ValueError if the extension of `source` is that of a format without a plain table."""
    extension = get_extension(source)
    if extension in (".xls", ".xlsb", ".ods"):
        raise ValueError(f"{extension} workbooks are not supported: save the file as .xlsx or .csv")
    if extension in _UNSUPPORTED_FORMATS:
        raise ValueError(
            f"binary {_UNSUPPORTED_FORMATS[extension]} files ({extension}) are not supported: "
            "export the table as CSV"
        )
    if extension in GRAPH_EXTENSIONS:
        raise ParameterError(f"a {extension} file holds a graph: use ", EntryPoint("cluster"))
    if extension in (".h5ad", ".h5"):
        raise ParameterError(
            f"a binary {extension} file is read only as samples by variables: use ",
            EntryPoint("infer_ggm"),
        )


@contextmanager
def add_path_context(source: FilePath) -> Iterator[None]:
    """Report each error in the content of `source` as a ValueError that starts with its path."""
    name = "standard input" if source == "-" else os.fspath(source)
    with add_error_context(f"{name}: "):
        try:
            yield
        except UnicodeError as error:
            if source != "-" and get_extension(source) not in _TEXT_EXTENSIONS:
                raise ValueError(
                    "the file is binary, or in another unknown format: export it as CSV, or give "
                    "it the extension of its format, such as .txt, .xlsx or .gz"
                ) from error
            raise ParameterError(
                "the file cannot be decoded: save it as UTF-8, or specify its encoding, such as ",
                Parameter("encoding", "cp1252"),
                " or ",
                Parameter("encoding", "utf-16"),
            ) from error
        except _DECOMPRESSION_ERRORS as error:
            raise ValueError(
                f"the file is damaged, or does not match its extension ({error})"
            ) from error
        except (pd.errors.ParserError, csv.Error) as error:
            cause = str(error).split("error: ")[-1].strip()
            raise ParameterError(
                f"the file has uneven rows or an unclosed quote ({cause}): correct it, or specify ",
                Parameter("separator"),
            ) from error


@contextmanager
def open_text(source: FilePath, encoding: str) -> Iterator[IO[str]]:
    """Yield a seekable text stream of `source`, decompressed according to its extension."""
    with open_binary(source) as stream, io.TextIOWrapper(stream, encoding) as text:
        yield text


@contextmanager
def open_binary(source: FilePath) -> Iterator[IO[bytes]]:
    """Yield a seekable byte stream of `source`, decompressed according to its extension."""
    compression = infer_compression(source, "infer")
    with ExitStack() as stack:
        stream = stack.enter_context(_open_seekable(source))
        if compression == "zip":
            stream = stack.enter_context(_open_archive_member(stream))
        else:
            handles = get_handle(stream, "rb", compression=compression, is_text=False)
            stream = stack.enter_context(handles).handle
        yield stream


def _open_archive_member(stream: IO[bytes]) -> IO[bytes]:
    """Open the one file of a ZIP archive. pandas refuses the metadata that macOS adds to it."""
    _check_archive_size(stream, limits.MAX_BYTES)
    archive = zipfile.ZipFile(stream)
    names = [
        name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"
    ]
    if len(names) != 1:
        raise ValueError(f"the archive must hold one file; got {len(names)}: {join_names(names)}")
    return archive.open(names[0])


def open_workbook(source: FilePath, sheet_name: str | None, decimal: str) -> IO[str]:
    """Return sheet `sheet_name` of `source` as CSV with the mark `decimal`, for the text parser."""
    extras.require_extra("openpyxl", extra="excel", purpose="reading Excel files")
    with open(source, "rb") as stream:
        _check_archive_size(stream, limits.MAX_WORKBOOK_BYTES)
        try:
            with pd.ExcelFile(stream, engine="openpyxl") as workbook:
                names = [sheet_name] if sheet_name in workbook.sheet_names else None
                sheets = pd.read_excel(workbook, names, header=None, dtype=object, na_filter=False)
        except (KeyError, SyntaxError) as error:  # a missing member, or invalid XML
            raise zipfile.BadZipFile(error) from error
    sheet_name = _select_sheet(sheets, sheet_name)
    sheet = sheets[sheet_name]
    _check_formulas_cached(source, sheet_name, sheet)
    if decimal != ".":
        sheet = sheet.map(
            lambda cell: str(cell).replace(".", decimal) if isinstance(cell, float) else cell
        )
    return io.StringIO(sheet.to_csv(header=False, index=False, lineterminator="\n"))


def _check_formulas_cached(source: FilePath, sheet_name: str, sheet: pd.DataFrame) -> None:
    """Raise ValueError if an empty cell of `sheet` holds a formula without a stored value."""
    from openpyxl import load_workbook

    cells = sheet.to_numpy()

    def iterate_cells(*, data_only: bool) -> Iterator[Any]:
        with open(source, "rb") as stream:
            worksheet = load_workbook(stream, read_only=True, data_only=data_only)[sheet_name]
            worksheet.reset_dimensions()
            yield from chain.from_iterable(worksheet.iter_rows())

    formulas = {
        cell.coordinate
        for cell in iterate_cells(data_only=False)
        if cell.data_type == "f"
        and not any(cells[cell.row - 1 : cell.row, cell.column - 1 : cell.column].ravel() != "")
    }
    if not formulas:
        return
    # A formula whose stored value is the empty string has a text type.
    uncached = [
        cell.coordinate
        for cell in iterate_cells(data_only=True)
        if getattr(cell, "coordinate", None) in formulas and cell.data_type == "n"
    ]
    if uncached:
        raise ValueError(
            f"cell {join_phrases(uncached)} holds a formula without a stored value: open the "
            "workbook in Excel or LibreOffice, and save it"
        )


def _select_sheet(sheets: dict[str, pd.DataFrame], sheet_name: str | None) -> str:
    """Return `sheet_name`, or by default the name of the only table among `sheets`."""
    if sheet_name is not None and sheet_name in sheets:
        return sheet_name
    names = [name for name, sheet in sheets.items() if not sheet.empty]
    if sheet_name is None:
        if len(names) > 1:  # a sheet of notes has at most one cell in each row
            candidates = [name for name in names if (sheets[name] != "").sum(axis=1).max() > 1]
        else:
            candidates = names
        if len(candidates) == 1:
            return candidates[0]
        if not names:
            return next(iter(sheets))
    raise ParameterError(
        f"choose one of the sheets, {join_names(names)}, with ", Parameter("sheet")
    )


@contextmanager
def _open_seekable(source: FilePath) -> Iterator[IO[bytes]]:
    """Yield the bytes of `source`. Standard input and pipes are copied to a temporary file."""
    with ExitStack() as stack:
        stream = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))
        if source == "-" or not stream.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            while block := stream.read(_COPY_BLOCK_BYTES):
                copy.write(block)
                limits.check_byte_count(copy.tell(), limits.MAX_BYTES)
            stream = copy
        limits.check_byte_count(stream.seek(0, os.SEEK_END), limits.MAX_BYTES)
        stream.seek(0)
        yield stream


def _check_archive_size(stream: IO[bytes], max_bytes: int) -> None:
    """Raise ValueError if the ZIP archive in `stream` decompresses to more than `max_bytes`."""
    with zipfile.ZipFile(stream) as archive:
        limits.check_byte_count(sum(member.file_size for member in archive.infolist()), max_bytes)
