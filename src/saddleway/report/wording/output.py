"""Notes on the files that were written or removed."""


def removed(path: str) -> str:
    return f"Removed {path}, which was made from the result that has now been replaced."


def uneven_dcd(path: str, table: str) -> str:
    return f"These frames are not evenly spaced, which a DCD file cannot say. Take the times of {path} from {table}."


def no_times(path: str) -> str:
    return f"The runs' time step is unknown, so the times in {path} are frame numbers, not ps."
