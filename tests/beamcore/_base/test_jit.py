"""The cache of a kernel: its invalidation and its failures; and signals during compilation."""

import errno
import importlib.util
import signal
import subprocess
import sys

import pytest
from numba.core import caching, codegen

CALLER = """
from beamcore._base.jit import kernel
from package.callee import compute_value
from package.constants import OFFSET

@kernel
def add_offset():
    return compute_value() + OFFSET
"""
CALLEE = """
from beamcore._base.jit import inlined

@inlined
def compute_value():
    return {}
"""
SCRIPT = "from package.caller import add_offset as f; print(f(), len(f.stats.cache_hits))"


def test_a_changed_callee_or_constant_recompiles_the_caller(tmp_path):
    package = tmp_path / "package"
    package.mkdir()
    (package / "caller.py").write_text(CALLER)

    def run_kernel(value, offset):
        (package / "callee.py").write_text(CALLEE.format(value))
        (package / "constants.py").write_text(f"OFFSET = {offset}")
        command = [sys.executable, "-B", "-c", SCRIPT]
        output = subprocess.check_output(command, cwd=tmp_path, text=True)
        return tuple(map(int, output.split()))

    results = [run_kernel(*arguments) for arguments in [(1, 10), (1, 10), (2, 10), (2, 20)]]
    assert results == [(11, 0), (11, 1), (12, 0), (22, 0)]


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Return a function that imports a new dispatcher of one kernel, cached under `tmp_path`."""
    path = tmp_path / "cached_kernel.py"
    path.write_text(CALLEE.format(7).replace("inlined", "kernel"))
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path / "cache"))

    def load_kernel():
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, path.stem, module)
        spec.loader.exec_module(module)
        return module.compute_value

    return load_kernel


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_cache_is_replaced(tmp_path, load_kernel, pattern):
    load_kernel()()
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:30])
    assert load_kernel()() == 7
    kernel = load_kernel()
    assert kernel() == 7 and kernel.stats.cache_hits


def test_a_failed_cache_write_is_ignored(load_kernel, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", raise_disk_full)
    assert load_kernel()() == 7


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_an_llvm_callback_is_not_lost(load_kernel, monkeypatch, number):
    # numba reads `_object_caching_enabled` in a ctypes callback.
    def raise_signal(library):
        if sys._getframe(1).f_code.co_name == "_object_compiled_hook":
            signal.raise_signal(number)
        return library.__dict__.get("is_cached", False)

    def set_is_cached(library, value):
        library.is_cached = value

    attribute = property(raise_signal, set_is_cached)
    monkeypatch.setattr(codegen.CodeLibrary, "_object_caching_enabled", attribute)
    previous_handler = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            load_kernel()()
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, previous_handler)
