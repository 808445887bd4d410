import inspect

import numpy as np
import pytest
from matplotlib.figure import Figure

import saddleway as sw


@pytest.mark.parametrize(
    ("name", "suffix", "start"),
    [("hairpin", "pdf", b"%PDF"), ("hairpin", "png", b"\x89PNG"), ("ubiquitin", "svg", b"<?xml")],
)
def test_every_figure_is_saved(name, suffix, start, request, tmp_path):
    sw.figures.save_all(request.getfixturevalue(name), tmp_path / "figures", suffix)
    files = list((tmp_path / "figures").glob(f"*.{suffix}"))
    assert len(files) > 10
    assert all(file.read_bytes().startswith(start) for file in files)


def test_figures_draw_their_data_on_the_axes_given(hairpin, ubiquitin):
    left, right = Figure().subplots(1, 2)
    assert sw.figures.rmsf(ubiquitin, ax=left) is left
    np.testing.assert_array_equal(left.lines[0].get_ydata(), ubiquitin.residues["rmsf"])
    assert left.get_ylabel() == "RMSF (Å)"
    image = sw.figures.contact_map(hairpin, 2, ax=right).images[0].get_array()
    np.testing.assert_allclose(image[np.triu_indices(12, 2)], hairpin.network.means[2])
    assert all(
        "ax" in inspect.signature(getattr(sw.figures, name)).parameters
        for name in set(sw.figures.__all__) - {"save_all"}
    )


def test_a_missing_part_is_named(ubiquitin):
    with pytest.raises(sw.SaddlewayError, match="no binding contacts"):
        sw.figures.projection(ubiquitin, "contacts", ax=Figure().subplots())
