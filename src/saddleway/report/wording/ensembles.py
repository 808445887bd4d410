"""Notices and findings about weighted ensembles."""

from saddleway.table import counted


def read(first: int, last: int, recycled: int, steps: int) -> str:
    return (
        f"A weighted ensemble: iterations {first} to {last} of {counted(steps, 'step')} each, with "
        f"{counted(recycled, 'walker')} recycled. Each split starts a new run, and frames count by their weights."
    )
