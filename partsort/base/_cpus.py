"""How many CPUs this process may really use."""

from __future__ import annotations

import contextlib
import math
import os
from pathlib import Path, PurePosixPath


def cgroup_quota(root: Path = Path("/")) -> int | None:
    """The least quota of the process's cgroups and their parents, in CPUs and rounded up."""
    try:
        memberships = [
            line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().split()
        ]
    except (OSError, ValueError):
        return None
    quotas = []
    for _, controllers, group in (parts for parts in memberships if len(parts) == 3):
        if not controllers:
            top, files = root / "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):  # version 1
            top, files = root / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            # No quota is "max" or -1, and a container sees only some of the folders.
            with contextlib.suppress(OSError, ValueError):
                quota, period = " ".join(
                    (top / folder / name).read_text() for name in files
                ).split()
                quotas.append(math.ceil(int(quota) / int(period)))
    return min((quota for quota in quotas if quota > 0), default=None)


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpus, cgroup_quota() or cpus)
