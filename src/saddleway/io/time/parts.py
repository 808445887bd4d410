"""Put the files of one run in order, since a shell lists md10 before md2."""

import re
from itertools import pairwise


def order_by_time(spans: list[tuple[float, float]]) -> list[int] | None:
    """The order of parts from their first and last times, or None if these are not readings of one clock.

    On one clock each part ends after the one before it, and repeats at most the later half of it.
    """
    order = sorted(range(len(spans)), key=spans.__getitem__)
    consecutive = pairwise(spans[part] for part in order)
    one_clock = all(later[0] > sum(earlier) / 2 and later[1] > earlier[1] for earlier, later in consecutive)
    return order if one_clock else None


def order_by_name(names: list[str]) -> list[int]:
    """The order of parts in which names that differ only in their numbers count upwards. Others keep their places."""
    families: dict[str, list[int]] = {}
    for part, name in enumerate(names):
        families.setdefault(re.sub(r"\d+", "", name), []).append(part)
    order = list(range(len(names)))
    for places in families.values():
        counted_up = sorted(places, key=lambda part: [int(number) for number in re.findall(r"\d+", names[part])])
        for place, part in zip(places, counted_up, strict=True):
            order[place] = part
    return order
