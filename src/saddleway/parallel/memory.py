"""How much memory this process may use, and a guard that refuses work which would not fit."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from saddleway.errors import require

PROCESS = Path("/proc/self")
USABLE_SHARE = 0.5
"""Estimates count only the arrays that are kept. The rest of the limit is for temporaries and libraries."""
_LIMIT_FILES = {"cgroup2": "memory.max", "cgroup": "memory.limit_in_bytes"}


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise an error that names `what` and the `remedy` if `n_bytes` is over half of `memory_limit`."""
    limit, source = memory_limit()
    require(
        n_bytes <= USABLE_SHARE * limit,
        f"{what} would need {n_bytes / 1e9:,.2f} GB, over half of the {limit / 1e9:,.2f} GB {source}. {remedy}",
    )


def release_freed_memory() -> None:
    """Return freed memory to the system. The GNU C library otherwise keeps what the threads of one step have used."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def memory_limit() -> tuple[int, str]:
    """The tightest limit on this process's memory in bytes, and words for what sets it."""
    limits = [(psutil.virtual_memory().total, "of this machine's memory")]
    limits += [(limit, "of memory that this job or container is allowed") for limit in _cgroup_limits()]
    if sys.platform == "linux":
        import resource

        used = psutil.Process().memory_info()
        for kind, flag, taken in ((resource.RLIMIT_AS, "-v", used.vms), (resource.RLIMIT_DATA, "-d", used.data)):
            limit = resource.getrlimit(kind)[0]
            if limit != resource.RLIM_INFINITY:
                limits.append((max(limit - taken, 0), f"of memory that `ulimit {flag}` leaves"))
    return min(limits)


def _cgroup_limits() -> Iterator[int]:
    """The memory limits of this process's control group and of each group above it, in cgroups v1 and v2."""
    if not (PROCESS / "cgroup").exists():
        return
    groups = {}
    for line in (PROCESS / "cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = Path(group)
    for line in (PROCESS / "mountinfo").read_text(errors="replace").splitlines():
        mount, _, filesystem = line.partition(" - ")
        version, (root, mount_point) = filesystem.split()[0], mount.split()[3:5]
        if version in groups:
            # A container mounts only its own part of the hierarchy, which starts at `root`.
            inside = groups[version].relative_to(root) if groups[version].is_relative_to(root) else Path()
            for level in (inside, *inside.parents):
                with suppress(OSError, ValueError):  # no such controller here, or the limit is "max"
                    yield int(Path(mount_point, level, _LIMIT_FILES[version]).read_text())
