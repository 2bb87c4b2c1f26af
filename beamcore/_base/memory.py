"""A check that a job fits in memory, made before the job allocates."""

import sys
from collections.abc import Iterator
from pathlib import Path

# Allocations up to this size are not checked.
_MAX_UNCHECKED_BYTES = 50e6
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# By controller, which is empty in version 2 of cgroups: the files with the limit and the usage, and
# the keys in memory.stat of the page cache, which the kernel reclaims before it kills a process.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("inactive_file", "active_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_inactive_file", "total_active_file"),
    ),
}


def require_bytes(n_bytes: float, job: str, advice: str) -> None:
    """Raise MemoryError if `n_bytes` exceeds the available memory.

    Args:
        n_bytes: The job's peak allocation.
        job: The subject of the message, such as "A network of 50,000 variables".
        advice: A sentence on how to make the job smaller.
    """
    if n_bytes > _MAX_UNCHECKED_BYTES and n_bytes > (available := get_available_bytes()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.2f} GB of memory, "
            f"but only {available / 1e9:,.2f} GB is free. {advice}"
        )


def get_available_bytes() -> int:
    """Return the bytes that this process can allocate: on the machine, in its cgroup, by ulimit."""
    import psutil

    usage = psutil.Process().memory_info()
    remaining = [psutil.virtual_memory().available, *_read_cgroup_headroom(usage.rss)]
    if sys.platform == "linux":  # macOS does not enforce this limit
        import resource

        address_limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if address_limit != resource.RLIM_INFINITY:
            remaining.append(address_limit - usage.vms)
    return max(0, min(remaining))


def _read_cgroup_headroom(resident_bytes: int) -> Iterator[int]:
    """Yield the unused bytes under each limit that Docker, Kubernetes or Slurm sets on the process.

    A cgroup's usage includes its other processes, and is at least this one's `resident_bytes`.
    """
    for line in _read_text(_CGROUP_MEMBERSHIP).splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit_name, usage_name, cache_keys = _CGROUP_FILES[controller]
        own_group = Path(path.lstrip("/"))
        for group in (own_group, *own_group.parents):
            directory = _CGROUP_ROOT / controller / group
            if not (limit := _read_text(directory / limit_name)).isdigit():
                continue
            entries = map(str.split, _read_text(directory / "memory.stat").splitlines())
            cache_bytes = sum(int(value) for key, value in entries if key in cache_keys)
            used_bytes = int(_read_text(directory / usage_name) or 0) - cache_bytes
            yield int(limit) - max(used_bytes, resident_bytes)


def _read_text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:  # The system is not Linux, or this cgroup has no limit.
        return ""
