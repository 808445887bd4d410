"""Notices about runs with different topologies."""

from collections.abc import Sequence

from saddleway.table import counted, listed


def differences(file: str, mutated: Sequence[Sequence[str]], lacking: Sequence[str], added: Sequence[str]) -> str:
    """How a topology differs from the first. `mutated` pairs a residue of the first with its name in this one."""
    parts = [f"has {listed([f'{name} for {label}' for label, name in mutated])}"] if mutated else []
    parts += [f"lacks {listed(list(lacking))}"] if lacking else []
    parts += [f"inserts {listed(list(added))}"] if added else []
    return f"Aligned by sequence, {file} {'; '.join(parts) or 'has all of these residues'}."


def shared(n_residues: int, n_atoms: int, file: str) -> str:
    what = f"{counted(n_residues, 'residue')} ({counted(n_atoms, 'atom')})"
    return f"All runs are analysed on the {what} that they share, named and numbered as in {file}."


def written_apart(files: Sequence[str]) -> str:
    return f"These frames have different atoms, so each topology has its own file: {listed(list(files))}."
