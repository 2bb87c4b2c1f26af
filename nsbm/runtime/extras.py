"""Optional dependencies, imported where they are used."""

from importlib import import_module
from types import ModuleType


def require_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or raise an ImportError that names `purpose` and the `extra` to install."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        remedy = f'run pip install ".[{extra}]" in your clone of nsbm'
        raise ImportError(f"{purpose} needs {package}: {remedy}") from error
