"""Replace the result in an output directory as one transaction.

The new files are written to a staging directory, and one rename of that directory commits them.
They are then moved into the output directory. If the process is killed during those moves,
`locate_result_file` still finds the committed files, and the next save completes the moves.
"""

import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nsbm.files.options import FilePath

FORMAT_NAME = "nsbm-run"
FORMAT_VERSION = 2
RECORD_NAME = "run.json"
ARCHIVE_NAME = "result.npz"
# The names that are checked before the fit. Any other output is checked before the commit.
_STANDARD_NAMES = (
    RECORD_NAME,
    ARCHIVE_NAME,
    "edges.csv",
    "nodes.csv",
    "network.graphml",
    "report.html",
    "common.csv",
    "network.xlsx",
)
_STAGING_NAME = ".nsbm-staging"
_COMMITTED_NAME = ".nsbm-committed"
_LOCK_NAME = ".nsbm-lock"
_PROBE_PREFIX = ".nsbm-probe-"
_PREVIOUS_RECORD_NAME = ".previous.json"


def check_output_directory(directory: FilePath, inputs: Collection[FilePath] = ()) -> None:
    """Raise OSError if `directory` is unwritable, or if saving would replace an unrelated file.

    `inputs` are never replaced, even if they belong to a previous result.
    """
    directory = Path(directory)
    ancestor = next(filter(os.path.lexists, (directory, *directory.absolute().parents)))
    if not ancestor.is_dir():
        raise NotADirectoryError(f"{ancestor} is not a directory: choose another output directory")
    # On Windows, `tempfile` retries a denied name about two billion times.
    probe = ancestor / f"{_PROBE_PREFIX}{uuid.uuid4().hex}"
    try:
        probe.touch(exist_ok=False)
    except OSError as error:
        raise PermissionError(
            f"cannot write in {ancestor} ({error.strerror}): choose another output directory"
        ) from error
    probe.unlink(missing_ok=True)
    owned_names = _list_owned_names(directory)
    input_stats = [os.fstat(0) if source == "-" else os.stat(source) for source in inputs]
    for path in (directory / name for name in sorted({*_STANDARD_NAMES, *owned_names})):
        if path.exists() and any(os.path.samestat(path.stat(), stat) for stat in input_stats):
            raise FileExistsError(f"{path} is an input: choose another output directory")
        _check_replaceable(path, owned_names)


@contextmanager
def replace_results(directory: Path) -> Iterator[Path]:
    """Yield an empty staging directory, whose files replace those of the result in `directory`.

    The files must include the record, which lists them. An exception in the body leaves the
    previous result. Concurrent saves to one directory run in turn.
    """
    is_new = not directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    try:
        with _lock_directory(directory):
            _clean_up(directory)
            staging_directory = directory / _STAGING_NAME
            try:
                # Unlike `tempfile.mkdtemp`, `mkdir` inherits the permissions of `directory`.
                staging_directory.mkdir()
                yield staging_directory
                _commit_files(directory)
                _publish_files(directory)
            finally:
                _clean_up(directory)
    except BaseException:
        if is_new and not any(directory.iterdir()):
            directory.rmdir()
        raise


def locate_result_file(directory: Path, name: str) -> Path:
    """Return the path of the file `name` of the last result that was committed in `directory`."""
    committed_path = directory / _COMMITTED_NAME / name
    return committed_path if committed_path.exists() else directory / name


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Hold a lock on `directory`, which the operating system releases if the process is killed."""
    from filelock import FileLock

    path = directory / _LOCK_NAME
    with FileLock(path):
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows the release deletes it
                path.unlink()


def _check_replaceable(path: Path, owned_names: Collection[str]) -> None:
    """Raise OSError if `path` exists and is either outside `owned_names` or locked."""
    if not os.path.lexists(path):
        return
    if path.name not in owned_names or path.is_dir():
        raise FileExistsError(
            f"{path} is not from an earlier run of nsbm: move it, or choose another output "
            "directory"
        )
    try:
        os.rename(path, path)  # no effect, but Windows denies it for a file that Excel has open
    except PermissionError as error:
        raise PermissionError(
            f"cannot replace {path} ({error.strerror}): close it in other programs, or choose "
            "another output directory"
        ) from error


def _commit_files(directory: Path) -> None:
    """Flush the staged files of `directory` to disk, and commit them with one rename."""
    owned_names = _list_owned_names(directory)
    for path in (directory / _STAGING_NAME).iterdir():
        _check_replaceable(directory / path.name, owned_names)
        with open(path, "rb+") as file:
            os.fsync(file.fileno())
    os.replace(directory / _STAGING_NAME, directory / _COMMITTED_NAME)


def _publish_files(directory: Path) -> None:
    """Move the committed files into `directory`. The call can be repeated after any interruption.

    The previous files are removed first, so that the visible files never mix two results. The
    record is removed first and added last, so that it is visible only beside a complete result.
    """
    committed_directory = directory / _COMMITTED_NAME
    new_names = _read_listed_names(committed_directory / RECORD_NAME)
    if not new_names:
        return
    previous_record = committed_directory / _PREVIOUS_RECORD_NAME
    if (directory / RECORD_NAME).exists():
        os.replace(directory / RECORD_NAME, previous_record)
    moved_names = {name for name in new_names if not (committed_directory / name).exists()}
    for name in sorted(_read_listed_names(previous_record) - moved_names):
        (directory / name).unlink(missing_ok=True)
    for name in [*sorted(new_names - moved_names - {RECORD_NAME}), RECORD_NAME]:
        os.replace(committed_directory / name, directory / name)


def _clean_up(directory: Path) -> None:
    """Complete any committed save in `directory`, and discard any uncommitted one."""
    _publish_files(directory)
    for name in _STAGING_NAME, _COMMITTED_NAME:
        if (directory / name).exists():
            shutil.rmtree(directory / name)
    for probe in directory.glob(f"{_PROBE_PREFIX}*"):
        probe.unlink(missing_ok=True)


def _list_owned_names(directory: Path) -> set[str]:
    """Return the names of the files in `directory` that belong to a saved result."""
    records = (
        directory / _COMMITTED_NAME / RECORD_NAME,
        directory / _COMMITTED_NAME / _PREVIOUS_RECORD_NAME,
        directory / RECORD_NAME,
    )
    return set().union(*map(_read_listed_names, records))


def _read_listed_names(record_path: Path) -> set[str]:
    """Return the file names that `record_path` lists; none if it is absent or not a record."""
    try:
        record = json.loads(record_path.read_bytes())
        names = record["files"] if record["format"] == FORMAT_NAME else []
        return {name for name in names if name == Path(name).name and name[:1] not in "."}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
