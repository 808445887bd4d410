"""Timing and printing, for every benchmark."""

import time


def best_of(function, repeats=3):
    """The shortest of some timings after one call to warm up, and the function's value."""
    value, times = function(), []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times), value


def once(function):
    """The time of one call, for peers that take long and have nothing to warm up."""
    start = time.perf_counter()
    value = function()
    return time.perf_counter() - start, value


def row(*cells):
    """Print a row of a Markdown table."""
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))
