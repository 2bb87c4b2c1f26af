"""Open a saved result."""

import errno
import json
import zipfile
from pathlib import Path

from nsbm.files.archive import read_archive
from nsbm.files.directory import (
    ARCHIVE_NAME,
    FORMAT_NAME,
    FORMAT_VERSION,
    RECORD_NAME,
    locate_result_file,
)
from nsbm.files.options import FilePath
from nsbm.files.version_1 import read_version_1
from nsbm.report.summary import Result


def load(directory: FilePath) -> Result:
    """Open the result that ``save`` or the command's ``--out`` wrote.

    ``select``, the plots and ``save`` work on it without a refit. No code in the files is run.

    Parameters
    ----------
    directory : str or path-like
        The output directory. It is not modified.

    Returns
    -------
    Network, JointNetworks or Clustering
        The saved result. Format version 1 holds only the selected edges, so its ``select`` is
        limited to the saved ``alpha``, and the scores of the other pairs are NaN.

    Raises
    ------
    OSError
        If ``directory`` lacks a file of the result.
    ValueError
        If a file is damaged, or a newer version of nsbm wrote it.

    Examples
    --------
    >>> import tempfile, nsbm
    >>> network = nsbm.infer(nsbm.simulate.noisy("band", 6, p=16).data, 0.01)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     paths = nsbm.save(network, directory)
    ...     saved = nsbm.load(directory)
    >>> saved.select(0.2).edges.equals(network.select(0.2).edges)
    True
    """
    directory = Path(directory)
    record_path = locate_result_file(directory, RECORD_NAME)
    if not record_path.is_file():
        message = f"no {RECORD_NAME}: pass the directory that nsbm.save or --out wrote"
        raise FileNotFoundError(errno.ENOENT, message, str(directory))
    try:
        record = json.loads(record_path.read_bytes())
        if not isinstance(record, dict) or record.get("format") != FORMAT_NAME:
            raise ValueError(f"{RECORD_NAME} is not a record of nsbm")
        version = record["format_version"]
        if version > FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, and this nsbm reads up to {FORMAT_VERSION}. "
                "Upgrade nsbm"
            )
        if version == 1:
            return read_version_1(directory, record)
        return read_archive(locate_result_file(directory, ARCHIVE_NAME))
    except (AttributeError, EOFError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"cannot load {directory}: a file is damaged, or from a newer nsbm ({error!r})"
        ) from error
    except ValueError as error:
        raise ValueError(f"cannot load {directory}: {error}") from error
