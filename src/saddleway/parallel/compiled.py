"""How kernels are compiled.

Kernels release the GIL and are run on blocks of fixed size by our own threads, not by Numba's `prange`. So results
do not depend on the thread count, kernels may be called from any thread or forked worker, and they compile quickly.
"""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use and keep the machine code on disk."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that may reorder its sums and fuse multiply-adds, without which a sum cannot be vectorised."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)


class _SayCompiling(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("saddleway"):
            self.said = True
            logging.getLogger("saddleway").info("Compiling kernels for this machine. Later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _SayCompiling())
