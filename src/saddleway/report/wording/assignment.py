"""The words of `assign`."""

from saddleway.table import counted


def novel_frames(n_novel: int, n_frames: int) -> str:
    verb = "is" if n_novel == 1 else "are"
    return f"{n_novel:,} of {counted(n_frames, 'frame')} {verb} unlike any that the result has seen."
