"""The executor that --jobs or --scheduler asks for."""

from __future__ import annotations

import contextlib
from concurrent.futures import Executor

from .cluster import dask_cluster
from .processes import LocalProcesses


def workers(
    jobs: int | None, scheduler: str | None
) -> contextlib.AbstractContextManager[Executor | None]:
    """Leaving it abandons any frames that are under way. A lost worker is a `BrokenExecutor`."""
    if scheduler is not None:
        return dask_cluster(scheduler)
    if jobs is not None and jobs > 1:
        return LocalProcesses(jobs)
    return contextlib.nullcontext()
