"""Files and folders that appear whole or not at all."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from saddleway.errors import explained, require

PathLike = str | os.PathLike[str]

MANIFEST = ".saddleway.json"
"""Marks a folder as ours, and lists the entries that `force` may replace."""


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{role}-{secrets.token_hex(4)}-{path.name}")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def new_file(path: PathLike, *, force: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    path = Path(path)
    require(not path.is_dir(), f"{path} is a folder. Give a file name.")
    require(force or not path.exists(), f"{path} exists. Choose another name, or replace it with --force.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _beside(path, "draft")
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_folder(path: PathLike, kind: str, *, force: bool = False) -> set[str]:
    """Refuse a folder that may not be written; return the entries that writing it would replace."""
    path = Path(path)
    if not path.exists():
        parent = next(folder for folder in path.resolve().parents if folder.exists())
        require(parent.is_dir() and os.access(parent, os.W_OK), f"Cannot write in {parent}. Choose another -o.")
        return set()
    require(force, f"{path} exists. Choose another -o, or replace it with --force.")
    require(not Path.cwd().is_relative_to(path.resolve()), f"{path} holds the working folder. Choose another -o.")
    if path.is_dir() and not any(path.iterdir()):
        return set()
    require(
        (path / MANIFEST).is_file(),
        f"{path} is not a Saddleway result, so --force will not replace it. Choose another -o.",
    )
    with explained(f"{path / MANIFEST} is damaged"):
        manifest = json.loads((path / MANIFEST).read_text("utf-8"))
        found, entries = manifest["kind"], set(manifest["entries"])
    require(found == kind, f"{path} holds a {found}, which --force will not replace with a {kind}. Choose another -o.")
    return entries | {MANIFEST}


@contextmanager
def new_folder(path: PathLike, kind: str, *, force: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` if the block succeeds.

    With `force` it takes the place of an earlier folder of the same `kind`. Whatever the user added to that folder
    moves into the new one.
    """
    check_folder(path, kind, force=force)
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _beside(path, "draft")
    draft.mkdir()
    try:
        yield draft
        entries = sorted(entry.name for entry in draft.iterdir())
        (draft / MANIFEST).write_text(json.dumps({"kind": kind, "entries": entries}), "utf-8")
        for file in filter(Path.is_file, draft.iterdir()):
            _flush(file)
        ours = check_folder(path, kind, force=force)
        if path.exists():
            _swap(draft, path, ours)
        else:
            draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _swap(draft: Path, path: Path, ours: set[str]) -> None:
    theirs = [entry.name for entry in path.iterdir() if entry.name not in ours]
    for name in theirs:
        require(not (draft / name).exists(), f"{path / name} is yours and would be overwritten. Choose another -o.")
    earlier = _beside(path, "earlier")
    try:
        path.rename(earlier)
        draft.rename(path)
    except BaseException:
        if not path.exists():
            earlier.rename(path)
        raise
    for name in theirs:
        (earlier / name).rename(path / name)
    shutil.rmtree(earlier)
