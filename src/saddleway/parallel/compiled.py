"""How kernels are compiled.

Kernels release the GIL and are run on blocks of fixed size by our own threads, not by Numba's `prange`. So results
do not depend on the thread count, kernels may be called from any thread or forked worker, and they compile quickly.
"""

import hashlib
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.core.registry import cpu_target

_PROCESSOR = hashlib.sha256(repr(cpu_target.target_context.codegen().magic_tuple()).encode()).hexdigest()[:10]
"""Stands for the architecture, model and instruction sets that Numba compiles for."""


def cached_jit(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit` with these options, and a cache on disk for each type of processor.

    Numba numbers the versions of a function in one index, without a lock. Unlike nodes that compile at once can take
    the same number, and later load each other's code. Its file names come from the function's qualified name.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        function.__qualname__ += f"_{_PROCESSOR}"
        return numba.njit(cache=True, **options)(function)

    return decorate


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use and keep the machine code on disk."""
    return cached_jit(nogil=True, error_model="numpy")(function)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that may reorder its sums and fuse multiply-adds, without which a sum cannot be vectorised."""
    return cached_jit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)


class _SayCompiling(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("saddleway"):
            self.said = True
            logging.getLogger("saddleway").info("Compiling kernels for this machine. Later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _SayCompiling())
