import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import saddleway as sw

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize("page", ["pathways.md", "landscape.md"])
@pytest.mark.parametrize(("language", "runner"), [("python", [sys.executable, "-c"]), ("sh", ["bash", "-ec"])])
def test_the_tutorials_run(page, language, runner, tmp_path):
    run_blocks(page, language, runner, tmp_path)


@pytest.mark.parametrize("page", ["conformational-change.md", "ligands.md"])
def test_the_guides_to_end_states_run(page, tmp_path):
    run_blocks(page, "sh", ["bash", "-ec"], tmp_path)


@pytest.mark.parametrize("page", ["metadynamics.md", "extending.md"])
def test_the_short_guides_run(page, tmp_path):
    run_blocks(page, "python", [sys.executable, "-c"], tmp_path)


def test_the_loop_with_openmm_runs(tmp_path):
    pytest.importorskip("openmm")
    run_blocks("restarts.md", "python", [sys.executable, "-c"], tmp_path)
    assert (tmp_path / "run0_2.xtc").stat().st_size > 100_000


def run_blocks(page, language, runner, tmp_path):
    code = "\n".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [*runner, code],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.iterdir())


def test_the_command_reference_is_current():
    assert (DOCS / "commands.md").read_text("utf-8") == runpy.run_path(DOCS / "write_commands.py")["page"]()


def test_every_public_name_is_in_the_api_reference():
    text = (DOCS / "api.md").read_text("utf-8")
    names = {*sw.__all__, *sw.figures.__all__, *sw.export.__all__} - {"__version__"}
    assert not [name for name in names if not re.search(rf"\b{name}\b", text)]


def test_links_between_pages_lead_somewhere():
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
