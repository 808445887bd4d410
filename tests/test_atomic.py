"""Nothing that was read, and no saved result, is lost: to --force, a full disk or a signal."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import saddleway as sw
from saddleway import SaddlewayError
from saddleway.atomic import new_file, new_folder

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes and signals")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Inputs of every kind, with a pathways result P and a landscape L made from them."""
    folder, example = tmp_path_factory.mktemp("study"), sw.example("hairpin")
    runs = [Path(shutil.copy(run, folder)) for run in example["runs"]]
    top, native, bound = (
        shutil.copy(example["topology"], folder / f"{name}.pdb") for name in ("top", "folded", "bound")
    )
    for number in (1, 2):
        np.save(folder / f"w{number}.npy", np.ones(1538))
        np.save(folder / f"e{number}.npy", np.random.default_rng(number).normal(size=1538))
    pathways = sw.pathways(runs, topology=top, native=native, weights=sorted(folder.glob("w?.npy")))
    landscape = sw.landscape(runs, topology=top, modes=4, sample=300, energy=sorted(folder.glob("e?.npy")))
    sw.save(pathways, folder / "P")
    sw.save(sw.project(landscape, bound), folder / "L")
    return folder


@pytest.fixture
def study(original, tmp_path, monkeypatch):
    """Work in that folder, and put it back afterwards."""
    shutil.copytree(original, tmp_path / "backup")
    monkeypatch.chdir(original)
    yield original
    for path in original.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    shutil.copytree(tmp_path / "backup", original, dirs_exist_ok=True)


@pytest.mark.parametrize("force", [[], ["--force"]])
@pytest.mark.parametrize(
    "line",
    [
        "assign P -s top.pdb -f run1.xtc -o run1.xtc",
        "assign P -s top.pdb -f run1.xtc -o run2.xtc",
        "assign P -s bound.pdb -f run1.xtc -o bound.pdb",
        "export L --mode 1 -o top.pdb",
        "export L --mode 1 -o L/../bound.pdb",
        "export L --labels -o e2.npy",
        "export P --labels -o w1.npy",
        "export P --labels -o P/result.npz",
        "export P --labels -o L/result.npz",
        "export P --frames -o P/events.csv",
        "export P --graph -o P/.saddleway.json",
        "export P --event 0 -o folded.xtc",
        "export P --event 0 -o top.DCD",
        "export P --event 0 -o bound.xtc",
        "report P -o run1.xtc",
        "report P -o P/summary.json",
        "pathways --landscape L --from 0 --to 1 -o L",
        "landscape -s top.pdb -f run1.xtc -o P",
        "landscape -s top.pdb -f run1.xtc -o run1.xtc",
    ],
)
def test_no_input_or_result_is_replaced_and_force_is_not_suggested(line, force, study, command):
    before = contents(study)
    status, _, error = command(*line.split(), *force)
    assert status == 1 and "--force" not in error and "Choose another -o" in error
    assert contents(study) == before


@posix
@pytest.mark.parametrize("alias", [os.symlink, os.link, os.rename])
def test_an_input_is_known_under_another_name(alias, study, command):
    alias(study / "run2.xtc", "other.xtc")
    assert "one of the input files" in command("export", "P", "--labels", "-o", "other.xtc", "--force")[2]


def test_inputs_that_were_copied_elsewhere_or_lie_in_an_output_are_kept(study, command):
    Path("moved").mkdir()
    for name in ("top.pdb", "run1.xtc", "run2.xtc"):
        shutil.copy(name, "moved")
    assert command("export", "P", "--event", 0, "--inputs", "moved", "-o", "moved/run2.xtc", "--force")[0] == 1
    sw.synthesize(sw.load("L"), 400).save("made")
    again = sw.landscape("made/run0.xtc", topology="made/topology.pdb", modes=2, ordered=True)
    with pytest.raises(SaddlewayError, match="one of the input files"):
        sw.synthesize(again, 5).save("made", force=True)


def test_the_python_functions_guard_the_same_files(study):
    pathways, landscape, before = sw.load("P"), sw.load("L"), contents(study)
    for write in (
        lambda: pathways.save("folded.pdb", force=True),
        lambda: pathways.save("L/result.npz", force=True),
        lambda: sw.write_report(pathways, "w1.npy", force=True),
        lambda: sw.export.graphml(pathways, "run1.xtc", force=True),
        lambda: sw.export.nmd(sw.landscape(landscape, level=1), "e1.npy", force=True),
        lambda: sw.export.write_csv(sw.export.frame_table(landscape), "bound.pdb", force=True),
        lambda: sw.export.write_csv(sw.assign(pathways, "bound.pdb"), "bound.pdb", force=True),
    ):
        with pytest.raises(SaddlewayError, match="will not be replaced"):
            write()
    assert contents(study) == before


