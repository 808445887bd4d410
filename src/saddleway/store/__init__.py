"""Frozen records of arrays, and their versioned form on disk: one NPZ file with JSON metadata, never pickle."""

from saddleway.store.record import Array, Record, read_only
from saddleway.store.schema import FORMAT_VERSION

__all__ = ["FORMAT_VERSION", "Array", "Record", "read_only"]
