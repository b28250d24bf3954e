"""The cores and memory that this process may use, inside a container too."""

import math
import os
import sys
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_ASSUMED_MEMORY = 8 << 30  # Windows refuses an allocation that it cannot back, so a guess is safe


def usable_cores() -> int:
    """The cores in the affinity mask, capped by the container's quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min(len(os.sched_getaffinity(0)), _core_quota())


def free_memory() -> int:
    """The bytes that can be taken without being killed or refused."""
    if sys.platform == "win32":
        return _ASSUMED_MEMORY
    if sys.platform != "linux":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    import resource

    free = [_field(Path("/proc/meminfo"), "MemAvailable:") * 1024 or _ASSUMED_MEMORY]
    for folder, limit, usage, cache_field in (
        (_own_cgroup(), "memory.max", "memory.current", "inactive_file"),
        (_CGROUP / "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_cache"),
    ):
        if len(numbers := _numbers(folder / limit) + _numbers(folder / usage)) == 2:
            free.append(numbers[0] - numbers[1] + _field(folder / "memory.stat", cache_field))
    for kind, used in ((resource.RLIMIT_AS, "VmSize:"), (resource.RLIMIT_DATA, "VmData:")):
        if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            free.append(cap - _field(Path("/proc/self/status"), used) * 1024)
    return max(0, min(free))


@cache
def _core_quota() -> int:
    legacy = _CGROUP / "cpu"
    for numbers in (
        _numbers(_own_cgroup() / "cpu.max"),
        _numbers(legacy / "cpu.cfs_quota_us") + _numbers(legacy / "cpu.cfs_period_us"),
    ):
        if len(numbers) == 2:
            return math.ceil(numbers[0] / numbers[1])
    return sys.maxsize


def _own_cgroup() -> Path:
    paths = [word[4:] for word in _words(Path("/proc/self/cgroup")) if word.startswith("0::/")]
    return _CGROUP / paths[0] if paths and (_CGROUP / paths[0]).is_dir() else _CGROUP


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _numbers(path: Path) -> list[int]:
    """The numbers in a file. An absent limit is spelled "max" or -1, and gives none."""
    return [int(word) for word in _words(path) if word.isdigit()]


def _field(path: Path, name: str) -> int:
    words = _words(path)
    return int(words[words.index(name) + 1]) if name in words else 0
