"""How many CPUs this process may really use."""

from __future__ import annotations

import math
import os
from pathlib import Path, PurePosixPath


def _quota_in(folder: Path, file_names: list[str]) -> int | None:
    """The quota that one cgroup's files state, in CPUs and rounded up. None if they state none."""
    try:
        text = " ".join((folder / name).read_text() for name in file_names)
        quota, period = text.split()
        cpus = math.ceil(int(quota) / int(period))
    except (OSError, ValueError):
        # A container sees only some of the folders, and version 2 writes no quota as "max".
        return None
    return cpus if cpus > 0 else None  # version 1 writes no quota as -1


def cgroup_quota(root: Path = Path("/")) -> int | None:
    """The least quota of the process's cgroups and their parents, in CPUs and rounded up."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().split()
    except (OSError, ValueError):
        return None
    quotas = []
    for membership in memberships:
        parts = membership.split(":", 2)
        if len(parts) != 3:
            continue
        _, controllers, group = parts
        if not controllers:  # version 2
            mount = root / "sys/fs/cgroup"
            file_names = ["cpu.max"]
        elif "cpu" in controllers.split(","):  # version 1
            mount = root / "sys/fs/cgroup/cpu"
            file_names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group_folder = PurePosixPath(group.lstrip("/"))
        for folder in (group_folder, *group_folder.parents):
            quota = _quota_in(mount / folder, file_names)
            if quota is not None:
                quotas.append(quota)
    return min(quotas, default=None)


def usable_cpus() -> int:
    """The CPUs that the process may be scheduled on, or its container's quota if that is less."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if cpus is None:
        return 1
    quota = cgroup_quota()
    return cpus if quota is None else min(cpus, quota)
