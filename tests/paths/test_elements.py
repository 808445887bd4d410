import numpy as np

from saddleway.paths.elements import Elements
from saddleway.report.wording import structure

PAIRS = np.column_stack(np.triu_indices(60, 2))
TAGS = [str(number + 1) for number in range(60)]
HAIRPIN = [(i, 17 - i + shift) for i in range(7) for shift in (0, 1)]
HELIX = [(i, i + 4) for i in range(24, 34)]
PACKING = [(i, j) for i in (2, 4) for j in (26, 29, 30)]


def maps(*groups):
    return np.isin(PAIRS @ [60, 1], np.array([pair for group in groups for pair in group]).reshape(-1, 2) @ [60, 1])


def words(stages, back=False):
    from saddleway.metrics import pack

    frames = np.array([maps(*stages[:k]) for k in range(1, len(stages))])
    elements = Elements.of(maps().astype(float), maps(*stages).astype(float), PAIRS, np.array([0, 60]))
    steps = elements.steps(elements.timing(pack(frames), np.zeros(len(frames), int)))
    return structure.order([[elements.elements[k] for k in step] for step in steps], TAGS, back=back)


def test_steps_are_named_by_structure_and_alike_on_every_route():
    steps = ["the hairpin 1-19 forms", "the helix 25-38 forms", "the helix 25-38 packs on the hairpin 1-19"]
    assert words([HAIRPIN, HELIX, PACKING]).split(", then ") == steps
    assert words([HELIX, HAIRPIN, PACKING]).split(", then ") == [steps[1], steps[0], steps[2]]
    assert words([HAIRPIN, HELIX, PACKING], back=True).startswith("the helix 25-38 leaves the hairpin 1-19, then")


def test_parts_that_never_touch_are_domains():
    first, second = ([(start + i, start + 24 - i) for i in range(10)] for start in (0, 32))
    assert words([second, first]) == "the domain 33-57 folds, then the domain 1-25 folds"
