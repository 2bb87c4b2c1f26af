import sys

import psutil
import pytest

from beamcore._base import memory


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": "{limit}"}),
        ("0::/slurm/job", {"slurm/memory.max": "{limit}", "slurm/job/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "{limit}"}),
    ],
)
def test_cgroup_limit_bounds_available_memory(tmp_path, monkeypatch, membership, limits):
    limit = psutil.Process().memory_info().rss + 200_000_000
    for name, text in {"cgroup": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.format(limit=limit) + "\n")
    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    memory.require_bytes(1e8, "A job", "Shrink it.")
    with pytest.raises(MemoryError, match=r"A job needs about 0.40 GB.* only 0.\d\d GB.*Shrink it"):
        memory.require_bytes(4e8, "A job", "Shrink it.")


def test_machine_memory_is_the_limit_without_cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP", tmp_path / "absent")
    assert 0 < memory.get_available_bytes() <= psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("membership", "names"),
    [
        ("0::/", ("memory.max", "memory.current", "inactive_file")),
        ("4:memory:/", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_cgroup_usage_counts_except_the_page_cache(tmp_path, monkeypatch, membership, names):
    limit_name, usage_name, cache_key = names
    directory = tmp_path / membership.split(":")[1]
    directory.mkdir(exist_ok=True)
    (tmp_path / "cgroup").write_text(membership)
    (directory / limit_name).write_text("64000000000\n")
    (directory / usage_name).write_text("63990000000\n")
    (directory / "memory.stat").write_text(f"anon 5\n{cache_key} 20000000\n")
    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    assert memory.get_available_bytes() == 30_000_000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_the_address_space_limit_bounds_available_memory(monkeypatch):
    limit = psutil.Process().memory_info().vms + 100_000_000
    monkeypatch.setattr("resource.getrlimit", lambda _: (limit, limit))
    assert memory.get_available_bytes() == pytest.approx(100_000_000, rel=0.2)
