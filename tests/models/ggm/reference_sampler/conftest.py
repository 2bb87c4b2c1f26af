import importlib.util
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def gibbs():
    """The module gibbs.py, loaded by path because its directory is not on `sys.path`."""
    spec = importlib.util.spec_from_file_location("gibbs", Path(__file__).with_name("gibbs.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
