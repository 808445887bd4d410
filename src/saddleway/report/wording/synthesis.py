"""The words of `synthesize`."""

from saddleway.table import counted


def headline(n_runs: int, n_frames: int) -> str:
    return f"{counted(n_runs, 'run')} of {counted(n_frames, 'frame')}"


def bond_errors(before: float, after: float, shift: float) -> str:
    return (
        f"In a sample, bonds were up to {before:.2f} Å off, and are within {after:.2f} Å once repaired; "
        f"that moves the mode coordinates by {shift:.3f} σ on average."
    )