def test_a_folder_of_the_first_release_is_replaced_only_by_its_own_analysis(study):
    manifest = Path("L/.saddleway.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"kind": "result"}))
    with pytest.raises(SaddlewayError, match="holds a landscape result"):
        sw.save(sw.load("P"), "L", force=True)
    sw.save(sw.load("L"), "L", force=True)


def test_side_files_are_named_and_can_be_written_again(study, command):
    for _ in range(2):
        out = command("export", "P", "--event", 0, "-o", "event.xtc", "--force")[1]
        assert "Wrote event.xtc" in out and "Wrote event.pdb" in out
        Path("event.xtc").unlink()


@posix
def test_replacing_a_landscape_keeps_permissions_and_drops_what_was_made_from_it(study, command):
    assert command("binding", "L", "--project", "top.pdb")[0] == 0
    assert command("assign", "L/result.npz", "-f", "top.pdb")[0] == 0
    Path("L/binding/notes.txt").write_text("mine")
    Path("L").chmod(0o2750)
    Path("L/summary.json").chmod(0o600)
    out = command("landscape", "--reuse", "L", "--level", 1, "-o", "L", "--force")[1]
    assert "Removed L/binding" in out and not Path("L/assigned.csv").exists()
    assert [path.name for path in Path("L/binding").iterdir()] == ["notes.txt"]
    assert [Path(name).stat().st_mode & 0o7777 for name in ("L", "L/summary.json")] == [0o2750, 0o600]


@posix
def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    (real := tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to(real)
    with new_file(tmp_path / "link", force=True) as draft:
        draft.write_text("new")
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o640)


@posix
@pytest.mark.parametrize("line", ["export P --labels -o loop", "landscape --reuse L -o loop", "demo -o loop/below"])
def test_a_loop_of_links_gets_one_line(line, study, command):
    Path("loop").symlink_to("loop")
    status, _, error = command(*line.split())
    assert (status, error.count("\n")) == (1, 1) and "Cannot write loop" in error


@posix
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # a failed writer closes twice
@pytest.mark.parametrize("suffix", ["dcd", "xtc", "trr", "nc", "gro", "pdb", "xyz", "trz", "synthetic"])
def test_a_file_that_is_cut_short_never_replaces_a_good_one(suffix, study, command):
    import resource

    line = "synthesize L -n 3000 -o r" if suffix == "synthetic" else f"export P --event 0 -o r.{suffix}"
    assert command(*line.split())[0] == 0
    size = Path("r/run0.xtc" if suffix == "synthetic" else f"r.{suffix}").stat().st_size
    before, limits = contents(study), resource.getrlimit(resource.RLIMIT_FSIZE)
    for limit in (size // 2, size - 4):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
        try:
            status = command(*line.split(), "--force")[0]
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert status == 1
        assert contents(study) == before


@posix
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
@pytest.mark.parametrize("step", ["saddleway.workflows.landscape_analysis.fit_modes", "saddleway.folder.write_report"])
def test_a_signal_leaves_no_draft_or_scratch_copy(name, step, study, command, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    number, before = getattr(signal, name), contents(study)
    earlier = signal.signal(number, lambda *_: pytest.fail("the command did not handle the signal"))
    try:
        monkeypatch.setattr(step, lambda *_, **__: signal.raise_signal(number))
        line = "landscape -s top.pdb -f run1.xtc --modes 2 --sample 100 -o L --force"
        assert command(*line.split())[0] == 130
    finally:
        signal.signal(number, earlier)
    assert contents(study) == before and not list(scratch.iterdir())


KILLED = """
import os, pathlib, sys
from saddleway.atomic import new_folder
renames, rename = [], pathlib.Path.rename
def counted(path, target):
    if len(renames) == int(sys.argv[2]):
        print(flush=True)
        input()
    renames.append(rename(path, target))
pathlib.Path.rename = counted
with new_folder(sys.argv[1], "test", force=True) as draft:
    (draft / "data").write_text("new")
"""


@posix
@pytest.mark.parametrize(("renames", "expected"), [(0, "old"), (1, "old"), (2, "new")])
def test_the_next_run_clears_a_killed_ones_draft_but_not_a_live_ones(renames, expected, tmp_path):
    with new_folder(out := tmp_path / "out", "test") as draft:
        (draft / "data").write_text("old")
    (out / "notes").write_text("mine")

    def next_run():
        with new_file(tmp_path / "other", force=True) as draft:
            draft.touch()
        return [path.name for path in tmp_path.iterdir() if path.name.startswith(".")]

    arguments = [sys.executable, "-c", KILLED, out, str(renames)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        live = next_run()
        process.kill()
    assert len(live) == 1 and not next_run()
    assert [(out / name).read_text() for name in ("data", "notes")] == [expected, "mine"]
