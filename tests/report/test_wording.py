import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest

import saddleway as sw
from saddleway.notices import Notice
from saddleway.report.methods import methods

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def bound():
    return sw.load(FIXTURES / "format1-binding.npz")


def test_the_nearest_substates_are_those_of_most_structures_and_then_the_closest(bound):
    substates = [*range(8), 40, 40, 40, 17, 17]
    distances = [8, 7, 6, 5, 4, 3, 2, 1, 9, 9, 9, 9, 9]
    table = pandas.DataFrame({"substate": substates, "distance": distances, "novel": np.array(distances) > 2})
    assert bound.replace(projected=table).findings()[-1] == (
        "Of 13 projected structures, 2 lie among the simulated frames; the nearest substates are 40 (3 structures), "
        "17 (2 structures), 7 (1 structure), 6 (1 structure), 5 (1 structure), 4 (1 structure) and 4 more."
    )


def test_no_substate_fits_best_if_none_makes_a_contact(bound):
    binding = bound.binding.replace(ranking=bound.binding.ranking.assign(score=0.0))
    text = " ".join(bound.replace(binding=binding).findings())
    assert "No substate fits" in text and "fits best" not in text


def test_a_constant_energy_gets_no_verdict(bound):
    result = bound.replace(coherence=bound.coherence.assign(variance_explained=np.nan))
    assert "cannot be judged" in " ".join(result.findings())


def test_methods_mention_other_frames_only_if_there_are_any(bound):
    assert "100 evenly spaced frames" in methods(bound) and "Each other frame" in methods(bound)
    whole = methods(bound.replace(landmarks=np.arange(bound.reading.n_frames)))
    assert "All frames were clustered" in whole and "other frame" not in whole


def test_another_level_drops_the_saved_warning_about_groups_and_keeps_the_rest():
    old = sw.load(FIXTURES / "format1-landscape.npz")
    stale = Notice("landscape.disconnected_text", {"text": "No run passes between 99 groups of substates."})
    new = sw.landscape(old.replace(notices=(*old.notices, stale)), level=old.level - 1)
    assert str(stale) not in new.warnings
    assert {line for line in old.warnings if not line.startswith("No run passes")} <= set(new.warnings)


def test_notices_keep_their_words_through_saving(tmp_path):
    notice = Notice("landscape.disconnected", {"groups": [[0, 2], [np.int64(1)]]})
    notice.save(tmp_path / "notice.npz")
    assert str(Notice.load(tmp_path / "notice.npz")) == str(notice)
    assert "2 groups of substates ({0, 2}, {1})" in str(notice)


@pytest.mark.parametrize("code", ["future.thing", "landscape.future", "landscape.counted"])
def test_an_unknown_notice_shows_its_code_and_values(code):
    assert str(Notice(code, {"n": 3})) == f"{code}: {{'n': 3}}"


def test_wording_a_notice_imports_nothing_heavy():
    script = (
        "import sys; from saddleway.notices import Notice; str(Notice('landscape.jade_not_converged'));"
        "print(*{'pandas', 'scipy', 'numba', 'jinja2', 'matplotlib'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()
