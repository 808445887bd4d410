"""Where work runs: threads, processes, a Dask cluster or a GPU."""

from saddleway.parallel.compiled import kernel, summing_kernel
from saddleway.parallel.pools import WorkerDied, for_blocks, spread, thread_map
from saddleway.parallel.resources import Resources, check_memory, current, progress, using

__all__ = [
    "Resources",
    "WorkerDied",
    "check_memory",
    "current",
    "for_blocks",
    "kernel",
    "progress",
    "spread",
    "summing_kernel",
    "thread_map",
    "using",
]
